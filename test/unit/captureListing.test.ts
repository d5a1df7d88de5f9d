import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { PosternError } from '../../src/base/errors.ts';
import { Pace } from '../../src/base/pace.ts';
import { completeQuery } from '../../src/records/capture/completion.ts';
import { Listing } from '../../src/records/capture/listing.ts';
import { outlineOf } from '../../src/records/capture/outline.ts';
import { parseQuery } from '../../src/records/capture/query.ts';
import { capturedCall, commandLineOf, editableArguments, replayArguments } from '../../src/records/capture/replay.ts';
import { Timeline } from '../../src/records/capture/timeline.ts';
import { toolFigures } from '../../src/records/capture/toolFigures.ts';
import { MASK } from '../../src/records/redactor.ts';
import { listFrames, recorder } from '../support/capture.ts';
import { scratch } from '../support/scratch.ts';

const call = (id, name, args = {}) => ({ id, method: 'tools/call', params: { name, arguments: args } });
const result = (id, text, isError = false) => ({ id, result: { content: [{ type: 'text', text }], isError } });

/** A saved capture with the times that a test wants. */
function saved(t, lines) {
  const frames = lines.map(([time, dir, body, head]) => ({
    time,
    conn: '1-a.1',
    server: 'files',
    dir,
    ...head,
    body: head?.kind ? body : { jsonrpc: '2.0', ...body },
  }));
  const text = [{ postern: 'capture', version: 1 }, ...frames].map((line) => JSON.stringify(line)).join('\n');
  const timeline = new Timeline(scratch(t).write('capture.jsonl', text));
  t.after(() => timeline.close());
  return timeline;
}

const TAG = { caller: 'Bot One', call: 'c1', trace: 't1' };
const AGENT = { conn: '1-a.2', server: undefined, caller: 'Bot One' };
const SESSION = [
  [0, 'in', call(9, 'files__write_file'), AGENT],
  [
    5000,
    undefined,
    { tool: 'write_file', allowed: true, reason: 'You allowed it', waitedMs: 4990 },
    { kind: 'approval', ...TAG },
  ],
  [5001, 'out', call(1, 'write_file', { path: 'C:\\Temp\\É "x".txt' }), TAG],
  [5151, 'in', result(1, 'Saved')],
  [5160, 'out', result(9, 'Saved'), { ...AGENT, ...TAG }],
  [6000, 'out', call('a', 'read_file'), { conn: '1-a.3', server: 'git' }],
  [6002, 'in', result('a', `${'x'.repeat(1_100_000)} needle`, true), { conn: '1-a.3', server: 'git' }],
  [7000, undefined, 'see https://x.test/a\n', { kind: 'stderr', encoding: 'text' }],
  [8000, 'in', { method: 'POST', url: 'https://x.test', status: 401, headers: {} }, { kind: 'http' }],
];

test('each filter finds the frames that it names', async (t) => {
  const timeline = saved(t, SESSION);
  const FILTERS = {
    'server:git': '56',
    'SERVER:Git,nothing': '56',
    'server:gi': '',
    '-server:f* -side:agent': '56',
    'caller:"bot one"': '01234',
    'method:call dir:out': '245',
    'tool:write_file': '123',
    'tool:*write*file': '01234',
    'status:error': '568',
    'status:401': '8',
    'status:allowed': '1',
    'id:1': '23',
    'id:a': '56',
    'trace:t1': '01234',
    'call:c1 kind:request': '02',
    'duration:>100': '0234',
    'duration:>=0.16s': '04',
    'duration:<10': '56',
    'size:>1mb': '6',
    '-size:>1mb kind:response': '34',
    needle: '6',
    '-needle server:git': '5',
    saved: '34',
    'c:\\temp\\é': '2',
    '"allowed it"': '1',
    'https://x.test/a': '7',
    conn: '',
    'tool: ': '012345678',
  };
  for (const [filter, wanted] of Object.entries(FILTERS)) {
    assert.equal((await listFrames(timeline, filter)).map(({ frame }) => frame).join(''), wanted, filter);
  }
});

test('the wait for approval is no part of a duration, on either side', async (t) => {
  const [agent, , server] = await listFrames(saved(t, SESSION));
  assert.deepEqual([agent.durationMs, agent.waitMs, server.durationMs, server.waitMs], [170, 4990, 150, 4990]);
});

test('a filter parses or says what is wrong, and so does each completion', async () => {
  assert.throws(() => parseQuery('status:good'), { code: 'usage', suggestion: /pending, ok, error/ });
  assert.throws(() => parseQuery('size:>1parsec'), { code: 'usage' });
  const names = { server: ['my files'], caller: [], method: ['tools/call'], tool: ['read', 'reset'] };
  const complete = (query) => completeQuery(query, names).map((completion) => completion.query);
  assert.deepEqual(complete('x -se'), ['x -server:']);
  assert.deepEqual(complete('server:'), ['server:"my files" ']);
  assert.deepEqual(complete('tool:read,res'), ['tool:read,reset ']);
  const piece = fc.oneof(
    fc.string({ maxLength: 3 }),
    fc.constantFrom('-', '"', ' ', 'size:', 'tool:', 'dir:', '>1', 'constructor', ','),
  );
  const holds = (pieces) => {
    for (const query of [pieces.join(''), ...complete(pieces.join(''))]) {
      try {
        for (const term of parseQuery(query)) assert.ok(!('amount' in term) || Number.isFinite(term.amount));
      } catch (error) {
        assert.ok(error instanceof PosternError, query);
      }
    }
  };
  await fc.assert(fc.property(fc.array(piece), holds), { seed: 4, numRuns: 500 });
});

const rowsOf = (listing) => Array.from({ length: listing.rowCount }, (_, row) => listing.row(row));

test('a listing that is kept up to date equals one made afresh', async (t) => {
  const { send, capture, timeline } = recorder(t, { maxBytes: 16 * 1024 });
  const options = ['', 'status:pending', '-status:ok tick'].flatMap((filter) => [
    { filter, fold: true },
    { filter, fold: true, sort: { key: 'status', descending: true } as const },
  ]);
  const live = options.map((one) => new Listing(timeline, one));
  for (const steps of await fc.sample(fc.array(fc.nat(9), { minLength: 1 }), { seed: 5, numRuns: 50 })) {
    for (const step of steps) {
      if (step < 4) send('in', { method: 'tick', params: { odd: step === 0 } });
      else if (step < 7) send('out', call(step, 'read'));
      else send('in', result(step - 3, ''));
    }
    capture.flush();
    await capture.segments.prune();
    await timeline.catchUp();
    for (const listing of live) {
      const fresh = new Listing(timeline, listing.options);
      for (const one of [listing, fresh]) await one.update(timeline.table.end, timeline.table.changedFrom);
      assert.deepEqual(rowsOf(listing), rowsOf(fresh), JSON.stringify(listing.options));
    }
    timeline.table.changedFrom = Infinity;
  }
  assert.ok(timeline.dropped > 0);
});

test('repeats fold, unfold and grow, and rows sort', async (t) => {
  const { send, frames, timeline } = recorder(t);
  const listing = new Listing(timeline, { filter: '', fold: true });
  const rows = async () => (await frames(), await listing.update(timeline.table.end, 0), rowsOf(listing));
  for (const method of ['a', 'long', 'long', 'long']) send('in', { method });
  assert.deepEqual(await rows(), [{ frame: 0 }, { frame: 1, repeats: 3, latest: 3 }]);
  assert.equal(listing.rowOf(3), 1);
  listing.toggle(1);
  await rows();
  for (const method of ['long', 'bb']) send('in', { method });
  assert.deepEqual((await rows()).slice(1, 3), [{ frame: 1, repeats: 4, expanded: true }, { frame: 2 }]);
  assert.equal(listing.rowCount, 6);
  listing.toggle(1);
  assert.deepEqual(await rows(), [{ frame: 0 }, { frame: 1, repeats: 4, latest: 4 }, { frame: 5 }]);

  for (const [key, descending, wanted] of [
    ['size', true, '123450'],
    ['name', false, '051234'],
    ['time', true, '543210'],
  ] as const) {
    const sorted = new Listing(timeline, { filter: '', fold: true, sort: { key, descending } });
    await sorted.update(timeline.table.end, 0);
    assert.equal(
      rowsOf(sorted)
        .map(({ frame }) => frame)
        .join(''),
      wanted,
    );
  }
});

test('figures count each call once, with its errors and percentiles', async (t) => {
  const calls = Array.from({ length: 100 }, (_, n) => [
    [n * 1000, 'out', call(n, 'read')],
    [n * 1000 + n + 1, 'in', result(n, 'one two three', n < 3)],
  ]);
  const timeline = saved(t, [...calls.flat(), ...SESSION.slice(0, 1)]);
  const frames = await listFrames(timeline);
  const [figures, ...rest] = await toolFigures(
    timeline.table,
    frames.map(({ frame }) => frame),
  );
  const bytes = frames.slice(0, -1).reduce((sum, { size }) => sum + size, 0);
  const latencies = [1, 1, 3, 5, 10, 30, 50, 0, 0, 0, 0, 0, 0, 0, 0];
  assert.deepEqual(figures, {
    server: 'files',
    tool: 'read',
    calls: 100,
    errors: 3,
    p50: 50,
    p99: 99,
    bytes,
    tokens: 300,
    latencies,
  });
  assert.deepEqual(rest, []);
});

test('an outline is small, valid JSON that keeps the envelope', async () => {
  const fillers = [
    '"\\é😀\u0001'.repeat(100_000),
    Array.from({ length: 200_000 }, (_, n) => [n]),
    Object.fromEntries(Array(100_000).fill('a,]}').entries()),
  ];
  for (const filler of fillers) {
    const outline = await outlineOf(
      Buffer.from(JSON.stringify({ result: { filler, isError: true }, id: 7 })),
      new Pace(),
    );
    const { id, result: kept } = JSON.parse(outline);
    assert.deepEqual(
      [id, kept.isError, outline.length < 300_000, outline.includes('more bytes')],
      [7, true, true, true],
    );
  }
});

test('any frame of a call leads to what its server was sent', async (t) => {
  const timeline = saved(t, SESSION);
  await timeline.catchUp();
  for (const frame of [0, 1, 2, 3, 4]) {
    assert.deepEqual(replayArguments(await capturedCall(timeline, frame)), { path: 'C:\\Temp\\É "x".txt' });
  }
  await assert.rejects(capturedCall(timeline, 7), { code: 'usage' });
});

test('a replay never sends a mask or a rounded number, and a command is quoted', () => {
  const captured = (json) => ({ server: 'my files', tool: 'write', json });
  for (const json of [`{"a":["x ${MASK}"]}`, '{"a":9007199254740993}']) {
    assert.throws(() => replayArguments(captured(json)), { code: 'invalid_arguments' });
  }
  const lossy = `{"key":"${MASK}","n":9007199254740993,"list":["${MASK}",null,"b"],"kept":{"a":1}}`;
  assert.deepEqual(editableArguments(captured(lossy)), { list: ['', null, 'b'], kept: { a: 1 } });
  assert.equal(
    commandLineOf(captured(`{"a":"it's $(x)\u009b",\n"n":9007199254740993}`)),
    `postern call 'my files' write --args '{"a":"it'\\''s $(x)\\u009b", "n":9007199254740993}'`,
  );
});
