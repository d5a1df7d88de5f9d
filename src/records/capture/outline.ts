import type { Pace } from '../../base/pace.ts';
import {
  CLOSE_LIST,
  CLOSE_OBJECT,
  COMMA,
  endsString,
  nextBoundary,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
  walkString,
} from './jsonBytes.ts';

const KEPT_STRING_BYTES = 2000;
const BUDGET_BYTES = 256 * 1024;
const MAX_KEYS = 500;

const OMISSION = /… ⟨(\d+) more bytes⟩$/;

/** How many bytes an outline left out at this string. */
export function omittedBytes(value: unknown): number {
  return typeof value === 'string' && value.endsWith('⟩') ? Number(OMISSION.exec(value.slice(-40))?.[1] ?? 0) : 0;
}

/**
 * Large JSON made small enough to parse at once: long strings are cut, and past a budget so are lists. Each cut ends
 * in a note of what is missing. All else, such as numbers, keeps its exact text.
 */
export async function outlineOf(json: Buffer, pace: Pace): Promise<string> {
  let outline = '';
  let copied = 0;
  const omit = (from: number, to: number, opening: string, closing: string): void => {
    outline += `${json.toString('utf8', copied, from)}${opening}… ⟨${to - from} more bytes⟩${closing}`;
    copied = to;
  };
  /** For each open container, how many commas it has had; -1 for a list. */
  const open: number[] = [];
  let skipped: { from: number; depth: number } | undefined;

  for (let at = 0, steps = 1; at < json.length; at++) {
    if (steps++ % 4096 === 0 && pace.isDue) await pace.rest();
    const byte = json[at];
    if (byte === QUOTE) {
      const start = at++;
      while (!endsString(json, (at = walkString(json, at)))) if (pace.isDue) await pace.rest();
      if (!skipped && at - start > KEPT_STRING_BYTES * 2)
        omit(nextBoundary(json, start + KEPT_STRING_BYTES, at), at, '', '');
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      open.push(byte === OPEN_LIST ? -1 : 0);
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      if (skipped?.depth === open.length) {
        omit(skipped.from, at, byte === CLOSE_LIST ? ',"' : ',"…":"', '"');
        skipped = undefined;
      }
      open.pop();
    } else if (byte === COMMA && !skipped) {
      const commas = open.at(-1) ?? 0;
      if (commas >= 0) open[open.length - 1] = commas + 1;
      const spent = outline.length + at - copied > BUDGET_BYTES;
      // A batch keeps all of its messages, so that each can be paired.
      if (spent && open.length > 1 && (commas < 0 || commas > MAX_KEYS)) skipped = { from: at, depth: open.length };
    }
  }
  return outline + json.toString('utf8', copied);
}
