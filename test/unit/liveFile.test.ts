import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LiveFile, moment } from '../../src/base/liveFile.ts';
import { scratch } from '../support/scratch.ts';

test('readers that asked together share one look, and whoever asks after a change sees it', async (t) => {
  const box = scratch(t);
  const file = new LiveFile(box.write('rules', 'allow'), (text) => text);
  const [first, second] = await Promise.all([moment(), moment()]);
  assert.equal(file.read(first), 'allow');
  box.write('rules', 'deny');
  assert.equal(file.read(second), 'allow');
  assert.equal(file.read(await moment()), 'deny');
  box.write('rules', 'ask');
  assert.equal(file.read(), 'ask');
});
