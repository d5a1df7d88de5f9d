import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { test } from 'node:test';
import { isJSONRPCNotification, isJSONRPCRequest, isJSONRPCResponse } from '@modelcontextprotocol/client';
import * as fc from 'fast-check';
import { contentLength } from '../../src/mcp/framing/contentLength.ts';
import { EventStreamDecoder } from '../../src/mcp/framing/eventStream.ts';
import { idOfOversize, readPiece } from '../../src/mcp/framing/messages.ts';
import { newline } from '../../src/mcp/framing/newline.ts';
import { StreamTransport } from '../../src/mcp/transport/stream.ts';
import { eventually } from '../support/scratch.ts';

const SEEDED = { seed: 20260728, numRuns: 200 };

const formats = {
  newline: {
    decoder: (emit, limit) => newline.decoder(emit, limit),
    frames: [(body) => `${body}\n`, (body) => `${body}\r\n`],
  },
  'Content-Length': {
    decoder: (emit, limit) => contentLength.decoder(emit, limit),
    frames: [
      (body) => contentLength.boundary(body).before + body,
      (body) => `Content-Type: application/json\r\ncontent-length:${Buffer.byteLength(body)}\r\n\r\n${body}`,
      (body) => `Content-Length: ${Buffer.byteLength(body)}\n\n${body}`,
    ],
  },
  'event stream': {
    decoder: (emit, limit) => new EventStreamDecoder(({ data }) => data && emit(data), limit),
    frames: [
      (body) => `data: ${body}\n\n`,
      (body) => `: hello\r\n\r\nid: 1\r\nevent: message\r\ndata:${body}\r\n\r\n`,
      (body) => `data: ${body}\r\r`,
      (body) => `data: {\r\ndata: ${body.slice(1)}\r\n\r\n`,
    ],
  },
};

const message = fc.record({
  jsonrpc: fc.constant('2.0'),
  id: fc.nat(),
  result: fc.record({ text: fc.string({ unit: 'binary' }) }),
});
const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const fragment = fc.constantFrom(
  '\n',
  '\r',
  '\r\n',
  '{"',
  '}',
  '[',
  'data: ',
  'Content-Length: ',
  '2',
  '0',
  '\r\n\r\n',
  'Content-Type: a',
  '{"jsonrpc":"2.0","id":1,"result":{}}',
);
const noise = fc
  .array(fc.oneof({ arbitrary: fragment, weight: 4 }, fc.uint8Array({ maxLength: 8 })), { maxLength: 40, size: 'max' })
  .map((parts) => Buffer.concat(parts.map((part) => Buffer.from(part))));

function decode(format, bytes, cuts = [Infinity], limit?) {
  const [events, messages, pieces] = [[], [], []];
  const decoder = format.decoder((piece) => {
    pieces.push(piece);
    messages.push(...readPiece(piece, (event) => events.push(event)));
  }, limit);
  for (let start = 0, turn = 0; start < bytes.length; turn++) {
    decoder.write(bytes.subarray(start, (start += cuts[turn % cuts.length])));
  }
  decoder.end();
  return { events, messages, pieces };
}

for (const [name, format] of Object.entries(formats)) {
  test(`${name}: any way of cutting a stream gives the same messages`, async () => {
    await fc.assert(
      fc.property(fc.array(fc.tuple(message, fc.constantFrom(...format.frames))), sizes, (sent, cuts) => {
        const bytes = Buffer.from(sent.map(([item, frame]) => frame(JSON.stringify(item))).join(''));
        const expected = JSON.parse(JSON.stringify(sent.map(([item]) => item)));
        assert.deepEqual(decode(format, bytes, cuts).messages, expected);
      }),
      SEEDED,
    );
  });

  test(`${name}: arbitrary bytes read the same however they are cut`, async () => {
    await fc.assert(
      fc.property(noise, sizes, (bytes, cuts) => {
        assert.deepEqual(decode(format, bytes, cuts).messages, decode(format, bytes).messages);
      }),
      SEEDED,
    );
  });

  test(`${name}: a frame in thousands of chunks is copied a fixed number of times`, (t) => {
    const concat = t.mock.method(Buffer, 'concat');
    const indexOf = t.mock.method(Buffer.prototype, 'indexOf');
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, result: { text: 'x'.repeat(200_000) } });
    assert.equal(decode(format, Buffer.from(format.frames[0](body)), [100]).messages.length, 1);
    const total = (calls, bytesOf) => calls.reduce((sum, call) => sum + bytesOf(call).length, 0);
    assert.ok(total(concat.mock.calls, (call) => call.result) < 2 * body.length);
    assert.ok(total(indexOf.mock.calls, (call) => call.this) < 8 * body.length);
  });

  test(`${name}: a frame past the limit gives up its id, and the next one is read`, async () => {
    const result = { id: 99, text: 'x'.repeat(500), last: { id: 98 } };
    const small = { jsonrpc: '2.0', id: 8, result: {} };
    const large = fc.constantFrom({ jsonrpc: '2.0', id: 7, result }, { result, jsonrpc: '2.0', id: 7 });
    await fc.assert(
      fc.property(large, sizes, (first, cuts) => {
        const bytes = Buffer.from([first, small].map((item) => format.frames[0](JSON.stringify(item))).join(''));
        const { pieces, messages } = decode(format, bytes, cuts, 100);
        assert.deepEqual([pieces[0].kind, idOfOversize(pieces[0]), messages], ['oversize', 7, [small]]);
      }),
      { ...SEEDED, numRuns: 30 },
    );
  });
}

const asOnWire = ({ kind, bytes, boundary = { before: '', after: kind === 'message' ? '\n' : '' } }) =>
  Buffer.concat([Buffer.from(boundary.before, 'latin1'), bytes, Buffer.from(boundary.after)]);

test('the tap sees every byte of a stream once, in order', async () => {
  await fc.assert(
    fc.property(fc.constantFrom('newline', 'Content-Length'), noise, sizes, (name, bytes, cuts) => {
      assert.deepEqual(Buffer.concat(decode(formats[name], bytes, cuts).events.map(asOnWire)), bytes);
    }),
    { ...SEEDED, numRuns: 1000 },
  );
  const event = Buffer.from('id: 4\r\nevent: message\r\ndata: { "jsonrpc": "2.0", "id": 1, "result": {} }\r\n\r\n');
  assert.deepEqual(decode(formats['event stream'], event).events.map(asOnWire), [event]);
});

test('whatever an answer holds, the SDK gets one that it accepts', async () => {
  const any = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.record({ _meta: fc.jsonValue({ maxDepth: 1 }) }));
  const answer = fc.record(
    { jsonrpc: any, id: fc.nat(), result: any, error: any, extra: any },
    { requiredKeys: ['jsonrpc', 'id'] },
  );
  await fc.assert(
    fc.property(answer, (sent) => {
      const [read] = decode(formats.newline, Buffer.from(`${JSON.stringify(sent)}\n`)).messages;
      assert.ok(isJSONRPCResponse(read) && read.id === sent.id);
    }),
    SEEDED,
  );
});

test('a logged copy of our own request is junk, and a message after a banner is not', () => {
  const after = (banner, item) => decode(formats.newline, Buffer.from(`${banner}${JSON.stringify(item)}\n`)).messages;
  assert.deepEqual(after('received: ', { jsonrpc: '2.0', id: 0, method: 'initialize' }), []);
  assert.ok(isJSONRPCRequest(after('...', { jsonrpc: '2.0', id: 0, method: 'roots/list' })[0]));
  assert.ok(isJSONRPCNotification(after('...', { jsonrpc: '2.0', method: 'notifications/progress' })[0]));
});

test('two stream transports talk to each other, and close together', async () => {
  const [there, back] = [new PassThrough(), new PassThrough()];
  const side = (input, output) => new StreamTransport({ input, output, format: contentLength, tap: () => undefined });
  const [client, server] = [side(back, there), side(there, back)];
  const heard = [];
  server.onmessage = ({ id }) => void server.send({ jsonrpc: '2.0', id, result: {} });
  server.onclose = () => heard.push('closed');
  client.onmessage = ({ id }) => heard.push(id);
  for (const id of [1, 2, 3]) void client.send({ jsonrpc: '2.0', id, method: 'ping' });
  await Promise.all([client.start(), server.start()]);
  await eventually(() => heard.length === 3);
  await client.close();
  await eventually(() => heard.length === 4);
  assert.deepEqual(heard, [1, 2, 3, 'closed']);
});

test('a flood of lines is read whole, over many turns of the event loop', async () => {
  const input = new PassThrough();
  let lines = 0;
  const tap = () => {
    // The first line takes longer than a turn may.
    if (lines++ === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
  };
  const transport = new StreamTransport({ input, output: new PassThrough(), format: newline, tap });
  const closed = new Promise((resolve) => (transport.onclose = resolve));
  await transport.start();
  const afterOneTurn = new Promise((resolve) => setImmediate(() => resolve(lines)));
  input.end('y\n'.repeat(20_000));
  assert.ok((await afterOneTurn) < 20_000);
  await closed;
  assert.equal(lines, 20_000);
});
