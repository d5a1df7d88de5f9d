import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { Target } from '../../config/changes.ts';
import { userFile, workspaceFile } from '../../config/sources.ts';
import type { Host } from '../../host/host.ts';
import { plainLabel, plainMessage } from '../notify.ts';

/** The user's own file, or that of a workspace folder. With no folder open there is nothing to ask. */
export async function pickTarget(
  { options: { home, folders } }: Host,
  title: string,
  placeHolder: string,
): Promise<Target | undefined> {
  const user: Target = { file: userFile(home), scope: 'user' };
  const items = [
    { target: user, label: '$(account) User', description: 'in every workspace', detail: plainLabel(user.file) },
    ...folders
      .filter((folder) => workspaceFile(folder) !== user.file)
      .map((folder) => ({
        target: { file: workspaceFile(folder), scope: 'workspace' } as const,
        label: `$(root-folder) ${folders.length > 1 ? plainLabel(basename(folder)) : 'Workspace'}`,
        description: 'for everyone who has this folder',
        detail: plainLabel(workspaceFile(folder)),
      })),
  ];
  if (items.length === 1) return user;
  return (await vscode.window.showQuickPick(items, { title, placeHolder, ignoreFocusOut: true }))?.target;
}

export async function askName(
  title: string,
  value: string,
  faultOf: (name: string) => string | undefined,
): Promise<string | undefined> {
  const name = await vscode.window.showInputBox({
    title,
    value,
    prompt: 'Name the server. Rules and agents know it by this name.',
    ignoreFocusOut: true,
    validateInput(typed) {
      const fault = faultOf(typed.trim());
      return fault && plainMessage(fault);
    },
  });
  return name?.trim();
}
