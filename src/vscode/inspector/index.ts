import * as vscode from 'vscode';
import type { Editor } from '../editor.ts';
import { confirm, registerCommand } from '../notify.ts';
import type { InspectorPage } from './inspectorPage.ts';

const VIEW = 'postern.inspector';
const MEGABYTE = 1024 * 1024;

export function registerInspector(editor: Editor): void {
  const { capture } = editor.host;
  let page: InspectorPage | undefined;
  let wantedFilter: string | undefined;

  const passFilter = (): void => {
    if (!page || wantedFilter === undefined) return;
    page.setFilter(wantedFilter);
    wantedFilter = undefined;
  };
  const resolveWebviewView = async (view: vscode.WebviewView): Promise<void> => {
    const { InspectorPage } = await import('./inspectorPage.ts');
    page = new InspectorPage(editor, view, capture.segments);
    view.onDidDispose(() => (page = undefined));
    passFilter();
  };

  editor.context.subscriptions.push(
    vscode.window.registerWebviewViewProvider(
      VIEW,
      { resolveWebviewView },
      { webviewOptions: { retainContextWhenHidden: true } },
    ),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (!change.affectsConfiguration('postern.capture')) return;
      const settings = vscode.workspace.getConfiguration('postern.capture');
      const megabytes = settings.get<number>('maxSizeMB', 0);
      capture.configure({ recording: settings.get('enabled', true), maxBytes: megabytes * MEGABYTE });
    }),
  );

  registerCommand(editor, 'postern.showFrames', async (options?: { filter?: unknown }) => {
    if (typeof options?.filter === 'string') wantedFilter = options.filter;
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    passFilter();
  });
  registerCommand(editor, 'postern.clearFrames', async () => {
    const detail = 'The recording of this workspace is deleted, for all of its windows. To keep it, export it first.';
    if (!(await confirm('Clear all recorded frames?', detail, 'Clear'))) return;
    capture.flush();
    await capture.segments.clear();
    page?.refresh();
  });
  registerCommand(editor, 'postern.exportCapture', async (target?: unknown) =>
    (await import('./captureFiles.ts')).saveCapture(editor, target),
  );
  registerCommand(editor, 'postern.openCapture', async (file?: unknown) =>
    (await import('./captureFiles.ts')).openCapture(editor, file),
  );
}
