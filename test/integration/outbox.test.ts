import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { connectAgent, refusalOf } from '../support/agents.ts';
import { filesUnder } from '../support/files.ts';
import { AGENT, openHost } from '../support/host.ts';
import { tool } from '../support/recorder.ts';
import { CLI, eventually, scratch } from '../support/scratch.ts';
import { ALLOW_ALL, auditOf, callTill, failureOf, textOf, till } from '../support/till.ts';
import { httpPeer } from '../support/wire.ts';

const SECRET = `ghp_${'a1B2'.repeat(9)}`;
const YES = { approve: async () => ({ choice: 'once' }) };

/** A trusted server whose tools are known, and which is now down. */
async function outage(t, { settings = {}, rules = [ALLOW_ALL] as object[], shell = {} } = {}) {
  const box = scratch(t);
  const server = till(box, { outbox: true, ...settings }, rules);
  const host = openHost(box, shell);
  await host.servers.start('till');
  await host.servers.stop('till');
  server.down();
  const queue = async (args, context?, name = 'charge') => {
    const failure = await failureOf(callTill(host, name, args, context));
    assert.equal(failure.code, 'queued', failure.message);
    return failure.outboxId;
  };
  const outbox = await host.deliveries.outbox();
  const states = async () => (await outbox.list({ ended: true })).map(({ state }) => state);
  return { box, server, host, queue, outbox, states };
}

const never = new AbortController().signal;

describe('outbox', { concurrency: 2 }, () => {
  test('approved calls outlive their host, and go out in order, once, with several hosts open', async (t) => {
    const { box, server, host, queue } = await outage(t, { rules: [], shell: YES });
    const ids = [await queue({ n: 1 }, { idempotencyKey: 'k' }), await queue({ n: 2 }), await queue({ n: 3 })];
    assert.equal(await queue({ n: 1 }, { idempotencyKey: 'k' }), ids[0]);
    await host.close();

    const tries = server.entries('refused').length;
    const windows = [1, 2, 3].map(() => openHost(box, {}, { watch: true }));
    await eventually(() => server.entries('refused').length >= tries + 3);
    server.up();
    const outbox = await windows[0]!.deliveries.outbox();
    await eventually(async () => (await outbox.list()).length === 0);
    assert.deepEqual(server.calls(), [1, 2, 3]);
    assert.match(textOf({ result: await outbox.resultFor(AGENT.name, ids[1]) }), /^2 by/);
    assert.match(textOf(await callTill(windows[1], 'charge', { n: 1 }, { idempotencyKey: 'k' })), /^1 by/);
    assert.equal((await failureOf(outbox.resultFor('someone-else', ids[1]))).code, 'not_found');
    server.rules([{ action: 'deny', tool: 'charge' }]);
    assert.equal((await failureOf(outbox.resultFor(AGENT.name, ids[1]))).code, 'denied');

    await Promise.all(windows.map((window) => window.close()));
    const audit = await auditOf(host);
    for (const id of ids) {
      assert.equal(audit.find((entry) => entry.id === id).outcome, 'queued');
      const sent = audit
        .filter(({ parentId }) => parentId === id)
        .map(({ outcome, decidedBy }) => [outcome, decidedBy]);
      assert.deepEqual(sent, [['ok', 'user']]);
    }
  });

  test('a new call does not overtake, and a cancelled or expired one is never sent and frees its key', async (t) => {
    const { server, host, queue, outbox, states } = await outage(t);
    await queue({ n: 1 });
    await outbox.cancel((await queue({ n: 2 }, { idempotencyKey: 'k' })).slice(0, 8));
    await queue({ n: 3 });
    server.configure({ outbox: { expireAfterMs: 1 } });
    host.servers.reload();
    const expired = await queue({ n: 4 });
    await eventually(async () => (await states()).includes('expired'));
    server.up();
    await callTill(host, 'charge', { n: 5 }, { idempotencyKey: 'k' });
    assert.deepEqual(server.calls(), [1, 3, 5]);
    assert.deepEqual(await states(), ['answered', 'cancelled', 'answered', 'expired']);
    assert.equal((await failureOf(outbox.cancel(expired))).code, 'usage');
    assert.equal((await auditOf(host)).find(({ parentId }) => parentId === expired).errorCode, 'expired');
  });

  test('calls that arrive together keep their order, and a deadline is also an expiry', async (t) => {
    const { server, queue, outbox } = await outage(t);
    const numbers = Array.from({ length: 16 }, (_, n) => n);
    await queue({ n: 0 }, { deadlineMs: 3_600_000 });
    await Promise.all(numbers.slice(1).map((n) => queue({ n }, { idempotencyKey: `k${n}` })));
    const hours = (await outbox.list()).map(
      ({ time, expiresAt }) => (Date.parse(expiresAt!) - Date.parse(time)) / 3.6e6,
    );
    assert.deepEqual(hours.slice(0, 2).map(Math.round), [1, 24]);
    server.up();
    const listings = t.mock.method((outbox as any).parcels.store, 'slots');
    await outbox.send(undefined, never);
    assert.deepEqual(server.calls(), numbers);
    assert.equal(listings.mock.callCount(), 3, 'The folder is not listed again for each call.');
  });

  test('a call that is cancelled while it is being stored is never sent', async (t) => {
    const { box, server, host, states } = await outage(t);
    const cancel = new AbortController();
    const failure = failureOf(callTill(host, 'charge', { n: 1 }, undefined, { signal: cancel.signal }));
    while (!existsSync(join(box.home, 'outbox/open'))) await nextTurn();
    cancel.abort();
    assert.equal((await failure).code, 'cancelled');
    server.up();
    await callTill(host, 'charge', { n: 2 });
    assert.deepEqual([server.calls(), await states()], [[2], ['cancelled']]);
  });

  test('a call that waits behind queued ones shows life each time that the line moves', async (t) => {
    const { server, host, queue } = await outage(t);
    await queue({ n: 1, until: 'first' });
    await queue({ n: 2, until: 'second' });
    server.up();
    host.servers.find('till').supervisor.forgiveCrashes();
    const entered = t.mock.method(host.stages, 'enter');
    const result = callTill(host, 'charge', { n: 3 });
    const [waiting] = entered.mock.calls[0].arguments;
    await eventually(() => server.calls().length === 1);
    const before = waiting.activeAt;
    server.release('first');
    await eventually(() => server.calls().length === 2);
    assert.ok(waiting.stage === 'queued' && waiting.activeAt > before);
    server.release('second');
    await result;
  });

  test('trust, policy and pins are checked again, and a call that needs a new approval holds up the rest', async (t) => {
    const questions: any[] = [];
    const approve = async (request) => (questions.push(request), { choice: 'once' });
    const { box, server, host, queue, outbox, states } = await outage(t, { shell: { approve } });
    await queue({ n: 1 }, undefined, 'price');
    await queue({ n: 2 });
    await queue({ n: 3 }, undefined, 'balance');
    server.rules([ALLOW_ALL, { action: 'deny', tool: 'price' }]);
    server.define([tool('price', { idempotentHint: true }), tool('charge', undefined, { description: 'Twice.' })]);
    server.up();
    await host.servers.untrust('till');
    const window = openHost(box, {}, { watch: true });
    const its = await window.deliveries.outbox();
    await eventually(async () => /not trusted/.test((await its.list())[0]!.note));
    await window.close();
    assert.equal(server.entries('start').length, 1);

    await queue({ n: 4 }, undefined, 'charge');
    assert.deepEqual([await states(), server.calls()], [['refused', 'held', 'queued', 'queued'], []]);
    assert.equal(questions.length, 1);
    assert.match(questions[0].risks.at(-1), /waits in the outbox/);
    assert.deepEqual(await outbox.send(undefined, never), []);
    assert.deepEqual(
      [await states(), server.calls()],
      [
        ['refused', 'answered', 'refused', 'answered'],
        [2, 4],
      ],
    );
    assert.deepEqual(
      questions.map(({ args, toolChange }) => [args.n, Boolean(toolChange)]),
      [
        [4, true],
        [2, true],
      ],
    );
  });

  test('an approved write is held once its file has changed, and later callers are not told of it', async (t) => {
    const { box, server, host, queue, outbox, states } = await outage(t, { rules: [], shell: YES });
    server.define([tool('write_file'), tool('charge')]);
    server.up();
    await host.tools.accept('till', (await host.servers.start('till')).tools);
    await host.servers.stop('till');
    server.down();
    const [same, edited] = ['same', 'private'].map((name) => box.write(join(box.root, `${name}.txt`), 'old'));
    await queue({ n: 1, path: same, content: 'new' }, undefined, 'write_file');
    await queue({ n: 2, path: edited, content: 'new' }, undefined, 'write_file');
    box.write(edited, 'a morning of work');
    server.up();
    const later = await failureOf(callTill(host, 'charge', { n: 3 }, undefined, { caller: { ...AGENT, name: 'b' } }));
    assert.deepEqual([await states(), server.calls()], [['answered', 'held', 'queued'], [1]]);
    assert.match((await outbox.list())[0]!.note, /private\.txt/);
    assert.doesNotMatch(later.message, /private|write_file/);
  });

  test('what is not approved, not valid, secret, too large or unjudgeable is not queued', async (t) => {
    const { box, server, host, outbox } = await outage(t, {
      rules: [
        { ...ALLOW_ALL, tool: 'charge' },
        { action: 'deny', tool: 'balance' },
      ],
    });
    const failure = (name, args, context?) => failureOf(callTill(host, name, args, context));
    assert.equal((await failure('balance', {})).code, 'denied');
    assert.equal((await failure('price', {})).code, 'approval_required');
    assert.equal((await failure('nothing', {})).code, 'unknown_tool');
    assert.equal((await failure('charge', { text: 'x'.repeat(9 * 1024 ** 2) })).code, 'limit_exceeded');
    for (const [args, context] of [[{ note: SECRET }], [{}, { data: { note: SECRET } }]]) {
      assert.match((await failure('charge', args, context)).message, /not queued, because it holds a secret/);
    }
    server.configure({ outbox: true, env: { OTHER: 'launch' } });
    host.servers.reload();
    assert.match((await failure('charge', {})).message, /have never been seen/);
    assert.deepEqual(await outbox.list({ ended: true }), []);
    await host.close();
    for (const file of filesUnder(box.home)) assert.ok(!readFileSync(file, 'utf8').includes(SECRET), file);
  });

  test('a damaged call is reported, is never sent, and holds its place until it is set aside', async (t) => {
    const { box, server, host, queue, outbox, states } = await outage(t);
    const [altered, torn] = [await queue({ n: 1 }), await queue({ n: 2 })];
    const fileOf = (id, name) => filesUnder(join(box.home, 'outbox')).find((file) => file.endsWith(join(id, name)))!;
    const payload = fileOf(altered, 'payload.json');
    writeFileSync(payload, readFileSync(payload, 'utf8').replace('"n":1', '"n":1000'));
    writeFileSync(fileOf(torn, 'envelope.json'), '{"version":1,"id":"');
    // What a writer that was killed leaves behind.
    box.write(
      join(
        box.home,
        'outbox/open',
        `${'1'.padStart(16, '0')}_${'0'.repeat(16)}_1_${crypto.randomUUID()}`,
        'payload.json',
      ),
      '{"ver',
    );
    server.up();
    await queue({ n: 3 });
    assert.deepEqual(await states(), ['queued', 'unreadable', 'queued']);
    for (const id of [altered, torn]) {
      assert.equal((await outbox.send('till', never))[0]!.error.code, 'state_unreadable');
      await outbox.cancel(id);
    }
    await callTill(host, 'charge', { n: 4 });
    assert.deepEqual(server.calls(), [3, 4]);
    assert.equal(readFileSync(fileOf(torn, 'envelope.json'), 'utf8'), '{"version":1,"id":"');
  });

  test('over HTTP, an outage is queued, a refusal is not, and a call that may have arrived is unknown', async (t) => {
    const box = scratch(t);
    let status = 0;
    const peer = await httpPeer(t, {}, (_request, response, message) => {
      return status > 0 && message?.method === 'tools/call' && Boolean(response.writeHead(status).end());
    });
    box.servers({ till: { url: peer.launch.url, outbox: true } });
    const host = openHost(box, YES);
    const [{ name }] = (await host.servers.start('till')).tools as any[];
    const outbox = await host.deliveries.outbox();
    const codes: string[] = [];
    for (status of [413, 502, 429, 429]) codes.push((await failureOf(callTill(host, name, { text: 'hi' }))).code);
    assert.deepEqual(codes, ['server_unreachable', 'outcome_unknown', 'queued', 'queued']);
    status = 0;
    await outbox.send(undefined, never);
    assert.deepEqual(
      (await outbox.list({ ended: true })).map(({ state }) => state),
      ['answered', 'answered'],
    );
  });

  test('an agent is told how to get the outcome, by a tool that is offered only with an outbox', async (t) => {
    const { box, server } = await outage(t);
    const agent = await connectAgent(box, '1.x', ['--headless']);
    assert.ok((await agent.names()).includes('outbox_result'));
    const { code, outboxId: id, suggestion } = refusalOf(await agent.call('till__charge', { n: 1 }));
    assert.deepEqual([code, suggestion.includes(`outbox_result with {"id": "${id}"}`)], ['queued', true]);
    assert.equal(refusalOf(await agent.call('outbox_result', { id })).code, 'queued');
    server.up();
    await eventually(async () => !(await agent.call('outbox_result', { id })).isError);
    assert.deepEqual(server.calls(), [1]);
    server.configure({});
    await eventually(async () => !(await agent.names()).includes('outbox_result'));
  });

  test('postern outbox: a call in flight at a kill is unknown until the user settles it', async (t) => {
    const { box, server, queue, outbox, states } = await outage(t);
    const cli = (...words) => box.cli([...words, '--json']);
    const queued = await cli('call', 'till', 'charge', '--args', '{"n":1,"until":"go"}');
    const id = queued.json.error.outboxId;
    assert.deepEqual([queued.status, queued.json.error.suggestion.endsWith(`postern outbox show ${id}`)], [4, true]);
    const [ran, dropped] = [await queue({ n: 2, crashes: 1 }), await queue({ n: 3, crashes: 1 })];

    server.up();
    const sender = box.start(['outbox', 'send']);
    await eventually(() => server.calls().length === 1);
    assert.equal((await failureOf(outbox.cancel(id))).code, 'usage');
    sender.kill('SIGKILL');
    await once(sender, 'exit');
    await outbox.send('till', never);
    assert.deepEqual(
      [await states(), server.calls()],
      [
        ['unknown', 'unknown', 'unknown'],
        [1, 2, 3],
      ],
    );
    assert.match((await box.cli(['outbox'])).stdout, /unknown +cli → till charge.*\n[^]*postern outbox settle/);
    assert.match((await box.cli(['status'])).stdout, /The outbox holds 3 calls/);

    await outbox.settle(ran, 'ran');
    await outbox.settle(dropped, 'not-run');
    assert.equal((await cli('outbox', 'settle', id.slice(0, 8), 'resend')).status, 0);
    server.release('go');
    const sent = await cli('outbox', 'send');
    assert.deepEqual([sent.status, sent.json.calls.map(({ state }) => state)], [0, ['answered']]);
    assert.match(textOf((await cli('outbox', 'show', id)).json), /^1 by/);
    assert.deepEqual(
      [await states(), server.calls()],
      [
        ['answered', 'settled', 'cancelled'],
        [1, 2, 3, 1],
      ],
    );
  });

  test(
    'a disk that fills up mid-write gives a clear error, and loses no call',
    { skip: process.platform === 'win32' && 'no ulimit' },
    async (t) => {
      const { box, server, queue, states } = await outage(t);
      await queue({ n: 1, bytes: 8000 });
      // No file may grow past 7 KiB.
      const cramped = async (...words) => {
        const line = ['-c', 'ulimit -f 14; exec "$@"', 'sh', process.execPath, CLI, ...words, '--json'];
        const child = spawn('sh', line, { cwd: box.workspace, env: { ...box.env, POSTERN_CAPTURE: 'off' } });
        // Its output ends before it does, and until then its call counts as being sent.
        const [output] = await Promise.all([child.stdout.toArray(), once(child, 'exit')]);
        return JSON.parse(output.join(''));
      };
      const { error } = await cramped('call', 'till', 'charge', '--args', JSON.stringify({ text: 'x'.repeat(20_000) }));
      assert.deepEqual([error.code, /disk has room/.test(error.suggestion)], ['state_unwritable', true]);
      assert.deepEqual([await states(), readdirSync(join(box.home, 'outbox/open')).length], [['queued'], 1]);

      // The answer does not fit, so the call must end up unknown, and neither queued nor gone.
      server.up();
      assert.equal((await cramped('outbox', 'send')).stopped[0].error.code, 'state_unwritable');
      assert.deepEqual([await states(), server.calls()], [['unknown'], [1]]);
    },
  );
});
