import type { Editor } from '../editor.ts';
import { ArgumentMemory } from './memory.ts';
import { RunnerPanel } from './runnerPanel.ts';
import { type Address, findTarget, notOffered } from './targets.ts';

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
    const panel = new RunnerPanel(this.editor, this.memory, target, args, () => this.panels.delete(panel));
    this.panels.add(panel);
  }
}
