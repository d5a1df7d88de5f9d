import * as vscode from 'vscode';
import { messageOf } from '../../base/errors.ts';
import { count } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { registerCommand } from '../notify.ts';
import { problemRow, type Row, RowProvider } from '../rows.ts';
import { serverRow, type ServerRow } from './serverRows.ts';
import { awaitsTrust, isUsable } from './status.ts';

const ADD_SERVER: Row = { label: 'Add a server…', icon: 'add', command: ['postern.addServer'] };
/**
 * The editor draws a change at once, but holds back for 200 ms one that follows closely on another. So the row of a
 * server that was started by opening it says "starting" only after this long, and a quick start is one change.
 */
const QUICK_START_MS = 600;

export function registerTree(editor: Editor): void {
  const { host } = editor;
  /** The editor knows a row by identity, so one server is redrawn by changing its row in place. */
  let shown = new Map<string, ServerRow>();
  /** What was drawn: of the whole list, and of each server. `tools` is known once a server's row has been opened. */
  let outline: string | undefined;
  const drawn = new Map<string, { settings: string; tools?: string }>();
  const quickStarts = new Map<string, NodeJS.Timeout>();

  function rowOf(server: ServerView): ServerRow {
    const { name } = server;
    const state: { settings: string; tools?: string } = { settings: settingsOf(server) };
    const row = serverRow(host, server);
    drawn.set(name, state);
    return { ...row, children: () => ((state.tools = toolsOf(host, name)), row.children!()) };
  }

  const provider = new RowProvider(() => {
    const servers = host.servers.list();
    drawn.clear();
    outline = outlineOf(host, servers);
    shown = new Map(servers.map((server) => [server.name, rowOf(server)]));
    offerReview();
    // The view's welcome text shows only while it has no rows at all.
    const onlyBuiltIn = servers.length === 1 && servers[0]?.source.scope === 'built-in';
    const problems = host.servers.problems().map((problem) => problemRow(problem));
    return [...problems, ...shown.values(), ...(onlyBuiltIn ? [ADD_SERVER] : [])];
  });
  const view = vscode.window.createTreeView('postern.servers', { treeDataProvider: provider, showCollapseAll: true });

  function offerReview(): void {
    const waiting = [...shown.values()].some((row) => row.context?.includes(' untrusted'));
    void vscode.commands.executeCommand('setContext', 'postern.hasUntrustedServers', waiting);
  }

  // A redraw loses a click and closes a tooltip, so only what has changed is drawn again.
  function redrawChanged(): void {
    const servers = host.servers.list();
    if (outline !== outlineOf(host, servers)) return provider.redraw();
    for (const server of servers) {
      const { settings, tools } = drawn.get(server.name) ?? {};
      if (settings !== settingsOf(server) || (tools && tools !== toolsOf(host, server.name))) redrawServer(server);
    }
  }

  function redrawServer(server: ServerView | undefined): void {
    const row = server && shown.get(server.name);
    if (!row || (server.state === 'starting' && quickStarts.has(server.name))) return;
    clearTimeout(quickStarts.get(server.name));
    quickStarts.delete(server.name);
    provider.redraw(Object.assign(row, rowOf(server)));
    offerReview();
  }

  function startOnOpening(row: Row & { server?: string }): void {
    const server = row.server !== undefined && shown.get(row.server) === row && host.servers.lookUp(row.server);
    if (!server || server.catalog || server.state !== 'stopped' || !isUsable(server) || awaitsTrust(server)) return;
    const { name } = server;
    // The editor has yet to ask for the rows under it, so they need no redraw.
    if (drawn.get(name)?.tools === undefined && !quickStarts.has(name)) {
      Object.assign(row, rowOf({ ...server, state: 'starting' }));
      const giveUp = (): void => {
        quickStarts.delete(name);
        redrawServer(host.servers.lookUp(name));
      };
      quickStarts.set(name, setTimeout(giveUp, QUICK_START_MS));
    }
    // A failure shows in the rows that were just opened.
    host.servers.start(name).catch(() => undefined);
  }

  editor.context.subscriptions.push(
    view,
    { dispose: () => quickStarts.forEach((timer) => clearTimeout(timer)) },
    host.servers.onDidChange((name) =>
      name === undefined ? redrawChanged() : redrawServer(host.servers.lookUp(name)),
    ),
    host.tools.onDidChange(redrawChanged),
    view.onDidExpandElement(({ element }) => startOnOpening(element)),
  );

  registerCommand(editor, 'postern.revealServer', ({ server }: { server: string }) =>
    view.reveal(shown.get(server) ?? serverRow(host, host.servers.get(server)), { expand: true }),
  );
  registerCommand(editor, 'postern.setBadge', (waiting: number) => {
    view.badge =
      waiting > 0 ? { value: waiting, tooltip: `${count(waiting, 'call')} waiting for approval` } : undefined;
  });
}

function outlineOf(host: Host, servers: ServerView[]): string {
  return JSON.stringify([host.servers.problems(), servers.map(({ name }) => name)]);
}

/** Leaves out the catalog, which may have to be read from disk. A live one announces its own changes. */
function settingsOf(server: ServerView): string {
  const keys = Object.keys(server) as Array<keyof ServerView>;
  return JSON.stringify(keys.map((key) => key !== 'catalog' && server[key]));
}

function toolsOf(host: Host, server: string): string {
  try {
    return JSON.stringify(host.tools.list(server).map((view) => [view.tool.name, !view.change, view.switchedOff]));
  } catch (error) {
    // The row meets the same failure, and shows it.
    return messageOf(error);
  }
}
