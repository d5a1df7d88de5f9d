import { existsSync } from 'node:fs';
import { isAbsolute, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { realPath } from '../base/realPath.ts';

/** Where a path in an argument may lead. We can't know how a server reads it, so every reading is kept. */
export interface Location {
  /** With `..`, `~`, `file:` and links resolved; the likeliest first. Never empty. */
  real: string[];
  /** The same before links are followed. */
  written: string[];
  /** Those of `real` that exist. */
  existing: string[];
}

export type Locate = (text: string) => Location;

/** Longer than any path that an operating system takes, short of Windows' extended form. */
export const MAX_PATH_LENGTH = 4096;

const MAX_NAME_LENGTH = 255;

/** Whether a file could have this resolved path. Work on one that it could not would take time without bound. */
export function isPossible(path: string): boolean {
  return path.length <= MAX_PATH_LENGTH && path.split(sep).every((name) => name.length <= MAX_NAME_LENGTH);
}

/** `bases` are the folders that a server might take a relative path from. Answers are kept, so use one per decision. */
export function locator(bases: () => string[], userHome: string): Locate {
  const known = new Map<string, Location>();
  return (text) => {
    let location = known.get(text);
    if (!location) known.set(text, (location = locate(expand(text, userHome), bases)));
    return location;
  };
}

function locate(path: string, bases: () => string[]): Location {
  const joined = isAbsolute(path) ? [path] : bases().map((base) => base + sep + path);
  const written = [...new Set(joined.map((candidate) => resolve(candidate)))];
  // Node folds `link/..` away before the system sees it; other runtimes leave it to follow the link first.
  const readings = path.includes('..') ? [...written, ...joined] : written;
  const followed = readings.map((reading) => (reading.length > MAX_PATH_LENGTH ? resolve(reading) : realPath(reading)));
  const real = [...new Set(followed)];
  const existing = real.filter((candidate) => existsSync(candidate));
  return { real: [...new Set([...existing, ...real])], written, existing };
}

function expand(text: string, userHome: string): string {
  if (/^file:/i.test(text)) {
    try {
      return fileURLToPath(text);
    } catch {
      // It names another machine, or is malformed: either way it is in no local folder.
      return sep + text.replaceAll('..', '__');
    }
  }
  if (/^~($|[/\\])/.test(text)) return userHome + text.slice(1);
  // `~name/` is a user's home folder to Python and to shells.
  if (/^~[\w.-]+\//.test(text)) return resolve(userHome, '..') + sep + text.slice(1);
  return text;
}
