import { basename } from 'node:path';
import * as vscode from 'vscode';
import { oneLine } from '../base/text.ts';
import type { FileLocation } from '../config/types.ts';

const SCHEME = 'postern-text';

const texts = new Map<string, string>();
let provider: vscode.Disposable | undefined;

export function shortPath(path: string): string {
  return vscode.workspace.asRelativePath(path);
}

/** Opens text in a read-only editor. Without `language`, the title's file extension decides. */
export async function showText(title: string, text: string, language?: string): Promise<void> {
  const uri = await hold(title, text);
  let document = await vscode.workspace.openTextDocument(uri);
  if (language) document = await vscode.languages.setTextDocumentLanguage(document, language);
  await vscode.window.showTextDocument(document, { preview: true });
}

/** Opens the diff editor on two read-only texts. `name` is a file name, whose extension sets the language. */
export async function showDiff(title: string, change: { name: string; before: string; after: string }): Promise<void> {
  const name = basename(change.name);
  const sides = [await hold(name, change.before), await hold(name, change.after)];
  await vscode.commands.executeCommand('vscode.diff', ...sides, oneLine(title), { preview: true });
}

/** Closes the editor that `showText` or `showDiff` opened under this title. */
export async function closeText(title: string): Promise<void> {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  const own = tabs.filter(({ label, input }) => {
    const { uri, modified = uri } = (input ?? {}) as { uri?: vscode.Uri; modified?: vscode.Uri };
    return modified?.scheme === SCHEME && label === oneLine(title);
  });
  await vscode.window.tabGroups.close(own);
}

export async function showLocation({ file, line }: FileLocation): Promise<void> {
  const start = new vscode.Position(Math.max(0, line - 1), 0);
  await vscode.window.showTextDocument(vscode.Uri.file(file), { selection: new vscode.Range(start, start) });
}

let opened = 0;

async function hold(name: string, text: string): Promise<vscode.Uri> {
  provider ??= vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) => texts.get(uri.query),
    }),
    // A change of language also closes a document, which then stays open under the same address.
    vscode.workspace.onDidCloseTextDocument(({ uri, isClosed }) => {
      if (isClosed && uri.scheme === SCHEME) texts.delete(uri.query);
    }),
  );
  // The time keeps a tab that was restored from an earlier window from showing another's text.
  const query = `${Date.now()}-${opened++}`;
  texts.set(query, text);
  const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${oneLine(name).replaceAll('/', '∕')}`, query });
  await vscode.workspace.openTextDocument(uri);
  return uri;
}
