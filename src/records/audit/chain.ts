import { sha256 } from '../../base/digest.ts';
import { isObject, type JsonObject, jsonOrNothing } from '../../base/json.ts';

export const FORMAT = 1;

const HASH_OPENS = ',"hash":"';
const HASH_CLOSES = '"}';
const HASH_FIELD = HASH_OPENS.length + 64 + HASH_CLOSES.length;

/** What a file's first line is chained to. It holds the name, so that no file can pass for another. */
export function seedOf(fileName: string): string {
  return sha256(`postern-audit:${fileName}`);
}

/** Adds `hash` to a JSON object's text. The hash covers the text, so it covers fields that a reader doesn't know. */
export function link(previous: string, json: string): { line: string; hash: string } {
  const body = json.slice(0, -1);
  const hash = sha256(previous + body);
  return { line: `${body}${HASH_OPENS}${hash}${HASH_CLOSES}\n`, hash };
}

export function statedHash(line: string): string | undefined {
  const field = line.slice(-HASH_FIELD);
  return field.startsWith(HASH_OPENS) && field.endsWith(HASH_CLOSES)
    ? field.slice(HASH_OPENS.length, -HASH_CLOSES.length)
    : undefined;
}

export function follows(previous: string, line: string): boolean {
  return statedHash(line) === sha256(previous + line.slice(0, -HASH_FIELD));
}

/** Nothing for a damaged line: finding those is the job of `verify`. */
export function parseLine(line: string): JsonObject | undefined {
  const value = jsonOrNothing(line);
  return isObject(value) ? value : undefined;
}
