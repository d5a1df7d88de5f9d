import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, PosternError } from '../../base/errors.ts';
import { CALLS_SUFFIX } from './types.ts';

/** The file itself, or the files of saved calls under a folder, in order. Packages and hidden folders are skipped. */
export async function findCallFiles(path: string): Promise<string[]> {
  // Reading a path that is not there says so.
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  return isFolder ? under(path) : [path];
}

async function under(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    // It may hold calls, and a run that left them out would pass.
    const message = `The folder ${folder} can't be searched for saved calls: ${messageOf(error)}.`;
    throw new PosternError('invalid_config', message, 'Make it readable, or name the files or folders to run.');
  });
  const found = entries.map(async (entry) => {
    const { name } = entry;
    if (!entry.isDirectory()) return name.endsWith(CALLS_SUFFIX) ? [join(folder, name)] : [];
    return name === 'node_modules' || (name.startsWith('.') && !SEARCHED.has(name)) ? [] : under(join(folder, name));
  });
  return (await Promise.all(found)).flat().sort();
}

const SEARCHED = new Set(['.postern', '.vscode']);
