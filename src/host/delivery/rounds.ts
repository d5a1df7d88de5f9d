import { setTimeout as sleep } from 'node:timers/promises';
import type { PosternError } from '../../base/errors.ts';
import type { Courier } from './courier.ts';
import type { Context, Parcels } from './parcels.ts';

const LOOK_MS = 1000;
/** Each call that is sent asks for a look, and each look lists them all. So the more there are, the rarer looks get. */
const REST_PER_CALL_MS = 0.25;
const LONGEST_PAUSE_MS = 5 * 60_000;

/** Another try at these would put the same question to the user again, or is no use until they have acted. */
const NEEDS_THE_USER = ['sign_in_required', 'untrusted', 'approval_required', 'cancelled', 'invalid_config'];

interface Wait {
  obstacle: PosternError;
  since: number;
  nextTry: number;
}

/** In a host that stays open: tries each server that has queued calls, less often the longer it is away. */
export class Rounds {
  private readonly waits = new Map<string, Wait>();
  /** The servers that are being tried, and whether something has changed since that try began. */
  private readonly trying = new Map<string, boolean>();
  private timer: NodeJS.Timeout | undefined;
  private looking: Promise<void> = Promise.resolve();
  private due = false;
  private seen = '';

  constructor(
    private readonly parts: Context,
    private readonly parcels: Parcels,
    private readonly courier: Courier,
  ) {}

  /** What last kept a server's calls from being sent. */
  obstacleOf(server: string): PosternError | undefined {
    return this.waits.get(server)?.obstacle;
  }

  /** Something has changed that may let a server's calls go, or with no name, any server's. */
  hasten(server?: string): void {
    for (const [name, wait] of this.waits) if ((server ?? name) === name) wait.nextTry = 0;
    for (const name of this.trying.keys()) if ((server ?? name) === name) this.trying.set(name, true);
    this.wake();
  }

  wake(): void {
    if (this.due || !this.parts.options.watch || this.parts.lifetime.closing.aborted) return;
    this.due = true;
    this.looking = this.looking.then(() => this.look()).catch(() => undefined);
  }

  private async look(): Promise<void> {
    const { servers, lifetime, onChange } = this.parts;
    await servers.loading;
    this.due = false;
    clearTimeout(this.timer);
    const slots = this.parcels.store.slots('open');
    const heads: string[] = [];
    for (const server of servers.all()) {
      if (lifetime.closing.aborted) return;
      const { name } = server;
      const head = await this.parcels.next(this.parcels.lineOf(this.parcels.laneOf(server), slots)).then(
        (next) => next?.slot.id,
        () => 'unreadable',
      );
      if (!head) {
        this.waits.delete(name);
        continue;
      }
      // The user may have cancelled the call that held up the rest.
      const { outboxId = head } = this.obstacleOf(name) ?? {};
      if (outboxId !== head || (this.waits.get(name)?.nextTry ?? 0) <= performance.now()) void this.try(name);
      heads.push(head);
    }
    if (heads.length > 0) this.timer = setTimeout(() => this.wake(), LOOK_MS).unref();
    // A sender that dies tells nobody.
    if (this.seen !== (this.seen = heads.join())) onChange();
    await sleep(Math.min(slots.length * REST_PER_CALL_MS, LOOK_MS), undefined, { ref: false });
  }

  private async try(name: string): Promise<void> {
    if (this.trying.has(name)) return;
    this.trying.set(name, false);
    const obstacle = await this.courier.drain(name);
    const outdated = this.trying.get(name);
    this.trying.delete(name);
    const before = this.waits.get(name);
    if (!obstacle) return void this.waits.delete(name);
    const now = performance.now();
    const since = before?.since ?? now;
    const stuck = !outdated && NEEDS_THE_USER.includes(obstacle.code);
    const pauseMs = stuck ? Infinity : Math.min(Math.max(LOOK_MS, (now - since) / 10), LONGEST_PAUSE_MS);
    this.waits.set(name, { obstacle, since, nextTry: now + pauseMs });
    if (before?.obstacle.message !== obstacle.message) this.parts.onChange();
  }
}
