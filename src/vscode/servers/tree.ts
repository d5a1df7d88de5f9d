import * as vscode from 'vscode';
import { count } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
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

  // A click on a row that is being redrawn is lost, so an event that changes nothing must redraw nothing.
  let drawn: string | undefined;
  function redrawIfChanged(): void {
    const state = shown.size > 0 ? stateOf(host) : undefined;
    if (state === undefined || state !== drawn) provider.redraw();
    drawn = state;
  }

  function redrawServer(name: string): void {
    drawn = undefined;
    const row = shown.get(name);
    const server = row && host.servers.list().find((other) => other.name === name);
    if (!server) return;
    provider.redraw(Object.assign(row, serverRow(host, server, redraw)));
    offerReview();
  }

  editor.context.subscriptions.push(
    view,
    host.servers.onDidChange((name) => (name === undefined ? redrawIfChanged() : redrawServer(name))),
    host.tools.onDidChange(redrawIfChanged),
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

/** All that files can change in the tree. A live catalog announces its own changes. */
function stateOf(host: Host): string | undefined {
  try {
    const servers = host.servers.list().map((server) => ({
      ...server,
      catalog:
        server.catalog && host.tools.list(server.name).map((view) => [view.tool.name, !view.change, view.switchedOff]),
    }));
    return JSON.stringify([host.servers.problems(), servers]);
  } catch {
    // The redraw meets the same failure, and shows it.
    return undefined;
  }
}
