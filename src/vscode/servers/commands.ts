import * as vscode from 'vscode';
import { canBeSandboxed } from '../../host/sandboxing.ts';
import type { Editor } from '../editor.ts';
import { offerOnFailure, registerCommand } from '../notify.ts';
import { showLocation, showText } from '../textDocuments.ts';
import { findTool } from './findTool.ts';
import { ServerLogs } from './logs.ts';
import { type Fits, serverCommands } from './serverCommands.ts';
import { isActive, isUsable } from './status.ts';
import { definitionText, reviewToolChanges } from './toolChanges.ts';
import { changeSandbox, reviewTrust, trustBeforeStart } from './trust.ts';

type ToolTarget = { server: string; tool: string };

export function registerServerCommands(editor: Editor): void {
  const { host } = editor;
  const logs = new ServerLogs(host);
  editor.context.subscriptions.push(logs);

  const onServer = serverCommands(editor);
  const onTool = (id: string, run: (target: ToolTarget) => unknown): void =>
    registerCommand(editor, `postern.${id}`, run);

  const any: Fits = () => true;
  const startable: Fits = (server) => isUsable(server) && !isActive(server);
  const configured: Fits = ({ source }) => source.scope !== 'built-in';
  const trusted: Fits = (server) => configured(server) && server.trust === 'trusted';
  const changed: Fits = ({ name }) => host.tools.list(name).some((view) => view.change);

  /** Resolves to whether it runs. With a button, a notification shows all of its text, and so the next step. */
  const launch = async (name: string, start: () => Promise<unknown>): Promise<boolean> => {
    try {
      await vscode.window.withProgress({ location: { viewId: 'postern.servers' } }, start);
      return true;
    } catch (error) {
      void offerOnFailure(error, 'Show Log').then((chosen) => chosen && logs.show(name));
      return false;
    }
  };

  onServer(
    'startServer',
    'start',
    startable,
    async (server) =>
      (await trustBeforeStart(host, server)) && launch(server.name, () => host.servers.start(server.name)),
  );
  onServer('stopServer', 'stop', isActive, ({ name }) => host.servers.stop(name));
  onServer('restartServer', 'restart', isActive, ({ name }) => launch(name, () => host.servers.restart(name)));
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
