import * as vscode from 'vscode';
import { plainLabel } from '../notify.ts';
import { closeText } from '../textDocuments.ts';

/** Plain text whose lines wrap, so that nothing under review lies beyond the editor's edge. Also a file extension. */
export const REVIEW_LANGUAGE = 'postern-review';

/**
 * Asks about the open document that has this title, then closes it. Unlike a dialog it leaves the document readable,
 * and unlike a notification it stays until answered. Enter alone says no.
 */
export async function decideBeside(
  { title, question, yes, no }: Record<'title' | 'question' | 'yes' | 'no', string>,
  signal?: AbortSignal,
): Promise<boolean> {
  if (signal?.aborted) return false;
  const withdrawal = new vscode.CancellationTokenSource();
  const withdraw = (): void => withdrawal.cancel();
  signal?.addEventListener('abort', withdraw);
  try {
    const options = { placeHolder: plainLabel(question), ignoreFocusOut: true };
    return (await vscode.window.showQuickPick([no, yes], options, withdrawal.token)) === yes;
  } finally {
    signal?.removeEventListener('abort', withdraw);
    withdrawal.dispose();
    await closeText(title);
  }
}
