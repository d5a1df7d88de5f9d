import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import which from 'which';

export const CACHE = join(homedir(), '.cache', 'postern');

const PREFIX = join(CACHE, 'editor');

export const INSTALL_CODE_SERVER = ['micromamba', 'create', '-y', '-p', PREFIX, '-c', 'conda-forge', 'code-server'];

/** The one on PATH, or else the one that `INSTALL_CODE_SERVER` made. */
export function findCodeServer(): string | undefined {
  const path = [process.env.PATH, join(PREFIX, 'bin')].join(delimiter);
  return which.sync('code-server', { nothrow: true, path }) ?? undefined;
}

/** conda-forge's code-server runs on the first `node` in PATH, and needs the one that it came with. */
export function pathFor(program: string, path = ''): string {
  return [dirname(realpathSync(program)), path].join(delimiter);
}
