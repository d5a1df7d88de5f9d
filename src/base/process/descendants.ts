import type { Platform } from './platform.ts';

/** A process that was last seen more looks ago than this may have ended, and its id may be another's. */
const TRUSTED_LOOKS = 3;

/**
 * Keeps track of the processes below one. Once that one has died nothing leads to those that left its group, so they
 * must be known beforehand.
 */
export class Descendants {
  private known: number[] = [];
  private seenAt = 0;
  private readonly timer?: NodeJS.Timeout;

  constructor(
    private readonly platform: Platform,
    /** Nothing once it has ended. */
    private readonly root: () => number | undefined,
  ) {
    const { lookEveryMs } = platform;
    if (lookEveryMs) this.timer = setInterval(() => void this.look(), lookEveryMs).unref();
  }

  async look(): Promise<number[]> {
    const root = this.root();
    const fresh = Date.now() - this.seenAt < TRUSTED_LOOKS * (this.platform.lookEveryMs ?? 0);
    const living = await this.platform.family([...(root ? [root] : []), ...(fresh ? this.known : [])]);
    this.seenAt = Date.now();
    return (this.known = living.filter((pid) => pid !== root));
  }

  dispose(): void {
    clearInterval(this.timer);
  }
}
