import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, PosternError } from '../base/errors.ts';

/** With no `from` the file is new, with no `to` it is deleted, and with no `text` its bytes stay. */
export interface Write {
  from?: string;
  to?: string;
  text?: string;
  executable?: boolean;
}

/** Makes every change or none. All new content is on disk before the first file is replaced, each in one step. */
export function writeAll(writes: Write[]): void {
  const undo: Array<() => void> = [];
  const spares: string[] = [];
  const beside = (file: string): string => join(dirname(file), `.postern-${randomBytes(6).toString('hex')}.tmp`);
  try {
    const staged = writes.map((write) => {
      if (write.from) fs.accessSync(write.from, fs.constants.W_OK);
      if (!write.to) return undefined;
      const made = fs.mkdirSync(dirname(write.to), { recursive: true });
      if (made) undo.push(() => fs.rmSync(made, { recursive: true }));
      const draft = beside(write.to);
      undo.push(() => fs.rmSync(draft, { force: true }));
      stage(write, draft);
      return draft;
    });
    for (const [index, { from, to }] of writes.entries()) {
      if (from) {
        const spare = beside(from);
        // A file that stays is never missing for a moment, as it would be if it were moved aside.
        if (from === to) fs.copyFileSync(from, spare, fs.constants.COPYFILE_FICLONE);
        else fs.renameSync(from, spare);
        spares.push(spare);
        undo.push(() => fs.renameSync(spare, from));
      }
      if (!to) continue;
      fs.renameSync(staged[index]!, to);
      if (from !== to) undo.push(() => fs.rmSync(to));
    }
  } catch (error) {
    const stuck = undo.reverse().flatMap((step) => {
      try {
        step();
        return [];
      } catch (failure) {
        return [messageOf(failure)];
      }
    });
    const state = stuck.length > 0 ? `Not all could be put back: ${stuck.join('; ')}.` : 'No file was changed.';
    throw new PosternError('check_failed', `${state}\n${messageOf(error)}`, 'Check the path and its permissions.');
  }
  for (const spare of spares) fs.rmSync(spare);
}

function stage({ from, text, executable }: Write, draft: string): void {
  if (text === undefined) fs.copyFileSync(from!, draft, fs.constants.COPYFILE_EXCL);
  else fs.writeFileSync(draft, text, { flag: 'wx', mode: from ? 0o600 : 0o666 });
  const { mode, uid, gid } = fs.statSync(from ?? draft);
  if (process.getuid?.() === 0) fs.chownSync(draft, uid, gid);
  const runnable = executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
  fs.chmodSync(draft, (executable === undefined ? mode : runnable) & 0o7777);
}
