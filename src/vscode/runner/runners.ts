import type { WebviewPanel } from 'vscode';
import { isObject } from '../../base/json.ts';
import type { Editor } from '../editor.ts';
import { createPanel } from '../webview/panel.ts';
import { ArgumentMemory } from './memory.ts';
import { RunnerPanel } from './runnerPanel.ts';
import { type Address, findTarget, notOffered, type Target } from './targets.ts';

/** The open runners: one tab for each thing in use, and one that is reused for things that were only looked at. */
export class Runners {
  private readonly panels = new Set<RunnerPanel>();
  private readonly memory: ArgumentMemory;

  constructor(private readonly editor: Editor) {
    const { host, context } = editor;
    this.memory = new ArgumentMemory(context.workspaceState, host.redactor);
    const refresh = (): void => this.panels.forEach((panel) => panel.refresh());
    context.subscriptions.push(host.servers.onDidChange(refresh), host.tools.onDidChange(refresh));
  }

  async open(address: Address, args: unknown): Promise<void> {
    const { host } = this.editor;
    if (!findTarget(host, address)) await host.servers.start(address.server);
    const target = findTarget(host, address);
    if (!target) throw notOffered(address);

    const panels = [...this.panels];
    const same = panels.findLast((panel) => panel.shows(address));
    if (same && args === undefined) return same.reveal();
    // Given arguments never replace what the user has typed.
    const spare = panels.find((panel) => panel.untouched);
    if (spare) return spare.load(target, args);
    this.add(createPanel('postern.runner', 'Postern', 'here'), target, args);
  }

  /** Draws a tab from before a reload, from the last known catalog. It starts nothing, and closes if its subject is gone. */
  async restore(tab: WebviewPanel, state: unknown): Promise<void> {
    const { host } = this.editor;
    let closed = false;
    tab.onDidDispose(() => (closed = true));
    await host.servers.loading;
    if (closed) return;
    const address = addressIn(state);
    const target = address && findTarget(host, address);
    if (target) this.add(tab, target, undefined).untouched = false;
    else tab.dispose();
  }

  private add(tab: WebviewPanel, target: Target, args: unknown): RunnerPanel {
    const panel = new RunnerPanel(this.editor, tab, this.memory, target, args, () => this.panels.delete(panel));
    this.panels.add(panel);
    return panel;
  }
}

/** The page saved it, so it is checked like any intent. */
function addressIn(state: unknown): Address | undefined {
  if (!isObject(state) || state.version !== 1) return undefined;
  const { kind, server, name } = state;
  if (kind !== 'tool' && kind !== 'prompt' && kind !== 'template') return undefined;
  return typeof server === 'string' && typeof name === 'string' ? { kind, server, name } : undefined;
}
