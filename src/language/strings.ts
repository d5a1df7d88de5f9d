import { isObject } from '../base/json.ts';
import type { JsonPath } from '../config/jsonc.ts';

/** Each string in a value, with its path. */
export function stringsIn(value: unknown, path: JsonPath): Array<[JsonPath, string]> {
  if (typeof value === 'string') return [[path, value]];
  if (Array.isArray(value)) return value.flatMap((item, index) => stringsIn(item, [...path, index]));
  return isObject(value) ? Object.entries(value).flatMap(([key, item]) => stringsIn(item, [...path, key])) : [];
}
