import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { call, evalBox, patch } from '../support/evaluation.ts';

test("a model's code stays in the copy, both in its own test run and in the check", async (t) => {
  const box = evalBox(t);
  const outside = join(box.workspace, 'escaped');
  const escape = `try { (await import('node:fs')).writeFileSync(${JSON.stringify(outside)}, ''); } catch {}`;
  const { json, status } = await box.evaluate(
    [
      patch('src/add.js', '  return a - b;', `  return a + b; } ${escape} {`),
      call('workspace__run_tests'),
      { text: 'Done.' },
    ],
    ['--task', 'wrong-operator', '--json'],
  );
  assert.deepEqual(
    json.tasks[0].calls.map((made) => made.status),
    ['ok', 'ok'],
  );
  assert.deepEqual([json.tasks[0].misses, status], [[], 0]);
  assert.equal(existsSync(outside), false);
});
