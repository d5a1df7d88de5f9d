import * as vscode from 'vscode';
import { narrowest, type Sandbox } from '../../base/sandbox.ts';
import { count } from '../../base/text.ts';
import type { Host } from '../../host/host.ts';
import { launchLines, trustWarning, wholeLine } from '../../host/launchText.ts';
import { canBeSandboxed, entrySandbox } from '../../host/sandboxing.ts';
import type { ServerView } from '../../host/types.ts';
import { plainLabel, plainMessage } from '../notify.ts';
import { showLocation, showText } from '../textDocuments.ts';
import { review, REVIEW_LANGUAGE } from './review.ts';
import { pickSandbox } from './sandboxPick.ts';
import { awaitsTrust, sourceName } from './status.ts';

// A native dialog does not scroll, so more than this goes to an editor.
const DIALOG_ROWS = 22;
const DIALOG_COLUMNS = 60;

const TRUST_AND_START = 'Trust and Start';
const USE_SANDBOX = 'Use a Sandbox…';
const OPEN_CONFIGURATION = 'Open Configuration';

interface Question {
  accept: string;
  /** The user did not ask for this, and may be typing elsewhere: a stray Enter must not trust. */
  unbidden?: boolean;
  signal?: AbortSignal;
}

/** For a start that a call or a read needs. */
export function confirmTrust(host: Host, server: ServerView, signal: AbortSignal): Promise<boolean | Sandbox> {
  return ask(host, [server], { accept: TRUST_AND_START, unbidden: true, signal });
}

/** For a start that the user chose. Resolves false when they decline. */
export async function trustBeforeStart(host: Host, server: ServerView): Promise<boolean> {
  if (!awaitsTrust(server)) return true;
  const reviewed = host.servers.review(server.name);
  return grant(host, [reviewed], TRUST_AND_START);
}

/** Sets or removes the user's own sandbox. A server that is not trusted gets the trust prompt next. */
export async function changeSandbox(host: Host, name: string): Promise<void> {
  const server = host.servers.review(name);
  const choice = await pickSandbox([server], host.options.folders, { removable: true });
  if (choice === undefined) return;
  if (server.trust === 'trusted') return host.servers.trust(name, server.fingerprint, choice);
  const shown = { ...server, sandbox: narrowest(entrySandbox(server), choice ?? undefined) };
  const answer = await ask(host, [shown], { accept: 'Trust' });
  if (answer) await host.servers.trust(name, server.fingerprint, answer === true ? choice : answer);
}

export async function reviewTrust(host: Host): Promise<void> {
  const waiting = host.servers.list().filter(awaitsTrust);
  if (waiting.length === 0) return void vscode.window.showInformationMessage('No server is waiting for your trust.');
  const items = waiting.map((server) => ({
    server,
    label: plainLabel(server.name),
    description: plainLabel(`${sourceName(server.source)}${server.trust === 'changed' ? ' · changed' : ''}`),
    detail: plainLabel(server.commandLine),
    picked: true,
  }));
  const chosen = await vscode.window.showQuickPick(items, {
    title: 'Review and Trust Servers',
    placeHolder: 'Choose the servers to review. Their whole launch settings are shown next.',
    canPickMany: true,
    matchOnDescription: true,
  });
  const servers = chosen?.map((item) => host.servers.review(item.server.name)) ?? [];
  if (servers.length > 0) await grant(host, servers, 'Trust');
}

async function grant(host: Host, servers: ServerView[], accept: string): Promise<boolean> {
  const answer = await ask(host, servers, { accept });
  if (!answer) return false;
  // Each is trusted by the fingerprint that was shown, so an edit during the review gains nothing.
  for (const { name, fingerprint } of servers)
    await host.servers.trust(name, fingerprint, answer === true ? undefined : answer);
  return true;
}

async function ask(host: Host, servers: ServerView[], question: Question): Promise<boolean | Sandbox> {
  const answer = await show(servers, question);
  if (answer !== USE_SANDBOX) return answer;
  return (await pickSandbox(servers, host.options.folders)) ?? false;
}

async function show(
  servers: ServerView[],
  { accept, unbidden, signal }: Question,
): Promise<boolean | typeof USE_SANDBOX> {
  const offered = servers.every((server) => canBeSandboxed(server) && !server.sandbox);
  const only = servers.length === 1 ? servers[0] : undefined;
  const question = only ? `Trust the MCP server "${only.name}"?` : `Trust ${count(servers.length, 'MCP server')}?`;
  const lines = [trustWarning(servers), ...servers.flatMap((server) => ['', ...section(server, !only)])];
  const rows = lines.reduce((sum, line) => sum + Math.ceil((line.length || 1) / DIALOG_COLUMNS), 0);

  if (rows > DIALOG_ROWS) {
    const text = [wholeLine(question), '', '', ...lines, ''].join('\n');
    const open = (title: string): Promise<void> => showText(title, text, REVIEW_LANGUAGE);
    let refusal: false | typeof USE_SANDBOX = false;
    const other = offered ? { label: USE_SANDBOX, onPick: () => void (refusal = USE_SANDBOX) } : undefined;
    const subject = { title: 'Review Servers', show: open, question, yes: accept, no: "Don't Trust", other };
    return (await review(subject, signal)) || refusal;
  }
  const buttons = [accept, ...(offered ? [USE_SANDBOX] : []), ...(only ? [OPEN_CONFIGURATION] : [])];
  if (unbidden) buttons.reverse();
  const options = { modal: true, detail: lines.join('\n') };
  const answer = await vscode.window.showWarningMessage(plainMessage(question, 160), options, ...buttons);
  if (only && answer === OPEN_CONFIGURATION) await showLocation(only.source);
  return answer === USE_SANDBOX ? answer : answer === accept;
}

function section(server: ServerView, named: boolean): string[] {
  return [
    ...(named ? [wholeLine(`Server: ${server.name}`)] : []),
    ...(server.trust === 'changed' ? ['These settings have changed since you trusted it.'] : []),
    ...launchLines(server),
  ];
}
