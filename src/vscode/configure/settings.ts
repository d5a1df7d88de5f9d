import { dirname } from 'node:path';
import * as vscode from 'vscode';
import { editorConfigFiles } from '../../config/editorProfile.ts';
import type { ConfigOptions } from '../../config/types.ts';
import type { Editor } from '../editor.ts';

/** Its scope is `machine`, so a workspace can't switch off the file that holds a name and then take that name. */
export const SOURCES_SETTING = 'postern.sources.disabled';

export function configSettings(context: Editor['context']): Pick<ConfigOptions, 'disabledSources' | 'editorFiles'> {
  const workspace = vscode.workspace.workspaceFile ?? vscode.workspace.workspaceFolders?.[0]?.uri;
  const userFolder = dirname(dirname(context.globalStorageUri.fsPath));
  return {
    disabledSources: sourcesOffInSettings(),
    editorFiles: editorConfigFiles(userFolder, workspace?.toString()),
  };
}

export function sourcesOffInSettings(): string[] {
  return [vscode.workspace.getConfiguration().get<string[]>(SOURCES_SETTING) ?? []].flat();
}
