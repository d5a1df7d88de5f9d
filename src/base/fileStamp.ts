import { type Stats, statSync } from 'node:fs';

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
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : '';
}
