import type { Silence } from '../../base/clock.ts';
import type { Progress, RequestOptions, ToolRequest } from '../types.ts';

/** One thing that a caller waits for. It may take several requests. */
export class Wait {
  /** How to cancel each of its requests that has no answer yet, by id. */
  readonly open = new Map<number, (reason: string) => void>();
  /** How many of its requests have been answered. */
  answers = 0;
  /** Why it was given up. */
  reason: string | undefined;
  silence?: Silence;
  progress?: Progress;
  private abort?: AbortController;

  constructor(
    readonly token: number,
    readonly options: RequestOptions & Partial<Pick<ToolRequest, 'call' | 'onRequest'>>,
  ) {}

  /** Fires when it is given up. Made on demand, since few waits need one and each is costly. */
  get signal(): AbortSignal {
    this.abort ??= new AbortController();
    if (this.reason !== undefined) this.abort.abort(this.reason);
    return this.abort.signal;
  }

  giveUp(reason: string): void {
    this.reason ??= reason;
    for (const cancel of this.open.values()) cancel(reason);
    this.abort?.abort(reason);
  }
}
