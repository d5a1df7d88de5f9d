import assert from 'node:assert/strict';
import { test } from 'node:test';
import { prepareScenarios } from '../support/scenarios.ts';
import { eventually, scratch } from '../support/scratch.ts';
import { openEditor, PATIENCE_MS } from './editor.ts';
import { walkThroughOutbox } from './outboxSteps.ts';

const OUTCOMES = { cancelled: 'ask', denied: 'deny', invalid_arguments: 'invalid' };

test('every scenario, through the extension API', async (t) => {
  const box = scratch(t);
  const { lab, scenarios } = prepareScenarios(box);
  const editor = await openEditor(box);
  await editor.trust('lab');

  await editor.evaluate(({ api, state }, calls) => {
    state.caller = new AbortController();
    state.ended = 0;
    state.codes = calls.map(({ tool, args }) =>
      api
        .callTool('lab', tool, args, { signal: state.caller.signal })
        .then(
          () => 'allow',
          (error) => error.code,
        )
        .finally(() => state.ended++),
    );
  }, scenarios);

  // Once each call has either ended or is shown as waiting, a cancel reaches only those that asked.
  const status = editor.page.locator('.statusbar-item', { hasText: 'to approve' });
  await eventually(async () => {
    const waiting = Number(/\d+/.exec(await status.innerText())?.[0]);
    return waiting + (await editor.evaluate(({ state }) => state.ended)) === scenarios.length;
  }, PATIENCE_MS);
  const codes = await editor.evaluate(({ state }) => (state.caller.abort(), Promise.all(state.codes)));
  await status.waitFor({ state: 'hidden' });

  assert.deepEqual(
    scenarios.map(({ what }, index) => [what, OUTCOMES[codes[index]] ?? codes[index]]),
    scenarios.map(({ what, agent }) => [what, agent]),
  );
  const sorted = (calls) => calls.map(({ args }) => JSON.stringify(args)).sort();
  assert.deepEqual(sorted(lab.calls()), sorted(scenarios.filter(({ agent }) => agent === 'allow')));

  await t.test('the Outbox view', () => walkThroughOutbox(box, editor));
});
