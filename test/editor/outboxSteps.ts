import assert from 'node:assert/strict';
import { tool } from '../support/recorder.ts';
import { till, TILL_TOOLS } from '../support/till.ts';
import type { TestEditor } from './editor.ts';

/** An outage, from the first queued call to an empty outbox. It replaces the workspace's servers and rules. */
export async function walkThroughOutbox(box, editor: TestEditor) {
  const server = till(box, { outbox: true });
  await editor.tree('Servers', 'till [not trusted');
  await editor.trust('till');
  server.down();
  await editor.command('postern.stopServer', { server: 'till' });
  assert.equal(await editor.view('Outbox').count(), 0);

  const queue = (name, args) =>
    editor.evaluate(({ api }, call) => api.callTool('till', ...call).catch((error) => error.outboxId), [
      name,
      args,
    ] as const);
  const id = await queue('charge', { n: 1, crashes: 1 });
  await queue('balance', { n: 2 });
  assert.equal((await box.cli(['call', 'till', 'price', '--args', '{"n":3}', '--json'])).json.error.code, 'queued');
  await editor.tree(
    'Outbox',
    /^charge \[queued · till · extension\]\nbalance \[queued.*\nprice \[queued · till · cli\]$/,
  );
  await editor.rowAction('Outbox', 'balance', 'Cancel Queued Call…');
  await editor.answerDialog('Do Not Send');
  await editor.tree('Outbox', /^charge .*\nprice [^\n]*$/);

  server.define([TILL_TOOLS[0], tool('price', undefined, { description: 'Now sets the price.' })]);
  server.up();
  await editor.notification('on till needs approval');
  await editor.tree('Outbox', /^charge \[outcome unknown.*\nprice \[needs approval/);
  await editor.screenshots('outbox');
  await editor.rowAction('Outbox', 'price', 'Send Queued Calls Now');
  await (await editor.webview('Approve')).getByRole('button', { name: 'Allow Once', exact: true }).click();
  await editor.tree('Outbox', /^charge [^\n]*$/);

  await editor.rowAction('Outbox', 'charge', 'Settle Outcome…');
  await editor.quickInput.getByText('Did charge run on till?').waitFor();
  await editor.screenshot('outbox-settle');
  await editor.pick(/Send It Again/);
  await editor.view('Outbox').waitFor({ state: 'hidden' });
  assert.deepEqual(server.calls(), [1, 3, 1]);
  assert.match((await editor.evaluate(({ api }, given) => api.outboxResult(given), id)).content[0].text, /^1 by/);

  await editor.palette('Postern: Show Queued Call…');
  await editor.pick(/price/);
  const shown = await editor.documentText('price');
  assert.match(JSON.parse(shown).result.content[0].text, /^3 by/);
}
