import { lstatSync, readFileSync, statSync } from 'node:fs';

/** A parsed file that is never out of date: each read costs one `stat`, and a parse only after a change. */
export class LiveFile<T> {
  private cached: { stamp: string; value: T } | undefined;

  /** `parse` gets `undefined` for a missing file. */
  constructor(
    readonly path: string,
    private readonly parse: (text: string | undefined) => T,
  ) {}

  read(): T {
    const entry = lstatSync(this.path, { throwIfNoEntry: false });
    // A link to a file that is gone must not pass for no file at all, and a pipe or a device would be read for ever.
    const stats = entry?.isSymbolicLink() ? statSync(this.path) : entry;
    if (stats && !stats.isFile()) throw new Error('It is not an ordinary file.');
    const stamp = stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : '';
    if (this.cached?.stamp !== stamp) {
      this.cached = { stamp, value: this.parse(stats && new TextDecoder().decode(readFileSync(this.path))) };
    }
    return this.cached.value;
  }
}
