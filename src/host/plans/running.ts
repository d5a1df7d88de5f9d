import { count } from '../../base/text.ts';
import type { PlanScope } from '../../policy/plan.ts';
import type { PlanEnd, PlanView } from './types.ts';

/** An approved plan in the process that holds it. It ends once, and then allows nothing. */
export class RunningPlan {
  used = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(
    readonly view: PlanView,
    readonly scope: PlanScope,
    private readonly onEnd: () => void,
  ) {
    this.timer = setTimeout(() => this.end('time'), Math.max(0, this.expiresAt - Date.now())).unref();
  }

  get expiresAt(): number {
    return this.view.approvedAt + this.view.minutes * 60_000;
  }

  /** Looks at the clock itself, since a timer stands still while the computer sleeps. */
  isInForce(): boolean {
    if (Date.now() >= this.expiresAt) this.end('time');
    return !this.view.end;
  }

  /** Takes one of its calls. Checking and taking are one step, so calls that were decided together can't overrun. */
  spend(): boolean {
    if (!this.isInForce()) return false;
    if (++this.used >= this.view.calls) this.end('calls');
    return true;
  }

  end(why: PlanEnd): void {
    const { view } = this;
    if (view.end) return;
    clearTimeout(this.timer);
    view.end = { why, at: Math.min(Date.now(), this.expiresAt) };
    const limits: Partial<Record<PlanEnd, string>> = {
      calls: `Outside the plan: it allowed ${count(view.calls, 'call')}, and has none left.`,
      time: `Outside the plan: it allowed ${count(view.minutes, 'minute')}, and that time is up.`,
    };
    this.scope.over = limits[why] ?? 'Outside the plan: the user revoked it.';
    this.onEnd();
  }
}
