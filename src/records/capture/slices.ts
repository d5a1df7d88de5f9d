import type { Redactor } from '../redactor.ts';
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

/** How much is masked between two chances to yield. */
export const SLICE_BYTES = 256 * 1024;

/** How far either side of a cut is searched for a secret that would straddle it. */
const REACH = 4096;

/** A part of a large body that can be masked alone. `opening` and `closing` make it whole JSON for the redactor. */
export interface Slice {
  bytes: Buffer;
  opening: string;
  closing: string;
}

/** Only a chance to yield. */
const PAUSE: Slice = { bytes: Buffer.alloc(0), opening: '', closing: '' };

export function* textSlices(text: Buffer, redactor: Redactor): Generator<Slice> {
  for (let start = 0, cut: number; start < text.length; start = cut) {
    cut = safeCut(text, start, text.length, (part) => redactor.mask(part));
    yield { bytes: text.subarray(start, cut), opening: '', closing: '' };
  }
}

/** Cuts at commas, so that a value stays with its name, and inside long strings. */
export function* jsonSlices(json: Buffer, redactor: Redactor): Generator<Slice> {
  const maskInString = (part: string): string => redactor.mask(`"${part}"`).slice(1, -1);
  const open: number[] = [];
  const closers = (): string =>
    open
      .map((byte) => (byte === OPEN_LIST ? ']' : '}'))
      .reverse()
      .join('');
  const openers = (): string => open.map((byte) => (byte === OPEN_LIST ? '[' : '{"":')).join('');
  let start = 0;
  let opening = '';

  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) {
      let close = at + 1;
      while (!endsString(json, (close = walkString(json, close)))) yield PAUSE;
      for (let cut = at; close - cut > SLICE_BYTES && (cut = safeCut(json, cut, close, maskInString)) < close;) {
        yield { bytes: json.subarray(start, cut), opening, closing: `"${closers()}` };
        [start, opening] = [cut, `${openers()}"`];
      }
      at = close;
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      open.push(byte);
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      open.pop();
    } else if (byte === COMMA && at - start > SLICE_BYTES) {
      yield { bytes: json.subarray(start, at), opening, closing: closers() };
      [start, opening] = [at, `${openers()}0`];
    }
  }
  yield { bytes: json.subarray(start), opening, closing: '' };
}

/** A place about a slice after `start` where masking the two sides apart gives what masking them together does. */
function safeCut(bytes: Buffer, start: number, end: number, mask: (text: string) => string): number {
  for (let near = start + SLICE_BYTES; near < end; near += REACH - 1) {
    const cut = nextBoundary(bytes, near, end);
    const left = bytes.toString('utf8', nextBoundary(bytes, cut - REACH, cut), cut);
    const right = bytes.toString('utf8', cut, nextBoundary(bytes, cut + REACH, end));
    if (mask(left + right) === mask(left) + mask(right)) return cut;
    near = cut;
  }
  return end;
}
