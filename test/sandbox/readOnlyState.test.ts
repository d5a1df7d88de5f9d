import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { connectAgent, refusalOf } from '../support/agents.ts';
import { inOwnNamespace } from '../support/namespace.ts';
import { scratch } from '../support/scratch.ts';
import { fillState } from '../support/stored.ts';
import { assertRecovery, assertRefusals } from '../support/unwritable.ts';

// Permissions mean nothing to root.
inOwnNamespace(['--map-user=1000', '--map-group=1000'], () => {
  test('with a read-only state folder, reads go on, nothing else runs, and all works again afterwards', async (t) => {
    const box = scratch(t);
    const state = await fillState(box);
    const permit = (change) => execFileSync('chmod', ['-R', change, box.home]);
    box.defer(() => permit('u+w'));
    permit('u-w');

    const agent = await connectAgent(box, '2.x', ['--headless'], { stderr: 'ignore' });
    assert.ok((await agent.names()).includes('till__charge'));
    const { code, message } = refusalOf(await agent.call('till__charge', { n: 3 }));
    assert.deepEqual([code, message.includes(box.home), message.includes('EACCES')], ['audit_failed', true, true]);
    await assertRefusals(box, state, /EACCES/);

    permit('u+w');
    await assertRecovery(box, state, agent);
  });
});
