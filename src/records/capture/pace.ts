import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 10;

/** Lets long work share its thread: `if (pace.isDue) await pace.rest()`. */
export class Pace {
  private deadline = performance.now() + SLICE_MS;

  constructor(private readonly signal?: AbortSignal) {}

  get isDue(): boolean {
    return performance.now() > this.deadline;
  }

  async rest(): Promise<void> {
    await nextTurn();
    this.signal?.throwIfAborted();
    this.deadline = performance.now() + SLICE_MS;
  }
}
