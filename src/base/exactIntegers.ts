import { randomUUID } from 'node:crypto';

/**
 * A 64-bit id loses its last digits in a JavaScript number, and would name something else when it is passed on.
 * Values stay plain JSON for all that reads them; the true digits are kept here, by holder and key, for writing them out.
 */
const digits = new WeakMap<object, Map<string, string>>();
let anyKept = false;

type Holder = Record<string, unknown>;

const isHolder = (value: unknown): value is Holder => typeof value === 'object' && value !== null;
const isUnsafe = (value: unknown): boolean => typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;

export function hasUnsafeInteger(root: unknown): boolean {
  for (const pending = [root]; pending.length > 0;) {
    const value = pending.pop();
    if (isUnsafe(value)) return true;
    if (isHolder(value)) for (const item of Object.values(value)) pending.push(item);
  }
  return false;
}

/** `parsed` is `JSON.parse(text)`. */
export function keepExactIntegers(parsed: object, text: string): void {
  let inString = false;
  const quoted = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return !inString && /^-?\d{16,}$/.test(token) ? `"${token}"` : token;
  });
  for (
    const pending: Array<[Holder, Holder]> = [[parsed as Holder, JSON.parse(quoted) as Holder]];
    pending.length > 0;
  ) {
    const [holder, twin] = pending.pop()!;
    for (const [key, value] of Object.entries(holder)) {
      const exact = twin[key];
      if (isHolder(value)) pending.push([value, exact as Holder]);
      else if (isUnsafe(value) && typeof exact === 'string') {
        digits.set(holder, (digits.get(holder) ?? new Map<string, string>()).set(key, exact));
        anyKept = true;
      }
    }
  }
}

/** Returns `copy`, which now has the original's digits too. */
export function withExactIntegersOf<T extends object>(original: object, copy: T): T {
  const kept = digits.get(original);
  if (kept) digits.set(copy, kept);
  return copy;
}

/** `JSON.stringify`, with each kept integer as it was written. */
export function stringifyExact(value: unknown, indent?: number): string {
  if (!anyKept || !hasUnsafeInteger(value)) return JSON.stringify(value, undefined, indent);
  const mark = randomUUID();
  function marked(this: object, key: string, item: unknown): unknown {
    const exact = isUnsafe(item) ? digits.get(this)?.get(key) : undefined;
    return exact !== undefined && Number(exact) === item ? mark + exact : item;
  }
  return JSON.stringify(value, marked, indent).replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1');
}
