import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import type { Shell } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { plainLabel, plainMessage, registerCommand } from '../notify.ts';
import { editorBrowser } from './browser.ts';

/** The servers whose Sign In command is running. */
const requested = new Set<string>();

export function signInShell(_editor: Editor): Pick<Shell, 'browser'> {
  return { browser: (server) => editorBrowser(server, () => requested.has(server)) };
}

export function registerSignIn(editor: Editor): void {
  const { servers } = editor.host;

  registerCommand(editor, 'postern.signIn', async (node?: { server: string }) => {
    const server = node?.server ?? (await pickHttpServer(editor, 'Sign in to which server?'));
    if (server === undefined) return;
    requested.add(server);
    try {
      await servers.stop(server);
      await servers.start(server);
    } finally {
      requested.delete(server);
    }
    vscode.window.setStatusBarMessage(`Connected to ${plainLabel(server)}`, 5000);
  });

  registerCommand(editor, 'postern.signOut', async (node?: { server: string }) => {
    const server = node?.server ?? (await pickHttpServer(editor, 'Sign out of which server?'));
    if (server === undefined) return;
    await servers.signOut(server);
    void vscode.window.showInformationMessage(`Signed out of ${plainMessage(server)}.`);
  });
}

async function pickHttpServer({ host }: Editor, placeHolder: string): Promise<string | undefined> {
  const items = host.servers
    .list()
    .filter(({ launch }) => launch && 'headers' in launch)
    .map(({ name, commandLine }) => ({ name, label: plainLabel(name), description: plainLabel(commandLine) }));
  if (items.length === 0) {
    throw new PosternError('not_found', 'Only HTTP servers have a sign-in, and there is none.', 'Add one by its URL.');
  }
  return (await vscode.window.showQuickPick(items, { placeHolder }))?.name;
}
