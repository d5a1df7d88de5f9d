import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connectAgent } from '../support/agents.ts';
import { eventually, fixture, scratch } from '../support/scratch.ts';

test('a later listing tries again a server whose first start failed', async (t) => {
  const box = scratch(t);
  const config = box.servers({ late: { ...fixture('wire/stdio.mjs', '{}'), cwd: 'not-yet' } });
  const { names } = await connectAgent(box, '2.x', ['--config', config]);
  assert.ok(!(await names()).includes('late__echo'));
  box.write('not-yet/file', '');
  await eventually(async () => (await names()).includes('late__echo'));
});
