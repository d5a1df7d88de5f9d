import { type Stats, statSync } from 'node:fs';
import { errnoOf, messageOf } from '../base/errors.ts';
import { formatBytes } from '../base/text.ts';
import { NotUtf8 } from '../base/utf8.ts';

/** `undefined` for a missing file. Throws for one that is too large, or that a read could hang on. */
export function statReadable(file: string, maxBytes: number): Stats | undefined {
  let stats: Stats | undefined;
  try {
    stats = statSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (errnoOf(error) !== 'ENOTDIR') throw error;
  }
  if (stats && !stats.isFile()) throw new Error('it is not a regular file');
  if (stats && stats.size > maxBytes) throw new Error(`it is larger than ${formatBytes(maxBytes)}`);
  return stats;
}

export function whyUnreadable(error: unknown): string {
  if (error instanceof NotUtf8) return error.message;
  return `The file can't be read: ${messageOf(error)}.`;
}
