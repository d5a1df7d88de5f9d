import { InFlight } from './inFlight.ts';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Silence {
  /** There was a sign of life: the time starts again. */
  touch(): void;
  stop(): void;
}

/** Times the silences of one connection. It stands still while the user is answering the server or signing in. */
export class Clock {
  private readonly silences = new InFlight<number, Silence>();
  private lastId = 0;
  private holds = 0;

  get standsStill(): boolean {
    return this.holds > 0;
  }

  watch(ms: number, onSilence: () => void): Silence {
    const id = ++this.lastId;
    let verdict: NodeJS.Immediate | undefined;
    // After a stall of our own, timers run before reads do. What is waiting to be read gets its turn first.
    const elapsed = (): void => {
      verdict = setImmediate(() => this.holds === 0 && onSilence());
    };
    const timer = setTimeout(elapsed, Math.min(ms, LONGEST_TIMER_MS));
    const silence: Silence = {
      touch: () => {
        clearImmediate(verdict);
        if (this.silences.has(id)) timer.refresh();
      },
      stop: () => {
        clearImmediate(verdict);
        clearTimeout(timer);
        this.silences.delete(id);
      },
    };
    this.silences.set(id, silence);
    return silence;
  }

  /** Resolves to nothing if the work takes longer. The work goes on. */
  within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
    let silence: Silence;
    const late = new Promise<undefined>((resolve) => (silence = this.watch(ms, () => resolve(undefined))));
    return Promise.race([work, late]).finally(() => silence.stop());
  }

  readonly whileUserActs = async <T>(work: Promise<T>): Promise<T> => {
    this.holds++;
    try {
      return await work;
    } finally {
      if (--this.holds === 0) for (const silence of this.silences.values()) silence.touch();
    }
  };
}
