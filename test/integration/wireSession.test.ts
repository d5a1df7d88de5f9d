import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import * as fc from 'fast-check';
import { createServer } from '../fixtures/wire/official.mjs';
import { eventually, everything, fixture } from '../support/scratch.ts';
import { httpPeer, MODERN, open, program, serveHttp, socketPeer, stdioPeer } from '../support/wire.ts';

const ERAS = ['2025-11-25', MODERN];
const MB = 1024 * 1024;
const FORM = {
  method: 'elicitation/create',
  params: { message: '?', requestedSchema: { type: 'object', properties: {} } },
};
const answering = (elicit) => ({ requests: { roots: () => [], elicit } });
const peerOn = async (t, options, overrides) => open(t, await socketPeer(t, options), overrides);

describe('lists', { concurrency: true }, () => {
  for (const revision of ERAS) {
    test(`${revision}: a tool whose schema or its type is missing works, with a problem`, async (t) => {
      const extraTools = [{ name: 'bare' }, { name: 'untyped', inputSchema: { required: ['text'] } }];
      const { connection, say } = await peerOn(t, { revision, extraTools });
      const { tools, problems } = connection.catalog;
      assert.deepEqual(tools.at(-1)?.inputSchema, { type: 'object', required: ['text'] });
      assert.match(problems.join('\n'), /"bare" has no inputSchema\. .*\n.*"untyped" has no inputSchema\.type/);
      assert.equal(await say('bare', { text: 'works' }), 'works');
    });

    test(`${revision}: a malformed tool costs only itself`, async (t) => {
      const inputSchema = { type: 'object' };
      const extraTools = [
        { name: 'bad', inputSchema: { type: 'array' } },
        42,
        { name: 'echo', inputSchema },
        { name: 'nulls', description: null, inputSchema: { ...inputSchema, required: null } },
      ];
      const { connection, say } = await peerOn(t, { revision, extraTools });
      const { tools, problems } = connection.catalog;
      assert.deepEqual([tools.length, tools.at(-1)], [15, { name: 'nulls', inputSchema }]);
      assert.equal(problems.length, 3);
      assert.match(
        problems.join('\n'),
        /"bad" was left out: inputSchema\.type.*\n.*number 16.*\n.*"echo" is listed twice/,
      );
      assert.equal(await say('echo', { text: 'works' }), 'works');
    });

    test(`${revision}: 250 pages arrive whole on all four lists`, async (t) => {
      const { catalog } = (await peerOn(t, { revision, pages: 250 })).connection;
      const lengths = ['tools', 'prompts', 'resources', 'resourceTemplates'].map((name) => catalog[name].length);
      assert.deepEqual([lengths, catalog.problems], [[263, 250, 250, 250], []]);
    });

    test(`${revision}: an undeclared change is followed, and a failed refresh keeps the list`, async (t) => {
      const { connection, call, catalogs } = await peerOn(t, { revision, undeclared: true });
      await call('grow', { name: 'first' });
      await eventually(() => catalogs.length === 1);
      await call('grow', { name: 'second', fail: true });
      await eventually(() => catalogs.length === 2);
      assert.equal(connection.catalog.tools.at(-1).name, 'first');
      assert.match(connection.catalog.problems[0], /could not be refreshed.*being rebuilt/);
      await call('grow', { name: 'third' });
      await eventually(() => catalogs.length === 3);
      assert.deepEqual([connection.catalog.tools.length, connection.catalog.problems], [17, []]);
    });
  }

  test('the same cursor for ever stops, with no duplicates and one problem a list', async (t) => {
    const { catalog } = (await peerOn(t, { stuckCursor: 'again' })).connection;
    assert.deepEqual([catalog.tools.length, catalog.problems.length], [14, 4]);
    for (const problem of catalog.problems) assert.match(problem, /same cursor/);
    assert.deepEqual((await peerOn(t, { stuckCursor: '' })).connection.catalog.problems, []);
  });

  test('5,000 tools are listed', async (t) => {
    const { connection, say } = await open(t, program(fixture('trivial.mjs', '--tools', '5000')));
    assert.equal(connection.catalog.tools.length, 5003);
    assert.equal(await say('tool_4999'), 'tool_4999');
  });
});

describe('requests', { concurrency: true }, () => {
  test('a careless greeting is accepted, and an unknown revision is named', async (t) => {
    const greeting = { protocolVersion: '2025-06-18', capabilities: { tools: [], prompts: null }, instructions: null };
    assert.equal((await peerOn(t, { greeting })).connection.catalog.tools.length, 14);
    await assert.rejects(peerOn(t, { revision: '2023-01-01' }), { code: 'protocol_error', message: /2023-01-01/ });
  });

  test('nesting past the limit costs one tool or one call', async (t) => {
    const deep = JSON.parse('['.repeat(600) + ']'.repeat(600));
    const extraTools = [{ name: 'deep', inputSchema: { type: 'object' }, _meta: { deep } }];
    const { connection, call } = await peerOn(t, { extraTools });
    assert.match(connection.catalog.problems[0], /"deep" was left out.*500 levels/);
    await assert.rejects(call('result', { result: { deep } }), { code: 'invalid_result', message: /500 levels/ });
  });

  test('schemas are left to the host', async (t) => {
    const outputSchema = { type: 'object', required: ['a'], properties: { a: { $ref: 'https://nowhere.example/a' } } };
    const { say } = await peerOn(t, { extraTools: [{ name: 'typed', inputSchema: { type: 'object' }, outputSchema }] });
    assert.equal(await say('typed', { text: 'unchecked' }), 'unchecked');
  });

  for (const revision of ERAS) {
    test(`${revision}: progress and the user's own time keep a call alive, and silence cancels it`, async (t) => {
      const elicit = () => sleep(2200, { action: 'decline' });
      const { say, call, seen, setTimeoutMs } = await peerOn(t, { revision }, answering(elicit));
      setTimeoutMs(2000);
      assert.equal(await say('progress', { steps: 22, ms: 100 }), 'done');
      assert.equal(await say('ask', FORM), '{"action":"decline"}');
      setTimeoutMs(50);
      await assert.rejects(call('hang'), {
        code: 'timeout',
        message: /no progress for 50 ms/,
        suggestion: /timeoutMs/,
      });
      setTimeoutMs(60_000);
      assert.equal((await seen('notifications/cancelled')).length, 1);
    });

    test(`${revision}: an open question is withdrawn when the server stops`, async (t) => {
      let asked;
      const elicit = (_params, signal) => sleep(60_000, undefined, { signal: (asked = signal) });
      const { connection, call } = await peerOn(t, { revision }, answering(elicit));
      const pending = assert.rejects(call('ask', FORM), { code: 'outcome_unknown' });
      await eventually(() => asked);
      await connection.close();
      await pending;
      assert.ok(asked.aborted);
    });
  }

  test('only what can be given is declared', async (t) => {
    const [{ params }] = await (await peerOn(t, {})).seen('initialize');
    assert.deepEqual(params.capabilities, { roots: { listChanged: true } });
    const { call } = await peerOn(t, { revision: MODERN });
    await assert.rejects(call('ask', FORM), { code: 'unsupported', message: /elicitation/ });
  });

  test('a change of roots is announced', async (t) => {
    const { connection, seen } = await peerOn(t, {});
    connection.rootsChanged();
    await eventually(async () => (await seen('notifications/roots/list_changed')).length === 1);
  });

  test('a call that needs a page opened first shows it, and is not sent again', async (t) => {
    const shown = [];
    const elicit = async ({ url }) => (shown.push(url), { action: 'accept' });
    const { call, sent } = await peerOn(t, {}, answering(elicit));
    const elicitations = [{ mode: 'url', url: 'https://shop.example/link', message: 'Link', elicitationId: '1' }];
    await assert.rejects(call('refuse', { code: -32042, message: 'Link', data: { elicitations } }), {
      suggestion: /browser/,
    });
    assert.deepEqual([shown, sent('tools/call').length], [['https://shop.example/link'], 1]);
  });

  test('arbitrary bytes in place of an answer leave no call hanging', async (t) => {
    const part = fc.constantFrom(
      '\n',
      '{"jsonrpc":"2.0",',
      '"id":ID,',
      '"result":',
      '"error":',
      '"method":"ping"',
      '{}',
      '}',
      '[',
    );
    const noise = fc.array(fc.oneof({ arbitrary: part, weight: 6 }, fc.string({ unit: 'binary' })), { maxLength: 12 });
    const odd = fc.record({
      jsonrpc: fc.constant('2.0'),
      id: fc.constant('ID'),
      result: fc.jsonValue({ maxDepth: 2 }),
    });
    const texts = fc.oneof(
      noise.map((parts) => parts.join('')),
      odd.map((answer) => `\n${JSON.stringify(answer)}\n`),
    );
    const { call, say, setTimeoutMs } = await peerOn(t, {});
    setTimeoutMs(200);
    const calls = (await fc.sample(texts, { seed: 20260728, numRuns: 200 })).map((raw) => call('odd', { raw }));
    for (const { reason } of await Promise.allSettled(calls)) {
      assert.match(reason?.code ?? 'answered', /^(answered|timeout|invalid_result|server_error)$/);
    }
    setTimeoutMs(60_000);
    assert.equal(await say('echo', { text: 'alive' }), 'alive');
  });

  test('a read is cached only while the server says it is fresh', async (t) => {
    const { connection } = await peerOn(t, { revision: MODERN });
    const read = async (query) => (await connection.readResource(`note:///a${query}`)).contents[0].text;
    for (const query of ['', '?ttlMs=0', '?ttlMs=-5']) assert.notEqual(await read(query), await read(query));
    const first = await read('?ttlMs=30');
    await eventually(async () => (await read('?ttlMs=30')) !== first);
  });
});

describe('large answers', () => {
  const launches = {
    stdio: () => stdioPeer(),
    http: async (t) => (await httpPeer(t)).launch,
    'an event stream': async (t) => (await httpPeer(t, { alwaysStream: true })).launch,
    sse: async (t) => (await httpPeer(t, { sse: true })).launch,
  };
  for (const [name, launch] of Object.entries(launches)) {
    test(`over ${name}, 32 MB arrives whole, and past the limit only that call fails`, async (t) => {
      const { say, call, events } = await open(t, await launch(t));
      assert.equal((await say('big', { bytes: 32 * MB })).length, 32 * MB);
      await assert.rejects(call('big', { bytes: 128 * MB }), { code: 'frame_too_large', message: /128\.0 MB/ });
      assert.equal(events.find(({ kind }) => kind === 'oversize').bytes.length, 4096);
      assert.equal(await say('echo', { text: 'alive' }), 'alive');
    });
  }
});

describe('servers on the official SDK', { concurrency: true }, () => {
  const launches = {
    stdio: () => program(fixture('wire/official.mjs', 'stdio', 'reject')),
    http: async (t) => (await serveHttp(t, toNodeHandler(createMcpHandler(createServer)))).launch,
  };
  for (const [name, launch] of Object.entries(launches)) {
    test(`the modern era over ${name}`, async (t) => {
      const elicit = async () => ({ action: 'accept', content: { name: 'Ada' } });
      const { connection, say } = await open(t, await launch(t), answering(elicit));
      assert.deepEqual([connection.catalog.protocolVersion, connection.catalog.problems], [MODERN, []]);
      for (const region of ['eu', ' Zürich\n', '']) assert.equal(await say('route', { region }), region);
      assert.equal(await say('greet'), 'Hi Ada');
      assert.equal((await connection.readResource('note:///café')).contents[0].text, 'A note');
    });
  }

  test('a task of server-everything', async (t) => {
    const { say } = await open(t, program(everything()));
    const steps = [];
    const onProgress = ({ message }) => steps.push(message);
    assert.match(await say('simulate-research-query', { topic: 'tea' }, { onProgress }), /Research Report: tea/);
    assert.ok(steps.length > 0);
  });
});

// Not among tests that run at once, since it takes over the timers.
test('an answer that is garbled, misplaced or only in its data is not lost in silence', async (t) => {
  const { call, say } = await peerOn(t, { revision: '2025-11-25' });
  const answer = (rest) => `{"jsonrpc":"2.0","id":ID,${rest}}\n`;
  const real = answer('"result":{"content":[{"type":"text","text":"real"}]}');
  for (const raw of [answer('"result":{"mean":NaN}'), '{"result":{"path":"C:\\x"},"jsonrpc":"2.0","id":ID}\n']) {
    await assert.rejects(call('odd', { raw }), { code: 'invalid_result', message: /not valid JSON/ });
  }
  for (const log of ['{"id":ID,"error":"no such row","level":"warn"}', `${real.slice(0, 50)}...`]) {
    assert.equal(await say('odd', { raw: `${log}\n${real}` }), 'real');
  }
  assert.equal(await say('odd', { raw: answer('"result":{"toolResult":"old"}') }), 'old');
  assert.equal(await say('odd', { raw: answer('"result":{"rows":[1],"isError":false}') }), '{"rows":[1]}');
  const failed = answer('"error":{"code":-32603,"message":"Internal error","data":{"cause":"quota"}}');
  await assert.rejects(call('odd', { raw: failed }), { message: /Internal error \(\{"cause":"quota"\}\)$/ });

  const unnamed = '{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}\n';
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const refused = call('odd', { raw: unnamed });
  await say('echo', { text: 'after the error' });
  const later = call('hang');
  t.mock.timers.tick(60_000);
  t.mock.timers.reset();
  await Promise.all([
    assert.rejects(refused, { code: 'timeout', suggestion: /no request: Parse error/ }),
    assert.rejects(later, { code: 'timeout', suggestion: /only slow/ }),
  ]);
});
