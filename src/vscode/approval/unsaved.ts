import { realpathSync } from 'node:fs';
import { sep } from 'node:path';
import * as vscode from 'vscode';

/** The open files with unsaved edits that are among the paths, or inside one of them. */
export function unsavedAmong(paths: string[]): string[] {
  const { textDocuments, notebookDocuments } = vscode.workspace;
  const dirty = [...textDocuments, ...notebookDocuments].filter(({ isDirty, uri }) => isDirty && uri.scheme === 'file');
  if (dirty.length === 0) return [];
  const targets = paths.map(real);
  const named = (file: string): boolean => targets.some((target) => file === target || file.startsWith(target + sep));
  return dirty.filter(({ uri }) => named(real(uri.fsPath))).map(({ uri }) => vscode.workspace.asRelativePath(uri));
}

function real(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}
