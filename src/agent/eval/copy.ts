import { cp, lstat, mkdir, readlink, rm, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { PosternError } from '../../base/errors.ts';
import { isWithin, realPath } from '../../base/realPath.ts';
import { isSecretFile } from '../../base/secretFiles.ts';
import { count, formatBytes } from '../../base/text.ts';
import type { EvalTask } from './types.ts';

const MAX_FILES = 200_000;
const MAX_BYTES = 2 * 1024 ** 3;

/** Makes `copy` hold the task's files as they are at the start. */
export async function layOut({ source, files }: EvalTask, copy: string): Promise<void> {
  await mkdir(copy);
  if (source) {
    const { folder, evalFile } = source;
    await copyTree(folder, copy, async (path, isLink) => {
      const name = relative(folder, path);
      if (path === evalFile || /(^|[\\/])\.git$/.test(name) || isSecretFile(name)) return false;
      if (isLink && !(await staysWithin(path, folder))) {
        const message = `${path} is a link that would lead out of the copy.`;
        throw new PosternError('invalid_config', message, 'Put its target in the folder, and make the link relative.');
      }
      return true;
    });
  }
  for (const [name, text] of Object.entries(files)) await writeFile(await vacate(copy, name), text);
}

/** Brings the model's version of these paths into a fresh copy. Its links stay behind: they could lead anywhere. */
export async function carryOver(paths: string[], work: string, copy: string): Promise<void> {
  for (const name of paths) {
    const from = resolve(work, name);
    const to = await vacate(copy, name);
    const present = realPath(from) === from && (await lstat(from).catch(() => undefined));
    if (present) await copyTree(from, to, (_path, isLink) => !isLink);
  }
}

/** Clears a place in the copy, and gives its path. */
async function vacate(copy: string, name: string): Promise<string> {
  const path = resolve(copy, name);
  if (!isWithin(realPath(dirname(path)), copy)) {
    throw new PosternError('invalid_config', `${name} leads out of the copy.`, 'Name a path that crosses no link.');
  }
  await rm(path, { recursive: true, force: true });
  await mkdir(dirname(path), { recursive: true });
  return path;
}

/** A link that climbs out and back in by the folder's name would lead elsewhere from the copy. */
async function staysWithin(link: string, folder: string): Promise<boolean> {
  const target = await readlink(link);
  const climbs = /^\.\.([\\/]|$)/.test(join(relative(folder, dirname(link)), target));
  return !isAbsolute(target) && !climbs && isWithin(realPath(link), folder);
}

async function copyTree(
  from: string,
  to: string,
  wanted: (path: string, isLink: boolean) => boolean | Promise<boolean>,
): Promise<void> {
  let [files, bytes] = [0, 0];
  const filter = async (path: string): Promise<boolean> => {
    const stats = await lstat(path);
    const isLink = stats.isSymbolicLink();
    if (!(isLink || stats.isFile() || stats.isDirectory()) || !(await wanted(path, isLink))) return false;
    if (++files > MAX_FILES || (bytes += stats.size) > MAX_BYTES) {
      const message = `${from} holds over ${count(MAX_FILES, 'file')} or ${formatBytes(MAX_BYTES)}.`;
      throw new PosternError('limit_exceeded', message, 'Give the task a smaller folder.');
    }
    return true;
  };
  await cp(from, to, { recursive: true, verbatimSymlinks: true, filter });
}
