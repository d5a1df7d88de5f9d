import { applyPatch, parsePatch, type StructuredPatch } from 'diff';
import { messageOf } from '../../base/errors.ts';
import type { Intent } from './intent.ts';
import { headerPaths, patchPaths } from './patchPaths.ts';
import { MAX_PREVIEW_BYTES } from './preview.ts';
import { type Budget, indexOfLines, toLineFeeds, Unpredictable } from './textEdits.ts';

const MISMATCH = 'The patch does not fit the file, so the call will probably fail.';

/** `path` is the call's own path argument, which a patch of one file without headers relies on. */
export function patchIntents(patch: string, path: string | undefined): Intent[] {
  const named = patchPaths(patch);
  try {
    if (patch.length > MAX_PREVIEW_BYTES) throw new Error('it is too large');
    if (/^\*\*\* Begin Patch/m.test(patch)) return envelopeIntents(toLineFeeds(patch));
    return parsePatch(patch).flatMap((file) => unifiedIntent(file, path));
  } catch (error) {
    const edit = (): string => {
      throw new Unpredictable(`The patch can't be previewed: ${messageOf(error).slice(0, 200)}`);
    };
    return (named.length > 0 || !path ? named : [path]).map((file) => ({
      action: 'edit',
      path: file,
      fresh: true,
      edit,
    }));
  }
}

function unifiedIntent(file: StructuredPatch, given: string | undefined): Intent[] {
  const headed = file.oldFileName !== undefined && file.newFileName !== undefined;
  const [from, to] = headed ? headerPaths(file.oldFileName ?? '', file.newFileName ?? '') : [given, given];
  // The call's own path says where the file is, when the patch gives only the end of it.
  const place = (name: string): string => (given?.endsWith(`/${name}`) ? given : name);
  if (from && (!to || file.isDelete)) return [{ action: 'delete', path: place(from) }];
  if (!to) return [];
  if (from && file.isCopy && file.hunks.length === 0) return [{ action: 'copy', path: to, from }];
  const edit = (text: string, budget: Budget): string => {
    if (file.isBinary || file.isCopy) throw new Unpredictable("This part of the patch can't be previewed.");
    let compared = 0;
    const compareLine = (_number: number, line: string, _operation: string, content: string): boolean => {
      if (++compared % 4096 === 0) budget();
      return line === content;
    };
    const patched = applyPatch(text, file, { compareLine });
    if (patched === false) throw new Unpredictable(MISMATCH);
    return patched;
  };
  if (from && file.isRename)
    return [{ action: 'edit', path: from, to, edit: file.hunks.length > 0 ? edit : undefined }];
  return [{ action: 'edit', path: place(to), fresh: !from || file.isCreate || file.isCopy, edit }];
}

/** The `*** Begin Patch` format, whose hunks are placed by their context and have no line numbers. */
function envelopeIntents(patch: string): Intent[] {
  const sections = patch.split(/^\*\*\* (?=(?:Add|Update|Delete) File: |End Patch)/m).slice(1);
  return sections.flatMap((section): Intent[] => {
    const [header = '', ...lines] = section.replace(/\n$/, '').split('\n');
    const [, verb, path] = /^(\w+) File: (.+)/.exec(header.trimEnd()) ?? [];
    if (!path) return [];
    if (verb === 'Delete') return [{ action: 'delete', path }];
    if (verb === 'Add') return [{ action: 'write', path, text: lines.map((line) => `${line.slice(1)}\n`).join('') }];
    const to = /^\*\*\* Move to: (.+)/.exec(lines[0] ?? '')?.[1]?.trim();
    const body = lines.slice(to ? 1 : 0).join('\n');
    return [{ action: 'edit', path, to, edit: (text, budget) => applyHunks(text, body, budget) }];
  });
}

function applyHunks(text: string, body: string, budget: Budget): string {
  let lines = text.replace(/\n$/, '').split('\n');
  let from = 0;
  for (const hunk of body.split(/\n(?=@@)/).filter(Boolean)) {
    const rows = hunk.split('\n');
    const landmark = rows[0]?.startsWith('@@') ? rows.shift()?.slice(2).trim() : undefined;
    if (landmark) {
      from = lines.findIndex((line, index) => index >= from && line.trim() === landmark) + 1;
      if (from === 0) throw new Unpredictable(MISMATCH);
    }
    budget();
    const side = (other: string): string[] =>
      rows.filter((row) => !row.startsWith(other) && !row.startsWith('***')).map((row) => row.slice(1));
    const [old, next] = [side('+'), side('-')];
    if (old.length + next.length === 0) continue;
    const atEnd = old.length === 0 || rows.includes('*** End of File');
    const at = indexOfLines(lines, old, atEnd ? Math.max(0, lines.length - old.length) : from, budget);
    if (at === -1) throw new Unpredictable(MISMATCH);
    lines = [...lines.slice(0, at), ...next, ...lines.slice(at + old.length)];
    from = at + next.length;
  }
  return `${lines.join('\n')}\n`;
}
