import { lstatSync, readdirSync, statfsSync, watch, type FSWatcher } from 'node:fs';
import { basename, sep } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { errnoOf } from '../../base/errors.ts';

/** Watches are shared with the editor, which needs its own. */
const MAX_FOLDERS = 20_000;
/** The kernel drops events when 16,384 are unread, and Node does not say so. */
const MAX_EVENTS = 10_000;
/** NFS, SMB, CIFS, SMB2, 9P, FUSE, Ceph and VirtualBox: others may write to these unseen. */
const REMOTE = new Set([0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0x01021997, 0x65735546, 0x00c36400, 0x786f4256]);

/**
 * Which paths have changed, with certainty. Linux queues an event before the write that caused it returns, so once
 * the queue is read nothing is missed. Other systems report late, so there nothing is watched.
 */
export class Changes {
  private readonly watchers = new Map<string, FSWatcher>();
  private readonly paths = new Set<string>();
  private events = 0;
  private certain: boolean;

  constructor(
    private readonly roots: string[],
    wanted = process.platform === 'linux',
  ) {
    this.certain = wanted && roots.every((root) => !REMOTE.has(statfsSync(root).type));
  }

  /** The paths touched since the last call, or nothing if any file may have been. */
  async take(): Promise<string[] | undefined> {
    // The second turn is sure to follow a whole poll for events.
    await nextTurn();
    await nextTurn();
    const paths = [...this.paths];
    this.paths.clear();
    if (this.events > MAX_EVENTS) this.unwatch('');
    this.events = 0;
    // A watch follows its folder when that moves, and ends when it is deleted.
    const moved = paths.filter((path) => this.watchers.has(path) || /^\.(git|rg|)ignore$/.test(basename(path)));
    for (const path of moved) this.unwatch(path);
    return this.certain && moved.length === 0 && this.roots.every((root) => this.watchers.has(root))
      ? paths
      : undefined;
  }

  /** Watches every folder that is not ignored. True if any was new, so that a listing made before may be short. */
  cover(ignored: Set<string>): boolean {
    const before = this.watchers.size;
    const folders = this.certain ? [...this.roots] : [];
    for (const folder of folders) {
      try {
        if (folders.length > MAX_FOLDERS) throw new Error('There are too many folders to watch.');
        if (!this.watchers.has(folder)) this.watch(folder);
        for (const entry of readdirSync(folder, { withFileTypes: true })) {
          const path = folder + sep + entry.name;
          if (entry.isDirectory() && entry.name !== '.git' && !ignored.has(path)) folders.push(path);
        }
      } catch (error) {
        if (['ENOENT', 'ENOTDIR', 'EACCES'].includes(errnoOf(error) ?? '')) continue;
        this.giveUp();
        return false;
      }
    }
    return this.watchers.size > before;
  }

  private watch(folder: string): void {
    const watcher = watch(folder, { persistent: false }, (_event, name) => {
      if (++this.events > MAX_EVENTS) return;
      this.paths.add(folder + sep + name);
      // An event about the folder itself comes under its own name. No other watch reports one about a root.
      if (this.roots.includes(folder) && name === basename(folder)) {
        if (!lstatSync(folder + sep + name, { throwIfNoEntry: false })) this.paths.add(folder);
      }
    });
    this.watchers.set(
      folder,
      watcher.on('error', () => this.giveUp()),
    );
  }

  private unwatch(top: string): void {
    for (const [folder, watcher] of this.watchers) {
      if (folder !== top && !folder.startsWith(top + sep)) continue;
      watcher.close();
      this.watchers.delete(folder);
    }
  }

  private giveUp(): void {
    this.certain = false;
    this.unwatch('');
  }
}
