import { isWithin } from '../../base/realPath.ts';
import type { Effect, FileChange } from '../types.ts';
import { hashOf, type Manifest } from './shelf.ts';
import { linkChain, locate, sameEntry, type Snapshot } from './snapshot.ts';

/** In `Manifest.expected`: something will be there, but its content was not predicted. */
const ANY_CONTENT = '*';

/** Sorted, so that a folder comes before what is in it. */
export function changedPaths(before: Snapshot, after: Snapshot): string[] {
  return Object.keys({ ...before, ...after })
    .filter((path) => !sameEntry(before[path], after[path]))
    .sort();
}

/** A file that vanished, and whose content turned up at a new path, has moved. */
export function describeChanges(paths: string[], before: Snapshot, after: Snapshot): FileChange[] {
  const arrivals = new Map<string, string>();
  for (const path of paths) {
    const entry = after[path];
    if (!before[path] && entry?.type === 'file' && entry.size > 0) arrivals.set(entry.hash, path);
  }
  const destinations = new Set<string>();
  const changes = paths.map((path): FileChange => {
    const entry = before[path];
    if (!entry || after[path]) return { path, kind: entry ? 'modify' : 'create' };
    const movedTo = entry.type === 'file' ? arrivals.get(entry.hash) : undefined;
    if (!movedTo || destinations.has(movedTo)) return { path, kind: 'delete' };
    destinations.add(movedTo);
    return { path, kind: 'move', movedTo };
  });
  return changes.filter(({ path }) => !destinations.has(path));
}

/** What each path should hold if the prediction comes true. */
export async function expectedHashes(predicted: FileChange[], before: Snapshot): Promise<Manifest['expected']> {
  const expected: Manifest['expected'] = {};
  for (const { path, kind, movedTo, after, dryRun } of predicted) {
    if (dryRun) continue;
    const hash = after === undefined ? undefined : await hashOf(Buffer.from(after));
    const chain = await linkChain(path);
    const [named = path] = chain;
    if (kind === 'create' || kind === 'modify') expected[chain.at(-1) ?? path] = hash ?? ANY_CONTENT;
    else expected[named] = null;
    const source = before[named];
    if (movedTo) expected[await locate(movedTo)] = hash ?? (source?.type === 'file' ? source.hash : ANY_CONTENT);
  }
  return expected;
}

/** For a call that reported success. */
export function flagOf(manifest: Manifest, after: Snapshot, predicted: FileChange[]): Effect['flag'] {
  const { before, expected, roots } = manifest;
  const paths = changedPaths(before, after);
  if (paths.length === 0) {
    // A folder alone is more often where a tool works than what it changes.
    const promised =
      predicted.length > 0
        ? predicted.some(({ dryRun }) => !dryRun)
        : roots.some((root) => before[root]?.type !== 'folder');
    return promised ? 'no-change' : undefined;
  }
  if (predicted.length === 0) return undefined;
  const targets = Object.keys(expected);
  const unmet = Object.entries(expected).some(([path, hash]) => {
    if (!roots.some((root) => isWithin(path, root))) return false;
    const entry = after[path];
    if (hash === null || !entry) return hash !== null || entry !== undefined;
    return hash !== ANY_CONTENT && (entry.type !== 'file' || entry.hash !== hash);
  });
  const unforeseen = paths.some(
    (path) => !(path in expected) && !targets.some((target) => isWithin(path, target) || isWithin(target, path)),
  );
  return unmet || unforeseen ? 'differs' : undefined;
}
