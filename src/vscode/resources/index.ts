import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import type { Editor } from '../editor.ts';
import { plainLabel, plainMessage, registerCommand, working } from '../notify.ts';
import { fileName, isMedia, type Language } from './fileName.ts';
import { type Content, documentOf, hasTab, noContent, ResourceFiles, SCHEME } from './files.ts';

type Target = { server: string; uri: string };

export function registerResources(editor: Editor): void {
  const files = new ResourceFiles(editor);
  editor.context.subscriptions.push(
    vscode.workspace.registerFileSystemProvider(SCHEME, files, { isReadonly: true, isCaseSensitive: true }),
    editor.host.servers.onResourceUpdated(({ server, uri }) => files.updated(server, uri)),
    vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      for (const document of closed.map(documentOf)) if (document && !hasTab(document)) files.release(document);
    }),
  );
  registerCommand(editor, 'postern.openResource', (target: Target) => openResource(editor, files, target));
  registerCommand(editor, 'postern.refreshResource', async (given?: vscode.Uri) => {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    const document = given ?? (tab && documentOf(tab));
    if (document) await files.refresh(document);
  });
}

async function openResource({ host }: Editor, files: ResourceFiles, { server, uri }: Target): Promise<void> {
  const { contents } = await whileReading(uri, (signal) => host.readResource(server, uri, { signal }));
  const part = contents.length > 1 ? await pickPart(contents) : 0;
  const content = contents[part];
  if (!content) throw noContent(uri);

  const listed = host.servers.get(server).catalog?.resources.find((resource) => resource.uri === uri);
  const name = fileName(content.uri, content.mimeType ?? listed?.mimeType, languages());
  const document = await files.hold({ server, uri, part }, name, content);
  // Left to itself the editor would pick a notebook or another custom editor by a name that the server chose.
  if (isMedia(name)) await vscode.commands.executeCommand('vscode.open', document, { preview: true });
  else await vscode.commands.executeCommand('vscode.openWith', document, 'default', { preview: true });
}

/** A read that is slow shows a notification, from which it can be cancelled. */
async function whileReading<T>(uri: string, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const cancel = new AbortController();
  const reading = read(cancel.signal);
  const timer = setTimeout(() => {
    void working(plainMessage(`Reading ${uri}`, 120), (cancelled) => {
      cancelled.addEventListener('abort', () => cancel.abort());
      return reading.catch(() => undefined);
    });
  }, 1000);
  return reading.finally(() => clearTimeout(timer));
}

async function pickPart(contents: Content[]): Promise<number> {
  const items = contents.map(({ uri, mimeType }, part) => ({
    part,
    label: plainLabel(uri),
    description: plainLabel(mimeType ?? ''),
  }));
  const chosen = await vscode.window.showQuickPick(items, { placeHolder: 'The resource has several parts. Open one.' });
  if (!chosen) throw new PosternError('cancelled', 'No part was chosen.', 'Open the resource again.');
  return chosen.part;
}

function languages(): Language[] {
  return vscode.extensions.all.flatMap(
    ({ packageJSON }) => (packageJSON as { contributes?: { languages?: Language[] } }).contributes?.languages ?? [],
  );
}
