import * as vscode from 'vscode';
import { showText } from '../textDocuments.ts';
import { formatOf, type Part } from './parts.ts';
import type { Address } from './targets.ts';

const EXTENSIONS = { plain: 'txt', markdown: 'md', json: 'json' };

/** Text opens in an editor, a link is read from its server, and bytes are saved where the user says. */
export async function openPart({ server, name }: Address, part: Part): Promise<void> {
  if (part.kind === 'text') return showText(`${name} result.${EXTENSIONS[formatOf(part)]}`, part.text);
  if (part.kind === 'link') return vscode.commands.executeCommand('postern.openResource', { server, uri: part.uri });
  const extension =
    /^(?:image|audio|video)\/([a-z\d]+)/.exec(part.mimeType)?.[1] ?? /\/(pdf|zip|gzip)$/.exec(part.mimeType)?.[1];
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  const file = await vscode.window.showSaveDialog({
    defaultUri: folder && vscode.Uri.joinPath(folder, `result.${extension ?? 'bin'}`),
  });
  if (file) await vscode.workspace.fs.writeFile(file, Buffer.from(part.base64, 'base64'));
}
