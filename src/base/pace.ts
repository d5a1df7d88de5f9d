import { setImmediate as nextTurn } from 'node:timers/promises';

/** How long work may hold its thread before it lets other work run. */
export const TURN_MS = 10;

/** Lets long work share its thread: `if (pace.isDue) await pace.rest()`. */
export class Pace {
  private deadline = performance.now() + TURN_MS;

  constructor(private readonly signal?: AbortSignal) {}

  get isDue(): boolean {
    return performance.now() > this.deadline;
  }

  async rest(): Promise<void> {
    await nextTurn();
    this.signal?.throwIfAborted();
    this.deadline = performance.now() + TURN_MS;
  }
}

/** Like `map`, for lists so long that they would hold the thread. */
export async function mapInSlices<T, R>(items: T[], work: (item: T) => R): Promise<R[]> {
  const results: R[] = [];
  const pace = new Pace();
  for (const item of items) {
    results.push(work(item));
    if (pace.isDue) await pace.rest();
  }
  return results;
}
