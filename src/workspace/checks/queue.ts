import { abortError } from '../../base/abort.ts';
import { PosternError } from '../../base/errors.ts';

const AT_ONCE = 2;
const MAX_WAITING = 50;

interface Waiter {
  start(): void;
  onPlace(place: number): void;
}

/** Lets two runs go at once. The others wait in order, and are told their place whenever it changes. */
export class RunQueue {
  private running = 0;
  private readonly waiting: Waiter[] = [];

  async run<T>(signal: AbortSignal, onPlace: (place: number) => void, work: () => Promise<T>): Promise<T> {
    if (signal.aborted) throw abortError(signal);
    if (this.running < AT_ONCE) this.running++;
    else await this.wait(signal, onPlace);
    try {
      return await work();
    } finally {
      const next = this.waiting[0];
      if (next) next.start();
      else this.running--;
    }
  }

  private wait(signal: AbortSignal, onPlace: Waiter['onPlace']): Promise<void> {
    if (this.waiting.length >= MAX_WAITING) {
      throw new PosternError('limit_exceeded', `${MAX_WAITING} runs are already waiting.`, 'Wait for them to end.');
    }
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        signal.removeEventListener('abort', cancel);
        const at = this.waiting.indexOf(waiter);
        this.waiting.splice(at, 1);
        for (const [index, behind] of this.waiting.entries()) if (index >= at) behind.onPlace(index + 1);
      };
      const cancel = (): void => (leave(), reject(abortError(signal)));
      const waiter: Waiter = { onPlace, start: () => (leave(), resolve()) };
      signal.addEventListener('abort', cancel);
      onPlace(this.waiting.push(waiter));
    });
  }
}
