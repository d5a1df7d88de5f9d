export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** What lies at the end of some keys, if each is an object's own. */
export function valueAt(value: unknown, path: ReadonlyArray<string | number>): unknown {
  return path.reduce<unknown>(
    (item, key) => (isObject(item) && Object.hasOwn(item, key) ? item[key] : undefined),
    value,
  );
}

export function withoutNulls(holder: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(holder).filter(([, value]) => value !== null));
}

/** `undefined` for text that is not JSON. */
export function jsonOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** A quick proof that two JSON values have one `canonicalJson`. */
export function isSameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  if (Array.isArray(a) !== Array.isArray(b)) return false;
  const [ours, theirs] = [a as JsonObject, b as JsonObject];
  let unmatched = 0;
  for (const key in theirs) if (theirs[key] !== undefined) unmatched++;
  for (const key in ours) {
    if (ours[key] === undefined) continue;
    if (!Object.hasOwn(theirs, key) || !isSameJson(ours[key], theirs[key])) return false;
    unmatched--;
  }
  return unmatched === 0;
}

/** The UTF-8 size of a JSON value, short of its escapes, without building its text. */
export function jsonSize(value: unknown): number {
  let size = 0;
  for (const pending = [value]; pending.length > 0;) {
    const item = pending.pop();
    if (typeof item === 'string') size += Buffer.byteLength(item) + 2;
    else if (typeof item !== 'object' || item === null) size += String(item).length;
    else {
      const keys = Array.isArray(item) ? [] : Object.keys(item);
      const children = Object.values(item);
      size += 1 + Math.max(children.length, 1) + keys.reduce((sum, key) => sum + Buffer.byteLength(key) + 3, 0);
      for (const child of children) pending.push(child);
    }
  }
  return size;
}

/** The same JSON on one line, with nothing in it that a terminal would obey. `JSON.stringify` leaves the C1 controls. */
export function escapeControls(json: string): string {
  return json.replace(/[^ -~\u00a0-\uffff]/g, (control) =>
    control < ' ' ? ' ' : `\\u00${control.charCodeAt(0).toString(16)}`,
  );
}

/** A string as it is, and any other value as JSON. */
export function textOf(value: unknown): string {
  try {
    return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  } catch {
    return '(nested too deeply)';
  }
}
