/** What common URL encoders leave as it is, besides letters, digits and `-_.`: JavaScript's, Python's, Go's and Java's. */
const UNESCAPED = ["~!*'()", "~!*'();/?:@&=+$,#", '~', '~/', '*', "~!*'()$&+,"];

/** Part of a base64 text, and how many characters on each side hold the rest of the value's bits. */
export interface Base64Part {
  text: string;
  before: number;
  after: number;
}

/** The value as it is in a URL or a form, also with small hex digits, and in a URL that is inside another. */
export function urlSpellings(value: string): string[] {
  if (/^[\w.-]*$/.test(value)) return [];
  const hex = (character: string): string => Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&');
  const once = UNESCAPED.map((kept) => value.replace(/[^\w.-]/gu, (one) => (kept.includes(one) ? one : hex(one))));
  return [...new Set(once.flatMap((text) => [text, text.replaceAll('%20', '+')]))].flatMap((text) => [
    text,
    text.replace(/%[\dA-F]{2}/g, (escape) => escape.toLowerCase()),
    encodeURIComponent(text),
  ]);
}

/** Base64 takes bytes in threes, so a value inside a longer text, as in `user:password`, shows in one of three ways. */
export function base64Parts(value: string): Base64Part[] {
  const bytes = Buffer.from(value);
  return [0, 1, 2].flatMap((offset) => {
    const [start, end] = [(offset * 4) / 3, ((offset + bytes.length) * 4) / 3];
    const whole = Buffer.concat([Buffer.alloc(offset), bytes]).toString('base64');
    const text = whole.slice(Math.ceil(start), Math.floor(end));
    const edges = { before: Math.ceil(start % 1), after: Math.ceil(end % 1) };
    const spellings = [text, text.replaceAll('+', '-').replaceAll('/', '_'), encodeURIComponent(text)];
    return [...new Set(spellings)].map((spelling) => ({ text: spelling, ...edges }));
  });
}
