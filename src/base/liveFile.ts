import { readFileSync, statSync } from 'node:fs';

/** A parsed file that is never out of date: each read costs one `stat`, and a parse only after a change. */
export class LiveFile<T> {
  private cached: { stamp: string; value: T } | undefined;

  /** `parse` gets `undefined` for a missing file. */
  constructor(
    readonly path: string,
    private readonly parse: (text: string | undefined) => T,
  ) {}

  read(): T {
    const stats = statSync(this.path, { throwIfNoEntry: false });
    const stamp = stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : '';
    if (this.cached?.stamp !== stamp) {
      this.cached = { stamp, value: this.parse(stats && new TextDecoder().decode(readFileSync(this.path))) };
    }
    return this.cached.value;
  }
}
