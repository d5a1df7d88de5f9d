import * as vscode from 'vscode';
import { TASK_LOOKS } from '../../../webview/agent/statuses.ts';
import type { TaskState } from '../../agent/types.ts';
import { count, oneLine } from '../../base/text.ts';
import { confirm, plainLabel } from '../notify.ts';
import { answerOf } from '../quickPick.ts';

const DELETE = { iconPath: new vscode.ThemeIcon('trash'), tooltip: 'Delete' };

export function whenOf({ updatedAt }: TaskState): string {
  const format = { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' } as const;
  return new Date(updatedAt).toLocaleString(vscode.env.language, format);
}

/** The task to open or to delete. */
export async function pickTask(tasks: TaskState[]): Promise<{ id: string; remove: boolean } | undefined> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { task: TaskState }>();
  picker.placeholder = tasks.length > 0 ? 'Open a task of this workspace' : 'This workspace has no tasks yet';
  picker.items = tasks.map((task) => {
    const { word, icon } = TASK_LOOKS[task.status];
    const files = task.filesChanged.length > 0 && `${count(task.filesChanged.length, 'file')} changed`;
    return {
      task,
      label: plainLabel(task.title),
      description: plainLabel([word, files, task.model, whenOf(task)].filter(Boolean).join(' · ')),
      iconPath: new vscode.ThemeIcon(icon),
      buttons: task.status === 'running' ? [] : [DELETE],
    };
  });
  const picked = await answerOf(picker);
  if (!picked) return undefined;
  const { id, title } = picked.item.task;
  if (!picked.button) return { id, remove: false };
  const detail = `${oneLine(title)}\n\nIts calls stay in History, and can still be undone.`;
  const sure = await confirm('Delete this task?', detail, 'Delete');
  return sure ? { id, remove: true } : undefined;
}
