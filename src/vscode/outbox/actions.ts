import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { stringifyExact } from '../../base/exactIntegers.ts';
import { oneLine } from '../../base/text.ts';
import type { QueuedCall, Settlement } from '../../host/delivery/types.ts';
import type { Host } from '../../host/host.ts';
import { calling, confirm, plainLabel, showFailure } from '../notify.ts';
import { dateAndTime } from '../rows.ts';
import { showText } from '../textDocuments.ts';
import { nameOf, STATES, summaryOf } from './states.ts';

const FINDINGS: Array<vscode.QuickPickItem & { settlement: Settlement }> = [
  { settlement: 'ran', label: '$(pass) It Ran', detail: 'Record that, and take it out of the outbox.' },
  { settlement: 'not-run', label: '$(close) It Did Not Run: Drop It', detail: 'It will not be sent.' },
  {
    settlement: 'resend',
    label: '$(send) It Did Not Run: Send It Again',
    detail: 'If it did run after all, it will have run twice.',
  },
];

export async function send(host: Host): Promise<void> {
  const outbox = await host.deliveries.outbox();
  const stopped = await calling('Sending the queued calls', (signal) => outbox.send(undefined, signal));
  for (const { error } of stopped) showFailure(PosternError.of(error));
}

/** With no call, the user picks one, also from those that have ended. */
export async function show(host: Host, given?: Pick<QueuedCall, 'id'>): Promise<void> {
  const outbox = await host.deliveries.outbox();
  const call = given ?? (await pick(await outbox.list({ ended: true })));
  if (!call) return;
  const shown = await outbox.show(call.id);
  await showText(`${nameOf(shown)} ${shown.id.slice(0, 8)}.json`, stringifyExact(shown, 2));
}

export async function cancel(host: Host, call: QueuedCall): Promise<void> {
  const detail = `${oneLine(`${nameOf(call)} · ${summaryOf(call)}`, 300)}\n\nIt will never be sent.`;
  if (!(await confirm('Cancel this queued call?', detail, 'Do Not Send'))) return;
  await (await host.deliveries.outbox()).cancel(call.id);
}

export async function settle(host: Host, call: QueuedCall): Promise<void> {
  const finding = await vscode.window.showQuickPick(FINDINGS, {
    title: plainLabel(`Did ${nameOf(call)} run on ${call.server}?`),
    placeHolder: 'It was sent, but never answered. Look at its effect first.',
  });
  if (finding) await (await host.deliveries.outbox()).settle(call.id, finding.settlement);
}

async function pick(calls: QueuedCall[]): Promise<QueuedCall | undefined> {
  if (calls.length === 0)
    return void vscode.window.showInformationMessage('No call has been queued in the last 7 days.');
  const items = calls.toReversed().map((call) => ({
    call,
    label: `$(${STATES[call.state].icon}) ${plainLabel(nameOf(call))}`,
    description: plainLabel(`${summaryOf(call)} · ${dateAndTime(call.time)}`),
  }));
  return (await vscode.window.showQuickPick(items, { title: 'Queued Calls', matchOnDescription: true }))?.call;
}
