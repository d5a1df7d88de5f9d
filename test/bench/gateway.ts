import assert from 'node:assert/strict';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { CLI, fixture, scratch } from '../support/scratch.ts';
import { median } from './figures.ts';

const ROUNDS = 5;
const IN_FLIGHT = 64;

async function connect(box, entry, name) {
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(new StdioClientTransport({ ...entry, cwd: box.workspace, env: box.env }));
  box.defer(() => client.close());
  const call = async () =>
    assert.equal((await client.callTool({ name, arguments: { text: 'hello' } })).content[0].text, 'hello');
  return { call, latencies: [] as number[], rates: [] as number[] };
}

async function flood(call, total) {
  const started = performance.now();
  let left = total;
  await Promise.all(
    Array.from({ length: IN_FLIGHT }, async () => {
      while (left-- > 0) await call();
    }),
  );
  return total / ((performance.now() - started) / 1000);
}

export async function run() {
  const box = scratch();
  try {
    const server = fixture('trivial.mjs');
    const words = [CLI, 'gateway', '--config', box.servers({ t: server })];
    const ours = await connect(box, { command: process.execPath, args: words }, 't__echo');
    const peer = await connect(box, fixture('forwarder.mjs', server.command, ...server.args), 'echo');
    for (const { call } of [ours, peer]) await flood(call, 10_000);
    for (let round = 0; round < ROUNDS; round++) {
      for (const { call, latencies, rates } of [ours, peer]) {
        for (let count = 0; count < 1000; count++) {
          const started = performance.now();
          await call();
          latencies.push(performance.now() - started);
        }
        rates.push(await flood(call, 10_000));
      }
    }
    const peerName = 'a bare SDK forwarder';
    return [
      {
        work: 'A small call through the stdio gateway, p50',
        unit: 'ms',
        ours: median(ours.latencies),
        peer: median(peer.latencies),
        peerName,
        target: '0.8',
      },
      {
        work: `The same, ${IN_FLIGHT} in flight`,
        unit: 'calls/s',
        ours: median(ours.rates),
        peer: median(peer.rates),
        peerName,
        target: '0.8',
        higherIsBetter: true,
      },
    ];
  } finally {
    await box.remove();
  }
}
