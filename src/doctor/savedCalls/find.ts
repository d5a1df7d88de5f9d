import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { CALLS_SUFFIX } from './types.ts';

/** The file itself, or the files of saved calls under a folder, in order. Packages and hidden folders are skipped. */
export async function findCallFiles(path: string): Promise<string[]> {
  // Reading a path that is not there says so.
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  return isFolder ? under(path) : [path];
}

async function under(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const found = entries.map(async (entry) => {
    const { name } = entry;
    if (!entry.isDirectory()) return name.endsWith(CALLS_SUFFIX) ? [join(folder, name)] : [];
    return name === 'node_modules' || (name.startsWith('.') && !SEARCHED.has(name)) ? [] : under(join(folder, name));
  });
  return (await Promise.all(found)).flat().sort();
}

const SEARCHED = new Set(['.postern', '.vscode']);
