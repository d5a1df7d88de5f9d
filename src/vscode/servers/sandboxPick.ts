import * as vscode from 'vscode';
import { DEFAULT_SANDBOX, type Sandbox } from '../../base/sandbox.ts';
import { count } from '../../base/text.ts';
import { readSandbox, sandboxFault } from '../../config/sandbox.ts';
import type { ServerView } from '../../host/types.ts';
import { plainLabel } from '../notify.ts';

type Choice = vscode.QuickPickItem & { write?: string[] | 'browse' };

/** Asks what the servers may write and reach. Resolves to nothing on Escape, and to `null` for no sandbox. */
export async function pickSandbox(
  servers: ServerView[],
  folders: string[],
  { removable = false } = {},
): Promise<Sandbox | null | undefined> {
  const only = servers.length === 1 ? servers[0] : undefined;
  const present = only?.chosenSandbox;
  const subject = only?.name ?? count(servers.length, 'server');
  const title = plainLabel(removable ? `Sandbox for ${subject}` : `Trust ${subject} in a Sandbox`);
  const writing = (label: string, write: string[] = []): Choice[] =>
    write.length > 0 ? [{ label, description: plainLabel(write.join(', ')), write }] : [];
  const choices: Choice[] = [
    ...writing('The Same Folders', present?.write),
    { label: 'No Folder', description: 'It gets a temporary folder and a cache of its own', write: [] },
    ...writing('The Workspace', folders),
    { label: 'Choose Folders…', write: 'browse' },
    ...(removable && present ? [{ label: 'Remove My Sandbox', description: 'One that its entry asks for stays' }] : []),
  ];
  const choice = await vscode.window.showQuickPick(choices, {
    title,
    placeHolder: 'Where may it write? MCP configs, policy and Git hooks stay read-only.',
    ignoreFocusOut: true,
  });
  if (!choice) return undefined;
  if (!choice.write) return null;
  const write = choice.write === 'browse' ? await browse(title) : choice.write;
  if (!write) return undefined;

  const domainsIn = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);
  const typed = await vscode.window.showInputBox({
    title,
    value: present?.domains.join(', '),
    placeHolder: 'api.example.com, *.example.org',
    prompt: 'Which domains may it reach? Leave this empty for no network. npx and uvx need their package registry.',
    validateInput: (text) => sandboxFault({ domains: domainsIn(text) }),
    ignoreFocusOut: true,
  });
  if (typed === undefined) return undefined;
  return readSandbox({ ...(present ?? DEFAULT_SANDBOX), write, domains: domainsIn(typed) }, (folder) => folder);
}

async function browse(title: string): Promise<string[] | undefined> {
  const options = { title, canSelectFiles: false, canSelectFolders: true, canSelectMany: true, openLabel: 'Allow' };
  return (await vscode.window.showOpenDialog(options))?.map(({ fsPath }) => fsPath);
}
