/** A number whose text in the JSON is not what JavaScript would print for it, such as `1.0` or a 64-bit id. */
export class ExactNumber {
  constructor(readonly text: string) {}

  toJSON(): unknown {
    return (JSON as unknown as { rawJSON(text: string): unknown }).rawJSON(this.text);
  }
}

// A reviver makes parsing several times slower, so it runs only where such a number may be.
const MAYBE_INEXACT = /(?:^|[:,[])\s*(?:-0|-?[\d.]{16}|-?[\d.]+[eE]|-?\d+\.\d*0(?!\d)|0\.0{6})/;

/** `JSON.parse` that keeps the text of such numbers, for `JsonTree` and `JSON.stringify`. */
export function parseExact(text: string): unknown {
  if (!MAYBE_INEXACT.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value: unknown, context?: { source?: string }) =>
    typeof value === 'number' && context?.source && context.source !== String(value)
      ? new ExactNumber(context.source)
      : value,
  );
}
