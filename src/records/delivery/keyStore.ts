import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { digestOf } from '../../base/digest.ts';
import { PosternError } from '../../base/errors.ts';
import type { Disposable } from '../../base/events.ts';
import { PRIVATE_FILE } from '../../base/home.ts';
import { ifMissing, namesIn } from '../missing.ts';
import { mayBeAlive, newOwner } from '../owner.ts';
import type { Ending } from './endings.ts';
import { Ledger } from './ledger.ts';

const KEY_KEPT_MS = 24 * 3_600_000;
/** Keys spread evenly over 256 folders, so that is about 250,000 in all. */
const MAX_IN_SHARD = 1024;
const WAITER = 'waiter-';

/** The call that a key stands for. It is all digests: neither the key nor the arguments are stored. */
export interface KeyUse {
  callId: string;
  /** Of the key, the server's entry, the tool and the arguments. */
  request: string;
  /** One entry of the user's can stand for another server in each workspace. Either of these must match. */
  launch: string;
  workspace: string;
}

export type KeyStep =
  | (KeyUse & ({ state: 'sending' } | { state: 'queued' } | Ending))
  /** `free`: its call turned out not to have been sent. `pruning`: the folder is about to go. */
  | { state: 'free' }
  | { state: 'pruning' };

const STATES = ['sending', 'queued', 'answered', 'failed', 'unknown', 'free', 'pruning'] as const;

export class KeyLedger extends Ledger<KeyStep> {
  constructor(folder: string) {
    super(folder, STATES);
  }

  /** Tells the holder that someone in another process needs the outcome. Without it, the holder may only cancel. */
  join(): Disposable {
    const path = join(this.folder, WAITER + newOwner());
    const attempt = (work: () => void): void => {
      try {
        work();
      } catch {
        // A full disk is no reason not to wait.
      }
    };
    attempt(() => writeFileSync(path, '', { mode: PRIVATE_FILE }));
    return { dispose: () => attempt(() => rmSync(path, { force: true })) };
  }

  get hasWaiters(): boolean {
    return namesIn(this.folder).some((name) => name.startsWith(WAITER) && mayBeAlive(name.slice(WAITER.length)));
  }
}

/** Idempotency keys, each with a ledger of its own. See docs/delivery.md for the format. */
export class KeyStore {
  private readonly folder: string;

  /** A key whose call the outbox has is kept as long as that is. */
  constructor(
    home: string,
    private readonly isInOutbox: (callId: string) => boolean,
  ) {
    this.folder = join(home, 'keys');
  }

  ledger(caller: string, key: string): KeyLedger {
    const name = digestOf([caller, key]);
    return new KeyLedger(join(this.folder, name.slice(0, 2), name.slice(2, 40)));
  }

  /** A key is never forgotten early to make room: its call could then run twice. */
  async makeRoomFor({ folder }: KeyLedger, closing: AbortSignal): Promise<void> {
    const shard = dirname(folder);
    if (namesIn(shard).length < MAX_IN_SHARD) return;
    await this.sweepShard(shard, closing);
    if (namesIn(shard).length < MAX_IN_SHARD) return;
    throw new PosternError(
      'limit_exceeded',
      'The call was not sent: about 250,000 idempotency keys were used in the last 24 hours, and no more can be kept.',
      'Try again later, and give keys only to the calls that need one.',
    );
  }

  /** It begins anywhere, so that commands which end before it does get through it together. */
  async sweep(closing: AbortSignal): Promise<void> {
    const shards = namesIn(this.folder);
    const from = Math.floor(Math.random() * shards.length);
    for (const shard of [...shards.slice(from), ...shards.slice(0, from)]) {
      await this.sweepShard(join(this.folder, shard), closing);
    }
  }

  private async sweepShard(shard: string, closing: AbortSignal): Promise<void> {
    if (closing.aborted) return;
    for (const name of namesIn(shard)) {
      if (closing.aborted) return;
      const path = join(shard, name);
      const changed = (await stat(path).catch(ifMissing))?.mtimeMs ?? Infinity;
      // One that can't be read stays for the user to look at.
      if (changed < Date.now() - KEY_KEPT_MS) await this.prune(new KeyLedger(path)).catch(() => undefined);
    }
  }

  private async prune(ledger: KeyLedger): Promise<void> {
    const last = await ledger.last();
    if (last && (Date.parse(last.time) > Date.now() - KEY_KEPT_MS || ledger.isHeld(last))) return;
    if ((last?.state === 'queued' || last?.state === 'sending') && this.isInOutbox(last.callId)) return;
    if (!(await ledger.append(last, { state: 'pruning' }))) return;
    const aside = join(dirname(ledger.folder), `${randomUUID()}.pruned`);
    await rename(ledger.folder, aside);
    await rm(aside, { recursive: true, force: true });
  }
}
