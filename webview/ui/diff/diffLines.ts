import { diffWordsWithSpace, structuredPatch } from 'diff';
import { count } from '../../../src/base/text.ts';

export interface DiffLine {
  /** `gap` stands for unchanged lines, and `note` remarks on the line above. */
  kind: 'same' | 'added' | 'removed' | 'gap' | 'note';
  text: string;
  before?: number;
  after?: number;
  /** The line that this one replaces or is replaced by. */
  partner?: string;
}

export interface LineDiff {
  lines: DiffLine[];
  added: number;
  removed: number;
}

const TIME_LIMIT_MS = 300;
const MAX_WORD_EDITS = 150;
const MAX_WORD_DIFF = 6000;

const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, '').split('\n') : []);

export function diffLines(oldText: string, newText: string): LineDiff {
  // Where every line ends in CRLF the CR is noise. Where only some do, it is part of the change.
  const crlf = !/(?<!\r)\n/.test(oldText) && !/(?<!\r)\n/.test(newText);
  const [before = '', after = ''] = [oldText, newText].map((text) => (crlf ? text.replaceAll('\r\n', '\n') : text));
  // Texts too unlike to compare in time are shown as one replaced by the other, which is true if not minimal.
  const hunks = structuredPatch('', '', before, after, '', '', { context: 3, timeout: TIME_LIMIT_MS })?.hunks ?? [
    {
      oldStart: 1,
      newStart: 1,
      lines: [...linesOf(before).map((line) => `-${line}`), ...linesOf(after).map((line) => `+${line}`)],
    },
  ];

  const lines: DiffLine[] = [];
  let old = 1;
  const skipTo = (line: number): void => {
    if (line > old) lines.push({ kind: 'gap', text: count(line - old, 'unchanged line') });
  };
  for (const hunk of hunks) {
    skipTo(hunk.oldStart);
    old = hunk.oldStart;
    let fresh = hunk.newStart;
    for (const line of hunk.lines) {
      const text = line.slice(1);
      if (line[0] === '+') lines.push({ kind: 'added', text, after: fresh++ });
      else if (line[0] === '-') lines.push({ kind: 'removed', text, before: old++ });
      else if (line[0] === ' ') lines.push({ kind: 'same', text, before: old++, after: fresh++ });
      else if (before && after && lines.at(-1)?.kind !== 'same')
        lines.push({ kind: 'note', text: 'No line end at the end of the file' });
    }
  }
  if (hunks.length > 0) skipTo(linesOf(before).length + 1);
  pair(lines.filter(({ kind }) => kind !== 'note'));
  const total = (kind: DiffLine['kind']): number => lines.filter((line) => line.kind === kind).length;
  return { lines, added: total('added'), removed: total('removed') };
}

function pair(lines: DiffLine[]): void {
  let removed: DiffLine[] = [];
  let next = 0;
  for (const line of lines) {
    const old = line.kind === 'added' ? removed[next++] : undefined;
    if (old) [old.partner, line.partner] = [line.text, old.text];
    if (line.kind === 'removed') removed.push(line);
    else if (line.kind !== 'added') [removed, next] = [[], 0];
  }
}

/** A line in pieces, with the words marked that its partner lacks. Lines with little in common are one piece. */
export function changedWords({ kind, text, partner }: DiffLine): Array<{ text: string; changed: boolean }> {
  const whole = [{ text, changed: false }];
  if (partner === undefined || text.length + partner.length > MAX_WORD_DIFF) return whole;
  const [before, after] = kind === 'added' ? [partner, text] : [text, partner];
  const words = diffWordsWithSpace(before, after, { maxEditLength: MAX_WORD_EDITS });
  if (!words) return whole;
  const common = words.reduce((sum, word) => sum + (word.added || word.removed ? 0 : word.value.trim().length), 0);
  if (common * 3 < Math.min(text.trim().length, partner.trim().length)) return whole;
  return words
    .filter((word) => (kind === 'added' ? !word.removed : !word.added))
    .map((word) => ({ text: word.value, changed: word.added || word.removed }));
}
