import assert from 'node:assert/strict';
import { test } from 'node:test';
import { AGENT, openHost } from '../support/host.ts';
import { prepareScenarios } from '../support/scenarios.ts';
import { scratch } from '../support/scratch.ts';

const OUTCOMES = { approval_required: 'ask', denied: 'deny', invalid_arguments: 'invalid' };

test('every scenario, for an agent on the host', async (t) => {
  const box = scratch(t);
  const { lab, scenarios } = prepareScenarios(box);
  const host = openHost(box);
  for (const { what, tool, args, agent } of scenarios) {
    const before = lab.calls().length;
    const outcome = await host.callTool({ server: 'lab', tool, args, caller: AGENT }).then(
      () => 'allow',
      (error) => OUTCOMES[error.code] ?? error.message,
    );
    assert.equal(outcome, agent, what);
    assert.deepEqual(
      lab
        .calls()
        .slice(before)
        .map((call) => call.args),
      agent === 'allow' ? [args] : [],
      what,
    );
  }
});

test('every scenario, through the CLI', async (t) => {
  const box = scratch(t);
  const { lab, scenarios } = prepareScenarios(box);
  assert.equal((await box.cli(['trust', 'lab', '--yes'])).status, 0);
  for (const { what, tool, args, user } of scenarios) {
    const before = lab.calls().length;
    const run = await box.cli(['call', 'lab', tool, '--args', JSON.stringify(args), '--json']);
    assert.equal(run.status === 0 ? 'allow' : OUTCOMES[run.json.error.code], user, `${what}: ${run.stdout}`);
    assert.equal(run.status, { allow: 0, invalid: 2, ask: 3, deny: 3 }[user], what);
    assert.equal(lab.calls().length - before, user === 'allow' ? 1 : 0, what);
  }
  const audit = (await box.cli(['audit', '--json'])).lines;
  assert.deepEqual(
    audit.map(({ tool, decision }) => [tool, decision]),
    scenarios.map(({ tool, user }) => [tool, user === 'allow' ? 'allow' : 'deny']),
  );
  assert.equal((await box.cli(['audit', 'verify'])).status, 0);
});
