import { messageOf, PosternError } from './errors.ts';
import { PRIVATE_FILE } from './home.ts';
import { isObject } from './json.ts';
import { LiveFile } from './liveFile.ts';
import { unwritable, withLock } from './lock.ts';
import { replaceFile } from './replaceFile.ts';
import { parseStored } from './storedJson.ts';

/**
 * A versioned, user-only JSON file that several processes change without losing each other's writes.
 * One that is damaged or from a newer release is reported and never overwritten.
 */
export class StateFile<T extends object> {
  private readonly file: LiveFile<T>;
  private written: { text: string; content: T } | undefined;

  constructor(
    readonly path: string,
    private readonly version: number,
    empty: T,
    /** A large file is not indented, and what was just written to it is not parsed again, so it must never change. */
    private readonly large = false,
  ) {
    this.file = new LiveFile(path, (text) => (text === undefined ? empty : { ...empty, ...this.parse(text) }));
  }

  read(since?: number): T {
    try {
      return this.file.read(since);
    } catch (error) {
      if (error instanceof PosternError) throw error;
      const suggestion = 'Repair the file, or move it away to start afresh.';
      throw new PosternError('state_unreadable', `Can't read ${this.path}: ${messageOf(error)}`, suggestion);
    }
  }

  /** `change` gets the latest content and returns the next. It must not alter what it is given. */
  update(change: (current: T) => T): Promise<void> {
    return withLock(this.path, async () => {
      const content = change(this.read());
      const text = `${JSON.stringify({ version: this.version, ...content }, undefined, this.large ? 0 : 2)}\n`;
      if (this.large) this.written = { text, content };
      await replaceFile(this.path, text, { mode: PRIVATE_FILE }).catch((error: unknown) => {
        throw unwritable(this.path, error);
      });
    });
  }

  private parse(text: string): T {
    const { written } = this;
    this.written = undefined;
    if (text === written?.text) return written.content;
    const value = parseStored(text);
    if (!isObject(value) || typeof value.version !== 'number') throw new Error('it has no format version');
    const { version, ...content } = value;
    if (version > this.version) {
      throw new PosternError('state_unreadable', `${this.path} was written by a newer Postern.`, 'Update Postern.');
    }
    return content as T;
  }
}
