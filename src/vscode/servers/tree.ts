import * as vscode from 'vscode';
import { count } from '../../base/text.ts';
import type { Editor } from '../editor.ts';
import { registerCommand } from '../notify.ts';
import { problemRow, type Row, RowProvider } from '../rows.ts';
import { serverRow, type ServerRow } from './serverRows.ts';
import { awaitsTrust, isUsable } from './status.ts';

export function registerTree(editor: Editor): void {
  const { host } = editor;
  /** The editor knows a row by identity, so one server is redrawn by changing its row in place. */
  let shown = new Map<string, ServerRow>();
  const redraw = (row: Row): void => provider.redraw(row);

  const provider = new RowProvider(() => {
    const servers = host.servers.list();
    shown = new Map(servers.map((server) => [server.name, serverRow(host, server, redraw)]));
    offerReview();
    return [...host.servers.problems().map((problem) => problemRow(problem)), ...shown.values()];
  });
  const view = vscode.window.createTreeView('postern.servers', { treeDataProvider: provider, showCollapseAll: true });

  function offerReview(): void {
    const waiting = [...shown.values()].some((row) => row.context?.includes(' untrusted'));
    void vscode.commands.executeCommand('setContext', 'postern.hasUntrustedServers', waiting);
  }

  function redrawServer(name: string): void {
    const row = shown.get(name);
    const server = row && host.servers.list().find((other) => other.name === name);
    if (!server) return;
    provider.redraw(Object.assign(row, serverRow(host, server, redraw)));
    offerReview();
  }

  editor.context.subscriptions.push(
    view,
    host.servers.onDidChange((name) => (name === undefined ? provider.redraw() : redrawServer(name))),
    host.tools.onDidChange(redrawServer),
    view.onDidExpandElement(({ element }) => {
      const server = host.servers.list().find(({ name }) => shown.get(name) === element);
      if (!server || server.catalog || server.state !== 'stopped' || !isUsable(server) || awaitsTrust(server)) return;
      // A failure shows in the rows that were just opened.
      host.servers.start(server.name).catch(() => undefined);
    }),
  );

  registerCommand(editor, 'postern.revealServer', ({ server }: { server: string }) =>
    view.reveal(shown.get(server) ?? serverRow(host, host.servers.get(server), redraw), { expand: true }),
  );
  registerCommand(editor, 'postern.setBadge', (waiting: number) => {
    view.badge =
      waiting > 0 ? { value: waiting, tooltip: `${count(waiting, 'call')} waiting for approval` } : undefined;
  });
}
