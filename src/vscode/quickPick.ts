import type * as vscode from 'vscode';

export interface Picked<Item> {
  item: Item;
  /** Set when the user pressed one of the item's buttons. */
  button?: vscode.QuickInputButton;
}

/** Shows a list until it is answered or dismissed, and disposes of it. */
export function answerOf<Item extends vscode.QuickPickItem>(
  picker: vscode.QuickPick<Item>,
): Promise<Picked<Item> | undefined> {
  return new Promise<Picked<Item> | undefined>((resolve) => {
    picker.onDidAccept(() => picker.selectedItems[0] && resolve({ item: picker.selectedItems[0] }));
    picker.onDidTriggerItemButton(resolve);
    picker.onDidHide(() => resolve(undefined));
    picker.show();
  }).finally(() => picker.dispose());
}
