import { type Steps, tiresOf } from '../../base/steps.ts';

/** Stands where a secret was. It needs no escaping in JSON, and no ordinary file holds it. */
export const MASK = '[masked-by-postern]';

/** Where a secret lies in a text, and what it is in plain words. */
export interface Span {
  start: number;
  end: number;
  kind: string;
}

/** Sorted, with those that overlap joined. */
export function joinSpans(spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else joined.push(span);
  }
  return joined;
}

export function* maskSpans(text: string, spans: Span[]): Steps<string> {
  let masked = '';
  let from = 0;
  for (const { start, end } of spans) {
    masked += text.slice(from, start) + MASK;
    from = end;
    if (tiresOf(16)) yield;
  }
  return masked + text.slice(from);
}

/** Whether a word starts at `index`. An escape such as `\n`, `%3D` or a terminal colour ends the word before it. */
export function startsWord(text: string, index: number): boolean {
  if (!/[A-Za-z0-9]/.test(text.charAt(index - 1))) return true;
  return /(?:\\[nrt]|\\u[\da-f]{4}|%[\da-f]{2}|\[[\d;]+m)$/i.test(text.slice(Math.max(0, index - 12), index));
}

/** The match of a sticky pattern at `index`. */
export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** Whether there is such a match. The pattern's `lastIndex` is then its end. */
export function showsAt(pattern: RegExp, text: string, index: number): boolean {
  pattern.lastIndex = index;
  return pattern.test(text);
}
