// The soak of docs/performance.md: npm run test:soak -- [--calls N] [--seed N] [--minutes N]
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { trustAll } from '../bench/trust.ts';
import { openEditor } from '../editor/editor.ts';
import { CLI, eventually, everything, filesystem, scratch } from '../support/scratch.ts';
import { GAUGE, httpClient, startGauged, stdioClient } from './clients.ts';
import { load, type Batch, type Tally } from './load.ts';
import { Census, commandOf, handlesOf } from './processes.ts';
import { judge, type Findings } from './verdict.ts';

const { values } = parseArgs({
  options: {
    calls: { type: 'string', default: '1000000' },
    seed: { type: 'string', default: '1' },
    minutes: { type: 'string', default: '60' },
  },
});
const [CALLS, SEED, MINUTES] = [values.calls, values.seed, values.minutes].map(Number);
if (!(CALLS >= 1000 && MINUTES > 0 && Number.isInteger(SEED)))
  throw new Error('Give --calls of 1000 or more, --minutes above 0, and a whole --seed.');
const SHARES = { stdio: 0.75, http: 0.1, api: 0.1, launcher: 0.05 };
const ROUNDS = Math.max(6, Math.min(40, Math.round(CALLS / 25_000)));
const PATIENCE_MS = 180_000;

const box = scratch();
const census = new Census();
const findings: Findings = { tallies: {}, samples: {}, kills: 0, reloads: 0, faults: [] };
const log = join(box.root, 'writes.log');
const folder = join(box.workspace, 'written');
const servers = Array.from({ length: 17 }, (_, index) => `s${index}`);

/** Each host has a sequence of its own, so that its choices do not depend on how the hosts interleave. */
function randomFor(stream: number) {
  let state = Math.imul(SEED, 0x9e3779b1) + Math.imul(stream, 0x85ebca6b);
  return (below: number) => Math.floor(((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32) * below);
}

/** How much of the rounds or of the time is used. A run that is out of time is judged as it stands, and fails. */
const progress = (round: number) => Math.max(round / ROUNDS, process.uptime() / 60 / MINUTES);

function batchOf(lane: keyof typeof SHARES, round: number, random): Batch {
  const upTo = (rounds) => Math.round((CALLS * SHARES[lane] * rounds) / ROUNDS);
  const calls = upTo(round + 1) - upTo(round);
  const inFlight = lane === 'stdio' ? 64 : 16;
  return { name: `${lane}-${round}`, seed: random(2 ** 32), calls, inFlight, servers, folder };
}

/** Kills one of the host's servers at a random call of the batch. */
function killDuring({ calls }: Batch, host: number, random) {
  const [at, share] = [random(calls / 2), random(1000) / 1000];
  return (number: number) => {
    if (number < at || calls === 0) return;
    calls = 0;
    const running = census.below(host).filter((pid) => /server\.mjs|@modelcontextprotocol/.test(commandOf(pid)));
    if (running.length === 0) return;
    process.kill(running[Math.floor(share * running.length)], 'SIGKILL');
    findings.kills++;
  };
}

function note(lane: string, tally: Tally) {
  (findings.tallies[lane] ??= []).push(tally);
  for (const fault of tally.faults.slice(0, 3)) console.error(fault);
}

function sample(name: string, round: number, { pid, live, rss }) {
  const row = { round, pid, live, rss, handles: handlesOf(pid), processes: census.below(pid).length };
  (findings.samples[name] ??= []).push(row);
  console.error(name, JSON.stringify(row));
}

async function stop({ child, exited }, how: () => unknown) {
  census.below(child.pid);
  how();
  const [status] = await exited;
  if (status !== 0) findings.faults.push(`${child.spawnargs.join(' ')} ended with ${status}`);
}

async function overStdio() {
  const random = randomFor(1);
  const gateway = startGauged(box, process.execPath, [CLI, 'gateway', '--headless', '--as', 'stdio']);
  const call = await stdioClient(gateway.child);
  for (let round = 0; progress(round) < 1; round++) {
    const batch = batchOf('stdio', round, random);
    note('stdio', await load(call, batch, killDuring(batch, gateway.child.pid!, random)));
    sample('stdio gateway', round, await gateway.measure());
  }
  await stop(gateway, () => gateway.child.stdin!.end());
}

async function overHttp() {
  const random = randomFor(2);
  const { token } = (await box.cli(['token', 'add', 'http', '--json'])).json;
  const gateway = startGauged(box, process.execPath, [CLI, 'gateway', '--http', '0', '--json']);
  const { url } = JSON.parse((await once(createInterface(gateway.child.stdout!), 'line'))[0]);
  for (let round = 0; progress(round) < 1; round++) {
    const batch = batchOf('http', round, random);
    const { call, close } = await httpClient(url, token);
    note('http', await load(call, batch, killDuring(batch, gateway.child.pid!, random)));
    await close();
    sample('HTTP gateway', round, await gateway.measure());
  }
  await stop(gateway, () => gateway.child.kill());
}

async function inEditor() {
  const random = randomFor(3);
  const editor = await openEditor(box);
  const launcher = join(box.home, 'bin/postern');
  await eventually(() => existsSync(launcher), PATIENCE_MS);
  const relay = startGauged(box, launcher, ['gateway', '--as', 'launcher']);
  const call = await stdioClient(relay.child);
  const measure = () => editor.evaluate(({ require }, gauge) => require(gauge).measure(), GAUGE);
  const throughApi = (batch: Batch) =>
    editor.evaluate(
      ({ api, require }, [source, given]) => {
        const run = require('node:vm').compileFunction(`return (${source})`, ['__name'])((named) => named);
        return run((...words) => api.callTool(...words), given);
      },
      [String(load), batch],
    );

  let { pid } = await measure();
  for (let round = 0; progress(round) < 1; round++) {
    const [own, relayed] = [batchOf('api', round, random), batchOf('launcher', round, random)];
    // The last window lives through half of the rounds, so that a leak in it can show.
    if (progress(round) < 0.5 && (round === 1 || random(5) < 2)) {
      note('api', await throughApi(own));
      const at = random(relayed.calls / 2);
      let reloaded: Promise<void> | undefined;
      // This caller ends with its window, so its calls are not counted. The servers' log still has its writes.
      const doomed = throughApi({ ...own, name: `doomed-${round}`, inFlight: 4 }).catch(() => undefined);
      const reload = () => (census.below(pid), editor.reload());
      note('launcher', await load(call, relayed, (number) => void (number >= at && (reloaded ??= reload()))));
      await Promise.all([reloaded, doomed]);
      findings.reloads++;
    } else {
      const tallies = await Promise.all([throughApi(own), load(call, relayed, killDuring(relayed, pid, random))]);
      note('api', tallies[0]);
      note('launcher', tallies[1]);
    }
    const measured = await measure();
    ({ pid } = measured);
    sample('extension host', round, measured);
    sample('launcher', round, await relay.measure());
  }
  await stop(relay, () => relay.child.stdin!.end());
  await editor.closeWindow();
}

try {
  mkdirSync(folder);
  const entry = { command: process.execPath, args: [join(import.meta.dirname, 'server.mjs'), log] };
  const extras = [{ retry: { maxAttempts: 3 } }, { outbox: true }, {}, {}];
  box.servers({
    ...Object.fromEntries(servers.map((name, index) => [name, { ...entry, ...extras[index % extras.length] }])),
    everything1: everything(),
    everything2: everything(),
    files: filesystem(folder),
  });
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow' }] });
  await trustAll(box);
  await Promise.all([overStdio(), overHttp(), inEditor()]);
  await eventually(() => census.survivors(box.workspace).length === 0, PATIENCE_MS).catch(() => undefined);
  console.log(`Seed ${SEED}, ${ROUNDS} rounds. ${census.size} processes were seen.`);
  findings.faults.push(...census.survivors(box.workspace).map((survivor) => `Still running: ${survivor}`));
  const faults = await judge(box, findings, CALLS, readFileSync(log, 'utf8').trimEnd().split('\n'));
  console.log(faults.length > 0 ? `${faults.length} faults:\n${faults.slice(0, 50).join('\n')}` : 'No faults.');
  process.exitCode = faults.length > 0 ? 1 : 0;
} finally {
  await box.remove();
}
