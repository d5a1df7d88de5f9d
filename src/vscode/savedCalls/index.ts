import * as vscode from 'vscode';
import { CALLS_SUFFIX } from '../../doctor/savedCalls/types.ts';
import type { CallsTarget } from '../../language/protocol.ts';
import type { Editor } from '../editor.ts';
import { registerCommand, showFailure } from '../notify.ts';
import type { CallToSave } from './save.ts';
import type { CallTests } from './tests.ts';

const PATTERN = `**/*${CALLS_SUFFIX}`;
const MAX_FILES = 2000;

let tests: Promise<CallTests> | undefined;

/** The Testing view appears once there is a file of saved calls, and not before. */
export function registerSavedCalls(editor: Editor): void {
  const { workspace } = vscode;
  const follow = (uri: vscode.Uri): void => {
    if (uri.scheme !== 'file' || !uri.path.endsWith(CALLS_SUFFIX)) return;
    callTests(editor)
      .then((loaded) => loaded.follow(uri))
      .catch(showFailure);
  };
  const onDisk = (uri: vscode.Uri): void => {
    if (!uri.path.includes('/node_modules/')) follow(uri);
  };
  const discover = async (): Promise<void> => {
    const open = workspace.textDocuments.map(({ uri }) => uri);
    for (const uri of [...open, ...(await findCallsFiles())]) follow(uri);
  };
  const recheck = async (): Promise<void> => {
    for (const uri of (await tests)?.uris ?? []) follow(uri);
  };
  const first = setTimeout(() => void discover().catch(showFailure));
  const watcher = workspace.createFileSystemWatcher(PATTERN);
  // A folder that is deleted or renamed is reported as one path, without the files in it.
  const deletions = workspace.createFileSystemWatcher('**', true, true, false);
  editor.context.subscriptions.push(
    { dispose: () => clearTimeout(first) },
    watcher,
    deletions,
    watcher.onDidCreate(onDisk),
    watcher.onDidChange(onDisk),
    deletions.onDidDelete(async ({ path }) => {
      for (const uri of (await tests)?.uris ?? []) if (`${uri.path}/`.startsWith(`${path}/`)) follow(uri);
    }),
    workspace.onDidOpenTextDocument(({ uri }) => follow(uri)),
    workspace.onDidCloseTextDocument(({ uri }) => follow(uri)),
    workspace.onDidChangeTextDocument(({ document }) => follow(document.uri)),
    workspace.onDidRenameFiles(() => tests && discover()),
    workspace.onDidChangeWorkspaceFolders(() => Promise.all([recheck(), discover()])),
  );

  registerCommand(editor, 'postern.runSavedCalls', async (target: CallsTarget) =>
    (await callTests(editor)).runFile(target),
  );
  registerCommand(editor, 'postern.saveCall', async (call: CallToSave) =>
    (await import('./save.ts')).saveCall(editor.host, await findCallsFiles(), call),
  );
}

/** Set once the workspace is known to have saved calls. */
export function knownCallTests(): Promise<CallTests> | undefined {
  return tests;
}

function callTests(editor: Editor): Promise<CallTests> {
  return (tests ??= import('./tests.ts').then(({ CallTests }) => new CallTests(editor)));
}

async function findCallsFiles(): Promise<vscode.Uri[]> {
  return vscode.workspace.findFiles(PATTERN, '**/node_modules/**', MAX_FILES);
}
