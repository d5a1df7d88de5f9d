import * as vscode from 'vscode';
import type { Shell } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { registerCommand } from '../notify.ts';
import type { ApprovalPanel } from './approvalPanel.ts';
import { onlyPlansWait } from './indicator.ts';

let panel: Promise<ApprovalPanel> | undefined;

function load(editor: Editor): Promise<ApprovalPanel> {
  return (panel ??= import('./approvalPanel.ts').then(({ ApprovalPanel }) => new ApprovalPanel(editor)));
}

export function registerApprovals(editor: Editor): void {
  registerCommand(editor, 'postern.showApprovals', async () =>
    onlyPlansWait() ? vscode.commands.executeCommand('postern.showPlan') : (await load(editor)).focus(),
  );
}

export function approvalShell(editor: Editor): Pick<Shell, 'approve'> {
  return { approve: async (request, signal) => (await load(editor)).queue.ask(request, signal) };
}
