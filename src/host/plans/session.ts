import { Emitter } from '../../base/events.ts';
import { Underway } from '../../base/underway.ts';
import type { RunningPlan } from './running.ts';
import type { PlanView } from './types.ts';

/** One agent's hold on its plans. Only a call that carries this object can use them, whatever its caller's name. */
export class PlanSession {
  /** Every plan that was approved for it, oldest first. */
  readonly ids: string[] = [];
  /** The plan in force, or one that ran out or was revoked and that the agent has not yet ended. */
  latest: RunningPlan | undefined;
  /** Withdraws the proposal that waits. */
  proposing: AbortController | undefined;
  /** What the user said to its last proposal. */
  countered: string | undefined;
  closed = false;
  readonly changed = new Emitter();
  /** A plan of its came into force or ended, so a call that waits for the user may now be decided otherwise. */
  readonly onDidChange = this.changed.event;
  readonly calls = new Underway();

  constructor(readonly caller: string) {}

  get current(): PlanView | undefined {
    return this.latest?.isInForce() ? this.latest.view : undefined;
  }

  /** The agent is done with its plan. Gives that plan, if it had one. */
  finish(): PlanView | undefined {
    const { latest } = this;
    this.latest = undefined;
    if (latest?.isInForce()) latest.end('finished');
    return latest?.view;
  }

  /** Ends its plan, withdraws its proposal, and takes no more. */
  close(): void {
    this.closed = true;
    this.proposing?.abort();
    this.latest?.end('disconnected');
  }
}
