import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import * as vscode from 'vscode';
import { count } from '../../base/text.ts';
import { withValuesHidden } from '../../config/agents/hiddenValues.ts';
import { listAgents, type Agent } from '../../config/agents/known.ts';
import { directServers, type DirectServer } from '../../config/agents/direct.ts';
import { planConnect, planDisconnect, type AgentPlan } from '../../config/agents/plan.ts';
import { isToml } from '../../config/document.ts';
import { findPlaces } from '../../config/places.ts';
import { gatewayLaunch } from '../../gateway/launcher/launch.ts';
import type { Host } from '../../host/host.ts';
import type { Editor } from '../editor.ts';
import { plainLabel, plainMessage, showFailure } from '../notify.ts';
import { closeText, showDiff, showText } from '../textDocuments.ts';
import { applyWithPins, carryTrust } from './standing.ts';
import type { WindowGate } from './windowGate.ts';

const TITLE = 'Connect an Agent';

export async function connect({ host }: Editor, gate: WindowGate): Promise<void> {
  const other = { label: 'Another agent', description: 'Show the entry to paste', agent: undefined };
  const items = [...agentItems(host), other];
  const picked = await vscode.window.showQuickPick(items, { title: TITLE, placeHolder: 'Choose the agent' });
  if (!picked) return;
  await Promise.all([gate.ready(), host.servers.loading]);
  const { agent } = picked;
  const { home } = host.options;
  if (!agent) {
    const entry = { mcpServers: { postern: gatewayLaunch(home, 'my-agent', 'cwd') } };
    return showText('Gateway entry.json', JSON.stringify(entry, undefined, 2));
  }

  const { id, label } = agent.dialect;
  const launch = gatewayLaunch(home, id, agent.startsInProject ? 'cwd' : 'any');
  // A file that can't be edited is refused before the user is asked anything more.
  await planConnect(agent, launch, [], host.options);
  host.servers.reload();
  const listed = host.servers.list();
  // A move could make a workspace's server the user's own, which Restricted Mode lets start.
  const direct = await directServers(
    agent,
    listed.filter(({ trust }) => trust !== 'restricted'),
    host.options,
  );
  const moves = await pickMoves(label, direct);
  if (!moves) return;
  const plan = await planConnect(agent, launch, moves, host.options);
  const left = direct.filter((server) => !moves.includes(server)).map(({ name }) => name);
  const bypass = left.length > 0 ? ` Its direct calls to ${left.join(', ')} still bypass the gate.` : '';
  if (plan.changes.length === 0) return tell(`${label} is already connected.${bypass}`);
  if (!(await consent(`Connect ${label}`, plan, movesText(moves)))) return;

  await applyWithPins(host, plan);
  const untrusted = await carryTrust(host, listed, moves);
  vscode.window
    .showInformationMessage(plainMessage(`${label} is connected once you restart it.${bypass}`), 'Undo')
    .then((undo) => undo && disconnectAgent(host, agent).catch(showFailure));
  // An agent is offered only trusted servers, so these would otherwise be gone from it.
  for (const server of untrusted) await vscode.commands.executeCommand('postern.startServer', { server });
}

export async function disconnect({ host }: Editor): Promise<void> {
  const items = agentItems(host).filter(({ found }) => found);
  if (items.length === 0) return tell('No agent is connected.');
  const picked = await vscode.window.showQuickPick(items, { title: 'Disconnect an Agent' });
  if (picked) await disconnectAgent(host, picked.agent);
}

async function disconnectAgent(host: Host, agent: Agent): Promise<void> {
  const { label } = agent.dialect;
  const plan = await planDisconnect(agent, host.options);
  if (plan.changes.length === 0) return tell(`${label} is not connected.`);
  if (!(await consent(`Disconnect ${label}`, plan, 'Servers that were moved go back to it.'))) return;
  await applyWithPins(host, plan);
  tell(`${label} is disconnected once you restart it.`);
}

function agentItems(host: Host): Array<vscode.QuickPickItem & { agent: Agent; found: boolean }> {
  const places = findPlaces(host.options);
  return listAgents(places)
    .map((agent) => {
      const found = existsSync(agent.file);
      const description = found ? plainLabel(agent.file.replace(places.user, '~'), 200) : 'No config file yet';
      return { label: agent.dialect.label, description, agent, found };
    })
    .sort((a, b) => Number(b.found) - Number(a.found));
}

async function pickMoves(agent: string, direct: DirectServer[]): Promise<DirectServer[] | undefined> {
  if (direct.length === 0) return [];
  const items = direct.map((server) => {
    const { name, place, obstacle, caution } = server;
    const detail = obstacle ? `$(circle-slash) Can't be moved. ${plainLabel(obstacle, 300)}` : caution;
    return { server, label: plainLabel(name), description: plainLabel(basename(place.file)), detail, picked: !detail };
  });
  const chosen = await vscode.window.showQuickPick(items, {
    title: `${TITLE}: ${agent} calls these servers directly`,
    placeHolder: 'Choose the servers to move behind the gate',
    canPickMany: true,
    ignoreFocusOut: true,
  });
  return chosen?.map(({ server }) => server).filter(({ obstacle }) => !obstacle);
}

function movesText(moves: DirectServer[]): string {
  if (moves.length === 0) return 'Adds the gateway.';
  const stored = moves.some(({ copy }) => copy?.draft.inputs.length);
  const secrets = stored ? ' Secrets go to its user-only secrets.json.' : '';
  return `Moves ${count(moves.length, 'server')} to Postern's mcp.json.${secrets}`;
}

/** Asks in a quick pick, because a dialog would cover the diff and keep it from being scrolled. */
async function consent(title: string, { changes, shown }: AgentPlan, detail: string): Promise<boolean> {
  for (const [index, change] of changes.entries()) {
    const { file } = change;
    const { before, after } = change.outlines ?? change;
    // The quick pick covers the first lines, and a change there could not be scrolled into sight.
    const mark = isToml(file) ? '#' : '//';
    const heading = `\n\n\n\n${mark} Values and comments are hidden here, and kept in the file.\n`;
    const hidden = (text: string): string => heading + withValuesHidden(file, text.replace(/^\uFEFF/, ''), shown);
    const tabTitle = `${title}: ${basename(file)}`;
    await showDiff(tabTitle, { name: file.replace(/\.json$/, '.jsonc'), before: hidden(before), after: hidden(after) });
    const next = { label: index === changes.length - 1 ? 'Apply' : 'Next File', detail };
    const answer = await vscode.window.showQuickPick([next, { label: 'Cancel' }], {
      title: changes.length > 1 ? `${title} (${index + 1}/${changes.length})` : title,
      placeHolder: `Make this change to ${file}?`,
      ignoreFocusOut: true,
    });
    await closeText(tabTitle);
    if (answer !== next) return false;
  }
  return true;
}

function tell(message: string): void {
  void vscode.window.showInformationMessage(plainMessage(message));
}
