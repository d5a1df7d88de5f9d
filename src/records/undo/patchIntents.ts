import { applyFilePatch, needsNoFile } from '../../base/patch/apply.ts';
import { parsePatch, UNNAMED, type FilePatch } from '../../base/patch/parse.ts';
import { PatchMisfit } from '../../base/patch/place.ts';
import type { Intent } from './intent.ts';
import { type Budget, Unpredictable } from './textEdits.ts';

/** `path` is the call's own path argument, which a patch of one file without headers relies on. */
export function patchIntents(patch: string, path: string | undefined): Intent[] {
  return parsePatch(patch).flatMap((file) => intentOf(file, path));
}

function intentOf(file: FilePatch, given: string | undefined): Intent[] {
  // The call's own path says where the file is, when the patch gives only the end of it.
  const [from, to] = [file.from, file.to].map((name) =>
    name === UNNAMED || (name && given?.endsWith(`/${name}`)) ? given : name,
  );
  if (!to) return from ? [{ action: 'delete', path: from }] : [];
  if (from && file.copy && file.hunks.length === 0) return [{ action: 'copy', path: to, from }];
  const edit = (text: string, budget: Budget): string => {
    if (file.copy) throw new Unpredictable("This part of the patch can't be previewed.");
    try {
      return applyFilePatch(text, file, budget);
    } catch (error) {
      if (!(error instanceof PatchMisfit)) throw error;
      throw new Unpredictable(`The patch can't be previewed, and the call will probably fail. ${error.message}`);
    }
  };
  if (from && from !== to && !file.copy) return [{ action: 'edit', path: from, to, edit }];
  return [{ action: 'edit', path: to, fresh: needsNoFile(file) || file.copy, edit }];
}
