import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { abortError } from '../../base/abort.ts';
import { PosternError } from '../../base/errors.ts';
import { Underway } from '../../base/underway.ts';

const GRACE_MS = 3000;

/** Ends delivery's waits when the host closes, and holds the close for the sends that no caller is waiting on. */
export class Lifetime {
  private readonly abort = new AbortController();
  readonly closing = this.abort.signal;
  private readonly unattended = new Underway();

  constructor() {
    setMaxListeners(0, this.closing);
  }

  /** Rejects as soon as the signal fires or the host closes. */
  pause(ms: number, signal?: AbortSignal): Promise<void> {
    const signals = signal ? [signal, this.closing] : [this.closing];
    return new Promise((resolve, reject) => {
      const end = (): void => {
        clearTimeout(timer);
        for (const each of signals) each.removeEventListener('abort', end);
        const fired = signals.find(({ aborted }) => aborted);
        if (fired) reject(abortError(fired));
        else resolve();
      };
      const timer = setTimeout(end, ms);
      for (const each of signals) each.addEventListener('abort', end);
      if (signals.some(({ aborted }) => aborted)) end();
    });
  }

  attend<T>(work: Promise<T>): Promise<T> {
    return this.unattended.track(work);
  }

  /** Stopping a server under a call makes its outcome unknown, so those sends get a moment to finish. */
  async close(stopServers: () => Promise<void>): Promise<void> {
    this.abort.abort(new PosternError('cancelled', 'Postern is shutting down.', 'Try again once it is back.'));
    await Promise.race([this.unattended.settled(), sleep(GRACE_MS, undefined, { ref: false })]);
    await stopServers();
    await this.unattended.settled();
  }
}
