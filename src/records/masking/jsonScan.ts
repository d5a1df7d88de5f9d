import { isSecretKey } from '../../base/secretShapes.ts';
import { type Steps, tiresOf } from '../../base/steps.ts';
import { namedSecret } from './namedValues.ts';
import { matchAt, showsAt, type Span } from './span.ts';

const COLON = /\s*:\s*"/y;
/** The rest of a pair such as `{ "name": "API_KEY", "value": "…" }`. */
const THEN_VALUE = /,\s*"value"\s*:\s*"/iy;
// What may stand between strings. One class, since a repeated group would run out of stack on a long list of numbers.
const BETWEEN = /[\s,:[\]{}\d.+Eaeflnrstu-]*/y;
const AFTER_STRING = /\s*(?:[,:\]}]|$)/y;

/** The text of a JSON string, given without its quotes. Nothing if it is no such thing. */
function decodeString(raw: string): string | undefined {
  if (!raw.includes('\\')) return raw;
  try {
    return JSON.parse(`"${raw}"`) as string;
  } catch {
    return undefined;
  }
}

/**
 * Finds the secrets in JSON text, or in a piece cut from it, by decoding each string that holds a cue, however its
 * writer chose to escape it. Every span lies within one string and splits no escape, so masking keeps the JSON valid.
 * Gives nothing for other text.
 */
export function* scanJson(
  json: string,
  nextCue: (from: number) => number,
  spansIn: (decoded: string) => Steps<Span[]>,
): Steps<Span[] | undefined> {
  const strings = yield* stringsIn(json);
  if (!strings) return undefined;
  const spans: Span[] = [];
  let name: string | undefined;
  for (let index = 0; index < strings.length; index += 2) {
    const [start, end] = [strings[index] ?? 0, strings[index + 1] ?? 0];
    if (tiresOf(end - start + 16)) yield;
    if (name === undefined && nextCue(start) >= end) continue;
    const raw = json.slice(start, end === json.length ? lastWholeEscape(json) : end);
    const text = decodeString(raw);
    if (text === undefined) return undefined;
    const kind = name && namedSecret(name, text);
    if (kind) spans.push({ start, end: start + raw.length, kind });
    else {
      const place = rawPlaces(raw);
      for (const span of yield* spansIn(text)) {
        if (tiresOf(16)) yield;
        spans.push({ start: start + place(span.start), end: start + place(span.end), kind: span.kind });
      }
    }
    name = matchAt(COLON, json, end + 1) ? text : undefined;
    if (name === undefined && matchAt(THEN_VALUE, json, end + 1) && isSecretKey(text)) {
      name = text;
      index += 2;
    }
  }
  return spans;
}

/** The start and end of each string's content, in pairs. A piece may begin inside a string, or between two. */
function* stringsIn(json: string): Steps<number[] | undefined> {
  if (!json.includes('"') && !json.includes('\\') && !/^\s*\[/.test(json)) return undefined;
  return (yield* stringsFrom(json, false)) ?? (json.includes('\n') ? undefined : yield* stringsFrom(json, true));
}

function* stringsFrom(json: string, inString: boolean): Steps<number[] | undefined> {
  const strings: number[] = [];
  for (let at = 0; at < json.length; inString = !inString) {
    if (inString) {
      const close = closingQuote(json, at);
      strings.push(at, close);
      if (tiresOf(close - at + 1)) yield;
      at = close + 1;
      if (at < json.length && !showsAt(AFTER_STRING, json, at)) return undefined;
    } else {
      showsAt(BETWEEN, json, at);
      at = BETWEEN.lastIndex + 1;
      if (at <= json.length && json[at - 1] !== '"') return undefined;
    }
  }
  // Text with no quote at all is a piece of JSON only if its escapes say so.
  return strings[0] === 0 && strings[1] === json.length && !json.includes('\\') ? undefined : strings;
}

export function isEscaped(json: string, index: number): boolean {
  let slashes = 0;
  while (json[index - 1 - slashes] === '\\') slashes++;
  return slashes % 2 === 1;
}

function closingQuote(json: string, from: number): number {
  let quote = json.indexOf('"', from);
  while (quote !== -1 && isEscaped(json, quote)) quote = json.indexOf('"', quote + 1);
  return quote === -1 ? json.length : quote;
}

/** Where a piece ends, without an escape that the cut went through. */
function lastWholeEscape(json: string): number {
  const cut = json.length - (/\\(?:u[\da-f]{0,3})?$/i.exec(json.slice(-5))?.[0].length ?? 0);
  return isEscaped(json, cut) ? json.length : cut;
}

/** Turns rising positions in a decoded string into positions in its escaped form. */
function rawPlaces(raw: string): (decoded: number) => number {
  let extra = 0;
  let escape: number | undefined;
  return (decoded) => {
    escape ??= raw.indexOf('\\');
    while (escape !== -1 && escape < decoded + extra) {
      const length = raw[escape + 1] === 'u' ? 6 : 2;
      extra += length - 1;
      escape = raw.indexOf('\\', escape + length);
    }
    return decoded + extra;
  };
}
