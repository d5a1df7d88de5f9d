import { type Stats, statSync } from 'node:fs';

const STAMPED = ['ino', 'size', 'mtimeMs', 'ctimeMs'] as const;

/** Nothing where a path is missing or out of reach. */
export function statsOf(path: string, stat: typeof statSync = statSync): Stats | undefined {
  try {
    return stat(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Differs whenever the file's content may have changed. Empty for a missing file. */
export function stampOf(stats: Stats | undefined): string {
  return stats ? STAMPED.map((field) => stats[field]).join(':') : '';
}

/** For every call: V8 keeps each number that `stampOf` prints in the old heap. */
export function haveSameStamp(a: Stats | undefined, b: Stats | undefined): boolean {
  return STAMPED.every((field) => a?.[field] === b?.[field]);
}
