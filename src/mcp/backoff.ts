import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_MS = 250;
const LONGEST_MS = 60_000;
const HEALTHY_MS = 10_000;

/** The waits between tries to keep a stream open. They grow until a stream has lasted: being accepted is not enough. */
export class Backoff {
  private nextMs = FIRST_MS;
  private triedAt = performance.now();

  /** Resolves false if the signal fires. */
  async wait(signal: AbortSignal, atLeastMs = 0): Promise<boolean> {
    if (performance.now() - this.triedAt > HEALTHY_MS) this.reset();
    const ms = Math.min(Math.max(this.nextMs, atLeastMs), 2 ** 31 - 1);
    this.nextMs = Math.min(this.nextMs * 2, LONGEST_MS);
    const waited = await sleep(ms, true, { signal }).catch(() => false);
    this.triedAt = performance.now();
    return waited;
  }

  reset(): void {
    this.nextMs = FIRST_MS;
  }
}
