export const QUOTE = 0x22;
export const COMMA = 0x2c;
export const OPEN_LIST = 0x5b;
export const CLOSE_LIST = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
const BACKSLASH = 0x5c;
const LONGEST_ESCAPE = 6;

/** Where the string that opens at `open` ends, or the length of the text when it never does. */
export function closingQuote(json: Buffer, open: number): number {
  // Most strings are short, and for those a native search costs more than it saves.
  let at = open + 1;
  for (const near = Math.min(open + 64, json.length); at < near; at += json[at] === BACKSLASH ? 2 : 1) {
    if (json[at] === QUOTE) return at;
  }
  for (let quote = json.indexOf(QUOTE, at); quote !== -1; quote = json.indexOf(QUOTE, quote + 1)) {
    let slashes = 0;
    while (json[quote - 1 - slashes] === BACKSLASH) slashes++;
    if (slashes % 2 === 0) return quote;
  }
  return json.length;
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
