import * as vscode from 'vscode';
import type { AgentIntent, AgentMessage, Desk } from '../../../webview/agent/messages.ts';
import type { TaskEvent, TaskInput } from '../../agent/types.ts';
import { type Failure, PosternError } from '../../base/errors.ts';
import type { Editor } from '../editor.ts';
import { modelOf } from '../models/open.ts';
import { pickModel } from '../models/pick.ts';
import { type ModelRef, nameOf, SavedModels } from '../models/saved.ts';
import { showFailure } from '../notify.ts';
import { type IntentShapes, is } from '../webview/intents.ts';
import { openPage, type Page } from '../webview/page.ts';
import { askPrompt, askResource } from './attachments.ts';
import { CurrentTask } from './currentTask.ts';
import { Draft } from './draft.ts';
import { pickTask, whenOf } from './earlierTasks.ts';
import { EventQueue } from './eventQueue.ts';
import { followLink } from './links.ts';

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

/** The Agent view. A task goes on while the view is hidden or closed. */
export class AgentView {
  private readonly current: CurrentTask;
  private readonly saved: SavedModels;
  private readonly draft = new Draft();
  private readonly queue = new EventQueue((events) => this.post({ type: 'events', events }));
  private readonly restored: Promise<void>;
  private shown: { view: vscode.WebviewView; page: Page<AgentMessage> } | undefined;
  /** Kept here, so that a choice made in another window never redirects the task in this one. */
  private model: ModelRef | undefined;
  private failure: Failure | undefined;
  private recent: Desk['recent'] = [];
  /** What is being sent, until the task has taken it. */
  private sending: TaskInput | undefined;
  private poll: NodeJS.Timeout | undefined;

  constructor(private readonly editor: Editor) {
    this.saved = new SavedModels(editor.host.options.home);
    this.current = new CurrentTask(editor);
    this.current.onEvent((event) => this.pass(event));
    this.current.onDidReplace(() => this.draw());
    this.restored = this.reporting(async () => {
      this.model = this.saved.read().chosen;
    }).then(() => this.reporting(() => this.current.restore()));
    editor.context.subscriptions.push(
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.drawDesk()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.drawDesk()),
    );
  }

  attach(view: vscode.WebviewView): void {
    const page = openPage<AgentMessage, AgentIntent>(this.editor.context, view, {
      name: 'agent',
      title: 'Built-in Agent',
      intents: INTENTS,
      onReady: async () => {
        await this.restored;
        this.shown = { view, page };
        this.draw();
      },
      onIntent: (intent) => this.act(intent),
    });
    view.onDidChangeVisibility(() => view.visible && this.catchUp());
    view.onDidDispose(() => (this.shown = undefined));
  }

  async newTask(): Promise<void> {
    await this.open(undefined);
    await this.focus();
  }

  async showTasks(): Promise<void> {
    const { agent } = this.current;
    const picked = await pickTask(await agent.list());
    if (!picked) return;
    if (!picked.remove) return this.open(picked.id).then(() => this.focus());
    await agent.remove(picked.id);
    if (picked.id === this.current.task.state.id) await this.current.open();
    else this.catchUp();
    return this.showTasks();
  }

  stop(): Promise<void> {
    return this.current.stop();
  }

  async chooseModel(): Promise<void> {
    await this.restored;
    try {
      const picked = await pickModel(this.editor.host, this.model);
      if (!picked) return;
      this.model = picked;
      this.failure = undefined;
      await this.saved.choose(picked);
    } finally {
      this.model = this.saved.latest(this.model);
      this.drawDesk();
    }
  }

  async attachResource(row?: unknown): Promise<void> {
    const resource = await askResource(this.editor.host, row);
    if (!resource) return;
    this.draft.addResource(resource);
    this.failure = undefined;
    await this.focus();
  }

  /** The prompt waits in the input box, where the user can add to it. */
  async startFromPrompt(row?: unknown, fresh = true): Promise<void> {
    const prompt = await askPrompt(this.editor.host, row);
    if (!prompt || (fresh && !(await this.open(undefined)))) return;
    this.draft.prompt = prompt;
    this.failure = undefined;
    await this.focus();
  }

  close(): Promise<void> {
    clearTimeout(this.poll);
    this.shown = undefined;
    return this.current.stop(new PosternError('cancelled', 'The window closed while the task ran.', 'Resume it.'));
  }

  private act(intent: AgentIntent): unknown {
    switch (intent.type) {
      case 'send':
        return this.run(this.draft.with(intent.text));
      case 'resume':
        return this.run(undefined);
      case 'stop':
        return this.stop();
      case 'chooseModel':
        return this.chooseModel();
      case 'attach':
        return this.attachResource();
      case 'usePrompt':
        return this.startFromPrompt(undefined, false);
      case 'detach':
        this.draft.remove(intent.index);
        this.failure = undefined;
        return this.drawDesk();
      case 'openTask':
        return this.open(intent.id);
      default:
        return followLink(this.current.task, intent);
    }
  }

  private async run(input: TaskInput | undefined): Promise<void> {
    if (!this.saved.latest(this.model)) await this.chooseModel();
    const { current } = this;
    const model = (this.model = this.saved.latest(this.model));
    if (!model || current.busy) return;
    this.failure = undefined;
    this.sending = input;
    const open = (): ReturnType<typeof modelOf> => modelOf(this.editor.host, model, "You gave Postern's agent a task.");
    const ended = this.reporting(() => current.run(open, input));
    this.drawDesk();
    await ended;
    this.drawDesk();
  }

  private pass(event: TaskEvent): void {
    if (this.shown) this.queue.add(event);
    if (!this.sending || event.type !== 'entry' || event.entry.kind !== 'user') return;
    this.draft.release(this.sending);
    this.drawDesk();
    this.post({ type: 'sent', text: this.sending.text ?? '' });
    this.sending = undefined;
  }

  /** Resolves to false if the user keeps the task that is running. */
  private async open(id: string | undefined): Promise<boolean> {
    await this.restored;
    if (this.current.busy) {
      if (id === this.current.task.state.id) return true;
      const options = { modal: true, detail: 'You can resume it later from Earlier Tasks.' };
      if (!(await vscode.window.showWarningMessage('Stop the task that is running?', options, 'Stop'))) return false;
    }
    await this.current.open(id);
    this.failure = undefined;
    this.drawDesk();
    return true;
  }

  private async focus(): Promise<void> {
    this.drawDesk();
    await vscode.commands.executeCommand('postern.agent.focus');
    this.post({ type: 'focus' });
  }

  /** A failure is shown above the input box. */
  private async reporting(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const failure = PosternError.from(error).toJSON();
      if (failure.code !== 'cancelled') this.failure = failure;
    }
  }

  private draw(): void {
    const { state, entries } = this.current.task;
    this.queue.clear();
    this.post({ type: 'open', state, entries });
    this.drawDesk();
    if (state.status === 'new') this.catchUp();
    else this.followElsewhere();
  }

  /** Reads what other processes may have changed: the list of tasks, or the task in sight. */
  private catchUp(): void {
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

  private drawDesk(): void {
    const { model, failure, recent } = this;
    const { busy } = this.current;
    const desk: Desk = {
      model: model && nameOf(model),
      attachments: this.draft.chips(),
      busy,
      failure,
      restricted: !vscode.workspace.isTrusted,
      folders: this.editor.host.options.folders,
      recent,
    };
    this.queue.flush();
    this.post({ type: 'desk', desk });
    void vscode.commands.executeCommand('setContext', 'postern.agentBusy', busy);
  }

  private post(message: AgentMessage): void {
    this.shown?.page.post(message);
  }
}
