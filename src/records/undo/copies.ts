import type { Stats } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { messageOf } from '../../base/errors.ts';
import { stampOf } from '../../base/fileStamp.ts';
import { PRIVATE_FILE } from '../../base/home.ts';
import { isWithin } from '../../base/realPath.ts';
import { ifMissing } from '../missing.ts';
import { hashOf } from './shelf.ts';
import { type Entry, entryOf, type Snapshot, survey } from './snapshot.ts';

const AT_ONCE = 8;
/** File times are coarse: a file that was written this recently may be written again and keep its stamp. */
const COARSEST_CLOCK_MS = 2500;

/** The copies in one checkpoint. Equal content is stored once. */
export class Copies {
  private readonly sizes = new Map<string, number>();
  /** So that the second look at a folder reads only the files that were touched. */
  private readonly seen = new Map<string, { stamp: string; entry: Entry }>();

  constructor(
    private readonly fileOf: (hash: string) => string,
    private readonly maxBytes: number,
  ) {}

  get bytes(): number {
    return [...this.sizes.values()].reduce((total, size) => total + size, 0);
  }

  /** A root that can't be read whole is skipped. Failing to store a copy is an error. */
  async take(roots: string[]): Promise<{ snapshot: Snapshot; skipped: Map<string, string> }> {
    const { found, skipped } = await survey(roots, this.maxBytes);
    const entries = new Map<string, Entry | undefined>();
    const queue = found.entries();
    const work = async (): Promise<void> => {
      for (const [path, stats] of queue) {
        const unreadable = (error: unknown): undefined => {
          for (const root of roots) if (isWithin(path, root)) skipped.set(root, messageOf(error));
        };
        entries.set(path, await this.copy(path, stats, unreadable));
      }
    };
    // All of them end before a failure is thrown, so that none writes into a folder that is being removed.
    for (const worker of await Promise.allSettled(Array.from({ length: AT_ONCE }, work))) {
      if (worker.status === 'rejected') throw worker.reason;
    }
    const whole = roots.filter((root) => !skipped.has(root));
    const snapshot: Snapshot = {};
    for (const [path, entry] of entries) {
      if (entry && (skipped.size === 0 || whole.some((root) => isWithin(path, root)))) snapshot[path] = entry;
    }
    return { snapshot, skipped };
  }

  async keepOnly(snapshots: Snapshot[]): Promise<void> {
    const entries = snapshots.flatMap((snapshot) => Object.values(snapshot));
    const needed = new Set(entries.map((entry) => entry.type === 'file' && entry.hash));
    const spare = [...this.sizes.keys()].filter((hash) => !needed.has(hash));
    await Promise.all(spare.map((hash) => rm(this.fileOf(hash))));
    for (const hash of spare) this.sizes.delete(hash);
  }

  private async copy(
    path: string,
    stats: Stats,
    unreadable: (error: unknown) => undefined,
  ): Promise<Entry | undefined> {
    const stamp = stampOf(stats);
    const earlier = this.seen.get(path);
    if (earlier?.stamp === stamp) return earlier.entry;
    const settled = Date.now() - stats.ctimeMs > COARSEST_CLOCK_MS;
    let content: Buffer | undefined;
    const read = async (): Promise<{ size: number; hash: string }> => {
      content = await readFile(path);
      return { size: content.length, hash: await hashOf(content) };
    };
    const entry = await entryOf(path, stats, read).catch(ifMissing).catch(unreadable);
    if (entry && settled) this.seen.set(path, { stamp, entry });
    if (entry?.type === 'file' && content && !this.sizes.has(entry.hash)) {
      this.sizes.set(entry.hash, entry.size);
      await writeFile(this.fileOf(entry.hash), content, { mode: PRIVATE_FILE });
    }
    return entry;
  }
}
