import * as vscode from 'vscode';
import { externalUrl } from './externalUrl.ts';

/** Resolves false when the user refuses at the editor's own prompt. */
export async function openInBrowser(href: string): Promise<boolean> {
  // The desktop editor forwards a loopback address by itself.
  const page = vscode.env.uiKind === vscode.UIKind.Web ? (await externalUrl(new URL(href))).href : href;
  // A `Uri` decodes the query, which corrupts a value that holds `&` or `+`. The editor passes a string on as it is.
  return vscode.env.openExternal(page as unknown as vscode.Uri);
}
