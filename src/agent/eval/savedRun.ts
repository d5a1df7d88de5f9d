import { access, constants, mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { PosternError } from '../../base/errors.ts';
import { PRIVATE_FILE } from '../../base/home.ts';
import { unwritable } from '../../base/lock.ts';
import { replaceFile } from '../../base/replaceFile.ts';
import { readNamedFile } from '../../config/textFile.ts';
import { parseRun, type SavedRun } from './compare.ts';
import type { EvalRun } from './types.ts';

const MAX_BYTES = 64 * 1024 ** 2;

export async function readRun(file: string | undefined): Promise<SavedRun | undefined> {
  return file === undefined ? undefined : parseRun(file, await readNamedFile(file, MAX_BYTES));
}

/** Before the run, which is costly. Only a saved run is ever replaced. */
export async function prepareSave(file: string): Promise<void> {
  await readRun(file).catch((error: unknown) => {
    const { code, message } = PosternError.from(error);
    if (code !== 'not_found') throw new PosternError(code, message, 'It is left as it is. Give --save another name.');
  });
  try {
    await mkdir(dirname(file), { recursive: true });
    await access(dirname(file), constants.W_OK);
  } catch (error) {
    throw unwritable(file, error);
  }
}

export async function saveRun(file: string, run: EvalRun): Promise<void> {
  await replaceFile(file, `${JSON.stringify(run, undefined, 2)}\n`, { mode: PRIVATE_FILE }).catch((error: unknown) => {
    throw unwritable(file, error);
  });
}
