import { abortable, abortError } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import { count } from '../base/text.ts';
import { Toolbox, type ToolboxParts } from '../gateway/toolbox.ts';
import { LEAST_LIMITS, type GatewayLimits } from '../gateway/types.ts';
import type { Tool } from '../mcp/types.ts';
import { act, builtInName, type Hands } from './act.ts';
import { answerOf, type Answer } from './answer.ts';
import { compact } from './compact.ts';
import { ContextWindow } from './contextWindow.ts';
import { messagesOf, stepsOf } from './conversation.ts';
import { falseStart } from './falseStart.ts';
import { readInput, textForModel, type Said } from './input.ts';
import { INSTRUCTIONS, modelTool } from './instructions.ts';
import type { Journal } from './journal.ts';
import { understand } from './modelCall.ts';
import { ModelError } from './modelError.ts';
import { Repeats } from './repeats.ts';
import { Speech } from './speech.ts';
import type { Model, ModelRequest, ModelTool, TaskInput, TaskLimits } from './types.ts';

const MAX_CALLS_IN_A_STEP = 100;
const MAX_OVERFLOWS = 3;
const MAX_FALSE_STARTS = 3;
const LEAST_ANSWER_TOKENS = 256;
const LEAST_CUT_TOKENS = 1000;
const LAST_STEPS = 3;
/** The most that each may take of the model's window. */
const SHARES = { tools: 0.4, result: 0.25, map: 0.06 };

export interface LoopOptions {
  caller: string;
  model: Model;
  limits: TaskLimits;
  signal: AbortSignal;
}

/** One run of a task: it asks the model and makes its calls, until the model has no more or a limit is reached. */
export class Loop implements Hands {
  readonly host;
  readonly signal;
  readonly toolbox: Toolbox;
  private readonly parts: ToolboxParts;
  private readonly window: ContextWindow;
  private readonly repeats = new Repeats();
  private toolsFit = true;
  private listed: ModelTool[] = [];
  private spentTokens = 0;
  private falseStarts = 0;
  private warnedOfCut = false;

  constructor(
    shared: ToolboxParts,
    readonly journal: Journal,
    private readonly options: LoopOptions,
  ) {
    this.host = shared.host;
    this.signal = options.signal;
    this.window = new ContextWindow(options.model.contextTokens);
    this.parts = { ...shared, limits: () => this.fitted(shared.limits()) };
    this.toolbox = new Toolbox(this.parts, options.caller);
  }

  async read(input: TaskInput): Promise<Said> {
    // A server's secrets become known to the masking when it starts.
    await abortable(this.parts.directory.wake(), this.signal);
    return readInput(input, this.parts, { ...this.options, window: this.window });
  }

  /** Throws why it ended, unless the model finished. */
  async run(): Promise<void> {
    const { journal } = this;
    if (journal.record.state.steps === 0) await this.look();
    for (let first = true; ; first = false) {
      const { stepsLeft } = journal.record.state;
      if (stepsLeft === 0) throw unfinished(`reached its limit of ${count(this.options.limits.steps, 'step')}`);
      if (stepsLeft === LAST_STEPS && !first) this.note(`${LAST_STEPS} steps are left. Finish, or say what remains.`);
      const answer = await this.think();
      if (answer.reason === 'refusal') throw unfinished('was declined by the model', 'Put it another way.');
      if (answer.calls.length > 0) await this.perform(answer);
      else if (this.concludes(answer, first)) return;
      await journal.save();
    }
  }

  /** An answer with no call is the last, unless it is a false start. */
  private concludes({ text, reason }: Answer, first: boolean): boolean {
    if (text.trim()) this.journal.record.conversation.turns.push({ kind: 'step', text, calls: [] });
    const fault = falseStart(text, reason === 'length', this.listed);
    if (!fault) {
      if (text.trim() || !first) return true;
      throw unfinished('got an empty answer', 'Check that the model can call tools.');
    }
    if (++this.falseStarts === MAX_FALSE_STARTS) throw unfinished(fault.why, fault.suggestion);
    this.note(fault.note);
    return false;
  }

  private async look(): Promise<void> {
    const tools = await this.offered();
    const name = builtInName(this.host, 'repo_map');
    if (!name || !tools.some((tool) => tool.name === name)) return;
    const { conversation, traceparent } = this.journal.record;
    const maxTokens = Math.min(2000, Math.max(200, Math.floor(this.window.tokens * SHARES.map)));
    const options = { signal: this.signal, meta: { traceparent }, reason: 'Every task starts from the map.' };
    const result = await this.toolbox.call(name, { maxTokens }, options);
    if (!result.isError) conversation.map = textForModel(result);
  }

  /** The answer's text is masked. */
  private async think(): Promise<Answer> {
    const { journal, window, signal, host } = this;
    const speech = new Speech(journal, host.redactor);
    const onRetry = (text: string): void => {
      speech.discard();
      journal.add({ kind: 'notice', text });
    };
    for (let overflows = 0; ; overflows++) {
      const request = await this.request();
      try {
        const hooks = { signal, redactor: host.redactor, onText: (text: string) => speech.hear(text), onRetry };
        const answer = await answerOf(this.options.model, request, hooks);
        const text = speech.show(answer.text);
        this.account(request, answer);
        return { ...answer, text };
      } catch (error) {
        if (!(error instanceof ModelError) || error.kind !== 'overflow' || overflows === MAX_OVERFLOWS) throw error;
        window.shrink(window.tokensIn(request), error.message);
        onRetry(`${error.message} (Trying again with a window of ${count(window.tokens, 'token')}.)`);
      }
    }
  }

  private async request(): Promise<ModelRequest> {
    const { journal, window, signal } = this;
    this.toolsFit = window.tokensIn((await this.offered()).map(modelTool)) <= window.tokens * SHARES.tools;
    const tools = (this.listed = (await abortable(this.toolbox.list(), signal)).map(modelTool));
    const { conversation, state } = journal.record;
    const fixed = { system: INSTRUCTIONS, tools };
    const layers = compact(conversation, state, window.room(fixed));
    if (layers.length > 0) journal.add({ kind: 'notice', text: `Compacted the context: ${layers.join(', ')}.` });
    const request = { ...fixed, messages: messagesOf(conversation) };
    const tokens = window.tokensIn(request);
    const maxTokens = window.answerTokens(tokens);
    if (maxTokens < LEAST_ANSWER_TOKENS) {
      const needed = `The next step needs about ${count(tokens + LEAST_ANSWER_TOKENS, 'token')}`;
      throw new ModelError('overflow', `${needed}, and the model's window has ${count(window.tokens, 'token')}.`);
    }
    const allowed = this.options.limits.tokens;
    if (this.spentTokens + tokens > allowed) throw unfinished(`would pass its limit of ${count(allowed, 'token')}`);
    return { ...request, maxTokens: Math.min(maxTokens, this.options.model.answerTokens ?? maxTokens) };
  }

  private account(request: ModelRequest, answer: Answer): void {
    const { window, journal } = this;
    const { usage, steps, stepsLeft } = journal.record.state;
    this.noticeCut(window.tokensIn(request), answer.inputTokens);
    if (answer.inputTokens) window.learn(request, answer.inputTokens);
    const input = answer.inputTokens || window.tokensIn(request);
    const output = answer.outputTokens || window.tokensIn([answer.text, answer.calls]);
    this.spentTokens += input + output;
    journal.update({
      steps: steps + 1,
      stepsLeft: stepsLeft - 1,
      usage: {
        inputTokens: usage.inputTokens + input,
        outputTokens: usage.outputTokens + output,
        estimated: usage.estimated || !answer.inputTokens || !answer.outputTokens,
        contextTokens: input,
        windowTokens: window.tokens,
      },
    });
  }

  /** Ollama cuts a prompt down to its window, and only its count shows that. */
  private noticeCut(sent: number, counted = 0): void {
    if (this.warnedOfCut || counted < LEAST_CUT_TOKENS || counted > sent * 0.6) return;
    this.warnedOfCut = true;
    const text =
      `The model counted ${count(counted, 'token')} of about ${count(sent, 'token')}, so its server may be cutting ` +
      "the prompt. Give the server a larger window, or tell Postern the window's true size.";
    this.journal.add({ kind: 'notice', text });
  }

  /** One after another, since a later call may rest on an earlier one. */
  private async perform({ text, calls, reason }: Answer): Promise<void> {
    if (calls.length > MAX_CALLS_IN_A_STEP) throw unfinished(`asked for over ${MAX_CALLS_IN_A_STEP} calls at once`);
    this.falseStarts = 0;
    const tools = await this.offered();
    const { conversation, state } = this.journal.record;
    const ids = new Set(stepsOf(conversation).flatMap((step) => step.calls.map(({ id }) => id)));
    const around = { tools, ids, folders: state.folders, redactor: this.host.redactor };
    const wanted = calls.map((call) => understand(call, reason === 'length' && call === calls.at(-1), around));
    conversation.turns.push({ kind: 'step', text, calls: wanted.map(({ kept }) => kept) });
    for (const call of wanted) {
      const { kept } = call;
      if (this.signal.aborted) throw abortError(this.signal);
      const answer = await act({ ...call, reason: call.reason || text.trim() || undefined }, tools, this);
      const verdict = this.repeats.judge(kept.key, answer);
      if (verdict === 'stop') throw unfinished(`kept repeating the same call of ${kept.tool}`);
      if (verdict === 'warn') this.note(`You keep repeating a call of ${kept.tool}. Do something else, or stop.`);
    }
  }

  /** Every tool that can be reached, also those that are listed only through the search. */
  private async offered(): Promise<Tool[]> {
    const { directory } = this.parts;
    await abortable(directory.wake(), this.signal);
    return directory.tools(this.options.caller);
  }

  /** The gateway's limits, lowered where the model's window is too small for them. */
  private fitted({ maxTools, resultTokens }: GatewayLimits): GatewayLimits {
    const share = Math.max(LEAST_LIMITS.resultTokens, Math.floor(this.window.tokens * SHARES.result));
    return { maxTools: this.toolsFit ? maxTools : 0, resultTokens: Math.min(resultTokens, share) };
  }

  private note(text: string): void {
    this.journal.record.conversation.turns.push({ kind: 'note', text });
  }
}

function unfinished(why: string, suggestion = 'Resume it to go on, or tell it what to do next.'): PosternError {
  return new PosternError('task_unfinished', `The task ${why}.`, suggestion);
}
