import { chmod, mkdir, readdir, readFile, rm, rmdir, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { replaceFile } from '../../base/replaceFile.ts';
import { hashOf, readCopy } from './shelf.ts';
import { type Entry, entryOf, locate, MAX_CALL_BYTES, sameEntry, type Snapshot, statOf } from './snapshot.ts';

/** What is at each path now. A path that lies behind a link, or behind a file, counts as empty. */
export async function presentAt(paths: string[]): Promise<Snapshot> {
  const present: Snapshot = {};
  for (const path of paths) {
    const stats = (await locate(path)) === path ? await statOf(path) : undefined;
    if (!stats) continue;
    present[path] = await entryOf(path, stats, async () => ({
      size: stats.size,
      hash: stats.size > MAX_CALL_BYTES ? '' : await hashOf(await readFile(path)),
    }));
  }
  return present;
}

/** The paths that restoring would write through a link that has replaced one of their folders since. */
export async function divertedPaths(paths: string[]): Promise<string[]> {
  const restored = new Set(paths);
  const diverted: string[] = [];
  for (const path of paths) if (!restored.has(dirname(path)) && (await locate(path)) !== path) diverted.push(path);
  return diverted;
}

/** What has been put in `folder` that is none of `paths`. */
export async function strangersIn(folder: string, paths: Set<string>): Promise<string[]> {
  return (await readdir(folder)).map((name) => join(folder, name)).filter((path) => !paths.has(path));
}

/** Makes `paths`, which are sorted, as `wanted` has them. A folder with anything else in it is left standing. */
export async function restore(paths: string[], wanted: Snapshot, copyOf: (hash: string) => string): Promise<void> {
  const present = await presentAt(paths);
  const differing = paths.filter((path) => !sameEntry(present[path], wanted[path]));
  for (const path of differing.toReversed()) {
    const type = present[path]?.type;
    if (!type || (type === wanted[path]?.type && type !== 'link')) continue;
    if (type !== 'folder') await rm(path);
    else if (wanted[path] || (await readdir(path)).length === 0) await rmdir(path);
  }
  for (const path of differing) {
    const entry = wanted[path];
    if (entry) await put(path, entry, copyOf);
  }
  // Last, since a folder's own mode may forbid writing in it.
  for (const path of differing.toReversed()) {
    const entry = wanted[path];
    if (entry?.type === 'folder') await chmod(path, entry.mode);
  }
}

async function put(path: string, entry: Entry, copyOf: (hash: string) => string): Promise<void> {
  await mkdir(entry.type === 'folder' ? path : dirname(path), { recursive: true });
  if (entry.type === 'link') await symlink(entry.target, path);
  if (entry.type !== 'file') return;
  await replaceFile(path, await readCopy(copyOf(entry.hash), entry.hash), { mode: entry.mode });
  await chmod(path, entry.mode);
}
