import assert from 'node:assert/strict';
import { test } from 'node:test';
import { updateInPlace } from '../../src/vscode/history/changedRows.ts';

const row = (key, stamp = 'running', more = {}) => ({ key, label: key, stamp, ...more });

test('a call that moves on changes its own row alone, and keeps nothing of its old look', () => {
  const shown = [row('b', 'running', { color: 'yellow' }), row('a')];
  const [first] = shown;
  const changed = updateInPlace(shown, [row('b', 'ok'), row('a')])!;
  assert.equal(changed.length, 1);
  assert.equal(changed[0], first);
  assert.deepEqual(shown, [row('b', 'ok'), row('a')]);
  assert.deepEqual(updateInPlace(shown, [row('b', 'ok'), row('a')]), []);
});

test('a row that comes, goes or moves takes a new list, and the old one is left alone', () => {
  const shown = [row('b'), row('a')];
  for (const next of [[row('c'), row('b'), row('a')], [row('b', 'ok')], [row('a'), row('b')]]) {
    assert.equal(updateInPlace(shown, next), undefined);
    assert.deepEqual(shown, [row('b'), row('a')]);
  }
});
