import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { POSTERN } from '../../config/dialects.ts';
import type { ServerView, Shell } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { registerCommand } from '../notify.ts';
import { serverCommands } from '../servers/serverCommands.ts';
import { registerDiagnostics } from './diagnostics.ts';
import { configSettings, SOURCES_SETTING } from './settings.ts';

export { configSettings };

const WALKTHROUGHS_LOAD_MS = 250;

export function registerConfigure(editor: Editor): void {
  const { context, host } = editor;
  registerDiagnostics(editor);
  context.subscriptions.push(
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration(SOURCES_SETTING)) host.servers.reload(configSettings(context));
    }),
  );

  registerCommand(editor, 'postern.addServer', async () => (await import('./addServer.ts')).addServer(host));
  registerCommand(editor, 'postern.openConfig', async () => (await import('./files.ts')).openConfig(host));
  registerCommand(editor, 'postern.chooseSources', async () => (await import('./files.ts')).chooseSources(host));
  registerCommand(editor, 'postern.openWalkthrough', () => openWalkthrough(`${context.extension.id}#welcome`));

  const onServer = serverCommands(editor);
  const actions = (): Promise<typeof import('./serverActions.ts')> => import('./serverActions.ts');
  const isOn = ({ disabled }: ServerView): boolean => !disabled;
  const isOff = ({ disabled }: ServerView): boolean => disabled;
  const isOurs = ({ source }: ServerView): boolean => source.host === POSTERN.id;
  const hasLaunch = ({ launch }: ServerView): boolean => launch !== undefined;
  const hasInputs = ({ inputs }: ServerView): boolean => inputs.length > 0;

  onServer('disableServer', 'disable', isOn, async (server) => (await actions()).switchServer(host, server, true));
  onServer('enableServer', 'enable', isOff, async (server) => (await actions()).switchServer(host, server, false));
  onServer('duplicateServer', 'duplicate', hasLaunch, async (server) => (await actions()).duplicate(host, server));
  onServer('removeServer', 'remove', isOurs, async (server) => (await actions()).remove(host, server));
  onServer('editInputs', 'edit the inputs of', hasInputs, async (server) =>
    (await import('./inputs.ts')).editInputs(host, server),
  );
}

/** Twice, because the editor loads walkthroughs only when first asked for one, and a new profile meanwhile shows its own. */
async function openWalkthrough(id: string): Promise<void> {
  await vscode.commands.executeCommand('workbench.action.openWalkthrough', id);
  await sleep(WALKTHROUGHS_LOAD_MS);
  await vscode.commands.executeCommand('workbench.action.openWalkthrough', id);
}

export function inputShell({ host }: Editor): Pick<Shell, 'askInput'> {
  return { askInput: async (...question) => (await import('./inputs.ts')).askInput(host, ...question) };
}
