import { dirname } from 'node:path';
import { stampOf } from '../../base/fileStamp.ts';
import { unwritable } from '../../base/lock.ts';
import { isWithin } from '../../base/realPath.ts';
import { newOwner } from '../owner.ts';
import type { Effect, FileChange } from '../types.ts';
import { Copies } from './copies.ts';
import { changedPaths, describeChanges, expectedHashes, flagOf } from './effect.ts';
import type { Manifest, Shelf, Slot } from './shelf.ts';
import { linkChain, MAX_CALL_BYTES, type Snapshot, statOf } from './snapshot.ts';

export interface KeepRequest {
  callId: string;
  /** Each is kept as it is, with all that is under it. See `rootsOf`. */
  roots: string[];
  predicted: FileChange[];
  folders: string[];
  undoes?: Manifest['undoes'];
  /** The bound on all checkpoints together. */
  maxBytes: number;
}

/** A checkpoint holds a copy from before the call and one from after it. */
export function bytesPerCall(maxBytes: number): number {
  return Math.min(MAX_CALL_BYTES, maxBytes / 2);
}

/** Where writes to these paths would land, once links are followed. */
export async function rootsOf(paths: string[]): Promise<string[]> {
  const roots = new Set<string>();
  for (const path of new Set(paths)) for (const step of await linkChain(path)) roots.add(step);
  return [...roots];
}

/** The files that one call names, as they were before it. */
export class Checkpoint {
  private readonly copies: Copies;
  /** A stamp of each path that could not be kept, to tell whether the call touched it. */
  private readonly unkept = new Map<string, { reason: string; stamp: string }>();
  private readonly manifest: Manifest;
  private slot: Slot;

  private constructor(
    private readonly shelf: Shelf,
    private readonly request: KeepRequest,
  ) {
    this.slot = { order: now(), callId: request.callId, state: 'kept', bytes: 0, owner: newOwner() };
    this.manifest = {
      folders: request.folders,
      undoes: request.undoes,
      roots: [],
      missingParents: [],
      before: {},
      expected: {},
    };
    this.copies = new Copies((hash) => shelf.copyOf(this.slot, hash), bytesPerCall(request.maxBytes));
  }

  /** The copies and the manifest are on disk when this resolves, so a crash after it loses nothing. */
  static async keep(shelf: Shelf, request: KeepRequest): Promise<Checkpoint> {
    const checkpoint = new Checkpoint(shelf, request);
    try {
      await checkpoint.keepBefore();
      return checkpoint;
    } catch (error) {
      await shelf.remove(checkpoint.slot).catch(() => undefined);
      throw unwritable(shelf.path, error);
    }
  }

  /**
   * Sees what changed. It never rejects: if it can't finish, the copies stay as they would after a crash.
   * `succeeded` is undefined for a call that was never answered, whose server may yet write.
   */
  async settle(succeeded: boolean | undefined, state: 'changed' | 'undo' = 'changed'): Promise<Effect> {
    try {
      const effect = await this.compare(succeeded, state);
      await this.shelf.prune(this.request.maxBytes).catch(() => undefined);
      return effect;
    } catch {
      await this.shelf.update(this.slot, { state: 'unsettled' }).catch(() => undefined);
      return { changed: [], undoable: false };
    }
  }

  /** For rolling back: what was there, and where its copy is. */
  get kept(): { before: Snapshot; slot: Slot } {
    return { before: this.manifest.before, slot: this.slot };
  }

  private async keepBefore(): Promise<void> {
    const { manifest, request } = this;
    const { roots } = request;
    await this.shelf.create(this.slot);
    const { snapshot, skipped } = await this.copies.take(roots);
    for (const [path, reason] of skipped) this.unkept.set(path, { reason, stamp: await stampAt(path) });
    manifest.before = snapshot;
    manifest.roots = roots.filter((root) => !skipped.has(root));
    manifest.expected = await expectedHashes(request.predicted, snapshot);
    const missing = new Set<string>();
    for (const root of manifest.roots.filter((path) => !snapshot[path])) {
      for (let up = dirname(root); up !== dirname(up) && !missing.has(up) && !(await statOf(up)); up = dirname(up)) {
        missing.add(up);
      }
    }
    manifest.missingParents = [...missing].filter((path) => !manifest.roots.some((root) => isWithin(path, root)));
    await this.shelf.writeManifest(this.slot, manifest);
    this.slot = await this.shelf.update(this.slot, { bytes: this.copies.bytes });
  }

  private async compare(succeeded: boolean | undefined, state: 'changed' | 'undo'): Promise<Effect> {
    const { manifest, shelf } = this;
    const { snapshot: after, skipped } = await this.copies.take(manifest.roots);
    const gaps = new Map(skipped);
    for (const [path, { reason, stamp }] of this.unkept) if (stamp !== (await stampAt(path))) gaps.set(path, reason);
    for (const path of manifest.missingParents) {
      const stats = await statOf(path);
      if (stats?.isDirectory()) after[path] = { type: 'folder', mode: stats.mode & 0o7777 };
    }
    const unseen = [...skipped.keys()];
    const paths = changedPaths(manifest.before, after).filter((path) => !unseen.some((root) => isWithin(path, root)));
    const changed = describeChanges(paths, manifest.before, after).map(({ path, kind }) => ({ path, kind }));
    // A large folder changes its stamp when a kept file inside it is made or replaced.
    for (const path of gaps.keys()) if (paths.some((inner) => dirname(inner) === path)) gaps.delete(path);
    for (const path of gaps.keys()) {
      const existed = this.unkept.has(path) || path in manifest.before;
      const exists = (await stampAt(path)) !== '';
      changed.push({ path, kind: !exists ? 'delete' : existed ? 'modify' : 'create' });
    }
    const seenAll = this.unkept.size === 0 && skipped.size === 0;
    const flag = succeeded && seenAll ? flagOf(manifest, after, this.request.predicted) : undefined;
    const effect: Effect = { changed, ...(flag && { flag }), undoable: paths.length > 0 && gaps.size === 0 };

    if (changed.length === 0) {
      await (succeeded === undefined ? shelf.update(this.slot, { state: 'unsettled' }) : shelf.remove(this.slot));
      return effect;
    }
    const only = (snapshot: Snapshot, also: string[]): Snapshot => {
      const wanted = new Set(paths);
      const isWanted = (path: string): boolean => wanted.has(path) || also.some((root) => isWithin(path, root));
      return Object.fromEntries(Object.entries(snapshot).filter(([path]) => isWanted(path)));
    };
    const [gap] = [...gaps].map(([path, reason]) => `${path} was not kept: ${reason}`);
    const settled = { ...manifest, before: only(manifest.before, unseen), after: only(after, []), gap };
    await shelf.writeManifest(this.slot, settled);
    await this.copies.keepOnly([settled.before, settled.after]);
    // Calls that overlap are undone in the order in which they ended.
    this.slot = await shelf.update(this.slot, {
      order: now(),
      state: gap ? 'partial' : state,
      bytes: this.copies.bytes,
    });
    return effect;
  }
}

let latest = 0;

/** Microseconds that always rise, so that quick calls keep their order. */
function now(): number {
  return (latest = Math.max(latest + 1, Date.now() * 1000));
}

async function stampAt(path: string): Promise<string> {
  return stampOf(await statOf(path).catch(() => undefined));
}
