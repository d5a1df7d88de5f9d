import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The state folder that every window and the CLI share. */
export function posternHome(env: NodeJS.ProcessEnv = process.env): string {
  return env.POSTERN_HOME ? typedPath(env.POSTERN_HOME) : join(homedir(), '.postern');
}

export function userHomeIn(env: NodeJS.ProcessEnv, platform = process.platform): string {
  return (platform === 'win32' && env.USERPROFILE) || env.HOME || homedir();
}

export function expandTilde(text: string, userHome: string): string {
  return /^~(?:$|[\\/])/.test(text) ? join(userHome, text.slice(1)) : text;
}

/** The absolute form of a path that no shell may have read: one in an agent's config, or after `=` or `@`. */
export function typedPath(text: string): string {
  return resolve(expandTilde(text, homedir()));
}

export const PRIVATE_FILE = 0o600;

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}
