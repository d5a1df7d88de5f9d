import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { messageOf } from '../../base/errors.ts';
import { formatBytes } from '../../base/text.ts';
import { ifMissing } from '../missing.ts';

export const MAX_PREVIEW_BYTES = 2 * 1024 ** 2;

/** A file's text, or else why it can't be shown. Neither, where there is no file. */
export interface Preview {
  exists: boolean;
  text?: string;
  note?: string;
}

export async function previewOf(path: string, maxBytes = MAX_PREVIEW_BYTES): Promise<Preview> {
  try {
    const stats = await stat(path).catch(ifMissing);
    if (!stats) return { exists: false };
    if (stats.isDirectory()) return { exists: true, note: 'A folder, with all that is in it.' };
    if (!stats.isFile()) return { exists: true, note: 'Not an ordinary file.' };
    if (stats.size > maxBytes) return { exists: true, note: `Too large to show (${formatBytes(stats.size)}).` };
    return previewOfBytes(await readFile(path));
  } catch (error) {
    return { exists: true, note: `Can't be read: ${messageOf(error)}` };
  }
}

export function previewOfBytes(content: Buffer): Preview {
  return isUtf8(content) && !content.includes(0)
    ? { exists: true, text: content.toString() }
    : { exists: true, note: `Not UTF-8 text (${formatBytes(content.length)}).` };
}
