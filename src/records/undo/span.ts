import { dirname } from 'node:path';
import { changedPaths } from './effect.ts';
import { presentAt } from './restore.ts';
import type { Manifest, Shelf, Slot } from './shelf.ts';
import { type Entry, MAX_CALL_BYTES, sameEntry, type Snapshot, survey } from './snapshot.ts';

/** One call, or several taken as one: what is shown as one diff, and undone in one step. */
export interface Span {
  /** The call's id, or the plan's. */
  id: string;
  noun: 'call' | 'plan';
  slots: Slot[];
  manifest: Manifest;
  /** The paths that something else changed between two of the calls. */
  disturbed: Set<string>;
  copyOf: (hash: string) => string;
}

/** For a call that never settled, what is there now stands in for what it left. */
export async function sidesOf(manifest: Manifest): Promise<{ paths: string[]; after: Snapshot }> {
  let { after } = manifest;
  if (!after) {
    const { found } = await survey(manifest.roots, MAX_CALL_BYTES);
    after = await presentAt([
      ...new Set([...found.keys(), ...Object.keys(manifest.before), ...manifest.missingParents]),
    ]);
  }
  return { paths: changedPaths(manifest.before, after), after };
}

export function isAsPredicted({ expected }: Manifest, path: string, present: Snapshot): boolean {
  const entry = present[path];
  return expected[path] === (entry ? entry.type === 'file' && entry.hash : null);
}

export async function callSpan(shelf: Shelf, slot: Slot): Promise<Span> {
  const manifest = await shelf.readManifest(slot);
  const copyOf = (hash: string): string => shelf.copyOf(slot, hash);
  return { id: slot.callId, noun: 'call', slots: [slot], manifest, disturbed: new Set(), copyOf };
}

/** From each file as the first of the calls found it, to that file as the last left it. `slots` are oldest first. */
export async function planSpan(shelf: Shelf, id: string, slots: Slot[]): Promise<Span> {
  const earliest = new Map<string, Entry | undefined>();
  const latest = new Map<string, Entry | undefined>();
  const copies = new Map<string, string>();
  const disturbed = new Set<string>();
  const whole: Manifest = { folders: [], roots: [], missingParents: [], before: {}, expected: {} };
  for (const slot of slots.toReversed()) {
    const manifest = await shelf.readManifest(slot);
    let { paths, after } = await sidesOf(manifest);
    if (!manifest.after) {
      // What it left is what the next call found. It is blamed only for what it was predicted to do.
      after = snapshotOf(new Map([...Object.entries(after), ...earliest]));
      paths = changedPaths(manifest.before, after).filter((path) => isAsPredicted(manifest, path, after));
    }
    for (const path of paths) {
      const [found, left] = [manifest.before[path], after[path]];
      if (!earliest.has(path)) latest.set(path, left);
      // Calls that overlapped both found the same.
      else if (![left, found].some((entry) => sameEntry(entry, earliest.get(path)))) disturbed.add(path);
      earliest.set(path, found);
      if (left?.type === 'file' && !copies.has(left.hash)) {
        copies.set(left.hash, manifest.after ? shelf.copyOf(slot, left.hash) : path);
      }
      if (found?.type === 'file') copies.set(found.hash, shelf.copyOf(slot, found.hash));
    }
    whole.folders = manifest.folders;
    whole.missingParents.push(...manifest.missingParents);
  }
  const [before, after] = [snapshotOf(earliest), snapshotOf(latest)];
  // A folder that was made for a file, and has been emptied since, is a change of its own.
  const filled = new Set(changedPaths(before, after).map((path) => dirname(path)));
  const missingParents = whole.missingParents.filter((path) => !before[path] && filled.has(path));
  const manifest = { ...whole, missingParents, before, after };
  return { id, noun: 'plan', slots, manifest, disturbed, copyOf: (hash) => copies.get(hash)! };
}

function snapshotOf(entries: Map<string, Entry | undefined>): Snapshot {
  return Object.fromEntries([...entries].filter((pair): pair is [string, Entry] => pair[1] !== undefined));
}
