import { execFile, execFileSync, spawn } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { findCodeServer, INSTALL_CODE_SERVER, pathFor } from '../../scripts/codeServer.ts';
import { eventually, ROOT } from '../support/scratch.ts';

/** How long any one step may take. Generous, because only a failing test waits it out. */
export const PATIENCE_MS = Number(process.env.POSTERN_TEST_PATIENCE_MS ?? 60_000);

/** Installs the VSIX and the test extensions in a profile inside `box`, and serves it on loopback. */
export async function startCodeServer(box, { settings, extensions, restricted, proxy, env: extraEnv }) {
  const program = findCodeServer();
  if (!program) throw new Error(`Editor tests need code-server. Run: ${INSTALL_CODE_SERVER.join(' ')}`);
  const vsix = resolve(process.env.POSTERN_VSIX ?? join(ROOT, 'postern.vsix'));
  if (!existsSync(vsix)) throw new Error(`There is no ${vsix}. Run: npm run package`);

  const profile = join(box.root, 'editor');
  // Postern's settings are the machine's. Among the user's they would last only until that file is next read.
  const entries = Object.entries(settings);
  for (const [scope, own] of [
    ['User', false],
    ['Machine', true],
  ] as const) {
    const part = entries.filter(([key]) => key.startsWith('postern.') === own);
    box.write(join(profile, 'data', scope, 'settings.json'), Object.fromEntries(part));
  }
  box.write(join(profile, 'config.yaml'), 'auth: none\n');
  for (const folder of extensions) cpSync(folder, join(profile, 'extensions', basename(folder)), { recursive: true });

  const PATH = pathFor(program, box.env.PATH);
  const options = { cwd: profile, env: { ...box.env, PATH, EXTENSIONS_GALLERY: '{}', ...extraEnv } };
  const args = [
    `--user-data-dir=${profile}/data`,
    `--extensions-dir=${profile}/extensions`,
    `--config=${profile}/config.yaml`,
  ];
  await promisify(execFile)(program, [...args, '--install-extension', vsix], options);

  args.push('--bind-addr=127.0.0.1:0', '--disable-telemetry', '--disable-update-check');
  if (!proxy) args.push('--disable-proxy');
  if (!restricted) args.push('--disable-workspace-trust');
  // code-server gives up if its second process takes 10 s to start, as it can on a busy machine.
  const { url, processes } = await eventually(() => serve(box, program, args, options), PATIENCE_MS);
  return { url: url as string, profile, processes };
}

/** Resolves once it listens, or to nothing if it gave up waiting for itself. */
async function serve(box, program, args, options) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));

  const processes = () => descendants(child.pid!);
  const end = () => {
    if (child.exitCode !== null || child.signalCode !== null) return;
    for (const pid of [child.pid!, ...processes()]) signal(pid, 'SIGKILL');
  };
  const interrupted = () => process.exit(1);
  process.once('exit', end).once('SIGTERM', interrupted).once('SIGINT', interrupted);
  box.defer(() => {
    process.off('exit', end).off('SIGTERM', interrupted).off('SIGINT', interrupted);
    end();
  });

  const address = () => /listening on (http:\/\/127\.0\.0\.1:\d+\/)/.exec(output)?.[1];
  await eventually(() => child.exitCode !== null || address(), PATIENCE_MS);
  if (child.exitCode === null) return { url: address(), processes };
  if (output.includes('error timed out')) return undefined;
  throw new Error(`code-server ended at start:\n${output}`);
}

/** A process that has ended but was not yet collected by its parent counts as ended. */
export function isAlive(pid: number) {
  return processTable().some((row) => row.pid === pid);
}

function descendants(root: number) {
  const table = processTable();
  const found = [root];
  for (const parent of found) found.push(...table.filter((row) => row.parent === parent).map((row) => row.pid));
  return found.slice(1);
}

function processTable() {
  return execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

function signal(pid: number, name: NodeJS.Signals) {
  try {
    process.kill(pid, name);
  } catch {
    // It ended with its parent.
  }
}
