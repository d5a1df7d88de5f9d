import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, readFileSync, statSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { exportCapture } from '../../src/records/capture/export.ts';
import { SLICE_BYTES } from '../../src/records/capture/slices.ts';
import { Timeline } from '../../src/records/capture/timeline.ts';
import { MASK } from '../../src/records/redactor.ts';
import { listFrames, recorder } from '../support/capture.ts';
import { eventually, ROOT, scratch } from '../support/scratch.ts';

const SECRET = 'pä55/word-of-the-"day"-77';
const log = (data) => ({ method: 'notifications/message', params: { level: 'info', data } });
const stored = (capture) => capture.segments.list().reduce((sum, { size }) => sum + size, 0);

test('any bytes come back exactly, and every line is JSON', async (t) => {
  const { tap, raw, frames, timeline, file } = recorder(t);
  const bodies = [
    ...(await fc.sample(fc.uint8Array({ minLength: 1 }), { seed: 1, numRuns: 200 })).map((bytes) => Buffer.from(bytes)),
    Buffer.alloc(SLICE_BYTES * 2 + 1, 'ff00e9', 'hex'),
    Buffer.from('é\n"😀'.repeat(SLICE_BYTES / 2)),
  ];
  const messages = [
    ...(await fc.sample(fc.jsonValue(), { seed: 2, numRuns: 200 })).map((body) => JSON.stringify({ id: 1, body })),
    '{ "id" : 9007199254740993, "n": 1.0, "s": "\\u00e9\uFFFD" }',
    '{\r\n "id": 1\n}',
    ' {"id":1}',
    JSON.stringify({ list: Array.from({ length: 30_000 }, (_, n) => ({ n, text: `é"\\${n}` })) }, undefined, 1),
  ].map((text) => Buffer.from(text));
  messages.push(Buffer.from('{"data":"caf\xe9"}', 'latin1'));
  for (const bytes of bodies) tap({ kind: 'junk', dir: 'in', bytes });
  for (const bytes of messages) raw('in', bytes);

  const all = [...bodies, ...messages];
  assert.deepEqual(
    (await frames()).map(({ size }) => size),
    all.map(({ length }) => length),
  );
  for (const [frame, bytes] of all.entries()) assert.ok(bytes.equals(await timeline.bytes(frame)), `frame ${frame}`);
  for (const line of readFileSync(file, 'utf8').trimEnd().split('\n')) JSON.parse(line);
});

test('secrets are masked in every kind of frame, before they are stored', async (t) => {
  const { redactor, tap, raw, send, frames, timeline, file } = recorder(t);
  redactor.add(SECRET);
  redactor.add('plain-secret-1234');
  tap({ kind: 'start', description: `server --key ${SECRET}` });
  send('in', log(SECRET), { boundary: { before: 'id: plain-secret-1234\ndata: ', after: '\n\n' } });
  raw('in', Buffer.concat([Buffer.from('{"a":"\xff plain-secret-1234"}', 'latin1')]));
  tap({ kind: 'junk', dir: 'in', bytes: Buffer.concat([Buffer.from([0xff, 0x20]), Buffer.from(SECRET)]) });
  const url = `https://example.test/mcp?k=${encodeURIComponent(SECRET)}`;
  tap({ kind: 'http', dir: 'out', method: 'POST', url, headers: { authorization: 'Bearer 55-other', 'x-a': SECRET } });
  tap({ kind: 'oauth', step: 'failure', detail: SECRET });

  for (const { frame } of await frames()) {
    const text = (await timeline.bytes(frame)).toString();
    assert.ok(text.includes(MASK) && !/55|plain-secret/.test(text), text);
  }
  assert.doesNotMatch(readFileSync(file, 'utf8'), /plain-secret|word-of/);
  assert.ok((await timeline.bytes(2)).equals(Buffer.from(`{"a":"\xff ${MASK}"}`, 'latin1')));
});

test('a secret is masked wherever stderr splits it', async (t) => {
  const { redactor, capture, frames, timeline } = recorder(t);
  redactor.add(SECRET);
  const key = `-----BEGIN PRIVATE KEY-----\n${'MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n'.repeat(3)}-----END PRIVATE KEY-----`;
  const bytes = Buffer.from(`login with ${SECRET} done\n${key}\nlast words`);
  for (let cut = 1; cut < bytes.length; cut++) {
    const tap = capture.tap({ side: 'server', server: `s${cut}` });
    for (const part of [bytes.subarray(0, cut), bytes.subarray(cut)]) {
      tap({ kind: 'stderr', bytes: part });
      capture.flush();
    }
    tap({ kind: 'exit', description: 'ended' });
  }
  const texts = new Map();
  for (const { frame, server } of await frames('kind:stderr')) {
    texts.set(server, `${texts.get(server) ?? ''}${(await timeline.bytes(frame)).toString()}`);
  }
  assert.equal(texts.size, bytes.length - 1);
  for (const text of texts.values()) {
    assert.ok(text.startsWith(`login with ${MASK} done\n`) && text.endsWith('last words'), text);
    assert.doesNotMatch(text, /MIIE|8cKj/);
  }
});

test('a large message is masked in slices just as it would be whole', async (t) => {
  const { redactor, raw, frames, timeline } = recorder(t);
  redactor.add(SECRET);
  const asciiOnly = (value) =>
    JSON.stringify(value).replace(/[^ -~]/g, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const messages = [-40, -24, -12, -3, 0].map((shift) =>
    asciiOnly({
      result: { content: [{ text: `${'x'.repeat(SLICE_BYTES + shift)} ${SECRET} ${'é'.repeat(SLICE_BYTES / 2)}` }] },
    }),
  );
  messages.push(
    asciiOnly({ rows: Array.from({ length: 12_000 }, (_, n) => ({ n, password: `hunter${n}`, in: [[SECRET]] })) }),
  );
  messages.push(
    JSON.stringify({
      text: JSON.stringify(Array.from({ length: 20_000 }, (_, n) => ({ n, api_key: `k3y-of-row-${n}` }))),
    }),
  );
  for (const text of messages) raw('in', text);
  assert.equal((await frames()).length, messages.length);
  for (const [frame, text] of messages.entries()) {
    const kept = (await timeline.bytes(frame)).toString();
    assert.ok(kept.includes(MASK) && kept === redactor.mask(text), `message ${frame}`);
  }
});

test('all workspaces share one bound, which the CLI inherits, and what is dropped is counted', async (t) => {
  const maxBytes = 256 * 1024;
  const window = recorder(t, { maxBytes, file: undefined });
  const other = recorder(t, { folders: ['/elsewhere'], file: undefined }, window.box);
  for (let round = 0; round < 25; round++) {
    for (const { send, capture } of [window, other]) {
      for (let n = 0; n < 50; n++) send('in', log(`${round} ${n}`));
      capture.flush();
      await capture.segments.prune();
    }
    if (round % 7 === 0) await window.frames();
  }
  await Promise.all([window.capture.close(), other.capture.close()]);
  const total = stored(window.capture) + stored(other.capture);
  assert.ok(total <= maxBytes && total > maxBytes * 0.75, String(total));
  for (const { frames, timeline } of [window, other]) {
    const kept = await frames();
    assert.equal(kept.at(-1)!.preview, 'info: 24 49');
    assert.deepEqual([timeline.total, timeline.dropped], [kept.length, 1250 - kept.length]);
  }
});

test('a frame too large for the bound does not take the rest with it', async (t) => {
  const { send, capture, frames, timeline } = recorder(t, { maxBytes: 64 * 1024 });
  send('in', log('x'.repeat(3000)));
  capture.flush();
  send('in', log('y'.repeat(100_000)));
  await capture.close();
  assert.deepEqual([(await frames()).length, timeline.dropped], [1, 1]);
});

test('frames that come faster than they can be written are counted, and blame nobody', async (t) => {
  const { handshake, send, raw, frames, timeline } = recorder(t, { file: undefined, maxQueuedBytes: 100_000 });
  handshake();
  for (let n = 0; n < 1000; n++) raw('in', '{"jsonrpc":"2.0","method":"n"}');
  await frames('kind:dropped');
  send('in', { id: 5, result: {} });
  assert.deepEqual(await frames('finding:any'), []);
  assert.ok(timeline.dropped > 0);
  assert.equal(timeline.total + timeline.dropped, 1004);
});

test('a burst is written as it comes, and none of it is left behind', async (t) => {
  const { send, timeline } = recorder(t, { file: undefined, maxQueuedBytes: 1_000_000 });
  for (let n = 0; n < 5003; n++) send('in', { method: 'n', params: { n } });
  await eventually(async () => (await timeline.catchUp(), timeline.total === 5003));
  assert.deepEqual(
    [0, 2500, 5002].map((frame) => timeline.glance(frame).preview),
    ['{"n":0}', '{"n":2500}', '{"n":5002}'],
  );
});

test('an answer to a request that the bound has removed gets no wrong tool, duration or finding', async (t) => {
  const { handshake, send, frames, capture, timeline } = recorder(t, { file: undefined, maxBytes: 32 * 1024 ** 2 });
  handshake();
  for (const id of [1, 2]) send('out', { id, method: 'tools/call', params: { name: 'slow' } });
  for (let n = 0; n < 20_000; n++) send('in', { method: 'n' });
  await frames('kind:request');
  for (const { path } of capture.segments.list().slice(0, -1)) rmSync(path);
  send('in', { id: 1, result: { content: [] } });
  send('out', { method: 'notifications/cancelled', params: { requestId: 2, reason: 'Timed out' } });
  const [{ tool, durationMs }] = await frames('kind:response');
  assert.deepEqual([tool, durationMs, timeline.table.flagged], ['', undefined, 0]);
});

test('frames are written when the process exits, and processes share a workspace without losing any', async (t) => {
  const { box, frames, send, capture, timeline } = recorder(t);
  send('in', log('first'));
  capture.flush();
  const script = `
    import { Capture } from './src/records/capture/capture.ts';
    import { Redactor } from './src/records/redactor.ts';
    const [home, folder] = process.argv.slice(1);
    const tap = new Capture({ home, folders: [folder], redactor: new Redactor(), recording: true }).tap({ side: 'agent', caller: 'bot' });
    tap({ kind: 'message', dir: 'in', bytes: '{"jsonrpc":"2.0","id":1,"method":"ping"}' });
    tap({ kind: 'stderr', bytes: Buffer.from('no line end') });
    process.exit();`;
  appendFileSync(capture.segments.list()[0].path, '{"time":1,"conn":"cut off');
  execFileSync(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script, box.home, box.workspace], {
    cwd: ROOT,
  });
  send('in', log('last'));
  assert.deepEqual(
    (await frames()).map(({ preview, status }) => status ?? preview),
    ['info: first', 'unanswered', 'no line end', 'info: last'],
  );
  assert.equal(timeline.unreadable, 1);
});

test('files are user-only, an export reopens, and recording goes on after a clear', async (t) => {
  const box = scratch(t);
  box.write(join(box.root, 'capture.jsonl'), '{"postern":"capture","version":1}\nan older, readable capture\n');
  const { file, send, frames, capture } = recorder(t, {}, box);
  send('in', log('one'));
  const before = await frames();
  const exported = join(box.root, 'export.jsonl');
  assert.equal(await exportCapture(capture.segments, exported), 1);
  assert.equal(box.read(exported), box.read(file));
  assert.deepEqual(await listFrames(new Timeline(exported)), before);
  for (const path of [file, exported, capture.segments.list()[0].path])
    assert.equal(statSync(path).mode & 0o777, 0o600);

  await capture.segments.clear();
  assert.deepEqual(await frames(), []);
  send('in', log('two'));
  assert.deepEqual(
    (await frames()).map(({ preview }) => preview),
    ['info: two'],
  );
});

test('with recording off nothing reaches the state folder', async (t) => {
  const { box, send, capture, file } = recorder(t, { recording: false });
  send('in', log('one'));
  await capture.close();
  assert.equal(existsSync(box.home), false);
  assert.match(box.read(file), /"one"/);
});

test('a place that cannot be written never disturbs the tap, and is reported', async (t) => {
  const { box, send, capture, file } = recorder(t);
  box.write(box.home, 'a file, not a folder');
  send('in', log('one'));
  capture.flush();
  assert.equal(capture.failure?.code, 'state_unwritable');
  await capture.close();
  assert.match(box.read(file), /"one"/);
});

test('a file that is named for the capture is refused at once unless it is a capture, empty or new', (t) => {
  const { box, file } = recorder(t);
  const open = (path) => recorder(t, { file: path });
  const source = box.write('server.js', 'main();');
  assert.throws(() => open(source), { code: 'usage', message: /is not a capture/ });
  assert.equal(box.read(source), 'main();');
  assert.throws(() => open(join(box.root, 'no/such/folder')), {
    code: 'state_unwritable',
    message: /no\/such\/folder/,
  });
  for (const path of [file, box.write('empty', ''), '/dev/null']) open(path);
});

test('a frame that is cut off inside a secret keeps none of it', async (t) => {
  const { tap, redactor, frames, timeline } = recorder(t);
  redactor.add('tok-9f8e7d6c5b4a39281706');
  const texts = ['{"text":"tok-9f8e7d6c5b4a392', `${'x '.repeat(SLICE_BYTES)}tok-9f8e7d6c5`, '{"text":"plain wording'];
  for (const kind of ['partial', 'oversize'])
    for (const text of texts) tap({ kind, dir: 'in', bytes: Buffer.from(text) });
  const listed = await frames();
  assert.equal(listed.length, 6);
  for (const { frame } of listed)
    assert.equal(String(await timeline.bytes(frame)), texts[frame % 3].replace(/tok-\w+$/, MASK));
});
