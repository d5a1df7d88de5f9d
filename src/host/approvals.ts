import { isDeepStrictEqual } from 'node:util';
import { abortable, abortError } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import type { RuleBook } from '../policy/ruleBook.ts';
import type { UndoStore } from '../records/undo/store.ts';
import { takeArguments } from './arguments.ts';
import type { Judge, Judgement } from './judge.ts';
import { previewOf } from './localFiles.ts';
import { questionOf, sameQuestion } from './question.ts';
import type { ServerSet } from './servers.ts';
import type { Tools } from './tools.ts';
import type { ApprovalAnswer, ApprovalRequest, CallRequest, HostOptions } from './types.ts';
import { changedAfterYes, denial, verdictOf, type Verdict } from './verdict.ts';

const DEFAULT_TIMEOUT_MS = 5 * 60_000;
const MAX_WAITING = 200;
const WILL_QUEUE = "The call can't be sent now. If you allow it, it waits in the outbox and is sent later.";
const EXPIRED = {
  call: ['Nobody approved the call in time, so it was not made.', 'Tell the user, then make the call again.'],
  plan: ['Nobody approved the plan in time.', 'Tell the user, then propose it again.'],
} as const;

interface Parts {
  options: HostOptions;
  judge: Judge;
  servers: ServerSet;
  tools: Tools;
  rules: RuleBook;
  undo: UndoStore;
}

/** Puts calls to the user, and sees to it that an answer counts only for exactly what was shown. */
export class Approvals {
  private readonly waiting = new Set<AbortController>();

  constructor(private readonly parts: Parts) {}

  /** What an agent can do when nobody is there to ask. */
  get adviceToAgents(): string {
    const { options, rules } = this.parts;
    return options.shared
      ? "Ask the gateway's operator for an allow rule."
      : `Ask the user to open this folder in VS Code with Postern, or to add an allow rule to ${rules.userFile}.`;
  }

  /** Throws when nobody answers: no approver, the time ran out, or the caller cancelled. */
  async settle(request: CallRequest, callId: string, judgement: Judgement): Promise<Verdict> {
    if (!this.parts.options.shell.approve) {
      throw new PosternError(
        'approval_required',
        `This call needs the user's approval, and nobody is there to give it. ${judgement.decision.why}`,
        request.caller.kind === 'user' ? 'Run it in a terminal to be asked, or pass --yes.' : this.adviceToAgents,
      );
    }
    return this.wait('call', request, (signal, expiresAt) =>
      this.converse({ ...request, signal }, { callId, expiresAt }, judgement),
    );
  }

  /** Bounds a wait for the user. `ask` gets a signal that fires when the time is up, the caller cancels or we close. */
  async wait<T>(
    subject: 'call' | 'plan',
    request: Pick<CallRequest, 'signal' | 'onStage'>,
    ask: (signal: AbortSignal, expiresAt: number) => Promise<T>,
  ): Promise<T> {
    const { approvalTimeoutMs = DEFAULT_TIMEOUT_MS } = this.parts.options;
    if (this.waiting.size >= MAX_WAITING) {
      const message = `${MAX_WAITING} calls are already waiting for approval.`;
      throw new PosternError('limit_exceeded', message, 'Wait until the user has answered them.');
    }
    const withdrawn = new AbortController();
    const timer = setTimeout(() => {
      const [message, suggestion] = EXPIRED[subject];
      withdrawn.abort(new PosternError('approval_expired', message, suggestion));
    }, approvalTimeoutMs);
    const signal = request.signal ? AbortSignal.any([request.signal, withdrawn.signal]) : withdrawn.signal;
    this.waiting.add(withdrawn);
    try {
      request.onStage?.('approval');
      return await ask(signal, Date.now() + approvalTimeoutMs);
    } finally {
      clearTimeout(timer);
      this.waiting.delete(withdrawn);
    }
  }

  withdrawAll(): void {
    const reason = new PosternError('cancelled', 'Postern closed before the call was approved.', 'Make it again.');
    for (const withdrawn of this.waiting) withdrawn.abort(reason);
  }

  private async converse(
    request: CallRequest & { signal: AbortSignal },
    call: Pick<ApprovalRequest, 'callId' | 'expiresAt'>,
    first: Judgement,
  ): Promise<Verdict> {
    const { judge, undo } = this.parts;
    let judgement = first;
    let edited = false;
    let rejectedEdit: ApprovalRequest['rejectedEdit'];
    // An edited call is shown again even where a rule would allow it: the user has not yet said yes.
    while (judgement.decision.action === 'ask' || (edited && judgement.decision.action === 'allow')) {
      const shown = judgement;
      const preview = await previewOf(shown);
      const question = { ...(await questionOf(request, shown, preview, undo)), ...call, rejectedEdit };
      if (request.offline) question.risks.push(WILL_QUEUE);
      const answer = await this.ask(question, request, shown);
      rejectedEdit = undefined;
      if (answer?.choice === 'deny') return answer.flag ? changedAfterYes(shown) : denial(shown, answer.message);
      if (answer?.choice === 'edit') {
        try {
          judgement = await judge.judge(request, takeArguments(answer.args));
          edited = true;
        } catch (error) {
          if (!(error instanceof PosternError) || !error.fields) throw error;
          rejectedEdit = { args: answer.args, errors: error.fields };
        }
        continue;
      }
      judgement = await judge.judge(request, shown.facts.args);
      if (!answer || !sameQuestion(shown, judgement)) continue;
      if (!isDeepStrictEqual(preview, await previewOf(judgement))) continue;
      await this.remember(answer, question, judgement);
      const how = answer.choice === 'once' && answer.flag ? '--yes' : `the user${edited ? ', after an edit' : ''}`;
      return { judgement, by: how === '--yes' ? 'flag' : 'user', why: `Allowed by ${how}. ${shown.decision.why}` };
    }
    return verdictOf(judgement);
  }

  /** Resolves to nothing when the question goes stale, as when an answer to another call made a rule for this one. */
  private async ask(
    question: ApprovalRequest,
    request: CallRequest & { signal: AbortSignal },
    shown: Judgement,
  ): Promise<ApprovalAnswer | undefined> {
    const { options, judge, rules, servers, tools } = this.parts;
    const stale = new AbortController();
    const signal = AbortSignal.any([request.signal, stale.signal]);
    const recheck = (): void => {
      judge.judge(request, shown.facts.args).then(
        (now) => sameQuestion(shown, now) || stale.abort(),
        () => stale.abort(),
      );
    };
    const stopped = new AbortController();
    const onServer = (name: string | undefined): void => {
      if (name !== undefined && name !== request.server) return;
      const { state } = shown.server.supervisor;
      if (state === 'running' || request.offline) recheck();
      else if (state === 'stopping' || state === 'stopped') {
        const message = `${request.server} was stopped before the call was approved.`;
        stopped.abort(new PosternError('cancelled', message, 'Make the call again.'));
        stale.abort();
      }
    };
    const onRules = (): void => onServer(undefined);
    const listeners = [rules.onDidChange(onRules), servers.onDidChange(onServer), tools.onDidChange(onServer)];
    if (request.plans) listeners.push(request.plans.onDidChange(onRules));
    try {
      signal.throwIfAborted();
      const answer = options.shell.approve!(structuredClone(question), signal);
      // Something may have changed while the preview was being made.
      onServer(undefined);
      return await abortable(answer, signal);
    } catch (error) {
      for (const cause of [request.signal, stopped.signal]) if (cause.aborted) throw abortError(cause);
      if (stale.signal.aborted) return undefined;
      throw error;
    } finally {
      for (const listener of listeners) listener.dispose();
    }
  }

  private async remember(
    answer: Exclude<ApprovalAnswer, { choice: 'edit' | 'deny' }>,
    { offers, toolChange }: ApprovalRequest,
    { view }: Judgement,
  ): Promise<void> {
    const { rules, tools } = this.parts;
    if (answer.choice === 'once') {
      if (answer.acceptChange && toolChange) await tools.accept(view.server, [view.tool]);
      return;
    }
    const offer = offers[answer.offer];
    if (!offer) throw new PosternError('denied', 'The answer chose a rule that was not offered.', 'Call again.');
    // The question showed a new tool's definition. Left without a pin, it could change under the rule unseen.
    if (toolChange) await tools.accept(view.server, [view.tool]);
    await (answer.choice === 'window' ? rules.grant(offer.rule) : rules.add(offer.rule));
  }
}
