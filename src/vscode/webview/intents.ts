import { isObject } from '../../base/json.ts';

export type Guard<T> = (value: unknown) => value is T;

/** For each type of intent, a guard for each of its fields. */
export type IntentShapes<Intent extends { type: string }> = {
  [One in Intent as One['type']]: { [Field in Exclude<keyof One, 'type'>]-?: Guard<One[Field]> };
};

export const is = {
  string: (value: unknown): value is string => typeof value === 'string',
  boolean: (value: unknown): value is boolean => typeof value === 'boolean',
  index: (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0,
  anything: (_value: unknown): _value is unknown => true,
  oneOf:
    <const T>(...allowed: T[]): Guard<T> =>
    (value): value is T =>
      allowed.includes(value as T),
  optional:
    <T>(guard: Guard<T>): Guard<T | undefined> =>
    (value): value is T | undefined =>
      value === undefined || guard(value),
  record:
    <T>(guard: Guard<T>): Guard<Record<string, T>> =>
    (value): value is Record<string, T> =>
      isObject(value) && Object.values(value).every(guard),
};

/** The intent with its declared fields and no others, or nothing if the message is not one. */
export function readIntent<Intent extends { type: string }>(
  shapes: IntentShapes<Intent>,
  message: unknown,
): Intent | undefined {
  if (!isObject(message) || typeof message.type !== 'string' || !Object.hasOwn(shapes, message.type)) return undefined;
  const guards = Object.entries((shapes as Record<string, Record<string, Guard<unknown>>>)[message.type] ?? {});
  if (!guards.every(([field, guard]) => guard(message[field]))) return undefined;
  return { ...Object.fromEntries(guards.map(([field]) => [field, message[field]])), type: message.type } as Intent;
}
