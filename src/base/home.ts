import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The state folder that every window and the CLI share. */
export function posternHome(env: NodeJS.ProcessEnv = process.env): string {
  return env.POSTERN_HOME ? resolve(env.POSTERN_HOME) : join(homedir(), '.postern');
}

export const PRIVATE_FILE = 0o600;

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}
