import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { openHost } from '../support/host.ts';
import { scratch } from '../support/scratch.ts';
import { till } from '../support/till.ts';

const KEYS = 1000;
const AT_ONCE = 8;
const SEED = Number(process.env.POSTERN_CRASH_SEED ?? 11);
const FINAL = ['result', 'outcome_unknown'];

/** A gateway process. A call of a killed one resolves to `died`. */
function gateway(box) {
  const child = box.start(['gateway', '--headless'], { POSTERN_CAPTURE: 'off' });
  const pending = new Map();
  const closed = once(child, 'exit').then(() => ({ code: 'died' }));
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  child.stdin.on('error', () => undefined);
  child.stderr.resume();
  createInterface({ input: child.stdout }).on('line', (line) => {
    // The last line of a killed process may be cut short.
    if (child.killed) return;
    const { id, result } = JSON.parse(line);
    if (!pending.has(id)) return;
    const { text } = result.content[0];
    pending.get(id)(result.isError ? JSON.parse(text).error : { code: 'result', text });
  });
  return {
    pid: child.pid,
    charge(n) {
      const id = pending.size;
      const _meta = { 'postern/context': { idempotencyKey: `key-${n}` } };
      send({ id, method: 'tools/call', params: { name: 'till__charge', arguments: { n }, _meta } });
      return Promise.race([closed, new Promise((resolve) => pending.set(id, resolve))]);
    },
    kill: () => (child.kill('SIGKILL'), closed),
  };
}

test(
  '1,000 keyed calls under kill -9 of hosts and servers: none runs twice, and none is lost unreported',
  { timeout: 300_000 },
  async (t) => {
    const box = scratch(t);
    const server = till(box, { outbox: true });
    const setup = openHost(box);
    await setup.servers.start('till');
    await setup.close();

    const hosts = [gateway(box), gateway(box)];
    box.defer(() => Promise.all(hosts.map((host) => host.kill())));
    const tally = { hostKills: 0, serverKills: 0, outages: 0 };
    const killHost = (index) => {
      tally.hostKills++;
      void hosts[index]!.kill();
      hosts[index] = gateway(box);
    };
    const killed = new Set();
    const killServer = (index) => {
      const { start: pid } = server.entries('start').findLast(({ parent }) => parent === hosts[index]!.pid) ?? {};
      if (!pid || killed.has(pid)) return;
      killed.add(pid);
      tally.serverKills++;
      process.kill(pid, 'SIGKILL');
    };

    // In each 100 keys, a host and a server are killed at random points. In two, the server then stays away for a while.
    const dice = await fc.sample(fc.noBias(fc.nat(99)), { seed: SEED, numRuns: KEYS * 2 });
    const roll = () => dice.pop()!;
    const events = new Map<number, () => unknown>();
    for (let from = 0; from < KEYS; from += 100) {
      const [first, second] = [from + (roll() % 40), from + 50 + (roll() % 40)];
      const [one, other] = [roll() % 2, roll() % 2];
      if (from % 500 === 200) {
        events.set(first, () => (tally.outages++, server.down(), killHost(0), killHost(1)));
        events.set(first + 30, server.up);
        events.set(first + 40, () => sleep(roll()).then(() => hosts.forEach((_, index) => killHost(index))));
      } else {
        events.set(first, () => killServer(one));
        events.set(second, () => killHost(other));
      }
    }

    const answers = Array.from({ length: KEYS }, (): any[] => []);
    const ask = async (n, index) => {
      const answer = await hosts[index]!.charge(n);
      answers[n]!.push(answer);
      return answer.code === 'died' ? ask(n, index) : answer.code;
    };
    const inParallel = (work) => {
      let next = 0;
      return Promise.all(
        Array.from({ length: AT_ONCE }, async () => {
          while (next < KEYS) await work(next++);
        }),
      );
    };
    await inParallel(async (n) => {
      await events.get(n)?.();
      const dealt = roll();
      // A third of the keys go to both hosts at once.
      await Promise.all((dealt < 33 ? [0, 1] : [dealt % 2]).map((index) => ask(n, index)));
    });
    // Every key is asked for once more, until the outbox has nothing left for it.
    await inParallel(async (n) => {
      while (!FINAL.includes(await ask(n, n % 2))) {
        assert.equal(answers[n]!.at(-1).code, 'queued', JSON.stringify(answers[n]));
        await sleep(50);
      }
    });

    const runs = new Map();
    for (const n of server.calls()) runs.set(n, (runs.get(n) ?? 0) + 1);
    const keysWith = (code) => answers.filter((list) => list.some((answer) => answer.code === code)).length;
    for (const [n, list] of answers.entries()) {
      const story = `key ${n} ran ${runs.get(n) ?? 0} times: ${JSON.stringify(list)}`;
      assert.ok((runs.get(n) ?? 0) <= 1, story);
      for (const { code } of list) assert.ok([...FINAL, 'queued', 'died'].includes(code), story);
      const results = new Set(list.filter(({ code }) => code === 'result').map(({ text }) => text));
      if (results.size === 0) continue;
      assert.deepEqual([results.size, runs.get(n), list.at(-1).code], [1, 1, 'result'], story);
      assert.ok([...results][0].startsWith(`${n} by`), story);
    }
    const figures = { ...tally, ran: runs.size, queued: keysWith('queued'), unknown: keysWith('outcome_unknown') };
    t.diagnostic(JSON.stringify(figures));
    assert.ok(tally.hostKills >= 10 && tally.serverKills > 0 && figures.queued > 0);
    // Only a call that was in flight at a kill may be unknown.
    assert.ok(figures.unknown <= (tally.hostKills + tally.serverKills) * (AT_ONCE + 1));
  },
);
