import * as vscode from 'vscode';
import { shareBounds } from '../../records/bounds.ts';
import type { Editor } from '../editor.ts';
import { registerCommand, showFailure } from '../notify.ts';
import type { CallRow, FileRow } from './callRows.ts';
import { HistoryView } from './view.ts';

export function registerHistory(editor: Editor): void {
  const { host } = editor;
  const history = new HistoryView(host.options.home);
  const actions = (): Promise<typeof import('./actions.ts')> => import('./actions.ts');
  editor.context.subscriptions.push(history, host.audit.onDidFail(showFailure), host.otlp.onDidFail(showFailure));
  shareBounds(host.options.home, host.options.limits).catch(showFailure);

  registerCommand(editor, 'postern.filterHistory', (query?: unknown) =>
    typeof query === 'string' ? history.filter(query) : history.askForFilter(),
  );
  registerCommand(editor, 'postern.clearHistoryFilter', () => history.filter(''));
  registerCommand(editor, 'postern.showMoreHistory', () => history.showMore());
  registerCommand(editor, 'postern.verifyAudit', async () => (await actions()).verify(host));
  registerCommand(editor, 'postern.openCall', async (row: CallRow) => (await actions()).openRecord(row.entry));
  registerCommand(editor, 'postern.rerunCall', async (row: CallRow) => (await actions()).rerun(row.entry));
  registerCommand(editor, 'postern.showCallChanges', async (row: CallRow | FileRow) =>
    (await actions()).showChanges(host, row.entry, 'path' in row ? row.path : undefined),
  );
  registerCommand(editor, 'postern.showCallTrace', (row: CallRow) =>
    vscode.commands.executeCommand('postern.filterHistory', `trace:${row.entry.traceId}`),
  );
  registerCommand(editor, 'postern.exportTraces', async () =>
    (await import('./otlp.ts')).askForEndpoint(host.options.home),
  );
  registerCommand(editor, 'postern.showCallFrames', (row: CallRow) =>
    vscode.commands.executeCommand('postern.showFrames', { filter: `call:${row.entry.id}` }),
  );
  const undo = async (callId?: string): Promise<void> => {
    await (await actions()).undo(host, callId);
    await history.refresh();
  };
  registerCommand(editor, 'postern.undoCall', (row: CallRow) => undo(row.entry.id));
  registerCommand(editor, 'postern.undoLastCall', () => undo());
}
