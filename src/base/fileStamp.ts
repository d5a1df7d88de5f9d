import type { Stats } from 'node:fs';

/** Differs whenever the file's content may have changed. Empty for a missing file. */
export function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}` : '';
}
