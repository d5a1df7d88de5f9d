import { randomBytes } from 'node:crypto';
import { PosternError } from '../base/errors.ts';
import { Directory } from '../gateway/directory.ts';
import { ResultStore } from '../gateway/results/store.ts';
import type { ToolboxParts } from '../gateway/toolbox.ts';
import { DEFAULT_LIMITS, type GatewayLimits } from '../gateway/types.ts';
import type { Host } from '../host/host.ts';
import { newTraceparent } from '../host/trace.ts';
import { checkAgentName } from '../policy/callers.ts';
import { newConversation } from './conversation.ts';
import { recoverLastCall } from './recover.ts';
import { TaskStore, type TaskRecord } from './store.ts';
import { StoredTask } from './task.ts';
import type { Task, TaskState } from './types.ts';

/** The name that rules, approvals and records know the built-in agent by. */
const AGENT_CALLER = 'postern-agent';

/** The built-in agent's tasks in one workspace. It reaches tools as any agent does, through the gateway's toolbox. */
export class Agent {
  private readonly store: TaskStore;
  private readonly parts: ToolboxParts;
  private readonly caller: string;

  constructor(
    private readonly host: Host,
    { caller = AGENT_CALLER, limits = () => DEFAULT_LIMITS }: { caller?: string; limits?: () => GatewayLimits } = {},
  ) {
    this.caller = checkAgentName(caller);
    this.store = new TaskStore(host.options.home);
    this.parts = { host, limits, directory: new Directory(host), results: new ResultStore() };
  }

  /** Nothing is stored until it runs. */
  create(): Task {
    const traceparent = newTraceparent();
    const state: TaskState = {
      id: randomBytes(6).toString('hex'),
      traceId: traceparent.split('-')[1]!,
      title: '',
      folders: [...this.host.options.folders],
      model: '',
      status: 'new',
      updatedAt: new Date().toISOString(),
      steps: 0,
      stepsLeft: 0,
      usage: { inputTokens: 0, outputTokens: 0, estimated: false, contextTokens: 0, windowTokens: 0 },
      filesChanged: [],
      checks: [],
      plans: [],
    };
    return this.taskOf({ state, traceparent, entries: [], conversation: newConversation() });
  }

  async open(id: string): Promise<Task> {
    const record = await this.store.load(id);
    if (!this.isHere(record.state)) {
      const place = record.state.folders[0] ?? 'a window with no folder';
      throw new PosternError('not_found', `The task ${id} belongs to ${place}.`, 'Resume it there.');
    }
    await recoverLastCall(record, this.host);
    return this.taskOf(record);
  }

  /** Newest first. */
  async list(): Promise<TaskState[]> {
    return (await this.store.list()).filter((state) => this.isHere(state));
  }

  remove(id: string): Promise<void> {
    return this.store.remove(id);
  }

  /** A task's relative paths start at its first folder. */
  private isHere({ folders }: TaskState): boolean {
    return folders[0] === this.host.options.folders[0];
  }

  private taskOf(record: TaskRecord): Task {
    return new StoredTask(record, this.store, this.parts, this.caller);
  }
}
