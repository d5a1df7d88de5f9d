import { readdirSync } from 'node:fs';
import { join } from 'node:path';

/** A recursive `readdir` fails if a running host removes a folder, such as a lock, in the middle of the walk. */
export function filesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) return entry.isFile() ? [path] : [];
    try {
      return filesUnder(path);
    } catch (error: any) {
      if (error.code === 'ENOENT') return [];
      throw error;
    }
  });
}
