import { type Stats, statSync } from 'node:fs';
import { errnoOf, messageOf } from '../base/errors.ts';
import { formatBytes } from '../base/text.ts';

/** Throws on bytes that are not UTF-8, since a guess would garble paths and tokens. */
export function decodeText(bytes: Uint8Array, { keepBom = false } = {}): string {
  return new TextDecoder('utf-8', { fatal: true, ignoreBOM: keepBom }).decode(bytes);
}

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

/** Differs whenever the file's content may have changed. */
export function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : '';
}

export function whyUnreadable(error: unknown): string {
  if (errnoOf(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
    return 'The file is not UTF-8 text. Save it with the UTF-8 encoding.';
  }
  return `The file can't be read: ${messageOf(error)}.`;
}
