import { InFlight } from './inFlight.ts';

/** Work that has begun, for whoever must outlast it. */
export class Underway {
  private readonly work = new InFlight<Promise<unknown>, true>();

  track<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.work.delete(work);
    this.work.set(work, true);
    work.then(forget, forget);
    return work;
  }

  /** Resolves when the work that is under way now has ended, well or not. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.work.keys());
  }
}
