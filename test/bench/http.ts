import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { beginSession, freePort, startGateway, stateless } from '../support/httpGateway.ts';
import { eventually, fixture, ROOT, scratch } from '../support/scratch.ts';
import { median } from './figures.ts';
import { flood, oneByOne, openLine, steady } from './httpLoad.ts';
import { installPeers } from './peers.ts';

const ROUNDS = 5;
const IN_FLIGHT = 64;
const STEADY_RATE = 2000;
const LARGE_BYTES = 10_000_000;
const SERVER = fixture('trivial.mjs');

/** Each peer in its quickest form: one server process for the session, no log, and no store of events. */
const PEERS = {
  'supergateway@4.5': (port) => [
    `--stdio="${SERVER.command}" ${SERVER.args[0]}`,
    ...`--outputTransport streamableHttp --stateful --logLevel none --port ${port}`.split(' '),
  ],
  'mcp-proxy@6.11': (port) => [
    ...`--host 127.0.0.1 --port ${port} --server stream --no-eventStore --`.split(' '),
    SERVER.command,
    ...SERVER.args,
  ],
};

async function startPeer(box, spec) {
  const program = join(installPeers(spec), 'node_modules/.bin', spec.split('@')[0]);
  const port = await freePort();
  // supergateway can't be told an address.
  const words = ['--require', join(ROOT, 'test/conformance/loopback.cjs'), program, ...PEERS[spec](port)];
  const child = spawn(process.execPath, words, { cwd: box.workspace, env: box.env, stdio: ['pipe', 'ignore', 2] });
  const exited = once(child, 'exit');
  box.defer(() => (child.kill(), exited));
  const url = `http://127.0.0.1:${port}/mcp`;
  const headers = await eventually(() => beginSession(url, 'unused').catch(() => undefined));
  return contender(spec.replace('@', ' '), url, headers, 'echo');
}

/** What no gateway on node:http can beat. */
async function startFloor(box) {
  const { command, args } = fixture('httpForwarder.mjs', SERVER.command, ...SERVER.args);
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 2] });
  box.defer(() => child.kill());
  const [url] = await once(child.stdout!, 'data');
  return contender('a bare forwarder', String(url).trim(), {}, 'echo');
}

function contender(name, url, headers, tool, meta?) {
  /** The connections are new each time, since a server may close those that lie idle while the others are measured. */
  async function using(measure) {
    const lines = await Promise.all(Array.from({ length: IN_FLIGHT }, () => openLine(url, headers, meta)));
    const echo = (line) => async () =>
      assert.equal((await line.call(tool, { text: 'hello' })).content[0].text, 'hello');
    return measure(lines.map(echo)).finally(() => lines.forEach((line) => line.close()));
  }
  return { name, using, latencies: [] as number[], rates: [] as number[], tails: [] as number[] };
}

/** Calls the tool, reads the result page by page, and checks each page and the whole against their digests. */
async function moveLarge({ call }) {
  const facts = JSON.parse((await call('t__big', { bytes: LARGE_BYTES })).content[0].text.split('\n')[1]);
  const whole = createHash('sha256');
  let size = 0;
  for (let offset = 0; offset !== undefined;) {
    const [about, { text }] = (await call('read_result', { handle: facts.handle, offset })).content;
    const page = JSON.parse(about.text);
    assert.equal(createHash('sha256').update(text).digest('hex'), page.sha256);
    whole.update(text);
    size += text.length;
    offset = page.nextOffset;
  }
  assert.deepEqual([size, whole.digest('hex')], [LARGE_BYTES, facts.sha256]);
}

export async function run() {
  const box = scratch();
  try {
    const { token } = (await box.cli(['token', 'add', 'bench', '--json'])).json;
    const { url } = await startGateway(box, ['--config', box.servers({ t: SERVER })]);
    const session = await beginSession(url, token);
    const { headers, body } = stateless(token, 'tools/call', { name: 't__echo' });
    const ours = contender('Postern', url, session, 't__echo');
    const modern = contender('Postern', url, headers, 't__echo', body.params._meta);
    const floor = await startFloor(box);

    // Before the peers start: once idle, they collect their garbage on the same cores.
    for (const { using } of [ours, floor]) await using((workers) => flood(workers, 30_000));
    for (let round = 0; round < ROUNDS; round++) {
      for (const { using, tails } of [ours, floor]) {
        const paced = (await using((workers) => steady(workers, STEADY_RATE, 10))).sort((a, b) => a - b);
        tails.push(paced[Math.floor(paced.length * 0.99)]);
      }
    }
    for (const { name, tails } of [ours, floor])
      console.log(`p99 of ${name}: ${tails.map((ms) => ms.toFixed(1)).join(', ')}`);

    const peers: any[] = [];
    for (const spec of Object.keys(PEERS)) peers.push(await startPeer(box, spec));

    const all = [ours, modern, floor, ...peers];
    for (const { using } of all) await using((workers) => flood(workers, 10_000));
    for (let round = 0; round < ROUNDS; round++) {
      for (const { using, latencies, rates } of all) {
        latencies.push(...(await using((workers) => oneByOne(workers[0], 1000))));
        rates.push(await using((workers) => flood(workers, 5000)));
      }
    }
    const line = await openLine(url, session);
    box.defer(line.close);
    const large = await oneByOne(() => moveLarge(line), ROUNDS);

    return [
      ...peers.flatMap(({ name: peerName, latencies, rates }) => [
        {
          work: 'A small call through the HTTP gateway, p50',
          unit: 'ms',
          ours: median(ours.latencies),
          peer: median(latencies),
          peerName,
          target: '2',
        },
        {
          work: `The same, ${IN_FLIGHT} in flight`,
          unit: 'calls/s',
          ours: median(ours.rates),
          peer: median(rates),
          peerName,
          target: '2',
          higherIsBetter: true,
        },
      ]),
      { work: 'A small call through a bare node:http forwarder, p50', unit: 'ms', ours: median(floor.latencies) },
      { work: 'A small call on 2026-07-28, p50', unit: 'ms', ours: median(modern.latencies) },
      { work: `The same, ${IN_FLIGHT} in flight`, unit: 'calls/s', ours: median(modern.rates) },
      {
        work: `${STEADY_RATE} calls a second for 10 s, p99`,
        unit: 'ms',
        ours: median(ours.tails),
        target: 'under 9 ms',
      },
      { work: 'The same through the bare forwarder', unit: 'ms', ours: median(floor.tails) },
      { work: 'A 10 MB result, in verified chunks', unit: 'ms', ours: median(large), target: 'under 1,000 ms' },
    ];
  } finally {
    await box.remove();
  }
}
