import { mkdir, open, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, PosternError } from '../../base/errors.ts';
import { hasUnsafeInteger, keepExactIntegers, stringifyExact } from '../../base/exactIntegers.ts';
import { PRIVATE_FILE } from '../../base/home.ts';
import { isObject } from '../../base/json.ts';
import { parseStored } from '../../base/storedJson.ts';
import { ifMissing } from '../missing.ts';

/** A later release may add fields and keep this number. It raises it when an earlier one must not act on the file. */
const FORMAT = 1;

/** The content is on the disk when this resolves, and its name is once the folder has been synced. */
export async function writeRecord(path: string, content: object): Promise<void> {
  try {
    const text = `${stringifyExact({ version: FORMAT, ...content })}\n`;
    await writeFile(path, text, { mode: PRIVATE_FILE, flag: 'wx', flush: true });
  } catch (error) {
    await rm(path, { force: true }).catch(() => undefined);
    throw error;
  }
}

/** Nothing for a file that is not there. One that is damaged or from a newer release is an error. */
export async function readRecord<T extends object>(path: string): Promise<T | undefined> {
  try {
    const text = await readFile(path, 'utf8').catch(ifMissing);
    if (text === undefined) return undefined;
    const record = parseStored(text);
    if (!isObject(record) || typeof record.version !== 'number') throw new Error('it has no format version');
    if (record.version > FORMAT) {
      throw new PosternError('state_unreadable', `${path} was written by a newer Postern.`, 'Update Postern.');
    }
    if (hasUnsafeInteger(record)) keepExactIntegers(record, text);
    return record as T;
  } catch (error) {
    throw error instanceof PosternError ? error : damaged(path, messageOf(error));
  }
}

export function damaged(path: string, fault: string): PosternError {
  const suggestion =
    'The call that it records may have run. Check that, then restore the file or move its folder away.';
  return new PosternError('state_unreadable', `Can't read ${path}: ${fault}.`, suggestion);
}

export async function syncFolder(path: string): Promise<void> {
  // Windows can't open a folder for this.
  if (process.platform === 'win32') return;
  const folder = await open(path, 'r');
  await folder.sync().finally(() => folder.close());
}

export async function makeDurableFolder(path: string): Promise<void> {
  const topmost = await mkdir(path, { recursive: true, mode: 0o700 });
  if (topmost === undefined) return;
  for (let made = path; made.length >= topmost.length; made = dirname(made)) await syncFolder(dirname(made));
}
