import { abortable } from '../base/abort.ts';

/** Calls that rewrite the same file take turns, so that each one's undo holds what was there just before it. */
export class FileTurns {
  private readonly last = new Map<string, Promise<unknown>>();

  isTaken(paths: string[]): boolean {
    return paths.some((path) => this.last.has(path));
  }

  async run<T>(paths: string[], signal: AbortSignal | undefined, work: (waited: boolean) => Promise<T>): Promise<T> {
    const ahead = paths.flatMap((path) => this.last.get(path) ?? []);
    const earlier = Promise.allSettled(ahead);
    const result = abortable(earlier, signal).then(() => work(ahead.length > 0));
    const turn = Promise.allSettled([earlier, result]).then(() => {
      for (const path of paths) if (this.last.get(path) === turn) this.last.delete(path);
    });
    for (const path of paths) this.last.set(path, turn);
    return result;
  }
}
