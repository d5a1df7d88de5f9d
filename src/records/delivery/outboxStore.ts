import { randomUUID } from 'node:crypto';
import { rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { digestOf } from '../../base/digest.ts';
import { PosternError, type Failure } from '../../base/errors.ts';
import { PRIVATE_FILE } from '../../base/home.ts';
import { jsonSize, type JsonObject } from '../../base/json.ts';
import { unwritable } from '../../base/lock.ts';
import { ifMissing, namesIn } from '../missing.ts';
import type { CallSource, DecidedBy } from '../types.ts';
import { damaged, makeDurableFolder, readRecord, syncFolder, writeRecord } from './durable.ts';
import type { Ending } from './endings.ts';
import { Ledger, type Entered } from './ledger.ts';
import { outboxSignal } from './outboxSignal.ts';

const MAX_CALL_BYTES = 8 * 1024 ** 2;
const MAX_OPEN = 1000;
const MAX_CLOSED = 10_000;
const MAX_BYTES = 256 * 1024 ** 2;
const CLOSED_KEPT_MS = 7 * 24 * 3_600_000;
const UNFINISHED_KEPT_MS = 3_600_000;
const NAME = /^(\d{16})_([\da-f]{16})_(\d+)_([\da-f-]{36})$/;

/** All of a queued call that is small. It never changes. */
export interface Envelope {
  /** The id of the call that was queued. */
  id: string;
  time: string;
  traceId: string;
  caller: { name: string; kind: 'user' | 'agent' };
  /** The token that it came with, and that must still be valid when it is sent. */
  tokenId?: string;
  source?: CallSource;
  server: string;
  tool: string;
  folders: string[];
  reason?: string;
  /** The arguments as the audit has them. */
  summary: { args: JsonObject; argsComplete: boolean };
  /** Epoch milliseconds. The caller's deadline is never before it, and also ends a call that is under way. */
  expiresAt: number;
  deadlineAt?: number;
  /** Where the call had to ask: the answer, and a digest of all that it binds but the arguments. */
  approval?: { binds: string; by: DecidedBy; why: string };
}

export interface Payload {
  args: JsonObject;
  meta: JsonObject;
}

export type OutboxStep =
  /** `expiresAt` replaces the envelope's, for a call that the user had sent again. `held` waits for an approval. */
  | { state: 'queued' | 'held'; note: string; expiresAt: number }
  | { state: 'sending' }
  | Ending
  /** It ended without running. */
  | { state: 'refused' | 'cancelled' | 'expired'; failure: Failure }
  /** The user found that it ran. */
  | { state: 'settled' };

const OPEN = ['queued', 'held', 'sending', 'unknown'] as const;
const CLOSED = ['answered', 'failed', 'refused', 'cancelled', 'expired', 'settled'] as const;

/** A call's folder. These fields are all in its name, so one listing gives the order and the room that is left. */
export interface Slot {
  name: string;
  order: number;
  /** Calls keep their order within a lane: one server's entry, in one workspace. */
  lane: string;
  bytes: number;
  id: string;
  place: 'open' | 'closed';
}

export interface Parcel {
  slot: Slot;
  ledger: Ledger<OutboxStep>;
  envelope: Envelope & { payloadDigest: string };
  last: Entered<OutboxStep>;
  /** It is `sending`, and its sender is gone. */
  abandoned: boolean;
}

export function isClosed({ state }: OutboxStep): boolean {
  return (CLOSED as readonly string[]).includes(state);
}

/** The queued calls of every workspace. See docs/delivery.md for the format. */
export class OutboxStore {
  private readonly folder: string;

  constructor(private readonly home: string) {
    this.folder = join(home, 'outbox');
  }

  /** Oldest first. */
  slots(place: Slot['place']): Slot[] {
    return namesIn(join(this.folder, place)).flatMap((name) => {
      const [, order, lane, bytes, id] = NAME.exec(name) ?? [];
      return id ? [{ name, order: Number(order), lane: lane!, bytes: Number(bytes), id, place }] : [];
    });
  }

  /** The call is on the disk when this resolves. If it rejects, nothing was queued. */
  async add(lane: string, envelope: Envelope, payload: Payload, note: string): Promise<Slot> {
    const bytes = jsonSize(payload);
    const ahead = this.slots('open').filter((slot) => slot.lane === lane);
    if (bytes > MAX_CALL_BYTES) throw full('its arguments are larger than 8 MiB', 'Make it when the server is back.');
    if (ahead.length >= MAX_OPEN || ahead.reduce((sum, slot) => sum + slot.bytes, bytes) > MAX_BYTES) {
      throw full(`the outbox of ${envelope.server} is full (1,000 calls or 256 MiB)`, 'See: postern outbox');
    }
    // The clock may have been set back.
    const order = Math.max(Date.now() * 1000, (ahead.at(-1)?.order ?? 0) + 1);
    const name = `${String(order).padStart(16, '0')}_${lane}_${bytes}_${envelope.id}`;
    const ledger = this.ledgerOf({ name, place: 'open' });
    const { folder } = ledger;
    try {
      await makeDurableFolder(folder);
      await writeRecord(join(folder, 'payload.json'), payload);
      await writeRecord(join(folder, 'envelope.json'), { ...envelope, payloadDigest: digestOf(payload) });
      await syncFolder(folder);
      if (!(await ledger.append(undefined, { state: 'queued', note, expiresAt: envelope.expiresAt }))) {
        throw new Error('it was removed meanwhile');
      }
    } catch (error) {
      await rm(folder, { recursive: true, force: true }).catch(() => undefined);
      throw error instanceof PosternError ? error : unwritable(folder, error);
    }
    return { name, order, lane, bytes, id: envelope.id, place: 'open' };
  }

  /** Nothing for a call that is still being written, or whose writer died before it could say "queued". */
  async read(slot: Slot): Promise<Parcel | undefined> {
    const ledger = this.ledgerOf(slot);
    const { last, abandoned } = await ledger.standing(({ state }) => state === 'sending');
    const path = join(ledger.folder, 'envelope.json');
    const envelope = last && (await readRecord<Parcel['envelope']>(path));
    if (last && envelope) {
      const names = [envelope.caller?.name, envelope.server, envelope.tool, envelope.time];
      const whole = names.every((name) => typeof name === 'string') && envelope.summary && envelope.folders;
      if (envelope.id !== slot.id || !whole) throw damaged(path, 'it does not describe this call');
      return { slot, ledger, envelope, last, abandoned };
    }
    const exists = (await stat(ledger.folder).catch(ifMissing)) !== undefined;
    if (exists && last) throw damaged(path, 'it is missing');
    return !exists && slot.place === 'open' ? this.read({ ...slot, place: 'closed' }) : undefined;
  }

  async payloadOf({ slot, ledger, envelope }: Parcel): Promise<Payload> {
    const read = (place: Slot['place']): Promise<Payload | undefined> =>
      readRecord<Payload>(join(this.pathOf({ ...slot, place }), 'payload.json'));
    const { args, meta } = (await read(slot.place)) ?? (await read('closed')) ?? {};
    if (args && meta && digestOf({ args, meta }) === envelope.payloadDigest) return { args, meta };
    throw damaged(join(ledger.folder, 'payload.json'), 'it does not hold the arguments that were queued');
  }

  /** Takes a call that has ended out of the way. If that fails, whoever reads it next tries again. */
  async close(slot: Slot): Promise<void> {
    await makeDurableFolder(join(this.folder, 'closed'));
    await rename(this.pathOf(slot), this.pathOf({ ...slot, place: 'closed' })).catch(ifMissing);
  }

  /** Wakes the other processes. They also look by themselves while anything is open. */
  async announce(): Promise<void> {
    await writeFile(outboxSignal(this.home), randomUUID(), { mode: PRIVATE_FILE }).catch(() => undefined);
  }

  async prune(): Promise<void> {
    const age = async (slot: Slot): Promise<number> =>
      Date.now() - ((await stat(this.pathOf(slot)).catch(ifMissing))?.mtimeMs ?? Date.now());
    const remove = (slot: Slot): Promise<void> => rm(this.pathOf(slot), { recursive: true, force: true });
    let total = 0;
    for (const [index, slot] of this.slots('closed').reverse().entries()) {
      const over = (total += slot.bytes) > MAX_BYTES || index >= MAX_CLOSED;
      if (over || (slot.order / 1000 < Date.now() - CLOSED_KEPT_MS && (await age(slot)) > CLOSED_KEPT_MS)) {
        await remove(slot);
      }
    }
    for (const slot of this.slots('open')) {
      const unfinished = !namesIn(this.pathOf(slot)).some((name) => /^\d+\.json$/.test(name));
      if (unfinished && (await age(slot)) > UNFINISHED_KEPT_MS) await remove(slot);
    }
  }

  private ledgerOf(slot: Pick<Slot, 'name' | 'place'>): Ledger<OutboxStep> {
    return new Ledger<OutboxStep>(this.pathOf(slot), [...OPEN, ...CLOSED]);
  }

  private pathOf({ name, place }: Pick<Slot, 'name' | 'place'>): string {
    return join(this.folder, place, name);
  }
}

function full(cause: string, suggestion: string): PosternError {
  return new PosternError('limit_exceeded', `The call can't be queued: ${cause}.`, suggestion);
}
