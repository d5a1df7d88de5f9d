import { access, constants, readFile, readlink, realpath } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { errnoOf, PosternError } from '../base/errors.ts';
import { PRIVATE_FILE } from '../base/home.ts';
import { unwritable, withLock } from '../base/lock.ts';
import { replaceFile } from '../base/replaceFile.ts';
import { decodeText } from '../base/utf8.ts';
import { parseJsonc } from './jsonc.ts';
import { applyJsonEdits, type JsonEdit } from './textEdit.ts';
import { whyUnreadable } from './textFile.ts';

/** Gets the file's content, `undefined` if it has none, and returns the edits to make. */
export type JsonChange = (current: unknown) => JsonEdit[];

/** Changes a JSONC file, or makes it. A file that does not parse is left alone. */
export function editJsonc(file: string, change: JsonChange): Promise<void> {
  return editFile(file, (text) => {
    const { value, errors } = parseJsonc(text);
    if (errors[0]) throw notChanged(`${file}:${errors[0].line}: ${errors[0].message}`);
    return applyJsonEdits(text, change(value));
  });
}

/** Replaces a file's text in one step, under a lock, keeping its mode and any link to it. A missing file reads as ''. */
export async function editFile(file: string, change: (text: string) => string): Promise<void> {
  const target = await realpath(file).catch(async () =>
    resolve(dirname(file), await readlink(file).catch(() => resolve(file))),
  );
  await withLock(target, async () => {
    const before = await readFile(target)
      .then((bytes) => decodeText(bytes, { keepBom: true }))
      .catch((error: unknown) => {
        if (errnoOf(error) !== 'ENOENT') throw notChanged(`${file}: ${whyUnreadable(error)}`);
        return undefined;
      });
    const after = change(before ?? '');
    if (after === (before ?? '')) return;
    try {
      // A rename would replace a file that its owner made read-only.
      if (before !== undefined) await access(target, constants.W_OK);
      await replaceFile(target, after, before === undefined ? { mode: PRIVATE_FILE } : {});
    } catch (error) {
      throw unwritable(file, error);
    }
  });
}

function notChanged(cause: string): PosternError {
  return new PosternError('invalid_config', cause, 'Nothing was changed. Correct the file, then try again.');
}
