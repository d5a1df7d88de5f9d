import { PosternError } from '../base/errors.ts';
import type { Event } from '../base/events.ts';
import { count, oneLine } from '../base/text.ts';
import type { ToolboxParts } from '../gateway/toolbox.ts';
import { settleCalls } from './conversation.ts';
import type { Said } from './input.ts';
import { Journal } from './journal.ts';
import { Loop } from './loop.ts';
import { progressLines } from './progress.ts';
import { recoverLastCall } from './recover.ts';
import { alreadyRunning, unsettledCards, type TaskRecord, type TaskStore } from './store.ts';
import {
  DEFAULT_TASK_LIMITS,
  type Entry,
  type RunOptions,
  type Task,
  type TaskEvent,
  type TaskState,
} from './types.ts';

/** A task through its runs. Only one process runs it at a time. */
export class StoredTask implements Task {
  readonly onEvent: Event<TaskEvent>;
  private readonly journal: Journal;
  private running: AbortController | undefined;

  constructor(
    record: TaskRecord,
    private readonly store: TaskStore,
    private readonly parts: ToolboxParts,
    private readonly caller: string,
  ) {
    this.journal = new Journal(record, store);
    this.onEvent = this.journal.onEvent;
  }

  get state(): TaskState {
    return this.journal.record.state;
  }

  get entries(): readonly Entry[] {
    return this.journal.record.entries;
  }

  async run({ model, input, limits: given, signal: outer }: RunOptions): Promise<TaskState> {
    if (this.running) throw alreadyRunning(this.state.id);
    const limits = {
      steps: given?.steps ?? DEFAULT_TASK_LIMITS.steps,
      tokens: given?.tokens ?? DEFAULT_TASK_LIMITS.tokens,
    };
    if (!Object.values(limits).every((limit) => Number.isInteger(limit) && limit > 0)) {
      throw new PosternError('usage', "A task's limits must be whole numbers above 0.", 'Correct the limits.');
    }
    const own = (this.running = new AbortController()).signal;
    const signal = outer ? AbortSignal.any([outer, own]) : own;
    const loop = new Loop(this.parts, this.journal, { caller: this.caller, model, limits, signal });
    try {
      const isNew = this.state.status === 'new';
      const said = input || isNew ? await loop.read(input ?? {}) : undefined;
      if (isNew) await this.store.prune();
      const claim = await this.store.claim(this.state, (stored) =>
        this.begin(stored, said, { model: model.name, stepsLeft: limits.steps }),
      );
      const ending = await loop.run().then(
        () => ({ status: 'done' }) as const,
        (error: unknown) => this.endingOf(error, signal),
      );
      await this.end(loop, ending).finally(() => claim.dispose());
      return this.state;
    } finally {
      this.running = undefined;
    }
  }

  stop(): void {
    this.running?.abort();
  }

  private async begin(stored: TaskRecord | undefined, said: Said | undefined, run: Partial<TaskState>): Promise<void> {
    const { journal } = this;
    if (stored) await recoverLastCall(stored, this.parts.host);
    const before = structuredClone(stored ?? journal.record);
    if (stored) journal.adopt(stored);
    const { conversation, state } = journal.record;
    if (conversation.turns.length === 0) {
      const text = state.folders.length > 0 ? `The workspace is ${state.folders.join(', ')}` : 'No folder is open.';
      conversation.turns.push({ kind: 'place', text });
    } else if (state.steps > 0) {
      const facts = [...progressLines(state), `No plan is in force. ${count(run.stepsLeft!, 'step')} left.`];
      conversation.turns.push({ kind: 'note', text: `The task goes on.\n${facts.join('\n')}` });
    }
    if (said) {
      conversation.turns.push(...said.turns);
      conversation.doubt = undefined;
      journal.add({ kind: 'user', text: said.text, attachments: said.attachments });
    }
    const title = state.title || oneLine(said?.text.trim() || (said?.attachments[0] ?? ''), 80);
    journal.update({ ...run, title, status: 'running', failure: undefined });
    await journal.save().catch((error: unknown) => {
      journal.record = before;
      journal.update({});
      throw error;
    });
  }

  private async end({ toolbox }: Loop, ending: Partial<TaskState>): Promise<void> {
    const { journal } = this;
    settleCalls(journal.record.conversation);
    for (const card of unsettledCards(this.entries)) journal.replace({ ...card, status: 'unknown' });
    await toolbox.endPlan();
    toolbox.close();
    journal.update(ending);
    await journal.save().catch((error: unknown) => journal.update(this.endingOf(error)));
  }

  private endingOf(error: unknown, signal?: AbortSignal): Partial<TaskState> {
    if (signal?.aborted) {
      const stopped = new PosternError('cancelled', 'The task was stopped.', 'Resume it to go on.');
      return { status: 'stopped', failure: (signal.reason instanceof PosternError ? signal.reason : stopped).toJSON() };
    }
    const failure = this.parts.host.redactor.maskValue(PosternError.from(error).toJSON());
    return { status: failure.code === 'task_unfinished' ? 'limited' : 'failed', failure };
  }
}
