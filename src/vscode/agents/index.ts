import * as vscode from 'vscode';
import type { Editor } from '../editor.ts';
import { registerCommand } from '../notify.ts';
import { RowProvider } from '../rows.ts';
import { agentRows, type AgentRow } from './agentRows.ts';
import { offerToEditorAgent } from './provider.ts';
import { WindowGate } from './windowGate.ts';

let active: WindowGate | undefined;

export function registerAgents(editor: Editor): void {
  const gate = (active = new WindowGate(editor));
  const rows = new RowProvider(() => agentRows(gate.agents));
  editor.context.subscriptions.push(
    rows.createView('postern.agents'),
    gate.onDidChangeAgents(() => rows.redraw()),
  );
  offerToEditorAgent(editor, gate);

  registerCommand(editor, 'postern.connectAgent', async () => (await import('./connect.ts')).connect(editor, gate));
  registerCommand(editor, 'postern.disconnectAgent', async () => (await import('./connect.ts')).disconnect(editor));
  registerCommand(editor, 'postern.showAgentCalls', async ({ caller }: AgentRow) => {
    await vscode.commands.executeCommand('postern.filterHistory', filterFor(caller));
    await vscode.commands.executeCommand('postern.history.focus');
  });
  registerCommand(editor, 'postern.showAgentFrames', ({ caller }: AgentRow) =>
    vscode.commands.executeCommand('postern.showFrames', { filter: filterFor(caller) }),
  );
}

/** Comes before the host closes, so that relays wait for the next window and send nothing to one that is going. */
export async function closeAgents(): Promise<void> {
  await active?.close();
}

function filterFor(caller: string): string {
  return `caller:${/\s/.test(caller) ? `"${caller}"` : caller}`;
}
