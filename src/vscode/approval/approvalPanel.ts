import * as vscode from 'vscode';
import { definitionTexts } from '../../../webview/approval/definition.ts';
import type { ApprovalIntent, ApprovalMessage, QueueView } from '../../../webview/messages.ts';
import { oneLine } from '../../base/text.ts';
import type { ApprovalRequest } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { shortPath, showDiff } from '../textDocuments.ts';
import { type IntentShapes, is } from '../webview/intents.ts';
import { openPage, type Page } from '../webview/page.ts';
import { asideColumn, closePanel, createPanel, onDidComeIntoSight } from '../webview/panel.ts';
import { showWaiting } from './indicator.ts';
import { ApprovalQueue } from './queue.ts';
import { unsavedAmong } from './unsaved.ts';

/** An empty panel stays this long, so that an agent's next call or an edited one finds it open. */
const LINGER_MS = 900;
const LINGER_AFTER_EDIT_MS = 5000;

const id = is.string;
const INTENTS: IntentShapes<ApprovalIntent> = {
  select: { id },
  once: { id, acceptChange: is.boolean },
  grant: { id, choice: is.oneOf('window', 'always'), offer: is.index },
  edit: { id, args: is.anything },
  deny: { id, message: is.string },
  openDiff: { id, change: is.index },
  openDefinitionDiff: { id },
};

/** The one tab in which waiting calls are answered. It opens and closes with the queue; closing it denies them all. */
export class ApprovalPanel {
  readonly queue = new ApprovalQueue();
  private tab: { panel: vscode.WebviewPanel; page: Page<ApprovalMessage>; sent?: string; view?: string } | undefined;
  private showing = 0;
  /** From a runner, which gets it back. */
  private tookFocus = false;
  private closing: NodeJS.Timeout | undefined;

  constructor(private readonly editor: Editor) {
    this.queue.onDidChange((added) => {
      showWaiting(editor.context, 'calls', this.queue.waiting.length);
      if (added) this.bringUp();
      this.draw();
      this.closeWhenDone();
    });
  }

  /** The user asked to see it, so it takes the focus. */
  focus(): void {
    if (this.tab) this.tab.panel.reveal();
    else vscode.window.setStatusBarMessage('No call is waiting for approval.', 4000);
  }

  private bringUp(): void {
    const { tab, queue } = this;
    if (!tab) this.open();
    else if (!tab.panel.visible && queue.waiting.length === 1) tab.panel.reveal(asideColumn(), true);
    // Someone who pressed Run is waiting for this, and is not typing.
    const { current, waiting } = queue;
    if (waiting.length !== 1 || current?.caller.kind !== 'user' || !runnerIsActive()) return;
    this.tookFocus = true;
    this.focus();
  }

  private open(): void {
    const panel = createPanel('postern.approval', 'Approve', 'beside');
    const page = openPage<ApprovalMessage, ApprovalIntent>(this.editor.context, panel, {
      name: 'approval',
      title: 'Approve a tool call',
      intents: INTENTS,
      onReady: () => {
        this.tab = { panel, page };
        this.draw();
      },
      onIntent: (intent) => this.act(intent),
    });
    this.tab = { panel, page };
    const listeners = vscode.Disposable.from(
      onDidComeIntoSight(panel, () => {
        this.showing++;
        this.draw();
      }),
      vscode.window.tabGroups.onDidChangeTabs(() => this.draw()),
      vscode.workspace.onDidChangeTextDocument(({ contentChanges }) => contentChanges.length === 0 && this.draw()),
    );
    panel.onDidDispose(() => {
      listeners.dispose();
      this.tab = undefined;
      this.tookFocus = false;
      this.queue.denyAll();
    });
  }

  private closeWhenDone(): void {
    clearTimeout(this.closing);
    const { current, last } = this.queue;
    // Someone who was away learns from the open panel that a call was not made.
    if (current || !this.tab || last?.fate === 'expired') return;
    this.closing = setTimeout(() => this.close(), last?.fate === 'edited' ? LINGER_AFTER_EDIT_MS : LINGER_MS);
  }

  private close(): void {
    if (!this.tab) return;
    const { panel, page } = this.tab;
    closePanel(panel, page.focus === 'keyboard' || (page.focus === 'pointer' && this.tookFocus));
  }

  private draw(): void {
    const { tab } = this;
    if (!tab) return;
    const { current: request, waiting, last } = this.queue;
    if (request && tab.sent !== request.id) {
      tab.sent = request.id;
      const paths = request.changes.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path]));
      tab.page.post({
        type: 'request',
        request,
        labels: Object.fromEntries(paths.map((path) => [path, shortPath(path)])),
      });
    }
    const queue: QueueView = {
      waiting: waiting.map(({ id, caller, server, tool, paths: [path] }) => ({
        id,
        caller: caller.name,
        server,
        tool: tool.name,
        target: path && shortPath(path),
      })),
      current: request?.id,
      unsaved: request ? unsavedAmong(request.paths) : [],
      showing: this.showing,
      last,
    };
    const view = JSON.stringify(queue);
    if (view === tab.view) return;
    tab.view = view;
    tab.page.post({ type: 'queue', queue });
    const more = waiting.length > 1 ? ` (+${waiting.length - 1})` : '';
    tab.panel.title = request ? `Approve ${oneLine(request.tool.name, 40)}${more}` : 'Approve';
  }

  private act(intent: ApprovalIntent): unknown {
    const { queue } = this;
    if (intent.type === 'select') return queue.select(intent.id);
    const request = queue.current;
    if (request?.id !== intent.id) return undefined;
    switch (intent.type) {
      case 'once':
        return queue.answer(intent.id, { choice: 'once', acceptChange: intent.acceptChange });
      case 'grant':
        return queue.answer(intent.id, { choice: intent.choice, offer: intent.offer });
      case 'edit':
        return queue.answer(intent.id, { choice: 'edit', args: intent.args });
      case 'deny':
        return queue.answer(intent.id, { choice: 'deny', message: intent.message.trim() || undefined });
      case 'openDiff':
        return openChange(request, intent.change);
      case 'openDefinitionDiff':
        return (
          request.toolChange &&
          showDiff(`${request.tool.name} (Accepted ↔ Now)`, {
            name: 'tool.json',
            ...definitionTexts(request.toolChange),
          })
        );
    }
  }
}

async function openChange({ changes }: ApprovalRequest, index: number): Promise<void> {
  const change = changes[index];
  if (!change) return;
  const { path, before = '', after = '' } = change;
  await showDiff(`${shortPath(path)} (Now ↔ Predicted)`, { name: path, before, after });
}

function runnerIsActive(): boolean {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  return input instanceof vscode.TabInputWebview && input.viewType.endsWith('postern.runner');
}
