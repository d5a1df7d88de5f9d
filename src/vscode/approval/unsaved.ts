import { sep } from 'node:path';
import * as vscode from 'vscode';
import { realPath } from '../../base/realPath.ts';

/** The open files with unsaved edits that are among the paths, or inside one of them. */
export function unsavedAmong(paths: string[]): string[] {
  const { textDocuments, notebookDocuments } = vscode.workspace;
  const dirty = [...textDocuments, ...notebookDocuments].filter(({ isDirty, uri }) => isDirty && uri.scheme === 'file');
  if (dirty.length === 0) return [];
  const targets = paths.map((path) => realPath(path));
  const named = (file: string): boolean => targets.some((target) => file === target || file.startsWith(target + sep));
  return dirty.filter(({ uri }) => named(realPath(uri.fsPath))).map(({ uri }) => vscode.workspace.asRelativePath(uri));
}
