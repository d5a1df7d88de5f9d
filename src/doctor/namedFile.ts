import { readFile } from 'node:fs/promises';
import { PosternError } from '../base/errors.ts';
import { decodeText } from '../base/utf8.ts';
import { statReadable, whyUnreadable } from '../config/textFile.ts';

/** The text of a file that the user named. */
export async function readNamedFile(file: string, maxBytes: number): Promise<string> {
  try {
    if (statReadable(file, maxBytes)) return decodeText(await readFile(file));
  } catch (error) {
    throw new PosternError('invalid_config', `${file}: ${whyUnreadable(error)}`, 'Correct the file, then try again.');
  }
  throw new PosternError('not_found', `There is no file ${file}.`, 'Check the path.');
}
