import * as vscode from 'vscode';
import { PosternError } from '../../base/errors.ts';
import { count } from '../../base/text.ts';
import { addServers, anchored, newNameFault } from '../../config/changes.ts';
import {
  secretsOf,
  unusedName,
  withPlaceholdersAsInputs,
  withSecretsAsInputs,
} from '../../config/paste/draftInputs.ts';
import { type Draft, parseSnippet } from '../../config/paste/snippet.ts';
import type { Host } from '../../host/host.ts';
import { plainLabel, plainMessage } from '../notify.ts';
import { showLocation } from '../textDocuments.ts';
import { askName, pickTarget } from './questions.ts';

const TITLE = 'Add Server';

export async function addServer(host: Host): Promise<void> {
  const pasted = await askSnippet();
  const named = pasted && (await nameEach(host, pasted));
  const target = named?.length && (await pickTarget(host, TITLE, 'Choose where to keep it'));
  if (!target) return;
  const drafts = await placeSecrets(
    named.map((draft) => withPlaceholdersAsInputs(anchored(draft, target, host.options.folders))),
  );
  if (!drafts) return;

  await addServers(target, drafts, host.options.secrets);
  host.servers.reload();
  await vscode.commands.executeCommand('postern.servers.focus');
  for (const server of host.servers.list().filter(({ name }) => drafts.some((draft) => draft.name === name))) {
    if (server.problems[0]) await showLocation(server.problems[0]);
    else if (!server.disabled && server.trust !== 'restricted') {
      // Pasting is not trusting: a README's snippet gets the same review as any other launch.
      await vscode.commands.executeCommand('postern.startServer', { server: server.name });
      await vscode.commands.executeCommand('postern.revealServer', { server: server.name });
    }
  }
}

async function askSnippet(): Promise<Draft[] | undefined> {
  let pasted = '';
  // An input box drops line breaks, which TOML, comments and continued lines depend on. The clipboard still has them.
  const read = async (typed: string): Promise<Draft[]> => {
    const squeeze = (text: string): string => text.replace(/\s/g, '');
    const needsLines = /^\s*\[|(?:^|\s)(?:\/\/|#)|\s[\\^`]\s|^```/.test(typed);
    if (needsLines && squeeze(pasted) !== squeeze(typed)) {
      pasted = await Promise.resolve(vscode.env.clipboard.readText()).catch(() => '');
    }
    return parseSnippet(squeeze(pasted) === squeeze(typed) ? pasted : typed);
  };
  const typed = await vscode.window.showInputBox({
    title: TITLE,
    prompt: "Paste what the server's README gives: a JSON snippet, a command line or a URL.",
    placeHolder: 'npx -y some-mcp-server',
    ignoreFocusOut: true,
    async validateInput(text) {
      try {
        if (text.trim() !== '') await read(text);
        return undefined;
      } catch (error) {
        return plainMessage(PosternError.from(error).message);
      }
    },
  });
  return typed?.trim() ? read(typed) : undefined;
}

async function nameEach(host: Host, pasted: Draft[]): Promise<Draft[] | undefined> {
  let drafts: Draft[] | undefined = pasted;
  if (pasted.length > 1) {
    const items = pasted.map((draft) => ({ draft, label: plainLabel(draft.name), picked: true }));
    const options = { title: TITLE, placeHolder: 'Choose the servers to add', ignoreFocusOut: true };
    drafts = (await vscode.window.showQuickPick(items, { ...options, canPickMany: true }))?.map(({ draft }) => draft);
  }
  const servers = host.servers.list();
  const named: Draft[] = [];
  const faultOf = (name: string): string | undefined =>
    named.some((draft) => draft.name === name) ? 'You gave that name to another.' : newNameFault(name, servers);
  for (const draft of drafts ?? []) {
    const free = unusedName(draft.name, (name) => servers.some((server) => server.name === name));
    const name = pasted.length > 1 && !faultOf(draft.name) ? draft.name : await askName(TITLE, free, faultOf);
    if (name === undefined) return undefined;
    named.push({ ...draft, name });
  }
  return named;
}

async function placeSecrets(drafts: Draft[]): Promise<Draft[] | undefined> {
  const names = drafts.flatMap(secretsOf).map(({ name }) => name);
  if (names.length === 0) return drafts;
  const choice = await vscode.window.showQuickPick(
    [
      {
        store: true,
        label: '$(lock) Keep in Secret Storage',
        detail: 'The file gets a reference, and is safe to share.',
      },
      { store: false, label: '$(file) Write to the File', detail: 'Anyone who can read the file can read the value.' },
    ],
    {
      title: TITLE,
      placeHolder: plainLabel(`Found ${count(names.length, 'secret')}: ${names.join(', ')}`),
      ignoreFocusOut: true,
    },
  );
  return choice && (choice.store ? drafts.map(withSecretsAsInputs) : drafts);
}
