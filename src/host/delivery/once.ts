import { abortable, abortError } from '../../base/abort.ts';
import { digestOf } from '../../base/digest.ts';
import { PosternError } from '../../base/errors.ts';
import type { Disposable } from '../../base/events.ts';
import { InFlight } from '../../base/inFlight.ts';
import { jsonSize } from '../../base/json.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import { serverKey } from '../../policy/trust.ts';
import { KeyStore, type KeyLedger, type KeyStep, type KeyUse } from '../../records/delivery/keyStore.ts';
import type { Entered, Hold } from '../../records/delivery/ledger.ts';
import type { Call } from '../callRecord.ts';
import { endingOf } from './failures.ts';
import { requireNotDenied } from './offline.ts';
import { answerOf, keepAnswer, outcomeFrom, SENDER_GONE, unknown, type Outcome } from './outcomes.ts';
import type { Context, Parcels } from './parcels.ts';

const LONGEST_POLL_MS = 200;

/** Takes the call's key. It is called last thing before the call is sent or queued, so a refusal writes nothing. */
export type Claim = () => Promise<void>;

type Work = (claim: Claim) => Promise<CallToolResult>;

/** The one call in this host that acts for a key. Its twins wait for it. */
interface Flight {
  ledger: KeyLedger;
  use: KeyUse;
  waiters: number;
  /** What the twins get. Nothing if it withdrew before anything was sent, and one of them must take over. */
  outcome?: Outcome;
  ended?: Promise<unknown>;
  /** Set once its own caller has gone: cancels it, unless others still wait. */
  reconsider?: () => void;
}

class KeyTaken extends Error {}

/** Runs the calls that share a caller and an idempotency key once, in all processes together. */
export class Once {
  readonly store: KeyStore;
  private readonly flights = new InFlight<string, Flight>();

  constructor(
    private readonly parts: Context,
    private readonly parcels: Parcels,
  ) {
    this.store = new KeyStore(parts.options.home, (id) => parcels.has(id));
  }

  async run(call: Call, key: string, work: Work): Promise<CallToolResult> {
    const ledger = this.store.ledger(call.request.caller.name, key);
    const use = this.useOf(call, key);
    const name = ledger.folder + use.request;
    for (let other; (other = this.flights.get(name));) {
      const outcome = await this.follow(call, other);
      if (outcome) return this.replay(call, outcome);
    }
    const flight: Flight = { ledger, use, waiters: 0 };
    this.flights.set(name, flight);
    const led = this.lead(call, flight, work).finally(() => this.flights.delete(name));
    flight.ended = led.catch(() => undefined);
    return (await led) ?? this.replay(call, flight.outcome!);
  }

  private async follow(call: Call, flight: Flight): Promise<Outcome | undefined> {
    this.waitBehind(call, flight.use.callId);
    flight.waiters++;
    try {
      await abortable(flight.ended!, call.request.signal);
    } finally {
      flight.waiters--;
      flight.reconsider?.();
    }
    call.replayOf = undefined;
    return flight.outcome;
  }

  /** Resolves to nothing where the key already has an outcome, which is then the flight's. */
  private async lead(call: Call, flight: Flight, work: Work): Promise<CallToolResult | undefined> {
    const { request, args } = call;
    for (;;) {
      const { last, outcome } = await this.recall(call, flight);
      if ((flight.outcome = outcome)) return undefined;
      const shield = this.shield(call, flight);
      try {
        return await this.act(call, flight, last, work);
      } catch (error) {
        if (!(error instanceof KeyTaken)) throw error;
        Object.assign(call, { request, args, verdict: undefined });
      } finally {
        shield.dispose();
      }
    }
  }

  private async act(
    call: Call,
    flight: Flight,
    last: Entered<KeyStep> | undefined,
    work: Work,
  ): Promise<CallToolResult> {
    const { ledger, use } = flight;
    const { callId } = use;
    const { servers, shelf, lifetime, report } = this.parts;
    const given = call.args;
    let hold: Hold<KeyStep> | undefined;
    const end = async (step: KeyStep): Promise<void> => {
      const failure = await hold?.end(step);
      if (failure) report(failure);
    };
    try {
      const result = await work(async () => {
        if (!last && !hold) await this.store.makeRoomFor(ledger, lifetime.closing);
        if (!(hold ??= await ledger.hold(last, { ...use, state: 'sending' }))) throw new KeyTaken();
      });
      const answer = answerOf(call, given, result);
      await end({ ...use, ...(await keepAnswer(this.parts, callId, answer)) });
      flight.outcome = { callId, answer };
      return result;
    } catch (error) {
      if (error instanceof KeyTaken) throw error;
      const failure = servers.masked(error);
      if (call.sent) {
        const ending = endingOf(call, failure);
        await end({ ...use, ...ending });
        flight.outcome = await outcomeFrom(shelf, callId, ending);
      } else {
        await end(failure.code === 'queued' ? { ...use, state: 'queued' } : { state: 'free' });
        const withdrew = call.request.signal?.aborted || failure.code === 'deadline_exceeded';
        if (!withdrew) flight.outcome = { callId, failure };
      }
      throw error;
    }
  }

  /** Waits while another process sends for the key. With no outcome, the key is free after `last`. */
  private async recall(call: Call, { ledger, use }: Flight): Promise<{ last?: Entered<KeyStep>; outcome?: Outcome }> {
    let waiting: Disposable | undefined;
    try {
      for (let pauseMs = 5; ; pauseMs = Math.min(pauseMs * 1.5, LONGEST_POLL_MS)) {
        const { last, abandoned } = await ledger.standing(({ state }) => state === 'sending' || state === 'pruning');
        if (!last || last.state === 'free' || (last.state === 'pruning' && abandoned)) return { last };
        if (last.state !== 'pruning') {
          if (last.state === 'sending' && !abandoned) {
            requireSame(last, use);
            waiting ??= ledger.join();
            if (call.replayOf !== last.callId) this.waitBehind(call, last.callId);
          } else {
            const outcome = await this.outcomeOf(last);
            if (outcome) requireSame(last, use);
            return { last, outcome };
          }
        }
        await this.parts.lifetime.pause(pauseMs, call.request.signal);
      }
    } finally {
      waiting?.dispose();
      call.replayOf = undefined;
    }
  }

  /** Nothing for a call that left the outbox without having run. */
  private async outcomeOf(step: Exclude<KeyStep, { state: 'free' | 'pruning' }>): Promise<Outcome | undefined> {
    const { callId } = step;
    if (step.state !== 'sending' && step.state !== 'queued') return outcomeFrom(this.parts.shelf, callId, step);
    // A process that died holding the key may just have queued the call.
    const parcel = await this.parcels.find(callId);
    if (parcel) return this.parcels.neverRan(parcel) ? undefined : this.parcels.outcomeOf(parcel);
    return { callId, failure: unknown(callId, step.state === 'queued' ? 'The outbox no longer has it.' : SENDER_GONE) };
  }

  /** Gives the call a signal of its own: once it is sent, its caller's cancel ends it only if nobody else waits. */
  private shield(call: Call, flight: Flight): Disposable {
    const { signal } = call.request;
    if (!signal) return { dispose: () => undefined };
    const own = new AbortController();
    const isWanted = (): boolean => call.sent === true && (flight.waiters > 0 || flight.ledger.hasWaiters);
    const onAbort = (): void => {
      if (!isWanted()) return own.abort(signal.reason);
      flight.reconsider = () => isWanted() || own.abort(signal.reason);
      void this.parts.lifetime.attend(flight.ended!);
      call.dismiss?.(abortError(signal));
    };
    call.request = { ...call.request, signal: own.signal };
    if (signal.aborted) onAbort();
    else signal.addEventListener('abort', onAbort);
    return {
      dispose() {
        signal.removeEventListener('abort', onAbort);
        flight.reconsider = undefined;
      },
    };
  }

  private async replay(call: Call, outcome: Outcome): Promise<CallToolResult> {
    const answer = 'answer' in outcome ? outcome.answer : undefined;
    const failure = 'failure' in outcome ? outcome.failure : undefined;
    call.replayOf = outcome.callId;
    // Other failures are Postern's own words on a call that did not run, or has not yet.
    if (!failure || ['server_error', 'invalid_result', 'outcome_unknown', 'result_not_kept'].includes(failure.code)) {
      const judgement = await requireNotDenied(this.parts, call.request, call.args, answer?.editedArgs);
      const why = `Not sent: call ${outcome.callId} had the same idempotency key, and this is its outcome.`;
      call.verdict = { judgement, by: 'host', why };
    }
    if (!answer) throw failure!;
    call.args = answer.editedArgs ?? call.args;
    call.resultBytes = jsonSize(answer.result);
    return answer.result as CallToolResult;
  }

  private waitBehind(call: Call, callId: string): void {
    call.replayOf = callId;
    this.parts.stages.move(call, 'queued', 'behind a call with the same idempotency key');
  }

  private useOf({ tag, request, args }: Call, key: string): KeyUse {
    const { definition } = this.parts.servers.find(request.server);
    return {
      callId: tag.callId,
      // The key salts it, so that a guessable password among the arguments can't be found from the digest alone.
      request: digestOf([key, serverKey(definition), request.tool, args]),
      launch: digestOf([key, definition.fingerprint]).slice(0, 16),
      workspace: digestOf(this.parcels.folders).slice(0, 16),
    };
  }
}

function requireSame(earlier: KeyUse, use: KeyUse): void {
  if (earlier.request === use.request && (earlier.launch === use.launch || earlier.workspace === use.workspace)) return;
  throw new PosternError(
    'key_conflict',
    `This idempotency key was used for call ${earlier.callId}, which had another server, tool or arguments.`,
    'Use a new key for a new call. To get the earlier outcome, repeat that call exactly.',
  );
}
