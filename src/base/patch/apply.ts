import type { FilePatch } from './parse.ts';
import { contentOf, PatchMisfit, placeHunks } from './place.ts';

const BOM = '\ufeff';

/**
 * The text of one file after its part of a patch. Lines that stay keep their bytes, and new lines end as their
 * neighbour does. Both `apply_patch` and the approval's prediction come from here. Throws `PatchMisfit`.
 */
export function applyFilePatch(text: string, patch: FilePatch, pace: () => void): string {
  if (patch.fault) throw new PatchMisfit(patch.fault);
  if (patch.from === undefined) return created(text, patch);
  const bom = text.startsWith(BOM) ? BOM : '';
  const whole: string[] = text.slice(bom.length).match(/[^\n]*\n|[^\n]+/g) ?? [];
  const endOf = (line: string | undefined): string | undefined => (line ? /\r?\n$/.exec(line)?.[0] : undefined);
  const lines = whole.map((line) => line.slice(0, line.length - (endOf(line)?.length ?? 0)));
  const placed = placeHunks(lines, patch.hunks, pace).sort((a, b) => a.at - b.at);

  let lastLineEnds = whole.length === 0 || text.endsWith('\n');
  if (!lastLineEnds) whole[whole.length - 1] += endOf(whole.at(-2)) ?? '\n';
  const removed = new Set<number>();
  const added = new Map<number, string>();
  for (const { hunk, at, end } of placed) {
    let line = at;
    const inserted = new Map<number, string>();
    for (const [index, row] of hunk.rows.entries()) {
      if (row[0] === '+') {
        const ending = endOf(whole[line - 1] ?? whole[line]) ?? '\n';
        inserted.set(line, (inserted.get(line) ?? '') + contentOf(row) + ending);
      } else if (row[0] === '\\') {
        if (end === lines.length) lastLineEnds = hunk.rows[index - 1]?.[0] === '-';
      } else if (row[0] === '-' && removed.has(line)) throw overlap(line);
      else if (row[0] === '-') removed.add(line++);
      else line++;
    }
    // Hunks may share context, but not a change.
    for (const [before, rows] of inserted) {
      if (added.has(before)) throw overlap(before);
      added.set(before, rows);
    }
  }
  const body = [...whole, ''].map((line, at) => (added.get(at) ?? '') + (removed.has(at) ? '' : line)).join('');
  if (patch.to === undefined && placed.length > 0 && body !== '') {
    throw new PatchMisfit('The patch deletes the file, but the file has more lines than the patch removes.');
  }
  return bom + (lastLineEnds ? body : body.replace(/\r?\n$/, ''));
}

function overlap(line: number): PatchMisfit {
  return new PatchMisfit(`Two hunks change line ${line + 1}. Join them into one.`);
}

function created(existing: string, { hunks }: FilePatch): string {
  if (existing !== '') throw new PatchMisfit('The patch creates the file, but it already exists.');
  const rows = hunks.flatMap((hunk) => hunk.rows);
  if (rows.some((row) => row[0] === '-' || (row[0] === ' ' && row.trim() !== ''))) {
    throw new PatchMisfit('Each line of a new file must start with "+".');
  }
  const text = rows.map((row) => (row[0] === '\\' ? '' : `${row.slice(1)}\n`)).join('');
  return rows.at(-1)?.[0] === '\\' ? text.slice(0, -1) : text;
}

/** Whether a part may find no file: it creates one, or only adds lines. */
export function needsNoFile({ from, to, hunks }: FilePatch): boolean {
  const onlyAdds =
    hunks.length > 0 && hunks.every(({ start, rows }) => !start && rows.every((row) => /^[+\\]/.test(row)));
  return from === undefined || (from === to && onlyAdds);
}
