import * as vscode from 'vscode';

/** Asked each time, because `onDidChangeChatModels` can't be relied on to fire. */
export async function editorModels(selector?: vscode.LanguageModelChatSelector): Promise<vscode.LanguageModelChat[]> {
  // Some editors that run our extension have no `lm`.
  const lm = vscode.lm as Partial<typeof vscode.lm> | undefined;
  try {
    return (await lm?.selectChatModels?.(selector)) ?? [];
  } catch {
    // A provider that fails must not keep the user from their endpoints.
    return [];
  }
}

export function refOf({ vendor, id, name }: vscode.LanguageModelChat): { vendor: string; id: string; name: string } {
  return { vendor, id, name };
}
