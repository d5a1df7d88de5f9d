import { lstatSync, readFileSync, statSync, type Stats } from 'node:fs';
import { haveSameStamp } from './fileStamp.ts';
import { formatBytes } from './text.ts';
import { decodeText } from './utf8.ts';

let moments = 0;

/**
 * The present, for `read`. It resolves only after other work of this turn has had its chance to ask too, so that calls
 * which arrived together share one `stat`, taken after all of them asked.
 */
export async function moment(): Promise<number> {
  return ++moments;
}

/** A parsed file that is never out of date: each read costs one `stat`, and a parse only after a change. */
export class LiveFile<T> {
  private cached: { stats: Stats | undefined; value: T } | undefined;
  private checked = 0;

  /** `parse` gets `undefined` for a missing file. */
  constructor(
    readonly path: string,
    private readonly parse: (text: string | undefined) => T,
    private readonly maxBytes = Infinity,
  ) {}

  /** With `since`, the file as it was at some time after that `moment`. */
  read(since = Infinity): T {
    if (this.cached && this.checked >= since) return this.cached.value;
    this.checked = 0;
    const entry = lstatSync(this.path, { throwIfNoEntry: false });
    // A link to a file that is gone must not pass for no file at all, and a pipe or a device would be read for ever.
    const stats = entry?.isSymbolicLink() ? statSync(this.path) : entry;
    if (stats && !stats.isFile()) throw new Error('It is not an ordinary file.');
    if (stats && stats.size > this.maxBytes) throw new Error(`It is larger than ${formatBytes(this.maxBytes)}.`);
    if (!this.cached || !haveSameStamp(this.cached.stats, stats)) {
      this.cached = { stats, value: this.parse(stats && decodeText(readFileSync(this.path))) };
    }
    this.checked = moments;
    return this.cached.value;
  }
}
