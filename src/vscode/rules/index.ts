import { writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import * as vscode from 'vscode';
import { errnoOf } from '../../base/errors.ts';
import { makePrivateFolder, PRIVATE_FILE } from '../../base/home.ts';
import { unwritable } from '../../base/lock.ts';
import { oneLine } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { Editor } from '../editor.ts';
import { confirm, registerCommand } from '../notify.ts';
import { planRows } from '../plan/planRows.ts';
import { RowProvider } from '../rows.ts';
import { ruleRows, type RuleRow } from './ruleRows.ts';

export function registerRules(editor: Editor): void {
  const { host } = editor;
  const provider = new RowProvider(() => [
    ...planRows(host.plans.active),
    ...ruleRows(host.rules.list(), host.rules.contracts(), host.rules.problems()),
  ]);
  editor.context.subscriptions.push(
    provider.createView('postern.rules'),
    host.rules.onDidChange(() => provider.redraw()),
    host.plans.onDidChange(() => provider.redraw()),
  );
  registerCommand(editor, 'postern.openPolicy', () => openPolicy(host.rules.userFile));
  registerCommand(editor, 'postern.revokeRule', (row: RuleRow) => revoke(host, row));
}

async function revoke(host: Host, { view }: RuleRow): Promise<void> {
  // Taking back an allowance is safe, and the next approval offers it again. Dropping a restriction is neither.
  if (view.rule.action !== 'allow') {
    const detail = `${oneLine(view.summary, 600)}\n\nCalls that it stops may then run without asking.`;
    if (!(await confirm('Remove this rule?', detail, 'Remove'))) return;
  }
  await host.rules.revoke(view.id);
}

async function openPolicy(file: string): Promise<void> {
  try {
    makePrivateFolder(dirname(file));
    await writeFile(file, '{\n  "rules": []\n}\n', { flag: 'wx', mode: PRIVATE_FILE });
  } catch (error) {
    if (errnoOf(error) !== 'EEXIST') throw unwritable(file, error);
  }
  await vscode.window.showTextDocument(vscode.Uri.file(file));
}
