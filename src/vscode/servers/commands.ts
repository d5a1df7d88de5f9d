import * as vscode from 'vscode';
import type { Host } from '../../host/host.ts';
import { canBeSandboxed } from '../../host/sandboxing.ts';
import type { ServerView } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { plainLabel, registerCommand } from '../notify.ts';
import { showLocation, showText } from '../textDocuments.ts';
import { findTool } from './findTool.ts';
import { ServerLogs } from './logs.ts';
import { isActive, isUsable, serverLook, sourceName } from './status.ts';
import { definitionText, reviewToolChanges } from './toolChanges.ts';
import { changeSandbox, reviewTrust, trustBeforeStart } from './trust.ts';

type ToolTarget = { server: string; tool: string };
type Fits = (server: ServerView) => boolean;

export function registerServerCommands(editor: Editor): void {
  const { host } = editor;
  const logs = new ServerLogs(host);
  editor.context.subscriptions.push(logs);

  /** From a row the command is told its server. From the palette the user picks among those that fit. */
  const onServer = (id: string, purpose: string, fits: Fits, run: (server: ServerView) => unknown): void =>
    registerCommand(editor, `postern.${id}`, async (target?: { server?: string }) => {
      const name = target?.server ?? (await pickServer(host, purpose, fits));
      return name === undefined ? undefined : run(host.servers.get(name));
    });
  const onTool = (id: string, run: (target: ToolTarget) => unknown): void =>
    registerCommand(editor, `postern.${id}`, run);

  const any: Fits = () => true;
  const startable: Fits = (server) => isUsable(server) && !isActive(server);
  const configured: Fits = ({ source }) => source.scope !== 'built-in';
  const trusted: Fits = (server) => configured(server) && server.trust === 'trusted';
  const changed: Fits = ({ name }) => host.tools.list(name).some((view) => view.change);

  onServer('startServer', 'start', startable, async (server) => {
    if (!(await trustBeforeStart(host, server))) return false;
    await vscode.window.withProgress({ location: { viewId: 'postern.servers' } }, () =>
      host.servers.start(server.name),
    );
    return true;
  });
  onServer('stopServer', 'stop', isActive, ({ name }) => host.servers.stop(name));
  onServer('restartServer', 'restart', isActive, async ({ name }) => {
    await host.servers.restart(name);
  });
  onServer('showServerLog', 'show the log of', any, ({ name }) => logs.show(name));
  onServer('openServerSource', 'go to', configured, ({ source }) => showLocation(source));
  onServer('untrustServer', 'stop trusting', trusted, ({ name }) => host.servers.untrust(name));
  onServer('sandboxServer', 'sandbox', canBeSandboxed, ({ name }) => changeSandbox(host, name));
  onServer('reviewToolChanges', 'review', changed, ({ name }) => reviewToolChanges(host, name));

  onTool('reviewToolChange', ({ server, tool }) => reviewToolChanges(host, server, tool));
  onTool('switchToolOff', ({ server, tool }) => host.tools.switchOff(server, tool, true));
  onTool('switchToolOn', ({ server, tool }) => host.tools.switchOff(server, tool, false));
  onTool('showToolDefinition', ({ server, tool }) =>
    showText(`${tool}.json`, definitionText(host.redactor.maskValue(host.tools.require(server, tool).tool))),
  );

  registerCommand(editor, 'postern.findTool', () => findTool(host));
  registerCommand(editor, 'postern.reviewTrust', () => reviewTrust(host));
  registerCommand(editor, 'postern.reloadServers', () => host.servers.reload());
}

export async function pickServer(host: Host, purpose: string, fits: Fits): Promise<string | undefined> {
  const items = host.servers
    .list()
    .filter(fits)
    .map((server) => {
      const { text, icon } = serverLook(server);
      const description = plainLabel(`${text} · ${sourceName(server.source)}`);
      return { name: server.name, label: plainLabel(server.name), description, iconPath: new vscode.ThemeIcon(icon) };
    });
  if (items.length === 0) return void vscode.window.showInformationMessage(`There is no server to ${purpose}.`);
  return (await vscode.window.showQuickPick(items, { placeHolder: `Choose a server to ${purpose}` }))?.name;
}
