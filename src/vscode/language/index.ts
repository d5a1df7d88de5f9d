import * as vscode from 'vscode';
import { ownFile } from '../../language/files.ts';
import type { EntryTarget } from '../../language/protocol.ts';
import type { Editor } from '../editor.ts';
import { registerCommand, showFailure } from '../notify.ts';

/** The language server starts when the first of our files opens. */
export function registerLanguage(editor: Editor): void {
  const { context, host } = editor;
  let started = false;
  const onOpen = ({ uri }: vscode.TextDocument): void => {
    if (started || uri.scheme !== 'file' || !ownFile(uri.fsPath, host.options.home)) return;
    started = true;
    import('./client.ts').then(({ startClient }) => startClient(editor)).catch(showFailure);
  };
  const first = setTimeout(() => vscode.workspace.textDocuments.forEach(onOpen));
  context.subscriptions.push(vscode.workspace.onDidOpenTextDocument(onOpen), { dispose: () => clearTimeout(first) });
  registerCommand(editor, 'postern.moveSecrets', async (target: EntryTarget) =>
    (await import('./moveSecrets.ts')).moveSecrets(host, target),
  );
}
