import { type Dirent, existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { PosternError } from '../base/errors.ts';
import { isWithin, realPath } from '../base/realPath.ts';
import { DIALECTS } from '../config/dialects.ts';
import { isControlFile } from '../policy/sensitiveFiles.ts';
import type { Order } from './types.ts';

const MAX_FOLDERS = 200_000;
/** bubblewrap takes 9000 arguments, and each of these costs three, as does each folder above it. */
const MAX_CONTROL_FILES = 500;

const PROJECT_FILES = [...DIALECTS.flatMap(({ workspaceFiles }) => workspaceFiles), '.postern/policy.json'];
/** Folders are kept whole: a mount on a single file is lost when an editor saves it by renaming. */
const PROJECT_NAMES = new Set([...PROJECT_FILES.map((file) => file.split('/')[0]!), '.git']);

export function isWithinAny(path: string, folders: string[]): boolean {
  return folders.some((folder) => isWithin(path, folder));
}

/** A `.git` may be named, for a server that commits. Its hooks and its config still stay read-only. */
export function isInControlPlace(folder: string): boolean {
  const parts = folder.split('/');
  return parts.some((name, at) => PROJECT_NAMES.has(name) && !(name === '.git' && at === parts.length - 1));
}

/** What must stay read-only within the folders that may be written, whether it exists yet or not. */
export function findControlFiles({ sandbox: { write }, folders, configFiles, dist }: Order): string[] {
  const projects = new Set([...folders, ...write.filter((folder) => existsSync(join(folder, '.git')))]);
  const expected = [...projects].flatMap((project) => [...PROJECT_NAMES].map((name) => join(project, name)));
  const places = [...new Set([...expected, ...write.flatMap(search)])];
  const gits = [...new Set([...places, ...write])].filter((path) => basename(path) === '.git');
  const named = gits.filter((git) => write.includes(git));
  const reached = [
    ...places.filter((path) => !named.includes(path)),
    ...named.flatMap((git) => ['config', 'hooks', 'modules', 'worktrees'].map((name) => join(git, name))),
    ...gits.flatMap(hooksOf),
    ...[...projects].flatMap((project) => PROJECT_FILES.map((file) => join(project, file))).filter(isPresent),
    // The wrapper itself runs from these, unconfined.
    ...[...configFiles, dist, process.execPath].filter(isPresent),
  ];
  const all = [...new Set(reached.map((path) => realPath(path)))].filter((path) => isWithinAny(path, write));
  const outermost = all.filter((path) => !all.some((other) => other !== path && isWithin(path, other)));
  if (outermost.length > MAX_CONTROL_FILES) throw tooLarge(`${MAX_CONTROL_FILES} configs and repositories`);
  for (const path of reached) {
    const link = join(realPath(dirname(path)), basename(path));
    if (realPath(link) === link || !isWithinAny(link, write) || isWithinAny(link, outermost)) continue;
    const message = `${link} is a link, which the sandbox can't keep from being replaced.`;
    throw new PosternError(
      'invalid_config',
      message,
      'Put a copy in its place, or let it write a folder further down.',
    );
  }
  return outermost;
}

function search(root: string): string[] {
  const found: string[] = [];
  const queue = [root];
  for (const folder of queue) {
    if (queue.length > MAX_FOLDERS) throw tooLarge(`${MAX_FOLDERS} folders`);
    for (const entry of entriesOf(folder)) {
      const path = `${folder}/${entry.name}`;
      if (PROJECT_NAMES.has(entry.name) || isControlFile(entry.name)) found.push(path);
      else if (entry.isDirectory() && entry.name !== 'node_modules') queue.push(path);
    }
  }
  return found;
}

/** Hooks that live in the work tree: by `core.hooksPath`, as Husky's do, or behind a link. */
function hooksOf(git: string): string[] {
  const config = join(git, 'config');
  const text =
    entriesOf(git).some((entry) => entry.name === 'config' && entry.isFile()) && readFileSync(config, 'utf8');
  const moved = /^\s*hooksPath\s*=\s*"?(?!~)([^"\s](?:[^"\r\n]*[^"\s])?)/im.exec(text || '')?.[1]?.replace(/\/_$/, '');
  return [join(git, 'hooks'), ...(moved ? [resolve(git, '..', moved)] : [])].flatMap((hooks, index) => [
    ...(index > 0 || isPresent(hooks) ? [hooks] : []),
    ...entriesOf(hooks).flatMap((entry) => (entry.isSymbolicLink() ? [join(hooks, entry.name)] : [])),
  ]);
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Differs once another file has taken the name. */
export function identityOf(path: string): string | undefined {
  try {
    const { ino, birthtimeNs } = lstatSync(path, { bigint: true });
    return `${ino} ${birthtimeNs}`;
  } catch {
    return undefined;
  }
}

export function isPresent(path: string): boolean {
  return identityOf(path) !== undefined;
}

function tooLarge(what: string): PosternError {
  return new PosternError('limit_exceeded', `The folders that it may write hold over ${what}.`, 'Name smaller ones.');
}
