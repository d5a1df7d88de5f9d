import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { filesUnder } from '../support/files.ts';
import { openHost, USER } from '../support/host.ts';
import { tool } from '../support/recorder.ts';
import { eventually, scratch } from '../support/scratch.ts';
import { ALLOW_ALL, auditOf, callTill, failureOf, textOf, till } from '../support/till.ts';
import { httpPeer } from '../support/wire.ts';

const RETRY = { retry: { maxAttempts: 3, backoffFactor: 1, jitterMs: 0 } };
const SECRET = `ghp_${'a1B2'.repeat(9)}`;
const key = (idempotencyKey, more = {}) => ({ idempotencyKey, ...more });
const waiters = (box) => filesUnder(join(box.home, 'keys')).filter((file) => file.includes('waiter-')).length;

/** Runs `act` just before the host's next pause between attempts. */
function beforePause(host, act) {
  const move = host.stages.move.bind(host.stages);
  host.stages.move = (call, stage, note) => {
    if (note?.startsWith('attempt')) act();
    move(call, stage, note);
  };
}

describe('retry', { concurrency: true }, () => {
  test('a call that may have run is repeated only if its tool is read-only or idempotent', async (t) => {
    const box = scratch(t);
    const server = till(box, RETRY, []);
    let asked = 0;
    const host = openHost(box, { approve: async () => (asked++, { choice: 'once' }) });
    box.write('a.txt', 'before');
    await callTill(host, 'price', { n: 1, crashes: 1, path: join(box.workspace, 'a.txt') });
    assert.equal(asked, 1);
    await callTill(host, 'balance', { n: 2, crashes: 1 });
    assert.equal((await failureOf(callTill(host, 'price', { n: 3, error: true }))).code, 'server_error');
    assert.equal((await failureOf(callTill(host, 'charge', { n: 4, crashes: 1 }))).code, 'outcome_unknown');
    assert.deepEqual(server.calls(), [1, 1, 2, 2, 3, 4]);
    assert.deepEqual(
      (await auditOf(host)).map(({ outcome, retried }) => [outcome, retried]),
      [
        ['ok', ['outcome_unknown']],
        ['ok', ['outcome_unknown']],
        ['failed', undefined],
        ['unknown', undefined],
      ],
    );
  });

  test('any call is retried while it is provably unsent, up to maxAttempts, and the wait can be cancelled', async (t) => {
    const box = scratch(t);
    const server = till(box, RETRY);
    const host = openHost(box);
    server.down();
    assert.equal((await failureOf(callTill(host, 'charge', { n: 1 }))).code, 'server_exited');
    const abort = new AbortController();
    let act = () => abort.abort();
    beforePause(host, () => act());
    const cancelled = await failureOf(callTill(host, 'charge', { n: 2 }, undefined, { signal: abort.signal }));
    assert.equal(cancelled.code, 'cancelled');
    act = server.up;
    await callTill(host, 'charge', { n: 3 });
    assert.deepEqual(server.calls(), [3]);
    assert.deepEqual(
      (await auditOf(host)).map(({ retried }) => retried?.length),
      [2, undefined, 1],
    );
  });

  test('each attempt is judged again, and a refusal does not hide that an earlier one may have run', async (t) => {
    const box = scratch(t);
    const server = till(box, RETRY);
    const questions: any[] = [];
    const host = openHost(box, { approve: async (request) => (questions.push(request), { choice: 'once' }) });
    let act = () => server.rules([{ action: 'deny', tool: 'price' }]);
    beforePause(host, () => act());
    const denied = await failureOf(callTill(host, 'price', { n: 1, crashes: 1 }));
    assert.equal(denied.code, 'outcome_unknown');
    assert.match(denied.message, /could not be repeated: Denied by policy/);

    server.rules([ALLOW_ALL]);
    act = () => undefined;
    await callTill(host, 'balance', { n: 0 });
    server.define([tool('price')]);
    const changed = await failureOf(callTill(host, 'price', { n: 2, crashes: 1 }));
    assert.equal(changed.code, 'outcome_unknown');
    assert.ok(questions[0].toolChange);
    assert.deepEqual(server.calls(), [1, 0, 2]);
  });
});

describe('deadline', { concurrency: true }, () => {
  test('it counts the wait for approval and for a retry, and says that the tool did not run', async (t) => {
    const box = scratch(t);
    const server = till(box, { retry: { maxAttempts: 20, backoffFactor: 10 } }, []);
    const host = openHost(box, { approve: () => new Promise(() => undefined) });
    await host.servers.start('till');
    const unapproved = await failureOf(callTill(host, 'charge', { n: 1 }, { deadlineMs: 200 }));
    server.down();
    await host.servers.stop('till');
    const unstarted = await failureOf(callTill(host, 'charge', { n: 2 }, { deadlineMs: 200 }));
    for (const { code, message } of [unapproved, unstarted]) {
      assert.equal(code, 'deadline_exceeded');
      assert.match(message, /The tool did not run/);
    }
    assert.deepEqual(server.calls(), []);
  });

  test('it cancels a call that was sent, and says that it may have run', async (t) => {
    const box = scratch(t);
    const server = till(box);
    const host = openHost(box);
    await callTill(host, 'charge', { n: 0 }, { deadlineMs: 60_000 });
    // On a loaded machine a short deadline may pass before the call has left.
    let late;
    for (let deadlineMs = 100; !/may have run/.test(late?.message); deadlineMs *= 2) {
      late = await failureOf(callTill(host, 'charge', { n: 1, until: 'never' }, { deadlineMs }));
      assert.equal(late.code, 'deadline_exceeded');
    }
    await eventually(() => server.entries('cancelled').length === 1);
    assert.equal((await auditOf(host)).at(-1).outcome, 'unknown');
  });
});

describe('idempotency keys', { concurrency: 2 }, () => {
  test('calls with one key run once: together, in two hosts, and after a restart with the server down', async (t) => {
    const box = scratch(t);
    const server = till(box);
    const hosts = [openHost(box), openHost(box)];
    for (const host of hosts) await host.servers.start('till');
    const results = await Promise.all(
      Array.from({ length: 20 }, (_, index) => callTill(hosts[index % 2], 'charge', { n: 1, b: 2 }, key('k'))),
    );
    await Promise.all(hosts.map((host) => host.close()));
    server.down();
    const later = openHost(box);
    results.push(await callTill(later, 'charge', { b: 2, n: 1 }, key('k')));
    assert.equal(new Set(results.map(textOf)).size, 1);
    assert.deepEqual(server.calls(), [1]);

    for (const [name, args] of [
      ['charge', { n: 2 }],
      ['price', { n: 1, b: 2 }],
    ]) {
      assert.equal((await failureOf(callTill(later, name, args, key('k')))).code, 'key_conflict');
    }
    server.up();
    await callTill(later, 'charge', { n: 3 }, key('k'), { caller: { name: 'other', kind: 'agent' } });
    assert.deepEqual(server.calls(), [1, 3]);
    const audit = await auditOf(later);
    const [first] = audit.filter(({ outcome, replayOf }) => outcome === 'ok' && !replayOf);
    assert.equal(audit.filter(({ replayOf }) => replayOf === first.id).length, 20);
  });

  test('a refused or unsent call does not burn its key, and twins share one question', async (t) => {
    const box = scratch(t);
    const server = till(box, {}, []);
    const answers = [{ choice: 'deny' }, { choice: 'edit', args: { n: 2 } }, { choice: 'once' }];
    const host = openHost(box, { approve: async () => answers.shift() });
    const charge = () => callTill(host, 'charge', { n: 1 }, key('k'));
    server.down();
    assert.equal((await failureOf(charge())).code, 'server_exited');
    server.up();
    const refusals = await Promise.all([failureOf(charge()), failureOf(charge())]);
    assert.deepEqual(
      refusals.map(({ code }) => code),
      ['denied', 'denied'],
    );
    const results = [...(await Promise.all([charge(), charge()])), await charge()];
    assert.deepEqual(server.calls(), [2]);
    for (const { args } of results) assert.deepEqual(args, { n: 2 });

    for (const args of [undefined, { n: { equals: 1 } }, { n: { equals: 2 } }]) {
      server.rules([{ action: 'deny', tool: 'charge', args }]);
      const withheld = await failureOf(charge());
      assert.deepEqual([withheld.code, /outcome is withheld/.test(withheld.message)], ['denied', true]);
    }
  });

  test("a server's error is replayed, and an unanswered call stays unknown", async (t) => {
    const box = scratch(t);
    const server = till(box);
    const host = openHost(box);
    for (const [name, args, code] of [
      ['charge', { n: 1, error: true }, 'server_error'],
      ['price', { n: 2, crashes: 1 }, 'outcome_unknown'],
    ]) {
      for (const asker of [host, host, openHost(box)]) {
        assert.equal((await failureOf(callTill(asker, name, args, key(name)))).code, code);
      }
    }
    assert.deepEqual(server.calls(), [1, 2]);
  });

  test('a task that has begun keeps its key, however a later poll of it is refused', async (t) => {
    const box = scratch(t);
    let calls = 0;
    let status = 0;
    const peer = await httpPeer(t, {}, (_request, response, message) => {
      if (message?.method === 'tools/call') calls++;
      if (message?.method !== 'tasks/get') return false;
      const mismatch = JSON.stringify({ jsonrpc: '2.0', id: message.id, error: { code: -32020, message: 'No' } });
      return Boolean(response.writeHead(status).end(status === 400 ? mismatch : ''));
    });
    box.servers({ till: { url: peer.launch.url, headers: { Authorization: 'Bearer expires-soon' } } });
    box.write(join(box.home, 'policy.json'), { rules: [ALLOW_ALL] });
    const host = openHost(box);
    const codes: string[] = [];
    for (status of [401, 401, 400, 400]) {
      codes.push((await failureOf(callTill(host, 'task', {}, key(`k${status}`)))).code);
    }
    assert.deepEqual([codes, calls], [['outcome_unknown', 'outcome_unknown', 'server_error', 'server_error'], 2]);
  });

  test('one who cancels leaves the others their result, and the last to cancel stops the call', async (t) => {
    const box = scratch(t);
    const server = till(box);
    const [host, other] = [openHost(box), openHost(box)];
    const begin = (on, n) => {
      const abort = new AbortController();
      const call = callTill(on, 'charge', { n, until: `go${n}` }, key(`k${n}`), { signal: abort.signal });
      return { call, cancel: async () => (abort.abort(), assert.equal((await failureOf(call)).code, 'cancelled')) };
    };
    const waitingIn = (on) => [...on.stages['open'].values()].filter(({ replayOf }) => replayOf).length;

    for (const [n, twinHost] of [host, other].entries()) {
      const first = begin(host, n);
      await eventually(() => server.calls().includes(n));
      const [twin, patient] = [begin(twinHost, n), begin(twinHost, n)];
      await eventually(() => waitingIn(twinHost) === 2 && waiters(box) === n);
      await first.cancel();
      await twin.cancel();
      server.release(`go${n}`);
      assert.match(textOf(await patient.call), new RegExp(`^${n} by`));
    }
    assert.deepEqual(server.entries('cancelled'), []);

    const [first, twin] = [begin(host, 2), begin(host, 2)];
    await eventually(() => server.calls().includes(2));
    await first.cancel();
    await twin.cancel();
    await eventually(() => server.entries('cancelled').length === 1);
    assert.equal((await failureOf(begin(other, 2).call)).code, 'outcome_unknown');
    assert.deepEqual(server.calls(), [0, 1, 2]);
  });

  test('what is stored is private, holds no secret, key or argument, and is bounded', async (t) => {
    const box = scratch(t);
    const server = till(box, { env: { TILL_TOKEN: SECRET } });
    const host = openHost(box, {}, { recording: false });
    const twice = async (args, name) => {
      const first = await callTill(host, 'charge', args, key(name), { caller: USER });
      return [first, await callTill(host, 'charge', args, key(name), { caller: USER }).catch((error) => error)];
    };
    const [plain, masked] = await twice({ n: 'an-argument', variable: 'TILL_TOKEN' }, 'a-telling-key');
    assert.deepEqual([textOf(plain), textOf(masked).includes(SECRET)], [SECRET, false]);
    assert.equal(textOf((await twice({ n: 2, bytes: 100_000 }, 'large'))[1]).length, 100_000);
    assert.equal((await twice({ n: 3, bytes: 17 * 1024 ** 2 }, 'huge'))[1].code, 'result_not_kept');
    assert.equal(server.calls().length, 3);
    for (const file of ['keys', 'answers'].flatMap((folder) => filesUnder(join(box.home, folder)))) {
      assert.doesNotMatch(readFileSync(file, 'utf8'), new RegExp(`${SECRET}|a-telling-key|an-argument`));
      assert.equal(JSON.parse(readFileSync(file, 'utf8')).version, 1);
      if (process.platform !== 'win32') assert.equal(statSync(file).mode & 0o777, 0o600);
    }
  });

  test('a damaged, newer or unwritable record sends nothing; one older than a day is pruned', async (t) => {
    const box = scratch(t);
    const server = till(box);
    const host = openHost(box);
    await callTill(host, 'charge', { n: 1 }, key('k'));
    const file = filesUnder(join(box.home, 'keys')).find((name) => name.endsWith('2.json'))!;
    const text = readFileSync(file, 'utf8');
    for (const [content, cause] of [
      [text.slice(0, 40), /Can't read .*2\.json/],
      [text.replace('"version":1', '"version":2'), /newer Postern/],
    ] as const) {
      writeFileSync(file, content);
      assert.match((await failureOf(callTill(host, 'charge', { n: 1 }, key('k')))).message, cause);
    }

    const old = new Date(Date.now() - 25 * 3_600_000);
    writeFileSync(file, JSON.stringify({ ...JSON.parse(text), time: old }));
    for (const path of [file, dirname(file)]) utimesSync(path, old, old);
    await callTill(openHost(box), 'charge', { n: 2 }, key('other'));
    await eventually(() => !existsSync(dirname(file)));

    const taken = readdirSync(join(box.home, 'keys'));
    for (let shard = 0; shard < 256; shard++) {
      const name = shard.toString(16).padStart(2, '0');
      if (!taken.includes(name)) box.write(join(box.home, 'keys', name), 'a file in the way');
    }
    assert.equal((await failureOf(callTill(host, 'charge', { n: 3 }, key('third')))).code, 'state_unwritable');
    assert.deepEqual(server.calls(), [1, 2]);
  });

  test('a call with no key, retry or outbox loads and writes nothing of delivery', async (t) => {
    const box = scratch(t);
    till(box);
    const host = openHost(box, {}, { watch: true });
    await callTill(host, 'charge', { n: 1 }, { reason: 'why not' });
    assert.equal(host['delivery']['loading'], undefined);
    assert.deepEqual(
      readdirSync(box.home).filter((name) => ['keys', 'outbox', 'answers'].includes(name)),
      [],
    );
  });
});
