import * as vscode from 'vscode';
import { count } from '../../base/text.ts';

const waiting = { calls: 0, plans: 0 };
let item: vscode.StatusBarItem | undefined;

export function onlyPlansWait(): boolean {
  return waiting.calls === 0 && waiting.plans > 0;
}

/** Shows how many calls and plans wait: in the status bar, and as a badge on the side bar. Both are absent at zero. */
export function showWaiting(context: vscode.ExtensionContext, kind: keyof typeof waiting, amount: number): void {
  if (waiting[kind] === amount) return;
  waiting[kind] = amount;
  if (!item) {
    item = vscode.window.createStatusBarItem('postern.approvals', vscode.StatusBarAlignment.Right, 1000);
    item.name = 'Postern Approvals';
    item.command = 'postern.showApprovals';
    item.backgroundColor = new vscode.ThemeColor('statusBarItem.warningBackground');
    context.subscriptions.push(item);
  }
  const { calls, plans } = waiting;
  const what = [calls > 0 && count(calls, 'tool call'), plans > 0 && count(plans, 'plan')].filter(Boolean);
  item.text = `$(shield) ${calls + plans} to approve`;
  item.tooltip = `Postern: ${what.join(' and ')} waiting for your approval`;
  if (calls + plans > 0) item.show();
  else item.hide();
  void vscode.commands.executeCommand('postern.setBadge', calls + plans);
}
