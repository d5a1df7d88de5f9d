import { basename } from 'node:path';
import * as vscode from 'vscode';
import { count, oneLine } from '../../base/text.ts';
import { exportCapture } from '../../records/capture/export.ts';
import { Timeline } from '../../records/capture/timeline.ts';
import type { Editor } from '../editor.ts';
import { InspectorPage } from './inspectorPage.ts';

const filters = { 'Postern capture': ['jsonl'], 'All files': ['*'] };

export async function saveCapture({ host }: Editor, target: unknown): Promise<void> {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
  const defaultUri = folder && vscode.Uri.joinPath(folder, 'capture.jsonl');
  const uri =
    target instanceof vscode.Uri
      ? target
      : await vscode.window.showSaveDialog({ title: 'Export Capture', defaultUri, filters });
  if (!uri) return;
  host.capture.flush();
  const frames = await exportCapture(host.capture.segments, uri.fsPath);
  vscode.window.setStatusBarMessage(`Exported ${count(frames, 'frame')}`, 5000);
}

export async function openCapture(editor: Editor, file: unknown): Promise<void> {
  const uri =
    file instanceof vscode.Uri ? file : (await vscode.window.showOpenDialog({ title: 'Open Capture', filters }))?.[0];
  if (!uri) return;
  // A file that is no capture is refused before a tab opens for it.
  const probe = new Timeline(uri.fsPath);
  await probe.catchUp(0).finally(() => probe.close());
  const panel = vscode.window.createWebviewPanel(
    'postern.capture',
    oneLine(basename(uri.fsPath)),
    vscode.ViewColumn.Active,
    {
      retainContextWhenHidden: true,
    },
  );
  new InspectorPage(editor, panel, uri.fsPath);
}
