import { randomUUID } from 'node:crypto';
import { digestOf } from '../../base/digest.ts';
import { PosternError, type ErrorCode } from '../../base/errors.ts';
import { realPath } from '../../base/realPath.ts';
import { Tokens } from '../../policy/tokens.ts';
import { serverKey } from '../../policy/trust.ts';
import type { AnswerShelf } from '../../records/delivery/endings.ts';
import { isClosed, OutboxStore, type OutboxStep, type Parcel, type Slot } from '../../records/delivery/outboxStore.ts';
import type { CallOutcome, CallRecord } from '../../records/types.ts';
import type { Server } from '../server.ts';
import type { Lifetime } from './lifetime.ts';
import { notKept, outcomeFrom, queued, SENDER_GONE, unknown, type Outcome } from './outcomes.ts';
import type { DeliveryParts } from './types.ts';

/** What every part of delivery is given. */
export interface Context extends DeliveryParts {
  lifetime: Lifetime;
  shelf: AnswerShelf;
  /** The outbox is no longer as it was. */
  onChange: () => void;
  /** For trouble that no caller is waiting to hear of. */
  report: (failure: PosternError) => void;
}

/** What the audit is told of a change that did not come about by sending. */
export type Remark = Pick<CallRecord, 'decision' | 'decidedBy' | 'why'> & Pick<CallOutcome, 'outcome' | 'errorCode'>;

/** The calls in the outbox as they stand now: reading one finds out that it has lapsed, or lost its sender. */
export class Parcels {
  readonly store: OutboxStore;
  private readonly tokens: Tokens;
  private readonly turns = new Map<string, Promise<unknown>>();
  private resolved: { given: string[]; real: string[] } | undefined;

  constructor(private readonly parts: Context) {
    this.store = new OutboxStore(parts.options.home);
    this.tokens = new Tokens(parts.options.home);
  }

  get folders(): string[] {
    const given = this.parts.options.folders;
    if (this.resolved?.given !== given) this.resolved = { given, real: given.map((folder) => realPath(folder)) };
    return this.resolved.real;
  }

  /** A workspace has rules of its own, so a call is sent only by a host on the folders that it was made in. */
  laneOf({ definition }: Server): string {
    return digestOf([serverKey(definition), this.folders]).slice(0, 16);
  }

  /** Work on the disk ends in any order. Taking turns keeps calls that arrive together in the order they came. */
  inTurn<T>(lane: string, work: () => Promise<T>): Promise<T> {
    const done = (this.turns.get(lane) ?? Promise.resolve()).then(work);
    this.turns.set(
      lane,
      done.catch(() => undefined),
    );
    return done;
  }

  /** In this order, since a call may move from the one place to the other meanwhile. */
  slotsOf(matches: (id: string) => boolean): Slot[] {
    const slots = [...this.store.slots('open'), ...this.store.slots('closed')].filter(({ id }) => matches(id));
    return [...new Map(slots.map((slot) => [slot.id, slot])).values()];
  }

  has(id: string): boolean {
    return this.slotsOf((other) => other === id).length > 0;
  }

  async find(id: string): Promise<Parcel | undefined> {
    const [slot] = this.slotsOf((other) => other === id);
    return slot && this.read(slot);
  }

  /** A lane's calls as they are listed now. Those that come later are behind them. */
  lineOf(lane: string, slots = this.store.slots('open')): Slot[] {
    return slots.filter((slot) => slot.lane === lane);
  }

  /**
   * The call whose turn it is. One whose outcome is unknown holds nothing up; one that can't be read does. Those that
   * have ended are taken out of `line`, so that one listing serves for all of it.
   */
  async next(line: Slot[]): Promise<Parcel | undefined> {
    for (let at = 0; at < line.length;) {
      const parcel = await this.read(line[at]!);
      if (parcel && ['queued', 'held', 'sending'].includes(parcel.last.state) && !parcel.abandoned) return parcel;
      if (parcel && isClosed(parcel.last)) line.splice(at, 1);
      else at++;
    }
    return undefined;
  }

  async read(slot: Slot): Promise<Parcel | undefined> {
    const parcel = await this.store.read(slot);
    if (!parcel) return undefined;
    if (parcel.slot.place === 'open' && isClosed(parcel.last) && parcel.ledger.isSaved)
      await this.store.close(slot).catch(() => undefined);
    const failure = parcel.slot.place === 'open' && this.lapseOf(parcel);
    if (!failure) return parcel;
    const { code: errorCode, message: why } = failure;
    const expired = errorCode === 'expired';
    const step: OutboxStep = { state: expired ? 'expired' : 'refused', failure: failure.toJSON() };
    const outcome = expired ? 'failed' : 'refused';
    if (await this.move(parcel, step, { decision: 'deny', decidedBy: 'host', why, outcome, errorCode })) {
      this.parts.report(failure);
    }
    return this.store.read(slot);
  }

  /** Why a call that waits may no longer be sent. Expiry is on the wall clock, since no other outlasts a restart. */
  lapseOf({ last, envelope: { id: outboxId, tool, server, tokenId } }: Parcel): PosternError | undefined {
    if (last.state !== 'queued' && last.state !== 'held') return undefined;
    const lapse = (code: ErrorCode, how: string): PosternError => {
      const message = `A call of ${tool} ${how}. It did not run.`;
      return new PosternError(code, message, 'Make it again if it is still needed.', { outboxId });
    };
    if (!(Date.now() < last.expiresAt)) return lapse('expired', `expired in the outbox of ${server}`);
    if (tokenId === undefined || this.tokens.list().some(({ id }) => id === tokenId)) return undefined;
    return lapse('denied', `was dropped from the outbox of ${server}, because its token ${tokenId} was revoked`);
  }

  /** False when another process has moved it first. */
  async move(parcel: Parcel, step: OutboxStep, remark?: Remark): Promise<boolean> {
    if (!(await parcel.ledger.append(parcel.last, step))) return false;
    if (remark) this.audit(parcel, remark);
    await this.moved(parcel.slot, step);
    return true;
  }

  async moved(slot?: Slot, step?: OutboxStep): Promise<void> {
    if (slot && step && isClosed(step)) await this.store.close(slot).catch(() => undefined);
    await this.store.announce();
    this.parts.onChange();
  }

  neverRan({ last }: Parcel): boolean {
    return last.state === 'refused' || last.state === 'cancelled' || last.state === 'expired';
  }

  async outcomeOf({ envelope, last, abandoned }: Parcel): Promise<Outcome> {
    const { id: callId, expiresAt } = envelope;
    const failed = (failure: PosternError): Outcome => ({ callId, failure });
    const unsettled = (cause: string): Outcome => {
      const suggestion = 'Do not make it anew. The user settles it in the outbox, and may have it sent again.';
      return failed(new PosternError('outcome_unknown', unknown(callId, cause).message, suggestion));
    };
    switch (last.state) {
      case 'queued':
      case 'held':
        return failed(queued(envelope, last.note, last.expiresAt));
      case 'sending':
        return abandoned ? unsettled(SENDER_GONE) : failed(queued(envelope, 'It is being sent now.', expiresAt));
      case 'unknown':
        return unsettled(last.failure.message);
      case 'settled':
        return failed(notKept(callId, 'its result was lost'));
      case 'answered':
      case 'failed':
        return outcomeFrom(this.parts.shelf, callId, last);
      default:
        return failed(PosternError.of(last.failure));
    }
  }

  private audit({ envelope }: Parcel, { outcome, errorCode, ...decided }: Remark): void {
    const { id: parentId, caller, server, tool, summary, traceId, source } = envelope;
    const time = new Date().toISOString();
    this.parts.audit.finish(
      { id: randomUUID(), time, caller: caller.name, server, tool, ...summary, ...decided, traceId, parentId, source },
      { outcome, errorCode, durationMs: 0, resultBytes: 0 },
    );
  }
}
