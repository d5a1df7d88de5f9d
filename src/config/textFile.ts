import { readFileSync, type Stats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { errnoOf, messageOf, PosternError } from '../base/errors.ts';
import { formatBytes } from '../base/text.ts';
import { decodeText, NotUtf8 } from '../base/utf8.ts';
import { MAX_PARSED_BYTES } from './document.ts';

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

/** For a file that does not parse, in whatever encoding. One that is unreadable or very large may say anything. */
export function mayMention(file: string, pattern: RegExp): boolean {
  try {
    const text = statReadable(file, MAX_PARSED_BYTES) && readFileSync(file, 'latin1');
    return pattern.test(text?.replaceAll('\0', '') ?? '');
  } catch {
    return true;
  }
}

/** The text of a file that the user named. */
export async function readNamedFile(file: string, maxBytes: number): Promise<string> {
  try {
    if (statReadable(file, maxBytes)) return decodeText(await readFile(file));
  } catch (error) {
    throw new PosternError('invalid_config', `${file}: ${whyUnreadable(error)}`, 'Correct the file, then try again.');
  }
  throw new PosternError('not_found', `There is no file ${file}.`, 'Check the path.');
}
