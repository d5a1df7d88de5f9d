import * as vscode from 'vscode';
import { RISKS } from '../../../webview/ui/risks.ts';
import type { Host } from '../../host/host.ts';
import type { ServerView, ToolView } from '../../host/types.ts';
import { plainLabel } from '../notify.ts';
import { toolNotes } from './catalogRows.ts';
import { isUsable } from './status.ts';

/** Only this many are sent to the list, so that each keystroke costs the same however many tools there are. */
const SHOWN = 100;

interface Entry {
  view: ToolView;
  name: string;
  text: string;
}

type Choice = vscode.QuickPickItem & { view?: ToolView; start?: string };

/** Searches the known tools of all servers, and opens one. A server whose tools are unknown can be started here. */
export function findTool(host: Host, typed = ''): void {
  const picker = vscode.window.createQuickPick<Choice>();
  picker.placeholder = 'Find a tool by its name, server or description';
  picker.value = typed;
  picker.matchOnDescription = picker.matchOnDetail = true;

  let entries: Entry[] = [];
  let unknown: ServerView[] = [];
  const show = (): void => {
    const found = search(entries, picker.value);
    const rest = found.length - SHOWN;
    picker.title = rest > 0 ? `${SHOWN} of ${found.length.toLocaleString('en-US')} tools. Type to narrow.` : undefined;
    picker.items = [...found.slice(0, SHOWN).map(toolChoice), ...unknown.map(startChoice)];
  };
  const load = (): void => {
    const servers = host.servers.list().filter(isUsable);
    entries = servers.flatMap(({ name }) => host.tools.list(name)).map(toEntry);
    unknown = servers.filter(({ catalog, state }) => !catalog && state !== 'starting');
    picker.busy = servers.some(({ state }) => state === 'starting');
    show();
  };

  const following = host.servers.onDidChange(load);
  picker.onDidChangeValue(show);
  picker.onDidHide(() => vscode.Disposable.from(following, picker).dispose());
  picker.onDidAccept(async () => {
    const { view, start } = picker.selectedItems[0] ?? {};
    if (!view && !start) return;
    const { value } = picker;
    picker.hide();
    if (view) await vscode.commands.executeCommand('postern.openTool', { server: view.server, tool: view.tool.name });
    else if (await vscode.commands.executeCommand('postern.startServer', { server: start })) findTool(host, value);
  });
  load();
  picker.show();
}

function toEntry(view: ToolView): Entry {
  const { name, title = '', description = '' } = view.tool;
  return { view, name: name.toLowerCase(), text: `${view.server} ${name} ${title} ${description}`.toLowerCase() };
}

/** The tools that hold every word: an exact name first, then names that hold the words, then the rest. */
function search(entries: Entry[], query: string): ToolView[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const rank = ({ name }: Entry): number =>
    words.includes(name) ? words.length + 1 : words.filter((word) => name.includes(word)).length;
  return entries
    .filter(({ text }) => words.every((word) => text.includes(word)))
    .map((entry) => ({ view: entry.view, rank: rank(entry) }))
    .sort((a, b) => b.rank - a.rank)
    .map(({ view }) => view);
}

function toolChoice(view: ToolView): Choice {
  return {
    view,
    label: plainLabel(view.tool.name),
    description: plainLabel([view.server, ...toolNotes(view)].join(' · ')),
    detail: plainLabel(view.tool.description ?? ''),
    iconPath: new vscode.ThemeIcon(RISKS[view.risk].icon),
    alwaysShow: true,
  };
}

function startChoice({ name }: ServerView): Choice {
  const label = plainLabel(`Start ${name} to list its tools`);
  return { start: name, label, iconPath: new vscode.ThemeIcon('play'), alwaysShow: true };
}
