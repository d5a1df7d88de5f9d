import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { count } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import { ownFile } from '../../language/files.ts';
import type { EntryTarget } from '../../language/protocol.ts';
import { planSecretMove } from '../../language/secretMove.ts';

/** The values are stored before the text loses them. They are read here, so that no command carries one. */
export async function moveSecrets({ options, servers }: Host, { file, key }: EntryTarget): Promise<void> {
  const own = ownFile(file, options.home);
  if (own?.kind !== 'servers') return;
  const document = await vscode.workspace.openTextDocument(vscode.Uri.file(file));
  const { version, isDirty } = document;
  const before = document.getText();
  const { text, answers } = planSecretMove(before, own, key);
  if (answers.length === 0) return;
  for (const [name, value] of answers) await options.secrets.store(name, value);

  const edit = new vscode.WorkspaceEdit();
  edit.replace(document.uri, new vscode.Range(document.positionAt(0), document.positionAt(before.length)), text);
  if (document.version !== version || !(await vscode.workspace.applyEdit(edit))) {
    throw new PosternError('invalid_config', 'The file changed while its secrets were being moved.', 'Try again.');
  }
  // The user's own unsaved changes are theirs to save.
  const saved = !isDirty && (await document.save());
  if (saved) servers.reload();
  const next = saved ? '' : '. Save the file to finish';
  vscode.window.setStatusBarMessage(`Moved ${count(answers.length, 'secret')} to Secret Storage${next}`, 8000);
}
