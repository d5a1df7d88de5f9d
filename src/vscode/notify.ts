import * as vscode from 'vscode';
import { PosternError } from '../base/errors.ts';
import { oneLine, sentence } from '../base/text.ts';
import type { Editor } from './editor.ts';

/** Text for a notification or an input box, where `[label](command:…)` would become a link. */
export function plainMessage(text: string, limit = 600): string {
  return oneLine(text, limit).replaceAll('](', '] (');
}

/** Text for a quick pick or the status bar, where `$(name)` would become an icon. */
export function plainLabel(text: string, limit?: number): string {
  return oneLine(text, limit).replaceAll('$(', '$\u200a(');
}

/** Tells the cause and the next step. What the user cancelled is no news to them. */
export function showFailure(error: unknown): void {
  void offerOnFailure(error);
}

/** The same, with buttons. Resolves to the one that was pressed. */
export async function offerOnFailure(error: unknown, ...buttons: string[]): Promise<string | undefined> {
  if (error instanceof vscode.CancellationError) return undefined;
  const { code, message, suggestion } = PosternError.from(error);
  if (code === 'cancelled') return undefined;
  return vscode.window.showErrorMessage(
    `${sentence(plainMessage(message))} ${plainMessage(suggestion, 380)}`,
    ...buttons,
  );
}

/** Asks in a dialog before a step that is hard to take back. */
export async function confirm(question: string, detail: string, button: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, button)) === button;
}

/** Shows a notification with a Cancel button for as long as the work takes. */
export function working<T>(title: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return withCancel(vscode.ProgressLocation.Notification, title, work);
}

/** For work that may ask for approval, whose buttons a notification would cover. The status bar's item opens one. */
export function calling<T>(title: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return withCancel(vscode.ProgressLocation.Window, title, work);
}

async function withCancel<T>(
  location: vscode.ProgressLocation,
  title: string,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const options = { location, title: plainLabel(plainMessage(title), 600), cancellable: true };
  return vscode.window.withProgress(options, (_progress, token) => {
    const abort = new AbortController();
    token.onCancellationRequested(() => abort.abort());
    return work(abort.signal);
  });
}

/** Registers a command whose failures are shown as plain text. It then resolves to `undefined`. */
export function registerCommand<Args extends unknown[]>(
  editor: Editor,
  id: string,
  handler: (...args: Args) => unknown,
): void {
  const run = async (...args: Args): Promise<unknown> => {
    if (lostItsRow(editor, id, args)) {
      void vscode.window.showInformationMessage('The list just changed, so nothing was done. Try again.');
      return undefined;
    }
    try {
      return await handler(...args);
    } catch (error) {
      showFailure(error);
      return undefined;
    }
  };
  editor.context.subscriptions.push(vscode.commands.registerCommand(id, run));
}

/**
 * The editor forgets the rows of a view while it draws them anew, and gives a row's icon or menu `undefined` for its row.
 * The palette gives no argument at all. A view's title may give `undefined` at any time.
 */
function lostItsRow({ context }: Editor, id: string, args: unknown[]): boolean {
  if (args.length === 0 || args[0] !== undefined) return false;
  const menus: Record<string, Array<{ command: string }>> = context.extension.packageJSON.contributes.menus;
  const isIn = (menu: string): boolean => menus[menu]!.some(({ command }) => command === id);
  return isIn('view/item/context') && !isIn('view/title');
}
