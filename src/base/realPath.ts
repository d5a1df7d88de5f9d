import { readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { statsOf } from './fileStamp.ts';

const MAX_LINKS = 40;

/** Where the operating system would take an absolute path, also when its end does not exist or is a dangling link. */
export function realPath(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path) return path;
    const parent = realPath(dirname(path), links);
    const here = join(parent, basename(path));
    const target = links < MAX_LINKS ? linkTarget(here) : undefined;
    if (target === undefined) return here;
    return realPath(isAbsolute(target) ? target : parent + sep + target, links + 1);
  }
}

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** A path as the platform's usual file system compares it. */
export function comparable(path: string, platform: NodeJS.Platform = process.platform): string {
  const composed = path.normalize('NFC');
  if (platform === 'win32') return composed.replaceAll('\\', '/').toLowerCase();
  return platform === 'darwin' ? composed.toLowerCase() : composed;
}

/** Whether a resolved path is the folder or lies under it. */
export function isWithin(path: string, folder: string, platform?: NodeJS.Platform): boolean {
  return `${comparable(path, platform)}/`.startsWith(comparable(folder, platform).replace(/\/?$/, '/'));
}

export function isFolder(path: string): boolean {
  return statsOf(path)?.isDirectory() ?? false;
}
