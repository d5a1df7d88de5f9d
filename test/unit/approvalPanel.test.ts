import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { PosternError } from '../../src/base/errors.ts';
import { ApprovalQueue } from '../../src/vscode/approval/queue.ts';
import { argumentRows } from '../../webview/approval/argumentRows.ts';
import { changedWords, diffLines } from '../../webview/ui/diff/diffLines.ts';

const SEEDED = { seed: 7, numRuns: 300 };
const request = (id, callId = id): any => ({ id, callId, tool: { name: 'tool' } });
const never = new AbortController().signal;
const ONCE = { choice: 'once' } as const;

test('an answer counts only for the request in sight, and only once', async () => {
  const queue = new ApprovalQueue();
  const answers = ['a', 'b', 'c'].map((id) => queue.ask(request(id), never));
  queue.answer('b', ONCE);
  queue.answer('a', ONCE);
  queue.answer('a', ONCE);
  assert.equal(queue.current?.id, 'b');
  queue.denyAll();
  assert.deepEqual(
    (await Promise.all(answers)).map(({ choice }) => choice),
    ['once', 'deny', 'deny'],
  );
});

test('a late answer to a request that expired allows nothing', async () => {
  const queue = new ApprovalQueue();
  const timeout = new AbortController();
  const late = queue.ask(request('a'), timeout.signal);
  void queue.ask(request('b'), never);
  timeout.abort(new PosternError('approval_expired', '', ''));
  queue.answer('a', ONCE);
  assert.equal((await late).choice, 'deny');
  assert.deepEqual([queue.waiting.map(({ id }) => id), queue.last?.fate], [['b'], 'expired']);
});

test('only an edited call comes back ahead of the one in sight', () => {
  const queue = new ApprovalQueue();
  for (const id of ['a', 'b']) void queue.ask(request(id), never);
  queue.answer('a', { choice: 'edit', args: {} });
  void queue.ask(request('c'), never);
  assert.equal(queue.current?.id, 'b');
  void queue.ask(request('a2', 'a'), never);
  assert.equal(queue.current?.id, 'a2');
});

test('the diff, applied to the old text, gives the new one', async () => {
  const text = fc.array(fc.constantFrom('a', 'a b', 'a c', '', '-x', '+y', '\\z'), { maxLength: 40, size: 'max' });
  await fc.assert(
    fc.property(text, text, (before, after) => {
      const { lines } = diffLines(
        ...([before, after].map((side) => side.map((line) => `${line}\n`).join('')) as [string, string]),
      );
      const rebuilt: string[] = [];
      let old = 0;
      for (const line of lines) {
        if (line.kind === 'gap') rebuilt.push(...before.slice(old, (old += parseInt(line.text))));
        else
          assert.equal(
            changedWords(line)
              .map((word) => word.text)
              .join(''),
            line.text,
          );
        if (line.before) assert.deepEqual([line.before, line.text], [++old, before[old - 1]]);
        if (line.after) assert.equal(rebuilt.push(line.text), line.after);
      }
      assert.deepEqual(lines.length > 0 ? rebuilt : before, after);
    }),
    SEEDED,
  );
});

test('line ends show only where they change', () => {
  const texts = (before, after) => diffLines(before, after).lines.map(({ text }) => text);
  assert.deepEqual(texts('a\r\n', 'b\r\n'), ['a', 'b']);
  assert.deepEqual(texts('a\r\n', 'a\n'), ['a\r', 'a']);
  assert.deepEqual(texts('a\n', 'a'), ['a', 'a', 'No line end at the end of the file']);
});

test('argument rows hold every value, under names that can’t be confused', async () => {
  const leaves = (value): unknown[] =>
    value && typeof value === 'object' && Object.keys(value).length > 0
      ? Object.values(value).flatMap(leaves)
      : [value];
  await fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.jsonValue()), fc.nat(300), (source, length) => {
      const args = JSON.parse(JSON.stringify({ many: Array.from({ length }, (_, index) => index), ...source }));
      const rows = argumentRows(args);
      assert.deepEqual(
        rows.flatMap((row) => leaves(row.literal ? row.text : JSON.parse(row.text))),
        leaves(args),
      );
      assert.equal(new Set(rows.map(({ name }) => name)).size, rows.length);
    }),
    SEEDED,
  );
  assert.deepEqual(
    argumentRows({ 'a.b': 1, a: { b: ' ' } }).map(({ name, text }) => [name, text]),
    [
      ['["a.b"]', '1'],
      ['a.b', '" "'],
    ],
  );
});
