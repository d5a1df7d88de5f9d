import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { Outcome, RunnerIntent, RunnerMessage, RunState } from '../../../webview/messages.ts';
import { PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import type { Editor } from '../editor.ts';
import { showFailure } from '../notify.ts';
import { showText } from '../textDocuments.ts';
import { type IntentShapes, is } from '../webview/intents.ts';
import { openPage, type Page } from '../webview/page.ts';
import type { ArgumentMemory } from './memory.ts';
import { openPart } from './openPart.ts';
import { blocksOf } from './parts.ts';
import { type Address, type Answer, findTarget, notOffered, type Target } from './targets.ts';

const PROGRESS_INTERVAL_MS = 50;
const MAX_SUGGESTIONS = 100;

const INTENTS: IntentShapes<RunnerIntent> = {
  run: { args: is.anything },
  check: { args: is.anything },
  complete: { id: is.index, name: is.string, text: is.string, others: is.record(is.string) },
  openBlock: { index: is.index },
  edited: {},
  cancel: {},
  openResult: {},
  saveCall: {},
  showFrames: {},
  undo: {},
};

const keyOf = ({ kind, server, name }: Address): string => JSON.stringify([kind, server, name]);

/** One runner tab. Closing it cancels its call. */
export class RunnerPanel {
  untouched = true;
  private readonly page: Page<RunnerMessage>;
  private state: RunState = { stage: 'idle' };
  private running: AbortController | undefined;
  private completing: AbortController | undefined;
  private progressTimer: NodeJS.Timeout | undefined;
  private answer: Answer | undefined;

  constructor(
    private readonly editor: Editor,
    private readonly panel: vscode.WebviewPanel,
    private readonly memory: ArgumentMemory,
    private target: Target,
    private args: unknown,
    onClose: () => void,
  ) {
    this.page = openPage<RunnerMessage, RunnerIntent>(editor.context, this.panel, {
      name: 'runner',
      title: 'Runner',
      intents: INTENTS,
      onReady: () => this.draw(),
      onIntent: (intent) => this.act(intent),
    });
    this.panel.onDidDispose(() => {
      this.running?.abort();
      this.completing?.abort();
      onClose();
    });
    this.panel.title = oneLine(target.subject.name, 60);
  }

  shows(address: Address): boolean {
    return keyOf(address) === keyOf(this.target.subject);
  }

  reveal(): void {
    this.panel.reveal();
  }

  load(target: Target, args: unknown): void {
    this.target = target;
    this.args = args;
    this.panel.title = oneLine(target.subject.name, 60);
    this.draw();
    this.reveal();
  }

  /** Follows a changed definition. What the user typed stays. */
  refresh(): void {
    const target = findTarget(this.editor.host, this.target.subject);
    if (!target || isDeepStrictEqual(target.subject, this.target.subject)) return;
    this.target = target;
    this.page.post({ type: 'subject', subject: target.subject });
  }

  private draw(): void {
    const { subject } = this.target;
    this.page.post({ type: 'open', subject, args: this.args ?? this.memory.recall(keyOf(subject)) });
    this.show(this.state);
  }

  private async act(intent: RunnerIntent): Promise<unknown> {
    const { answer } = this;
    this.untouched &&= intent.type === 'complete';
    switch (intent.type) {
      case 'run':
        return this.run(intent.args);
      case 'check':
        return this.page.post({ type: 'errors', errors: await this.target.validate(intent.args), reveal: false });
      case 'complete':
        return this.page.post({ type: 'completion', id: intent.id, values: await this.complete(intent) });
      case 'cancel':
        return this.running?.abort();
      case 'openBlock': {
        const part = answer?.parts[intent.index];
        return part && openPart(this.target.subject, part);
      }
      case 'openResult':
        return (
          answer && showText(`${this.target.subject.name} result.json`, JSON.stringify(answer.result, undefined, 2))
        );
      case 'saveCall': {
        if (!answer?.call) return undefined;
        const { server, name: tool } = this.target.subject;
        const { args, result } = answer.call;
        return vscode.commands.executeCommand('postern.saveCall', { server, tool, args, result });
      }
      case 'showFrames': {
        const filter = answer?.call ? `call:${answer.call.id}` : undefined;
        return vscode.commands.executeCommand('postern.showFrames', { filter });
      }
      case 'undo':
        return this.undo();
      case 'edited':
        return undefined;
    }
  }

  private async run(args: unknown): Promise<void> {
    if (this.running) return;
    const { signal } = (this.running = new AbortController());
    let stage = 'starting' as 'starting' | 'approval' | 'sent';
    try {
      const target = findTarget(this.editor.host, this.target.subject);
      if (!target) throw notOffered(this.target.subject);
      const errors = await target.validate(args);
      this.page.post({ type: 'errors', errors, reveal: true });
      if (errors.length > 0) return;

      this.args = args;
      this.answer = undefined;
      this.show({ stage });
      const started = performance.now();
      this.answer = await target.run(args, {
        signal,
        onStage: (next) => this.show({ stage: (stage = next) }),
        onProgress: (progress) => {
          this.state = { stage: 'sent', progress };
          this.progressTimer ??= setTimeout(() => this.show(this.state), PROGRESS_INTERVAL_MS);
        },
      });
      this.show(this.answer ? { stage: 'done', outcome: outcomeOf(this.answer, args, started) } : { stage: 'idle' });
    } catch (error) {
      const failure = PosternError.from(error).toJSON();
      if (failure.code === 'invalid_arguments' && failure.fields)
        this.page.post({ type: 'errors', errors: failure.fields, reveal: true });
      this.show({ stage: 'failed', failure, sent: stage === 'sent' });
    } finally {
      this.running = undefined;
      // Not sooner: a server's own secrets are known to the redactor only once it has started.
      const { subject } = this.target;
      if (stage !== 'starting') this.memory.remember(keyOf(subject), args, subject.schema).catch(showFailure);
    }
  }

  private show(state: RunState): void {
    clearTimeout(this.progressTimer);
    this.progressTimer = undefined;
    this.state = state;
    this.page.post({ type: 'state', state });
  }

  private async undo(): Promise<void> {
    const { state, answer } = this;
    if (state.stage !== 'done' || !state.outcome.call || !answer?.call) return;
    await this.editor.host.undo.undo(answer.call.id);
    state.outcome.call.undone = true;
    if (this.state === state) this.page.post({ type: 'undone' });
  }

  private async complete({ name, text, others }: RunnerIntent & { type: 'complete' }): Promise<string[]> {
    const { host } = this.editor;
    const { reference: ref, subject } = this.target;
    this.completing?.abort();
    const { signal } = (this.completing = new AbortController());
    try {
      // Focusing a field must not bring up the question of trust.
      if (!ref || host.servers.get(subject.server).trust !== 'trusted') return [];
      const params = { ref, argument: { name, value: text }, context: { arguments: others } };
      return (await host.complete(subject.server, params, { signal })).values.slice(0, MAX_SUGGESTIONS);
    } catch {
      // Suggestions are a courtesy. A server that is in trouble says so when the user runs.
      return [];
    }
  }
}

function outcomeOf({ result, parts, call }: Answer, args: unknown, started: number): Outcome {
  const blocks = blocksOf(parts);
  const changed =
    call?.effect?.changed.map((file) => ({ ...file, path: vscode.workspace.asRelativePath(file.path) })) ?? [];
  return {
    isError: isObject(result) && result.isError === true,
    durationMs: call?.durationMs ?? performance.now() - started,
    blocks,
    omitted: parts.length - blocks.length,
    call: call && {
      why: call.why,
      edited: !isDeepStrictEqual(call.args, args),
      effect: call.effect && { ...call.effect, changed },
    },
  };
}
