import * as vscode from 'vscode';
import type { PosternError } from '../../base/errors.ts';
import { count, sentence } from '../../base/text.ts';
import type { QueuedCall } from '../../host/delivery/types.ts';
import type { Editor } from '../editor.ts';
import { plainMessage } from '../notify.ts';
import { dateAndTime, RowProvider, Tooltip, type Row } from '../rows.ts';
import { nameOf, STATES, summaryOf } from './states.ts';

/** Nobody announces that a call has expired, or that its sender has died. */
const LOOK_AGAIN_MS = 15_000;
const QUIET_MS = 30_000;

export type OutboxRow = Row & { call: QueuedCall };

/** The calls that wait, or whose outcome is unknown. The view is there only while there are any. */
export class OutboxView {
  private calls: QueuedCall[] = [];
  private readonly provider = new RowProvider(() => this.calls.map(rowOf));
  private readonly tree = this.provider.createView('postern.outbox');
  private readonly toldAt = new Map<string, number>();
  private timer: NodeJS.Timeout | undefined;
  private reading: Promise<void> = Promise.resolve();
  private due = false;

  constructor(private readonly editor: Editor) {
    editor.context.subscriptions.push(this.tree, { dispose: () => clearTimeout(this.timer) });
  }

  refresh(): void {
    if (this.due) return;
    this.due = true;
    this.reading = this.reading.then(() => this.read()).catch((error: PosternError) => this.tell(error));
  }

  /** A hundred calls may expire together, and History has each of them. */
  tell({ code, message, suggestion, outboxId }: PosternError): void {
    if (code === 'cancelled' || performance.now() - (this.toldAt.get(code) ?? -Infinity) < QUIET_MS) return;
    this.toldAt.set(code, performance.now());
    const review = code === 'approval_required';
    // The button stands for the host's advice, which names a command of the CLI.
    const text = `${sentence(plainMessage(message))} ${review ? 'Calls after it wait.' : plainMessage(suggestion ?? '', 380)}`;
    const buttons = review ? ['Review'] : outboxId ? ['Show Call'] : [];
    void vscode.window.showWarningMessage(text, ...buttons).then((chosen) => {
      if (!chosen) return;
      void vscode.commands.executeCommand(review ? 'postern.sendOutbox' : 'postern.showQueuedCall', {
        call: { id: outboxId },
      });
    });
  }

  private async read(): Promise<void> {
    this.due = false;
    const calls = await (await this.editor.host.deliveries.outbox()).list();
    clearTimeout(this.timer);
    if (calls.length > 0) this.timer = setTimeout(() => this.refresh(), LOOK_AGAIN_MS);
    if (JSON.stringify(calls) === JSON.stringify(this.calls)) return;
    this.calls = calls;
    const value = calls.filter(({ state }) => STATES[state].needsUser).length;
    this.tree.badge = value > 0 ? { value, tooltip: `${count(value, 'queued call')} for you to look at` } : undefined;
    this.provider.redraw();
    await vscode.commands.executeCommand('setContext', 'postern.outboxHasCalls', calls.length > 0);
  }
}

function rowOf(call: QueuedCall): OutboxRow {
  const { state, server, caller, note, time, expiresAt, reason, args, here, folders } = call;
  const { icon, color } = STATES[state];
  return {
    call,
    label: nameOf(call),
    description: summaryOf(call),
    icon,
    color,
    context: `outbox ${state}`,
    command: ['postern.showQueuedCall', { call }],
    tooltip: () =>
      new Tooltip()
        .title(nameOf(call), server)
        .text(note)
        .text(
          `Queued${caller ? ` by ${caller}` : ''}, ${dateAndTime(time)}.${expiresAt ? ` Expires ${dateAndTime(expiresAt)}.` : ''}`,
        )
        .text(here || !folders ? undefined : `It is sent from the workspace ${folders.join(', ') || 'with no folder'}.`)
        .text(reason && `Its stated reason: ${reason}`)
        .code(args && JSON.stringify(args, undefined, 2)),
  };
}
