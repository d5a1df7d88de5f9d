import { PosternError, type Failure } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import type { OutboxStep, Parcel, Slot } from '../../records/delivery/outboxStore.ts';
import { requestOf, type Courier } from './courier.ts';
import { requireNotDenied } from './offline.ts';
import { SENDER_GONE } from './outcomes.ts';
import type { Context, Parcels, Remark } from './parcels.ts';
import type { Rounds } from './rounds.ts';
import type { QueuedCall, Settlement } from './types.ts';

const SHORTEST_RESEND_MS = 3_600_000;

/** The outbox as its users see it: plain data out, and the few things that can be done to a queued call. */
export class Outbox {
  constructor(
    private readonly parts: Context,
    private readonly parcels: Parcels,
    private readonly courier: Courier,
    private readonly rounds: Rounds,
  ) {}

  /** Oldest first, from every workspace. With `ended`, also the calls that have left it in the last 7 days. */
  async list({ ended, ids }: { ended?: boolean; ids?: Set<string> } = {}): Promise<QueuedCall[]> {
    await this.parts.servers.loading;
    const slots = ended ? this.parcels.slotsOf((id) => ids?.has(id) ?? true) : this.parcels.store.slots('open');
    const lanes = this.lanes();
    const views: QueuedCall[] = [];
    for (const slot of slots.sort((a, b) => a.order - b.order)) {
      const view = await this.parcels.read(slot).then(
        (parcel) => parcel && this.viewOf(parcel, lanes),
        (error: unknown) => unreadable(slot, PosternError.from(error), lanes.has(slot.lane)),
      );
      if (view && (ended || isOpen(view))) views.push(view);
    }
    return views;
  }

  /** For the user: one call with its whole arguments, and its result or why it has none. `id` may be cut short. */
  async show(id: string): Promise<QueuedCall & { args: JsonObject; result?: CallToolResult; error?: Failure }> {
    await this.parts.servers.loading;
    const parcel = await this.require(this.slotOf(id));
    const { args } = await this.parcels.store.payloadOf(parcel);
    const outcome = await this.parcels.outcomeOf(parcel);
    const ending =
      'answer' in outcome
        ? { result: outcome.answer.result as CallToolResult, args: outcome.answer.editedArgs ?? args }
        : { error: outcome.failure.toJSON(), args };
    return { ...this.viewOf(parcel, this.lanes()), ...ending };
  }

  /** For the agent that made the call: its result, or else the error that says how it stands. */
  async resultFor(caller: string, id: string, signal?: AbortSignal): Promise<CallToolResult> {
    await this.parts.servers.loading;
    const parcel = await this.parcels.find(id);
    if (parcel?.envelope.caller.name !== caller || !this.lanes().has(parcel.slot.lane)) throw notFound(id);
    const outcome = await this.parcels.outcomeOf(parcel);
    const answer = 'answer' in outcome ? outcome.answer : undefined;
    if (answer || parcel.last.state === 'failed') {
      const payload = await this.parcels.store.payloadOf(parcel);
      await requireNotDenied(this.parts, { ...requestOf(parcel, payload), signal }, payload.args, answer?.editedArgs);
    }
    if ('failure' in outcome) throw this.parts.servers.masked(outcome.failure);
    return this.parts.redactor.maskInTurns(outcome.answer.result as CallToolResult);
  }

  /** Sends this workspace's calls now, asking the user where need be. Resolves to what stopped each server's. */
  async send(only: string | undefined, signal: AbortSignal): Promise<Array<{ server: string; error: Failure }>> {
    const { servers } = this.parts;
    await servers.loading;
    const lanes = new Set(this.parcels.store.slots('open').map(({ lane }) => lane));
    const chosen = only === undefined ? servers.all() : [servers.find(only)];
    const stops = chosen
      .filter((server) => lanes.has(this.parcels.laneOf(server)))
      .map(async ({ name, supervisor }) => {
        supervisor.forgiveCrashes();
        const obstacle = await this.courier.pass(name, signal);
        return obstacle ? [{ server: name, error: obstacle.toJSON() }] : [];
      });
    return (await Promise.all(stops)).flat();
  }

  /** Resolves to the whole id. A call that can't be read is set aside as it is, so that the rest can go. */
  async cancel(id: string): Promise<string> {
    const slot = this.slotOf(id);
    if (slot.place === 'open' && (await this.parcels.store.read(slot).then(isFalse, isUnreadable))) {
      await this.parcels.store.close(slot);
      await this.parcels.moved();
      return slot.id;
    }
    const why = 'The user cancelled the queued call. It did not run.';
    return this.change(slot, ['queued', 'held'], 'cancelled', () => cancelled(why));
  }

  settle(id: string, settlement: Settlement): Promise<string> {
    return this.change(this.slotOf(id), ['unknown'], 'settled', ({ envelope }) => {
      if (settlement === 'not-run')
        return cancelled('The user found that the queued call did not run, and dropped it.');
      const by = { decision: 'allow', decidedBy: 'user' } as const;
      if (settlement === 'ran') {
        return [{ state: 'settled' }, { ...by, why: 'The user found that the queued call ran.', outcome: 'ok' }];
      }
      const note = 'The user found that the call did not run, and queued it again.';
      const lifeMs = Math.max(SHORTEST_RESEND_MS, envelope.expiresAt - Date.parse(envelope.time));
      return [
        { state: 'queued', note, expiresAt: Date.now() + lifeMs },
        { ...by, why: note, outcome: 'queued' },
      ];
    });
  }

  private async change(
    slot: Slot,
    from: Array<QueuedCall['state']>,
    verb: string,
    next: (parcel: Parcel) => [OutboxStep, Remark],
  ): Promise<string> {
    for (;;) {
      const parcel = await this.require(slot);
      const state = stateOf(parcel);
      if (!from.includes(state)) {
        const suggestion = state === 'unknown' ? 'Find out whether it ran, then settle it.' : 'See how it stands now.';
        throw new PosternError('usage', `Call ${slot.id} can't be ${verb}: its state is "${state}".`, suggestion);
      }
      if (await this.parcels.move(parcel, ...next(parcel))) return slot.id;
    }
  }

  private slotOf(id: string): Slot {
    const [slot, other] = this.parcels.slotsOf((whole) => id !== '' && whole.startsWith(id));
    if (other) throw new PosternError('usage', `Several call ids start with ${id}.`, 'Give more of the id.');
    if (!slot) throw notFound(id);
    return slot;
  }

  private async require(slot: Slot): Promise<Parcel> {
    const parcel = await this.parcels.read(slot);
    if (!parcel) throw notFound(slot.id);
    return parcel;
  }

  private lanes(): Set<string> {
    return new Set(this.parts.servers.all().map((server) => this.parcels.laneOf(server)));
  }

  private viewOf(parcel: Parcel, lanes: Set<string>): QueuedCall {
    const { envelope, last, slot } = parcel;
    const { id, time, caller, server, tool, summary, reason, folders } = envelope;
    const here = lanes.has(slot.lane);
    const obstacle = here && last.state === 'queued' ? this.rounds.obstacleOf(server) : undefined;
    return {
      id,
      state: stateOf(parcel),
      note: obstacle?.message ?? noteOf(parcel),
      time,
      caller: caller.name,
      server,
      tool,
      args: summary.args,
      reason,
      folders,
      here,
      ...('expiresAt' in last && { expiresAt: new Date(last.expiresAt).toISOString() }),
    };
  }
}

function isOpen({ state }: QueuedCall): boolean {
  return ['queued', 'held', 'sending', 'unknown', 'unreadable'].includes(state);
}

function stateOf({ last, abandoned }: Parcel): QueuedCall['state'] {
  return abandoned ? 'unknown' : last.state;
}

function noteOf({ last, abandoned }: Parcel): string {
  if ('note' in last) return last.note;
  if ('failure' in last) return last.failure.message;
  if (last.state === 'sending') return abandoned ? SENDER_GONE : 'It is being sent.';
  return last.state === 'settled' ? 'The user found that it ran.' : 'The server answered it.';
}

function unreadable({ id, order }: Slot, { message }: PosternError, here: boolean): QueuedCall {
  return { id, state: 'unreadable', note: message, time: new Date(order / 1000).toISOString(), here };
}

function cancelled(why: string): [OutboxStep, Remark] {
  const failure: Failure = { code: 'cancelled', message: why, suggestion: 'Ask the user before you make it again.' };
  const remark: Remark = { decision: 'deny', decidedBy: 'user', why, outcome: 'cancelled', errorCode: 'cancelled' };
  return [{ state: 'cancelled', failure }, remark];
}

function notFound(id: string): PosternError {
  const message = `The outbox has no call with the id ${JSON.stringify(id.slice(0, 100))}.`;
  return new PosternError('not_found', message, 'Use the id that came with "queued". Outcomes are kept for 7 days.');
}

const isFalse = (): boolean => false;
const isUnreadable = (error: unknown): boolean => PosternError.from(error).code === 'state_unreadable';
