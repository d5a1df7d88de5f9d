import { setTimeout as sleep } from 'node:timers/promises';
import { abortable } from '../../base/abort.ts';
import { PosternError } from '../../base/errors.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import { AnswerShelf } from '../../records/delivery/endings.ts';
import type { Call } from '../callRecord.ts';
import { Attempts, stillHolding } from './attempts.ts';
import { Courier } from './courier.ts';
import { withDeadline } from './deadline.ts';
import { enqueue } from './enqueue.ts';
import { isOutage } from './failures.ts';
import { Lifetime } from './lifetime.ts';
import { Once, type Claim } from './once.ts';
import { Outbox } from './outbox.ts';
import { Parcels, type Context } from './parcels.ts';
import { Rounds } from './rounds.ts';
import type { DeliveryParts } from './types.ts';

const TIDY_EVERY_MS = 3_600_000;
const TIDY_GRACE_MS = 1000;

const noKey: Claim = async () => undefined;

/** A call's course from the outside in: its deadline, its key, its server's outbox, its attempts. */
export class Engine {
  readonly outbox: Outbox;
  readonly rounds: Rounds;
  readonly lifetime = new Lifetime();
  private readonly parts: Context & { parcels: Parcels };
  private readonly once: Once;
  private readonly courier: Courier;
  private tidiedAt = -Infinity;

  constructor(parts: DeliveryParts & Pick<Context, 'onChange' | 'report'>) {
    const context: Context = {
      ...parts,
      lifetime: this.lifetime,
      shelf: new AnswerShelf(parts.options.home),
      onChange: () => {
        parts.onChange();
        this.rounds.wake();
      },
    };
    const parcels = new Parcels(context);
    this.parts = { ...context, parcels };
    this.once = new Once(context, parcels);
    this.courier = new Courier(context, parcels);
    this.rounds = new Rounds(context, parcels, this.courier);
    this.outbox = new Outbox(context, parcels, this.courier, this.rounds);
  }

  deliver(call: Call): Promise<CallToolResult> {
    const key = call.context.idempotencyKey;
    call.standing = (judgement) => stillHolding(call.verdict, judgement);
    if (key !== undefined) this.tidy();
    return withDeadline(call, () =>
      key === undefined
        ? this.sendOrQueue(call, noKey)
        : this.once.run(call, key, (claim) => this.sendOrQueue(call, claim)),
    );
  }

  /** Removes what has been kept long enough. What fails or is cut short is done by a later host. */
  tidy(): void {
    if (performance.now() - this.tidiedAt < TIDY_EVERY_MS) return;
    this.tidiedAt = performance.now();
    const { parcels, shelf } = this.parts;
    void this.once.store.sweep(this.lifetime.closing).catch(() => undefined);
    // A command would otherwise end after a few removals, and a folder could stay far past its bound.
    const pruned = Promise.allSettled([parcels.store.prune(), shelf.prune()]);
    void this.lifetime.attend(Promise.race([pruned, sleep(TIDY_GRACE_MS, undefined, { ref: false })]));
  }

  private async sendOrQueue(call: Call, claim: Claim): Promise<CallToolResult> {
    const { retry, outbox: settings } = this.parts.servers.find(call.request.server).definition;
    const attempts = new Attempts(this.parts, call, retry);
    let obstacle: PosternError | undefined;
    try {
      while (!(obstacle = settings && (await this.clearTheWay(call)))) {
        const judgement = await attempts.decide();
        // Calls may have been queued while this one waited for its approval.
        if (settings && (await this.isBehindOthers(call))) continue;
        await claim();
        return await attempts.run(judgement);
      }
    } catch (error) {
      if (!settings || call.sent || !(error instanceof PosternError) || !isOutage(error)) throw error;
      obstacle = error;
    }
    this.tidy();
    return enqueue(this.parts, call, { obstacle, settings: settings!, claim });
  }

  /** Earlier calls go first. Resolves to what keeps them from going. */
  private async clearTheWay(call: Call): Promise<PosternError | undefined> {
    if (!(await this.isBehindOthers(call))) return undefined;
    const { server: name, signal } = call.request;
    const server = this.parts.servers.find(name);
    // A call may bring up the trust prompt, which the outbox alone never does.
    if (server.trust !== 'trusted') await server.supervisor.ready(signal);
    // In a line that moves, a call has not stalled.
    const wait = (): void => this.parts.stages.move(call, 'queued', 'behind the calls in the outbox');
    const following = this.courier.onDidAdvance((other) => other === name && wait());
    wait();
    const obstacle = await abortable(this.courier.drain(name), signal).finally(() => following.dispose());
    if (!obstacle) return undefined;
    // Why a call is held quotes its arguments, and it may be another caller's.
    const why = obstacle.code === 'approval_required' ? "One of them needs the user's approval." : obstacle.message;
    return new PosternError(obstacle.code, `Earlier calls to ${name} are waiting. ${why}`, obstacle.suggestion);
  }

  private async isBehindOthers({ request }: Call): Promise<boolean> {
    const { parcels, servers } = this.parts;
    const lane = parcels.laneOf(servers.find(request.server));
    return parcels.inTurn(lane, () => parcels.next(parcels.lineOf(lane))).then(Boolean, () => true);
  }
}
