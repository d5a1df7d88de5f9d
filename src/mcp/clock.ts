const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Silence {
  /** There was a sign of life: the time starts again. */
  touch(): void;
  stop(): void;
}

/** Times the silences of one connection. It stands still while the user is answering the server or signing in. */
export class Clock {
  private readonly timers = new Set<NodeJS.Timeout>();
  private holds = 0;

  watch(ms: number, onSilence: () => void): Silence {
    const timer = setTimeout(() => this.holds === 0 && onSilence(), Math.min(ms, LONGEST_TIMER_MS));
    this.timers.add(timer);
    return {
      touch: () => {
        if (this.timers.has(timer)) timer.refresh();
      },
      stop: () => {
        clearTimeout(timer);
        this.timers.delete(timer);
      },
    };
  }

  /** Resolves to nothing if the work takes longer. The work goes on. */
  within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
    return new Promise((resolve, reject) => {
      const silence = this.watch(ms, () => {
        silence.stop();
        // After a stall of our own, an answer that is waiting to be read comes first.
        setImmediate(resolve, undefined);
      });
      void work.then(resolve, reject).finally(() => silence.stop());
    });
  }

  readonly whileUserActs = async <T>(work: Promise<T>): Promise<T> => {
    this.holds++;
    try {
      return await work;
    } finally {
      if (--this.holds === 0) for (const timer of this.timers) timer.refresh();
    }
  };
}
