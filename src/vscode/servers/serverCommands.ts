import * as vscode from 'vscode';
import type { Host } from '../../host/host.ts';
import type { ServerView } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { plainLabel, registerCommand } from '../notify.ts';
import { serverLook, sourceName } from './status.ts';

export type Fits = (server: ServerView) => boolean;
type Register = (id: string, purpose: string, fits: Fits, run: (server: ServerView) => unknown) => void;

/** From a row such a command is told its server. From the palette the user picks among those that fit. */
export function serverCommands(editor: Editor): Register {
  const { host } = editor;
  return (id, purpose, fits, run) =>
    registerCommand(editor, `postern.${id}`, async (target?: { server?: string }) => {
      const name = target?.server ?? (await pickServer(host, purpose, fits));
      return name === undefined ? undefined : run(host.servers.get(name));
    });
}

async function pickServer(host: Host, purpose: string, fits: Fits): Promise<string | undefined> {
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
