import type * as vscode from 'vscode';
import type { AgentIntent, AgentMessage, Desk } from '../../../webview/agent/messages.ts';
import { showFailure } from '../notify.ts';
import { type IntentShapes, is } from '../webview/intents.ts';
import { openPage, type Page } from '../webview/page.ts';
import type { CurrentTask } from './currentTask.ts';
import { whenOf } from './earlierTasks.ts';
import { EventQueue } from './eventQueue.ts';

const RECENT = 5;
/** How often a task that runs in another process is read again. */
const POLL_MS = 1000;

const INTENTS: IntentShapes<AgentIntent> = {
  send: { text: is.string },
  stop: {},
  resume: {},
  chooseModel: {},
  attach: {},
  usePrompt: {},
  detach: { index: is.index },
  openTask: { id: is.string },
  card: { id: is.index, action: is.oneOf('frames', 'changes', 'review') },
  openFile: { path: is.string },
  showPlan: { id: is.string },
  showCalls: {},
  showFrames: {},
};

interface Owner {
  /** Nothing is drawn before this. */
  restored: Promise<void>;
  desk(): Omit<Desk, 'recent'>;
  act(intent: AgentIntent): unknown;
}

/** Keeps the view's page in step with the current task, whichever process runs it. */
export class AgentPage {
  private readonly queue = new EventQueue((events) => this.post({ type: 'events', events }));
  private shown: { view: vscode.WebviewView; page: Page<AgentMessage> } | undefined;
  private recent: Desk['recent'] = [];
  private poll: NodeJS.Timeout | undefined;

  constructor(
    private readonly current: CurrentTask,
    private readonly owner: Owner,
  ) {
    current.onEvent((event) => this.shown && this.queue.add(event));
    current.onDidReplace(() => this.draw());
  }

  attach(context: vscode.ExtensionContext, view: vscode.WebviewView): void {
    const page = openPage<AgentMessage, AgentIntent>(context, view, {
      name: 'agent',
      title: 'Built-in Agent',
      intents: INTENTS,
      onReady: async () => {
        await this.owner.restored;
        this.shown = { view, page };
        this.draw();
      },
      onIntent: (intent) => this.owner.act(intent),
    });
    view.onDidChangeVisibility(() => view.visible && this.catchUp());
    view.onDidDispose(() => this.detach());
  }

  detach(): void {
    clearTimeout(this.poll);
    this.shown = undefined;
  }

  post(message: AgentMessage): void {
    this.shown?.page.post(message);
  }

  drawDesk(): void {
    this.queue.flush();
    this.post({ type: 'desk', desk: { ...this.owner.desk(), recent: this.recent } });
  }

  /** Reads what other processes may have changed: the list of tasks, or the task in sight. */
  catchUp(): void {
    const { current } = this;
    const read = async (): Promise<void> => {
      if (current.task.state.status !== 'new') return current.reread().then(() => this.followElsewhere());
      const tasks = (await current.agent.list()).slice(0, RECENT);
      this.recent = tasks.map((task) => ({ id: task.id, title: task.title, status: task.status, when: whenOf(task) }));
      this.drawDesk();
    };
    read().catch(showFailure);
  }

  private followElsewhere(): void {
    clearTimeout(this.poll);
    const elsewhere = this.current.task.state.status === 'running' && !this.current.busy;
    if (elsewhere && this.shown?.view.visible) this.poll = setTimeout(() => this.catchUp(), POLL_MS);
  }

  private draw(): void {
    const { state, entries } = this.current.task;
    this.queue.clear();
    this.post({ type: 'open', state, entries });
    this.drawDesk();
    if (state.status === 'new') this.catchUp();
    else this.followElsewhere();
  }
}
