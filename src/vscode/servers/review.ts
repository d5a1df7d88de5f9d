import * as vscode from 'vscode';
import { plainLabel } from '../notify.ts';
import { closeText } from '../textDocuments.ts';

/** Plain text whose lines wrap, so that nothing under review lies beyond the editor's edge. Also a file extension. */
export const REVIEW_LANGUAGE = 'postern-review';

interface Review {
  title: string;
  /** Opens what is to be read, under that title. */
  show: (title: string) => Promise<void>;
  question: string;
  yes: string;
  no: string;
  /** A third answer, which counts as no. */
  other?: { label: string; onPick(): void };
}

let lastReview: Promise<unknown> = Promise.resolve();

/**
 * Shows a document, asks about it, and closes it. Unlike a dialog the question leaves the document readable, and
 * unlike a notification it stays until answered. Enter alone says no. Reviews take turns, so that a question never
 * stands beside another's document.
 */
export function review(subject: Review, signal?: AbortSignal): Promise<boolean> {
  const answer = lastReview.then(() => ask(subject, signal));
  lastReview = answer.catch(() => undefined);
  return answer;
}

async function ask({ title, show, question, yes, no, other }: Review, signal?: AbortSignal): Promise<boolean> {
  if (signal?.aborted) return false;
  const withdrawal = new vscode.CancellationTokenSource();
  const withdraw = (): void => withdrawal.cancel();
  signal?.addEventListener('abort', withdraw);
  try {
    await show(title);
    const options = { placeHolder: plainLabel(question), ignoreFocusOut: true };
    const answer = await vscode.window.showQuickPick(
      [no, yes, ...(other ? [other.label] : [])],
      options,
      withdrawal.token,
    );
    if (answer === other?.label) other?.onPick();
    return answer === yes;
  } finally {
    signal?.removeEventListener('abort', withdraw);
    withdrawal.dispose();
    await closeText(title);
  }
}
