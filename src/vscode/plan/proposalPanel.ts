import type * as vscode from 'vscode';
import type { PlanMessage, ProposalIntent } from '../../../webview/plan/messages.ts';
import { abortError } from '../../base/abort.ts';
import { isObject } from '../../base/json.ts';
import type { PlanAnswer, PlanRequest, PlanTerms } from '../../host/plans/types.ts';
import { showWaiting } from '../approval/indicator.ts';
import type { Editor } from '../editor.ts';
import { type IntentShapes, is } from '../webview/intents.ts';
import { openPage, type Page } from '../webview/page.ts';
import { closePanel, createPanel, onDidComeIntoSight } from '../webview/panel.ts';

/** An answered tab stays this long, so that terms that the host refuses come back to it. */
const LINGER_MS = 300;

const isTerms = (value: unknown): value is PlanTerms =>
  isObject(value) &&
  [value.tools, value.paths].every((list) => Array.isArray(list) && list.every(is.string)) &&
  [value.calls, value.minutes].every(is.index);

const id = is.string;
const INTENTS: IntentShapes<ProposalIntent> = {
  approve: { id, terms: is.optional(isTerms) },
  counter: { id, message: is.string, terms: is.optional(isTerms) },
  deny: { id },
};

const tabs = new Map<string, ProposalTab>();

export function askInPanel(editor: Editor, request: PlanRequest, signal: AbortSignal): Promise<PlanAnswer> {
  if (signal.aborted) return Promise.resolve({ choice: 'deny' });
  const tab = tabs.get(request.planId) ?? new ProposalTab(editor, request.planId);
  tabs.set(request.planId, tab);
  return tab.ask(request, signal);
}

/** Brings a waiting plan into sight: this one, or else the oldest. False if it does not wait. */
export function revealProposal(planId: string | undefined): boolean {
  const [, tab] = [...tabs].find(([other, { waiting }]) => waiting && (planId ?? other) === other) ?? [];
  tab?.panel.reveal();
  return tab !== undefined;
}

/** The tab in which one plan is answered. Closing it denies the plan. */
class ProposalTab {
  readonly panel: vscode.WebviewPanel;
  waiting: { request: PlanRequest; leave: (answer: PlanAnswer) => void } | undefined;
  private readonly page: Page<PlanMessage>;
  private showing = 0;
  private expired = false;
  private closing: NodeJS.Timeout | undefined;

  constructor(
    private readonly editor: Editor,
    planId: string,
  ) {
    const panel = (this.panel = createPanel('postern.plan', 'Approve Plan', 'beside'));
    this.page = openPage<PlanMessage, ProposalIntent>(editor.context, panel, {
      name: 'plan',
      title: 'Approve a plan',
      intents: INTENTS,
      onReady: () => this.draw(),
      onIntent: ({ id: shown, type: choice, ...rest }) => {
        if (shown === this.waiting?.request.id) this.waiting.leave({ choice, ...rest } as PlanAnswer);
      },
    });
    onDidComeIntoSight(panel, () => {
      this.showing++;
      this.draw();
    });
    panel.onDidDispose(() => {
      tabs.delete(planId);
      this.waiting?.leave({ choice: 'deny' });
      clearTimeout(this.closing);
    });
  }

  ask(request: PlanRequest, signal: AbortSignal): Promise<PlanAnswer> {
    clearTimeout(this.closing);
    return new Promise((resolve) => {
      const withdraw = (): void => {
        this.expired = abortError(signal).code === 'approval_expired';
        leave({ choice: 'deny' });
      };
      const leave = (answer: PlanAnswer): void => {
        signal.removeEventListener('abort', withdraw);
        this.waiting = undefined;
        // Someone who was away learns from the open tab that the plan was not approved.
        if (!this.expired)
          this.closing = setTimeout(() => closePanel(this.panel, this.page.focus === 'keyboard'), LINGER_MS);
        this.draw();
        resolve(answer);
      };
      signal.addEventListener('abort', withdraw, { once: true });
      this.waiting = { request, leave };
      this.draw();
    });
  }

  private draw(): void {
    const { waiting, showing, expired } = this;
    showWaiting(this.editor.context, 'plans', [...tabs.values()].filter((tab) => tab.waiting).length);
    if (waiting) this.page.post({ type: 'request', request: waiting.request, showing });
    else if (expired) this.page.post({ type: 'expired' });
  }
}
