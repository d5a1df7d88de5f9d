import * as vscode from 'vscode';
import { count } from '../../base/text.ts';

/** Shows how many calls wait: in the status bar, and as a badge on the side bar. Both are absent at zero. */
export function waitingIndicator(context: vscode.ExtensionContext): (waiting: number) => void {
  const item = vscode.window.createStatusBarItem('postern.approvals', vscode.StatusBarAlignment.Right, 1000);
  item.name = 'Postern Approvals';
  item.command = 'postern.showApprovals';
  item.backgroundColor = new vscode.ThemeColor('statusBarItem.warningBackground');
  context.subscriptions.push(item);
  let shown = 0;
  return (waiting) => {
    if (waiting === shown) return;
    shown = waiting;
    item.text = `$(shield) ${waiting} to approve`;
    item.tooltip = `Postern: ${count(waiting, 'tool call')} waiting for your approval`;
    if (waiting > 0) item.show();
    else item.hide();
    void vscode.commands.executeCommand('postern.setBadge', waiting);
  };
}
