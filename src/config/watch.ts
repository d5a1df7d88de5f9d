import { type FSWatcher, realpathSync, watch } from 'node:fs';
import { basename, dirname } from 'node:path';
import type { Disposable } from '../base/events.ts';
import { stampOf, statsOf } from '../base/fileStamp.ts';

const QUIET_MS = 75;
const LONGEST_WAIT_MS = 1000;

/**
 * Calls `onChange` once the files have changed and come to rest. It watches folders, not files: a save may replace
 * the file, and neither the file nor its folder need exist yet.
 */
export function watchFiles(files: string[], onChange: () => void): Disposable {
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;
  let waitingSince: number | undefined;
  const stamps = (): string => files.map((file) => stampOf(statsOf(file))).join();

  const schedule = (delay = QUIET_MS): void => {
    waitingSince ??= performance.now();
    if (performance.now() - waitingSince > LONGEST_WAIT_MS) return;
    clearTimeout(timer);
    timer = setTimeout(settle, delay).unref();
  };

  const arm = (): void => {
    for (const watcher of watchers) watcher.close();
    watchers = [];
    for (const [folder, names] of foldersToWatch(files)) {
      try {
        const watcher = watch(folder, { persistent: false }, (_event, name) => {
          if (!name || names.has(name.toLowerCase())) schedule();
        });
        watchers.push(watcher.on('error', () => schedule()));
      } catch {
        // The system is out of watches, or the folder just went: look again later.
        schedule(LONGEST_WAIT_MS);
      }
    }
  };

  const settle = (): void => {
    waitingSince = undefined;
    arm();
    const before = seen;
    seen = stamps();
    if (seen !== before) onChange();
  };

  arm();
  let seen = stamps();
  return {
    dispose() {
      clearTimeout(timer);
      for (const watcher of watchers) watcher.close();
    },
  };
}

/** The nearest existing folder above each file and above what it links to, with the names that matter in it. */
function foldersToWatch(files: string[]): Map<string, Set<string>> {
  const folders = new Map<string, Set<string>>();
  for (let path of files.flatMap((file) => [file, ...linkTarget(file)])) {
    while (dirname(path) !== path && !folders.has(dirname(path)) && !statsOf(dirname(path))?.isDirectory()) {
      path = dirname(path);
    }
    // A folder's own name is what its watcher reports when the folder is removed.
    const names = folders.get(dirname(path)) ?? new Set([basename(dirname(path)).toLowerCase()]);
    folders.set(dirname(path), names.add(basename(path).toLowerCase()));
  }
  return folders;
}

function linkTarget(file: string): string[] {
  try {
    return statsOf(file) ? [realpathSync.native(file)] : [];
  } catch {
    return [];
  }
}
