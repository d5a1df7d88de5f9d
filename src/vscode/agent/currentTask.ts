import * as vscode from 'vscode';
import { Agent } from '../../agent/agent.ts';
import {
  DEFAULT_TASK_LIMITS,
  type Model,
  type Task,
  type TaskEvent,
  type TaskInput,
  type TaskLimits,
} from '../../agent/types.ts';
import { PosternError } from '../../base/errors.ts';
import { type Disposable, Emitter } from '../../base/events.ts';
import { readLimits } from '../agents/windowGate.ts';
import type { Editor } from '../editor.ts';

const KEY = 'postern.agent.task';
const VERSION = 1;

/** The one task that a window shows and runs. It is remembered for the workspace. */
export class CurrentTask {
  readonly agent: Agent;
  task: Task;
  private readonly replaced = new Emitter();
  readonly onDidReplace = this.replaced.event;
  private readonly events = new Emitter<TaskEvent>();
  readonly onEvent = this.events.event;
  private listener: Disposable | undefined;
  private running: { abort: AbortController; ended: Promise<unknown> } | undefined;

  constructor(private readonly editor: Editor) {
    this.agent = new Agent(editor.host, { limits: readLimits });
    this.task = this.agent.create();
    this.listen();
  }

  get busy(): boolean {
    return this.running !== undefined;
  }

  /** Brings back the task that the window last showed, unless it was deleted since. */
  async restore(): Promise<void> {
    const saved = this.editor.context.workspaceState.get<{ version: number; id: string }>(KEY);
    if (saved?.version !== VERSION) return;
    try {
      await this.open(saved.id);
    } catch (error) {
      this.remember(undefined);
      if (PosternError.from(error).code !== 'not_found') throw error;
    }
  }

  /** Without an id, a new task. The one that was running is stopped, and can be resumed later. */
  async open(id?: string): Promise<void> {
    const task = id === undefined ? this.agent.create() : await this.agent.open(id);
    await this.stop();
    this.remember(id);
    this.replace(task);
  }

  /** Catches up with what another window or a terminal has done to the task. */
  async reread(): Promise<void> {
    const { task } = this;
    if (this.busy || task.state.status === 'new') return;
    const fresh = await this.agent.open(task.state.id);
    const changed = fresh.state.updatedAt !== task.state.updatedAt || fresh.state.status !== task.state.status;
    if (changed && !this.busy && this.task === task) this.replace(fresh);
  }

  /** It is busy from this call on, so that `stop` also holds while the model is being opened. */
  async run(open: () => Promise<Model>, input?: TaskInput): Promise<void> {
    const { task } = this;
    const abort = new AbortController();
    const ended = open().then((model) => {
      this.remember(task.state.id);
      return task.run({ model, input, limits: taskLimits(), signal: abort.signal });
    });
    this.setRunning({ abort, ended });
    await ended.finally(() => this.setRunning(undefined));
  }

  async stop(reason?: PosternError): Promise<void> {
    this.running?.abort.abort(reason);
    // Whoever started the run reports its failure.
    await this.running?.ended.catch(() => undefined);
  }

  private setRunning(running: CurrentTask['running']): void {
    this.running = running;
    void vscode.commands.executeCommand('setContext', 'postern.agentBusy', this.busy);
  }

  private replace(task: Task): void {
    this.task = task;
    this.listen();
    this.replaced.fire();
  }

  private listen(): void {
    this.listener?.dispose();
    this.listener = this.task.onEvent((event) => this.events.fire(event));
  }

  private remember(id: string | undefined): void {
    void this.editor.context.workspaceState.update(KEY, id && { version: VERSION, id });
  }
}

/** The editor warns of a bad value in a settings file, but hands it over all the same. */
function taskLimits(): TaskLimits {
  const read = (key: string, usual: number): number => {
    const value = vscode.workspace.getConfiguration('postern.agent').get(key);
    return typeof value === 'number' && value >= 1 ? Math.floor(value) : usual;
  };
  return { steps: read('maxSteps', DEFAULT_TASK_LIMITS.steps), tokens: read('maxTokens', DEFAULT_TASK_LIMITS.tokens) };
}
