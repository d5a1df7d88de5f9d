import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { recorder } from '../support/capture.ts';

const call = (id, name = 'read', more = {}) => ({ id, method: 'tools/call', params: { name, arguments: {}, ...more } });
const result = (id, more = {}) => ({ id, result: { content: [], ...more } });
const stray = (kind, text) => (wire) => wire.tap({ kind, dir: 'in', bytes: Buffer.from(text, 'latin1') });
const answer = (message) => (wire) => (wire.send('out', call(1)), wire.send('in', message));
const http = (wire, status) =>
  wire.tap({ kind: 'http', dir: 'in', method: 'POST', url: 'https://x.test', status, headers: {} });
const MODERN = {
  _meta: { 'io.modelcontextprotocol/protocolVersion': '2026-07-28', 'io.modelcontextprotocol/clientCapabilities': {} },
};

/** What happens after the handshake, and the one finding that it gives as `kind rule: message`. */
const CASES: Array<[name: string, act: (wire) => unknown, wanted: RegExp | undefined, revision?: string]> = [
  ['a banner', stray('junk', 'Listening on stdio\n'), /^junk stdout-text/],
  ['a JSON log line', stray('junk', '{"level":"info"}\n'), /^junk stdout-text/],
  ['a header', stray('junk', 'Content-Length: 40\r\n'), /^junk wrong-framing/],
  ['indented JSON', stray('junk', '  "jsonrpc": "2.0",\n'), /^junk wrong-framing/],
  ...[0, 2].map((indent): (typeof CASES)[number] => [
    `a whole message, indented by ${indent},`,
    (wire) => {
      const text = JSON.stringify({ id: 1, result: { list: ['}', 1, true, null, {}, [2]], text: '"]' } }, undefined, 2);
      for (const line of text.split('\n')) stray('junk', `${indent ? line : line.trim()}\n`)(wire);
    },
    /^junk wrong-framing: This is pretty-printed JSON/,
  ]),
  ['a Python dict', stray('junk', "{'jsonrpc': '2.0'}\n"), /^junk invalid-json/],
  ['half a message', stray('partial', '{"jsonrpc":'), /^partial partial-frame/],
  ['a message past the limit', stray('oversize', '{"id":1'), /^oversize oversize-frame/],
  ['Latin-1', (wire) => wire.raw('in', Buffer.from('{"jsonrpc":"2.0","method":"\xe9"}', 'latin1')), /invalid-utf8/],
  ['a null error', answer({ ...result(1), error: null }), /^response invalid-envelope: .*both/],
  ['no version', answer({ ...result(1), jsonrpc: undefined }), /^response invalid-envelope/],
  ['a wrong type', answer(result(1, { content: [{ type: 'text', text: 5 }] })), /content\[0\]\.text: expected string/],
  ['an unknown content type', answer(result(1, { content: [{ type: 'video' }] })), /content\[0\]\.type: not a type/],
  ['no content', answer({ id: 1, result: {} }), /result\.content is missing/],
  [
    'audio too early',
    answer(result(1, { content: [{ type: 'audio', data: '', mimeType: 'a/b' }] })),
    /came in revision 2025-03-26/,
    '2024-11-05',
  ],
  [
    'audio in time',
    answer(result(1, { content: [{ type: 'audio', data: '', mimeType: 'a/b' }] })),
    undefined,
    '2025-03-26',
  ],
  [
    'a batch',
    (wire) => (wire.send('out', call(1)), wire.raw('in', JSON.stringify([{ jsonrpc: '2.0', ...result(1) }]))),
    /batch/,
  ],
  [
    'a modern result with no type',
    (wire) => (wire.send('out', call(1, 'read', MODERN)), wire.send('in', result(1))),
    /resultType is missing \(revision 2026-07-28/,
  ],
  [
    'a modern result',
    (wire) => (wire.send('out', call(1, 'read', MODERN)), wire.send('in', result(1, { resultType: 'complete' }))),
    undefined,
  ],
  [
    'a large image',
    answer(result(1, { content: [{ type: 'image', mimeType: 'image/png', data: 'AAAA'.repeat(100_000) }] })),
    undefined,
  ],
  [
    'a long list',
    answer(result(1, { content: Array.from({ length: 30_000 }, () => ({ type: 'text', text: 'a' })) })),
    undefined,
  ],
  [
    'a fault in a large result',
    answer(result(1, { content: [{ type: 'text', text: 'a'.repeat(500_000) }], isError: 'no' })),
    /result\.isError: expected boolean/,
  ],
  ['a method of an extension', (wire) => wire.send('in', { method: 'acme/tick', params: {} }), undefined],
  ['a response to nothing', (wire) => wire.send('in', result(7)), /^response unmatched-response: .* 7 /],
  ['an id of another type', answer(result('1')), /^response unmatched-response: .*string/],
  ['two responses', (wire) => (answer(result(1))(wire), wire.send('in', result(1))), /^response duplicate-response/],
  [
    'an exit',
    (wire) => (wire.send('out', call(1)), wire.tap({ kind: 'exit', description: '', code: 1 })),
    /^request unanswered-request/,
  ],
  [
    'a time-out',
    (wire) => (
      wire.send('out', call(1)),
      wire.send('out', { method: 'notifications/cancelled', params: { requestId: 1, reason: 'Timed out' } })
    ),
    /^request unanswered-request: .*time-out/,
  ],
  [
    'a stream that ends',
    (wire) => (wire.send('out', call(1)), wire.tap({ kind: 'abandoned', id: 1, reason: 'It broke.' })),
    /^request unanswered-request: It broke/,
  ],
  [
    'an answer that crosses a cancellation',
    (wire) => (
      wire.send('out', call(1)),
      wire.send('out', { method: 'notifications/cancelled', params: { requestId: 1 } }),
      wire.send('in', result(1))
    ),
    undefined,
  ],
  ['an HTTP error page', (wire) => (http(wire, 502), stray('junk', '<html>')(wire)), undefined],
  ['a web page for an answer', (wire) => (http(wire, 200), stray('junk', '<html>')(wire)), /^junk invalid-json/],
];

for (const [name, act, wanted, revision] of CASES) {
  test(`${name} gives ${wanted ? 'its finding' : 'no finding'}`, async (t) => {
    const wire = recorder(t);
    wire.handshake(revision);
    act(wire);
    const found = (await wire.frames()).flatMap(({ kind, findings }) =>
      findings.map(({ rule, message }) => `${kind} ${rule}: ${message}`),
    );
    assert.equal(found.length, wanted ? 1 : 0, found.join('\n'));
    if (wanted) assert.match(found[0], wanted);
  });
}

test('each pretty-printed value is one finding, and text after it is another', async (t) => {
  const wire = recorder(t);
  for (const line of ['{', '  "a": 1', '}', '{"id": 2,', ' "b": [', '  3]}', '  ready', '{', 'Crashed']) {
    stray('junk', `${line}\n`)(wire);
  }
  const rules = (await wire.frames()).flatMap(({ findings }) => findings.map(({ rule }) => rule));
  assert.deepEqual(rules, ['wrong-framing', 'wrong-framing', 'stdout-text', 'wrong-framing', 'stdout-text']);
});

test('requests pair by connection, direction and exact id, and lend their tool and caller', async (t) => {
  const { capture, send, raw, frames } = recorder(t);
  const tag = { callId: 'c1', caller: 'bot', traceId: 't1' };
  send('out', call(1, 'read', { _meta: { progressToken: 1 } }), { call: tag });
  capture.tap({ side: 'server', server: 'files' })({
    kind: 'message',
    dir: 'out',
    bytes: JSON.stringify(call(1, 'other')),
    parsed: undefined,
  });
  send('in', { id: 1, method: 'ping' });
  send('in', { method: 'notifications/progress', params: { progressToken: 1, progress: 1 } });
  send('in', result(1, { isError: true }));
  send('out', { id: 1, result: {} });
  for (const id of ['9007199254740992', '9007199254740993']) raw('in', `{"jsonrpc":"2.0","id":${id},"method":"ping"}`);
  raw('out', '{"jsonrpc":"2.0","result":{},"id":9007199254740993}');
  assert.deepEqual(
    (await frames('call:c1')).map(({ call, trace }) => `${call} ${trace}`),
    ['c1 t1', 'c1 t1', 'c1 t1'],
  );
  assert.deepEqual(
    (await frames()).map(({ id, tool, caller, status, partner }) => [id, tool, caller, status, partner].join()),
    [
      '1,read,bot,error,4',
      '1,other,,pending,',
      '1,,,ok,5',
      ',read,bot,,0',
      '1,read,bot,error,0',
      '1,,,ok,2',
      '9007199254740992,,,pending,',
      '9007199254740993,,,ok,8',
      '9007199254740993,,,ok,7',
    ],
  );
});

test('a request that HTTP refuses and then takes ends well', async (t) => {
  const wire = recorder(t);
  wire.send('out', call(1));
  http(wire, 401);
  assert.equal((await wire.frames())[0].status, 'error');
  wire.send('in', result(1));
  assert.equal((await wire.frames())[0].status, 'ok');
});

test('no message, however odd, stops the index', async (t) => {
  const { handshake, raw, frames } = recorder(t);
  handshake();
  const any = fc.jsonValue({ maxDepth: 2 });
  const part = fc.oneof(
    any,
    fc.dictionary(
      fc.constantFrom('name', '_meta', 'content', 'progressToken', 'requestId', 'protocolVersion', 'code', 'toString'),
      any,
    ),
  );
  const method = fc.oneof(
    any,
    fc.constantFrom('tools/call', 'initialize', 'notifications/progress', 'notifications/cancelled', 'constructor'),
  );
  const message = fc.record(
    { jsonrpc: fc.constant('2.0'), id: fc.oneof(fc.nat(3), any), method, params: part, result: part, error: part },
    { requiredKeys: ['jsonrpc'] },
  );
  const samples = await fc.sample(
    fc.tuple(fc.constantFrom('in', 'out'), fc.oneof(message, fc.array(message, { maxLength: 2 }))),
    { seed: 3, numRuns: 2000 },
  );
  for (const [dir, value] of samples) raw(dir, JSON.stringify(value));
  const deep = '['.repeat(50_000) + ']'.repeat(50_000);
  raw('out', JSON.stringify({ jsonrpc: '2.0', ...call('a') }));
  raw('in', `{"jsonrpc":"2.0","id":"a","result":{"content":[],"structuredContent":{"a":${deep}}}}`);
  raw('in', `{"jsonrpc":"2.0","id":1e99,"method":"sampling/createMessage","params":{"metadata":{"a":${deep}}}}`);
  raw('out', JSON.stringify({ jsonrpc: '2.0', ...call('b') }));
  raw('in', '{"jsonrpc":"2.0","id":"b","result":{"content":[{"type":{"toString":1}}]}}');
  assert.equal((await frames()).length, 2007);
});

test('a question is pending until its answer, which it pairs with, or until its answer is lost', async (t) => {
  const { tap, send, frames } = recorder(t, { maxQueuedBytes: 10_000 });
  const about = (callId) => ({ call: { callId, caller: 'bot', traceId: 't' }, tool: 'write', reason: 'It writes.' });
  const seen = async () =>
    (await frames('tool:write')).map(({ kind, status, waitMs, partner }) => [kind, status, waitMs, partner].join());
  for (const id of ['a', 'b']) tap({ kind: 'question', ...about(id) });
  assert.deepEqual(await seen(), ['question,pending,,', 'question,pending,,']);
  tap({ kind: 'approval', ...about('b'), allowed: false, waitedMs: 70 });
  assert.deepEqual(await seen(), ['question,pending,,', 'question,denied,70,2', 'approval,denied,70,1']);
  for (let n = 0; n < 20; n++) send('in', { method: 'n' });
  assert.equal((await seen())[0], 'question,cancelled,,');
});

test('free text is found however a JSON library escapes it', async (t) => {
  const { raw, frames } = recorder(t);
  for (const text of ['Café <a/b> 🙂', String.raw`Caf\u00e9 \u003ca\/b\u003E \ud83d\ude42`, 'Cafe <a/b>'])
    raw('in', `{"jsonrpc":"2.0","method":"n","params":{"text":"${text}"}}`);
  assert.deepEqual(
    (await frames('"CAFÉ <a/b> 🙂"')).map(({ frame }) => frame),
    [0, 1],
  );
});

test('filters see each frame once across the pages of the index', async (t) => {
  const { send, frames } = recorder(t, { file: undefined });
  const wanted = [0, 16_383, 16_384, 16_390];
  for (let n = 0; n < 16_391; n++) {
    send('in', wanted.includes(n) ? { id: n, method: 'ping' } : { method: 'n' });
    if (n === 100) await frames('id:0');
  }
  for (const filter of ['status:pending', '-kind:notification -duration:>0', 'ping size:>1'])
    assert.deepEqual(
      (await frames(filter)).map(({ frame }) => frame),
      wanted,
    );
});
