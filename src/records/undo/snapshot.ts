import type { Stats } from 'node:fs';
import { lstat, readdir, readlink, realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { formatBytes } from '../../base/text.ts';
import { ifMissing } from '../missing.ts';

const MAX_ENTRIES = 2000;
export const MAX_CALL_BYTES = 64 * 1024 ** 2;

/** What is at one path. A file's `hash` names the kept copy of its content. */
export type Entry =
  | { type: 'file'; mode: number; size: number; hash: string }
  | { type: 'folder'; mode: number }
  | { type: 'link'; target: string };

/** By absolute path. A path where nothing exists has no key. */
export type Snapshot = Record<string, Entry>;

/** What lies at and under some paths, found without reading any content. */
export interface Survey {
  found: Map<string, Stats>;
  /** The paths that can't be kept, each with the reason. Nothing under them is in `found`. */
  skipped: Map<string, string>;
}

export function sameEntry(a: Entry | undefined, b: Entry | undefined): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

export function statOf(path: string): Promise<Stats | undefined> {
  return lstat(path).catch(ifMissing);
}

/** The path with the links among its folders resolved. Its last part stays, even if that is a link. */
export async function locate(path: string): Promise<string> {
  const parent = dirname(path);
  if (parent === path) return path;
  return join(await realpath(parent).catch(() => locate(parent)), basename(path));
}

/** Where a write to the path lands: the path itself and, if it is a link, each step to its target. */
export async function linkChain(path: string): Promise<string[]> {
  const chain = [await locate(path)];
  for (;;) {
    const last = chain.at(-1) ?? path;
    const target = await readlink(last).catch(() => undefined);
    const next = target && (await locate(resolve(dirname(last), target)));
    if (!next || chain.includes(next)) return chain;
    chain.push(next);
  }
}

/** Each of `roots` is taken whole or not at all. Links under a folder are not followed. */
export async function survey(roots: string[], maxBytes: number): Promise<Survey> {
  const found = new Map<string, Stats>();
  const skipped = new Map<string, string>();
  let bytes = 0;
  let visits = 0;
  // Longest first, so that a named file is kept even when a folder above it is too large.
  for (const root of roots.toSorted((a, b) => b.length - a.length)) {
    const under = new Map<string, Stats>();
    let size = 0;
    try {
      const waiting = [root];
      for (const path of waiting) {
        if (++visits > MAX_ENTRIES * 4) throw new Error('the call names too many files');
        const stats = found.has(path) ? undefined : await statOf(path);
        if (!stats) continue;
        if (stats.isDirectory()) for (const name of await readdir(path)) waiting.push(join(path, name));
        else if (stats.isFile()) size += stats.size;
        else if (!stats.isSymbolicLink()) {
          if (path === root) throw new Error('it is not an ordinary file');
          continue;
        }
        under.set(path, stats);
        if (found.size + waiting.length > MAX_ENTRIES) {
          throw new Error(`undo keeps at most ${MAX_ENTRIES.toLocaleString('en-US')} files for one call`);
        }
        if (bytes + size > maxBytes) throw new Error(`undo keeps at most ${formatBytes(maxBytes)} for one call`);
      }
    } catch (error) {
      skipped.set(root, messageOf(error));
      continue;
    }
    for (const [path, stats] of under) found.set(path, stats);
    bytes += size;
  }
  return { found, skipped };
}

/** `content` reads a file and gives its hash and size. */
export async function entryOf(
  path: string,
  stats: Stats,
  content: (path: string) => Promise<{ size: number; hash: string }>,
): Promise<Entry> {
  if (stats.isSymbolicLink()) return { type: 'link', target: await readlink(path) };
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return { type: 'folder', mode };
  if (!stats.isFile()) throw new Error('it is not an ordinary file');
  const { size, hash } = await content(path);
  return { type: 'file', mode, size, hash };
}
