import * as vscode from 'vscode';
import type { Editor } from '../editor.ts';
import { registerCommand } from '../notify.ts';
import type { AgentView } from './agentView.ts';

let loaded: Promise<AgentView> | undefined;

export function registerAgentView(editor: Editor): void {
  const load = (): Promise<AgentView> =>
    (loaded ??= import('./agentView.ts').then(({ AgentView }) => new AgentView(editor)));
  editor.context.subscriptions.push(
    vscode.window.registerWebviewViewProvider(
      'postern.agent',
      { resolveWebviewView: async (view) => (await load()).attach(view) },
      { webviewOptions: { retainContextWhenHidden: true } },
    ),
  );
  // The manifest hides the view until it is asked for: a collapsed one would open only a few lines high.
  registerCommand(editor, 'postern.showAgent', () => vscode.commands.executeCommand('postern.agent.focus'));
  registerCommand(editor, 'postern.newTask', async () => (await load()).newTask());
  registerCommand(editor, 'postern.showTasks', async () => (await load()).showTasks());
  registerCommand(editor, 'postern.stopTask', async () => (await load()).stop());
  registerCommand(editor, 'postern.chooseModel', async () => (await load()).chooseModel());
  registerCommand(editor, 'postern.attachResource', async (row?: unknown) => (await load()).attachResource(row));
  registerCommand(editor, 'postern.startFromPrompt', async (row?: unknown) => (await load()).startFromPrompt(row));
}

/** A running task is stopped and saved while its servers are still there. */
export async function closeAgentView(): Promise<void> {
  await (await loaded)?.close();
}
