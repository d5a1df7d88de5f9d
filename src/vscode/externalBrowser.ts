import * as vscode from 'vscode';

/** Resolves false when the user refuses at the editor's own prompt. */
export async function openInBrowser(href: string): Promise<boolean> {
  // A `Uri` decodes the query, which corrupts a value that holds `&` or `+`. The editor passes a string on as it is.
  return vscode.env.openExternal(href as unknown as vscode.Uri);
}
