import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { count, oneLine } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import { isIntact } from '../../records/audit/summary.ts';
import { verifyAudit } from '../../records/audit/verify.ts';
import type { AuditEntry, FileChange } from '../../records/types.ts';
import { unsavedAmong } from '../approval/unsaved.ts';
import { confirm, plainLabel, plainMessage } from '../notify.ts';
import { showDiff, showLocation, showText } from '../textDocuments.ts';
import { folderOf, KINDS } from './callRows.ts';

const FILES_IN_DIALOG = 8;

export function openRecord(entry: AuditEntry): Promise<void> {
  return showText(`${entry.tool} ${entry.id.slice(0, 8)}.json`, `${JSON.stringify(entry, undefined, 2)}\n`);
}

/** Opens the runner, and runs nothing. A shortened or masked value must never be sent in place of the real one. */
export async function rerun({ server, tool, args, argsComplete }: AuditEntry): Promise<void> {
  const intact = Object.entries(args).filter(([, value]) => argsComplete || isIntact(value));
  await vscode.commands.executeCommand('postern.openTool', { server, tool, args: Object.fromEntries(intact) });
  if (argsComplete) return;
  void vscode.window.showInformationMessage(
    "Some arguments were left out, because the audit doesn't keep secrets or long values. Fill them in again.",
  );
}

export async function showChanges(
  host: Host,
  { id, tool }: Pick<AuditEntry, 'id' | 'tool'>,
  path?: string,
): Promise<void> {
  const changes = (await host.undo.changes(id)).filter((change) => path === undefined || change.path === path);
  if (changes.length === 0) {
    void vscode.window.showInformationMessage('No change was kept for this call or file.');
    return;
  }
  const choices = changes.map((change) => ({
    change,
    label: plainLabel(basename(change.path)),
    description: plainLabel(`${KINDS[change.kind].word} ${folderOf(change.path)}`),
  }));
  const options = { title: 'Changed Files', matchOnDescription: true };
  const chosen = choices.length === 1 ? choices[0] : await vscode.window.showQuickPick(choices, options);
  if (!chosen) return;
  const change = await chosen.change.load();
  const { before = '', after = '', note, movedTo } = change;
  if (note !== undefined || movedTo || (before === after && change.kind === 'modify')) {
    const detail = note ?? (movedTo ? 'Its content is the same.' : 'Only its permissions changed.');
    void vscode.window.showInformationMessage(plainMessage(`${describe(change)}. ${detail}`));
    return;
  }
  await showDiff(`${basename(change.path)} (${KINDS[change.kind].word} by ${tool})`, {
    name: change.path,
    before,
    after,
  });
}

/** Without an id, the latest call that changed something in this workspace. */
export async function undo(host: Host, given?: string): Promise<void> {
  const callId = given ?? (await host.undo.latest());
  await confirmUndo("Undo this call's changes?", await host.undo.changes(callId), (force) =>
    host.undo.undo(callId, { force }),
  );
}

/** Asks before `run` undoes the changes, and again before it replaces later ones. */
export async function confirmUndo(
  question: string,
  changes: FileChange[],
  run: (force: boolean) => Promise<unknown>,
): Promise<void> {
  const lines = changes.slice(0, FILES_IN_DIALOG).map((change) => oneLine(describe(change), 200));
  if (changes.length > lines.length) lines.push(`and ${count(changes.length - lines.length, 'more file')}`);
  const [unsaved] = unsavedAmong(changes.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path])));
  if (unsaved) lines.push('', `${oneLine(unsaved)} has unsaved edits. Saving them would replace the restored file.`);
  if (changes.length > 0 && !(await confirm(question, lines.join('\n'), 'Undo'))) return;
  try {
    await run(false);
  } catch (error) {
    if (!(error instanceof PosternError) || error.code !== 'undo_conflict') throw error;
    const detail = `${oneLine(error.message, 600)}\n\nPostern keeps a copy of what it replaces, so you can undo the undo.`;
    if (!(await confirm('Replace the later changes too?', detail, 'Undo Anyway'))) return;
    await run(true);
  }
}

export async function verify(host: Host): Promise<void> {
  const { files, lines, problems } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: 'Verifying the audit' },
    () => verifyAudit(host.options.home),
  );
  if (problems.length === 0) {
    void vscode.window.showInformationMessage(
      `The audit is intact: ${count(lines, 'line')} in ${count(files, 'file')}.`,
    );
    return;
  }
  const chosen = await vscode.window.showQuickPick(
    problems.map((problem) => ({
      problem,
      label: plainLabel(`${basename(problem.file)}:${problem.line}`),
      detail: problem.message,
    })),
    { title: `The audit has been altered: ${count(problems.length, 'problem')}`, ignoreFocusOut: true },
  );
  if (chosen && existsSync(chosen.problem.file)) await showLocation(chosen.problem);
}

function describe({ path, kind, movedTo }: FileChange): string {
  const to = movedTo ? ` to ${vscode.workspace.asRelativePath(movedTo)}` : '';
  return `${vscode.workspace.asRelativePath(path)} was ${KINDS[kind].word}${to}`;
}
