import * as vscode from 'vscode';
import type { PlanMessage, ReportIntent, ShownChange } from '../../../webview/plan/messages.ts';
import { oneLine } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { PlanReport } from '../../host/plans/types.ts';
import { standingOf, summaryOf } from '../../host/plans/words.ts';
import type { Editor } from '../editor.ts';
import { confirmUndo } from '../history/actions.ts';
import { plainLabel, plainMessage, showFailure } from '../notify.ts';
import { dateAndTime } from '../rows.ts';
import { shortPath, showDiff } from '../textDocuments.ts';
import { type IntentShapes, is } from '../webview/intents.ts';
import { openPage } from '../webview/page.ts';
import { createPanel, onDidComeIntoSight } from '../webview/panel.ts';

const MAX_FILES_SHOWN = 200;
const MAX_CHARACTERS_SHOWN = 8_000_000;

const INTENTS: IntentShapes<ReportIntent> = { undo: {}, revoke: {}, refresh: {}, openDiff: { change: is.index } };

const tabs = new Map<string, { panel: vscode.WebviewPanel; draw: () => Promise<void> }>();

/** Without an id, the user picks one of this workspace's plans. */
export async function showReport({ host, context }: Editor, given: string | undefined): Promise<void> {
  const wanted = given ?? (await pickPlan(host));
  if (!wanted) return;
  const { id, goal } = (await host.plans.report(wanted)).plan;
  const open = tabs.get(id);
  if (open) return open.panel.reveal();

  let changes: ShownChange[] = [];
  let drawings = 0;
  const draw = async (): Promise<void> => {
    const drawing = ++drawings;
    const report = await host.plans.report(id);
    const loaded = await shownChanges(host, report);
    if (drawing === drawings) page.post({ type: 'report', report, changes: (changes = loaded) });
  };
  const act = async (intent: ReportIntent): Promise<void> => {
    if (intent.type === 'openDiff') {
      const { path, before = '', after = '' } = changes[intent.change] ?? {};
      if (path) await showDiff(`${path} (Before ↔ After the Plan)`, { name: path, before, after });
      return;
    }
    if (intent.type === 'revoke') host.plans.revoke(id);
    if (intent.type === 'undo') {
      const undo = (force: boolean): Promise<unknown> => host.plans.undo(id, { force });
      const inForce = host.plans.active.some((plan) => plan.id === id);
      const question = inForce ? 'Revoke this plan, and undo all its changes?' : "Undo all of this plan's changes?";
      await confirmUndo(question, await host.plans.changes(id), undo);
    }
    await draw();
  };
  const panel = createPanel('postern.planReport', `Plan: ${oneLine(goal, 30)}`, 'here');
  const page = openPage<PlanMessage, ReportIntent>(context, panel, {
    name: 'plan',
    title: 'Plan report',
    intents: INTENTS,
    onReady: draw,
    onIntent: act,
  });
  tabs.set(id, { panel, draw });
  onDidComeIntoSight(panel, () => void draw().catch(showFailure));
  panel.onDidDispose(() => tabs.delete(id));
}

/** A notification and not a tab, which could cover a call that waits for approval. */
export async function tellOfEnd(editor: Editor, id: string): Promise<void> {
  const tab = tabs.get(id);
  await tab?.draw();
  if (tab?.panel.visible) return;
  const report = await editor.host.plans.report(id);
  if (report.steps.length === 0) return;
  const text = plainMessage(`The plan of ${report.plan.caller} has ended. ${summaryOf(report)}`);
  if (await vscode.window.showInformationMessage(text, 'Review Changes')) await showReport(editor, id);
}

async function pickPlan(host: Host): Promise<string | undefined> {
  const choices = (await host.plans.list()).map((plan) => ({
    id: plan.id,
    label: plainLabel(plan.goal),
    description: plainLabel(`${plan.caller} · ${dateAndTime(plan.approvedAt)}`),
    detail: standingOf(plan),
  }));
  if (choices.length > 0) {
    return (await vscode.window.showQuickPick(choices, { title: 'Plans', matchOnDescription: true }))?.id;
  }
  void vscode.window.showInformationMessage('No plan has been approved in this workspace.');
  return undefined;
}

async function shownChanges(host: Host, { plan, files }: PlanReport): Promise<ShownChange[]> {
  const strays = new Set(files.flatMap(({ path, outside }) => (outside ? [path] : [])));
  const shown: ShownChange[] = [];
  let room = MAX_CHARACTERS_SHOWN;
  for (const change of (await host.plans.changes(plan.id)).slice(0, MAX_FILES_SHOWN)) {
    const { path, movedTo, kind, before, after, note } = await change.load();
    const size = (before?.length ?? 0) + (after?.length ?? 0);
    const texts = size > room ? { note: 'Too large to show here.' } : { before, after, note };
    if (size <= room) room -= size;
    shown.push({
      path: shortPath(path),
      movedTo: movedTo && shortPath(movedTo),
      kind,
      ...texts,
      outside: strays.has(path),
    });
  }
  return shown;
}
