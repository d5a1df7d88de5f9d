export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const OPEN_LIST = 0x5b;
export const CLOSE_LIST = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
const BACKSLASH = 0x5c;
const LONGEST_ESCAPE = 6;
const STRETCH = 256 * 1024;

/**
 * Walks through a string from `from`, which is inside no escape. It stops at the closing quote or at the end of the
 * text, or else after a bounded stretch, at a place from which it can go on.
 */
export function walkString(json: Buffer, from: number): number {
  // Most strings are short, and for those a native search costs more than it saves.
  let at = from;
  for (const near = Math.min(from + 64, json.length); at < near; at += json[at] === BACKSLASH ? 2 : 1) {
    if (json[at] === QUOTE) return at;
  }
  for (let quote = json.indexOf(QUOTE, at); quote !== -1; quote = json.indexOf(QUOTE, quote + 1)) {
    let slashes = 0;
    while (json[quote - 1 - slashes] === BACKSLASH) slashes++;
    if (slashes % 2 === 0) return quote;
    if (quote - from > STRETCH) return quote + 1;
  }
  return json.length;
}

export function endsString(json: Buffer, at: number): boolean {
  return at >= json.length || json[at] === QUOTE;
}

/** The first place from `from` up to `end` that is inside no character and no JSON escape. */
export function nextBoundary(bytes: Buffer, from: number, end: number): number {
  for (let at = from; at < end; at++) {
    const byte = bytes[at] ?? 0;
    if (byte === BACKSLASH && bytes[at - 1] !== BACKSLASH) return at;
    if ((byte & 0xc0) !== 0x80 && !bytes.subarray(at - LONGEST_ESCAPE, at).includes(BACKSLASH)) return at;
  }
  return end;
}
