import { isDeepStrictEqual } from 'node:util';
import { PosternError } from '../../base/errors.ts';
import type { RetrySettings } from '../../config/types.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import type { Call } from '../callRecord.ts';
import type { Judgement } from '../judge.ts';
import { sameQuestion } from '../question.ts';
import type { Verdict } from '../verdict.ts';
import { requireTimeLeft } from './deadline.ts';
import { isOutage, provesUnsent } from './failures.ts';
import type { Lifetime } from './lifetime.ts';
import type { DeliveryParts } from './types.ts';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;

/** An earlier verdict on the same call, if nothing that it rests on has changed. */
export function stillHolding(verdict: Verdict | undefined, judgement: Judgement): Verdict | undefined {
  return verdict && sameQuestion(verdict.judgement, judgement) ? { ...verdict, judgement } : undefined;
}

/**
 * The attempts at one call. Each is judged afresh. One that may have reached the server is followed by another only if
 * the tool is read-only or idempotent. When `run` has ended, `call.sent` says whether any of them may have.
 */
export class Attempts {
  /** The first failure that left it open whether the tool ran. */
  private doubt: PosternError | undefined;

  /** `queued` is for a call from the outbox, which waits out an outage there, where a crash does it no harm. */
  constructor(
    private readonly parts: DeliveryParts & { lifetime: Lifetime },
    private readonly call: Call,
    private readonly retry: RetrySettings | undefined,
    private readonly queued = false,
  ) {}

  /** Deciding starts the server, which may take several tries. */
  async decide(): Promise<Judgement> {
    for (;;) {
      try {
        return await this.parts.gate.decide(this.call);
      } catch (error) {
        await this.pauseAfter(PosternError.from(error));
      }
    }
  }

  async run(first: Judgement): Promise<CallToolResult> {
    const { call } = this;
    let last = first;
    requireTimeLeft(call);
    return this.parts.gate.run(call, first, async (failure) => {
      if (provesUnsent(failure)) call.sent = this.doubt !== undefined;
      else if (call.sent && isOutage(failure) && isRepeatable(last)) this.doubt ??= failure;
      else throw failure;
      try {
        await this.pauseAfter(failure);
        last = await this.decide();
        // The audit's first line and the copies for undo were made for the call as it was.
        if (!isDeepStrictEqual(reachOf(first), reachOf(last)) || (this.doubt && !isRepeatable(last))) throw changed();
        requireTimeLeft(call);
        return last;
      } catch (error) {
        throw this.withDoubt(PosternError.from(error));
      }
    });
  }

  private async pauseAfter(failure: PosternError): Promise<void> {
    const { call, retry } = this;
    const made = (call.retried?.length ?? 0) + 1;
    if (!retry || made >= retry.maxAttempts || !isOutage(failure) || (this.queued && !this.doubt)) throw failure;
    const backoff = Math.min(FIRST_PAUSE_MS * retry.backoffFactor ** (made - 1), LONGEST_PAUSE_MS);
    this.parts.stages.move(call, 'queued', `attempt ${made + 1} of ${retry.maxAttempts}`);
    await this.parts.lifetime.pause(backoff + Math.random() * retry.jitterMs, call.request.signal);
    call.retried = [...(call.retried ?? []), failure.code];
  }

  /** A later "denied" or "unreachable" must not pass for "it never ran". */
  private withDoubt(failure: PosternError): PosternError {
    const saysSo = ['outcome_unknown', 'deadline_exceeded', 'cancelled'].includes(failure.code);
    if (!this.doubt || saysSo || failure === this.doubt) return failure;
    const message = `${this.doubt.message} It could not be repeated: ${failure.message}`;
    return new PosternError('outcome_unknown', message, 'The tool may have run. Check its effect before you go on.');
  }
}

function isRepeatable({ view }: Judgement): boolean {
  return view.risk === 'read' || view.tool.annotations?.idempotentHint === true;
}

function reachOf({ view, facts }: Judgement): unknown[] {
  return [view.risk === 'read', view.tool.outputSchema, facts.args, facts.paths.map(({ real }) => real)];
}

function changed(): PosternError {
  return new PosternError('denied', 'The tool or the call changed between two attempts.', 'Make the call again.');
}
