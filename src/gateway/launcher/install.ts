import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { makePrivateFolder, PRIVATE_FILE } from '../../base/home.ts';
import { unwritable, withLock } from '../../base/lock.ts';
import { replaceFile } from '../../base/replaceFile.ts';
import { launcherPath } from './launch.ts';
import { copiesFolder, LEASE_MS, renewLease } from './lease.ts';
import { copyIn, launcherScript } from './script.ts';

const MAIN_FILE = 'cli.js';

export interface Release {
  /** The extension's `dist` folder. */
  dist: string;
  version: string;
  runtime: string;
}

type Files = Array<{ name: string; bytes: Buffer }>;

/**
 * Makes `bin/postern` run this release, from a copy that outlives the extension's folder. It writes nothing where
 * that is already so, and keeps to a newer release that another window has installed.
 */
export async function installLauncher(home: string, { dist, version, runtime }: Release): Promise<void> {
  const launcher = launcherPath(home);
  const copies = copiesFolder(home);
  const files = await readFiles(dist);
  const own = `${version}-${hashOf(files)}`;

  const survey = async (): Promise<{ current?: string; copy: string; missing: boolean; script?: string }> => {
    const text = await readFile(launcher, 'utf8').catch(() => '');
    const current = copyIn(text);
    const keep = current && isNewer(current, version) && (await sizeOf(join(copies, current, MAIN_FILE)));
    const copy = keep ? current : own;
    const script = launcherScript({ home, runtime, copy, cli: join(copies, copy, MAIN_FILE) });
    const missing = !keep && !(await isWhole(join(copies, own), files));
    return { current, copy, missing, script: script === text ? undefined : script };
  };

  const first = await survey();
  if (!first.missing && !first.script) return;
  await withLock(launcher, async () => {
    const { current, copy, missing, script } = await survey();
    try {
      if (missing) await writeCopy(join(copies, copy), files);
      if (script) await replaceFile(launcher, script, { mode: 0o700 });
    } catch (error) {
      throw unwritable(launcher, error);
    }
    // An agent may have read the old launcher a moment ago.
    if (current) await renewLease(join(copies, current));
    await prune(copies, copy).catch(() => undefined);
  });
}

async function readFiles(dist: string, within = ''): Promise<Files> {
  const files: Files = [];
  for (const entry of await readdir(join(dist, within), { withFileTypes: true })) {
    const name = join(within, entry.name);
    if (entry.isFile()) files.push({ name, bytes: await readFile(join(dist, name)) });
    else if (entry.isDirectory() && name !== 'webview') files.push(...(await readFiles(dist, name)));
  }
  return files.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function hashOf(files: Files): string {
  const hash = createHash('sha256');
  for (const { name, bytes } of files) hash.update(`${name}\0${bytes.length}\0`).update(bytes);
  return hash.digest('hex').slice(0, 12);
}

function isNewer(copy: string, version: string): boolean {
  const parts = (text: string): number[] => text.split(/\D/, 3).map(Number);
  const ours = parts(version);
  return (
    (parts(copy)
      .map((part, index) => part - ours[index]!)
      .find(Boolean) ?? 0) > 0
  );
}

async function sizeOf(file: string): Promise<number | undefined> {
  return (await stat(file).catch(() => undefined))?.size;
}

async function isWhole(folder: string, files: Files): Promise<boolean> {
  const sizes = await Promise.all(files.map(({ name }) => sizeOf(join(folder, name))));
  return files.every(({ bytes }, index) => bytes.length === sizes[index]);
}

async function writeCopy(folder: string, files: Files): Promise<void> {
  makePrivateFolder(dirname(folder));
  const partial = await mkdtemp(join(dirname(folder), 'partial-'));
  try {
    for (const { name, bytes } of files) {
      await mkdir(dirname(join(partial, name)), { recursive: true, mode: 0o700 });
      await writeFile(join(partial, name), bytes, { mode: PRIVATE_FILE });
    }
    await rm(folder, { recursive: true, force: true });
    await rename(partial, folder);
  } finally {
    await rm(partial, { recursive: true, force: true });
  }
}

async function prune(copies: string, current: string): Promise<void> {
  for (const name of await readdir(copies)) {
    const folder = join(copies, name);
    if (name !== current && Date.now() - (await stat(folder)).mtimeMs > LEASE_MS) await rm(folder, { recursive: true });
  }
}
