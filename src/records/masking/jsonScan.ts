import { namedSecret } from './namedValues.ts';
import { matchAt, type Span } from './span.ts';

const COLON = /\s*:\s*/y;

export function isJsonText(text: string): boolean {
  if (!/^\s*["[{]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * Finds the secrets in valid JSON text by decoding each string, however its writer chose to escape it.
 * Every span lies within one string and splits no escape, so masking it leaves the JSON valid.
 */
export function scanJson(json: string, spansIn: (decoded: string) => Span[]): Span[] {
  const spans: Span[] = [];
  let name = '';
  let valueAt = -1;
  for (let open = json.indexOf('"'); open !== -1;) {
    const close = closingQuote(json, open);
    const raw = json.slice(open + 1, close);
    const text = raw.includes('\\') ? (JSON.parse(json.slice(open, close + 1)) as string) : raw;
    const kind = open === valueAt ? namedSecret(name, text) : undefined;
    if (kind) spans.push({ start: open + 1, end: close, kind });
    else {
      const place = rawPlaces(raw);
      for (const span of spansIn(text)) {
        spans.push({ start: open + 1 + place(span.start), end: open + 1 + place(span.end), kind: span.kind });
      }
    }
    const colon = matchAt(COLON, json, close + 1)?.[0];
    if (colon) [name, valueAt] = [text, close + 1 + colon.length];
    open = json.indexOf('"', close + 1);
  }
  return spans;
}

function closingQuote(json: string, open: number): number {
  for (let quote = json.indexOf('"', open + 1); ; quote = json.indexOf('"', quote + 1)) {
    let slashes = 0;
    while (json[quote - 1 - slashes] === '\\') slashes++;
    if (slashes % 2 === 0) return quote;
  }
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
