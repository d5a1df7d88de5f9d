import { statSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { digestOf } from '../../base/digest.ts';
import { withLock } from '../../base/lock.ts';
import { StateFile } from '../../base/stateFile.ts';
import { namesIn } from '../missing.ts';
import { HEADER } from './format.ts';

const DEFAULT_MAX_BYTES = 256 * 1024 * 1024;
const MAX_SEGMENT_BYTES = 8 * 1024 * 1024;

export interface Segment {
  path: string;
  size: number;
  modified: number;
}

interface CaptureState {
  /** The last bound that was set, so that a CLI run does not cut the folder down to the default. */
  maxBytes: number;
  /** Frames removed to keep the bound, by workspace. */
  dropped: Record<string, number>;
}

/**
 * The recorded frames of one workspace: a folder of capture files, oldest first, to which all of its windows and CLI
 * runs append. All workspaces share one size bound.
 */
export class Segments {
  readonly folder: string;
  private readonly root: string;
  private readonly state: StateFile<CaptureState>;

  constructor(
    home: string,
    folders: readonly string[],
    public configuredBytes: number | undefined,
  ) {
    this.root = join(home, 'captures');
    // By the first folder alone: adding a second keeps the history, and a terminal opens in the first.
    this.folder = join(this.root, digestOf(folders[0] ?? '').slice(0, 16));
    this.state = new StateFile(join(this.root, 'state.json'), 1, { maxBytes: DEFAULT_MAX_BYTES, dropped: {} });
  }

  get maxBytes(): number {
    const { configuredBytes = 0 } = this;
    return configuredBytes > 0 ? configuredBytes : this.state.read().maxBytes;
  }

  get segmentBytes(): number {
    return Math.min(this.maxBytes / 32, MAX_SEGMENT_BYTES);
  }

  get dropped(): number {
    return this.state.read().dropped[basename(this.folder)] ?? 0;
  }

  list(): Segment[] {
    return segmentsIn(this.folder);
  }

  /** The file to append to: the newest, or a new one after it when that is full. */
  current(): string {
    const newest = this.list().at(-1);
    if (newest && newest.size < this.segmentBytes) return newest.path;
    const after = newest ? Number.parseInt(basename(newest.path)) + 1 : 0;
    return join(this.folder, `${Math.max(Date.now(), after)}.jsonl`);
  }

  /** Removes the oldest files of any workspace until there is room to go on writing, and counts their frames. */
  async prune(): Promise<void> {
    const { maxBytes } = this;
    if (this.state.read().maxBytes !== maxBytes) await this.state.update((state) => ({ ...state, maxBytes }));
    if (this.excess().length === 0) return;
    await withLock(this.root, async () => {
      const lost = new Map<string, number>();
      for (const { path } of this.excess()) {
        const workspace = basename(dirname(path));
        lost.set(workspace, (lost.get(workspace) ?? 0) + countFrames(await readFile(path)));
        await rm(path, { force: true });
      }
      await this.state.update((state) => {
        const dropped = { ...state.dropped };
        for (const [workspace, frames] of lost) dropped[workspace] = (dropped[workspace] ?? 0) + frames;
        return { ...state, dropped };
      });
    });
  }

  async clear(): Promise<void> {
    await withLock(this.root, async () => {
      for (const { path } of this.list()) await rm(path, { force: true });
      await this.state.update((state) => ({ ...state, dropped: { ...state.dropped, [basename(this.folder)]: 0 } }));
    });
  }

  private excess(): Segment[] {
    const room = this.maxBytes - this.segmentBytes;
    const all = namesIn(this.root).flatMap((name) => segmentsIn(join(this.root, name)));
    // A file that could never fit goes first, so that it does not take all the others with it.
    all.sort((a, b) => Number(b.size > room) - Number(a.size > room) || a.modified - b.modified);
    let total = all.reduce((sum, { size }) => sum + size, 0);
    return all.filter(({ size }) => {
      const over = total > room;
      total -= size;
      return over;
    });
  }
}

function segmentsIn(folder: string): Segment[] {
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = /^\d+\.jsonl$/.test(name) && statSync(path, { throwIfNoEntry: false });
    return stats ? [{ path, size: stats.size, modified: stats.mtimeMs }] : [];
  });
}

function countFrames(bytes: Buffer): number {
  let frames = 0;
  for (let start = 0, end: number; (end = bytes.indexOf(0x0a, start)) !== -1; start = end + 1) {
    if (end - start >= HEADER.length) frames++;
  }
  return frames;
}
