// Runs the official conformance suite against our client. Name scenarios as arguments to run only those.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { installPeers } from '../bench/peers.ts';

const REQUIRED = { '2026-07-28': 32, '2025-11-25': 18 };
const WORKERS = 2;
// It times a reconnection, so nothing runs beside it.
const ALONE = 'sse-retry';

const peers = installPeers('@modelcontextprotocol/conformance@0.2.0-alpha.12');
const suite = join(peers, 'node_modules/@modelcontextprotocol/conformance');
const folder = mkdtempSync(join(tmpdir(), 'postern-conformance-'));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

await build({
  entryPoints: [join(import.meta.dirname, 'client.ts')],
  outfile: join(folder, 'client.cjs'),
  bundle: true,
  platform: 'node',
  mainFields: ['module', 'main'],
  define: { 'import.meta.dirname': JSON.stringify(import.meta.dirname) },
});

function requiredScenarios(revision) {
  const list = /^client:\n((?: {2}- .*\n)+)/m.exec(readFileSync(join(suite, `requirements/${revision}.yaml`), 'utf8'));
  return list![1].match(/(?<=- )\S+/g)!;
}

/** One at a time, the suite is stricter than with `--requirements`: a warning or an unexpected exit fails too. */
function runScenario(revision, scenario) {
  const args = ['--require', join(import.meta.dirname, 'loopback.cjs'), join(suite, 'dist/index.js'), 'client'];
  args.push('--command', `"${process.execPath}" client.cjs`, '--scenario', scenario);
  args.push('--spec-version', revision, '--force', '--timeout', '60000');
  const env = { ...process.env, NODE_COMPILE_CACHE: join(folder, 'compiled') };
  return new Promise<boolean>((resolve) => {
    execFile(process.execPath, args, { cwd: folder, env }, (error, stdout, stderr) => {
      const passed = !error && stderr.includes('OVERALL: PASSED');
      console.log(`${passed ? '✔' : '✖'} ${revision} ${scenario}: ${/^Passed: (.*)/m.exec(stderr)?.[1]}`);
      if (!passed) console.log(stdout + stderr);
      resolve(passed);
    });
  });
}

const only = process.argv.slice(2);
const summary: string[] = [];
let ran = 0;
for (const [revision, required] of Object.entries(REQUIRED)) {
  const scenarios = requiredScenarios(revision).filter((name) => only.length === 0 || only.includes(name));
  const queue = scenarios.filter((name) => name !== ALONE);
  let passed = 0;
  const work = async () => {
    for (let next = queue.shift(); next; next = queue.shift()) if (await runScenario(revision, next)) passed++;
  };
  await Promise.all(Array.from({ length: WORKERS }, work));
  if (scenarios.includes(ALONE) && (await runScenario(revision, ALONE))) passed++;

  const expected = only.length === 0 ? required : scenarios.length;
  summary.push(`${revision}: ${passed} of ${expected}`);
  if (passed !== expected) process.exitCode = 1;
  ran += scenarios.length;
}
if (ran === 0) throw new Error(`No required scenario is named ${only.join(' or ')}.`);
console.log(`\n${summary.join('\n')}`);
