import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { PosternError } from '../base/errors.ts';
import { isWithin, realPath } from '../base/realPath.ts';
import { oneLine } from '../base/text.ts';
import { compileCondition } from './conditions.ts';
import type { Places } from './facts.ts';
import { locator } from './locate.ts';
import type { PathTest } from './plan.ts';

type Anchors = Pick<Places, 'folders' | 'userHome'>;

/** A path's plain start, and the rest from the first name with a `*`. Only that makes a glob: `app/[id]` is a folder. */
function split(path: string): { base: string; wild: string } {
  const names = path.split(sep === '/' ? '/' : /[/\\]/);
  const first = names.findIndex((name) => name.includes('*'));
  if (first === -1) return { base: path, wild: '' };
  return { base: first === 0 ? '.' : `${names.slice(0, first).join('/')}/`, wild: names.slice(first).join('/') };
}

/**
 * A path as the user is shown it: with no `..`, relative inside the workspace, and outside it where its links lead.
 * So what is read is what is meant.
 */
export function plainPath(typed: string, { folders, userHome }: Anchors): string {
  const refuse = (why: string, next: string): PosternError =>
    new PosternError('invalid_arguments', `The path ${JSON.stringify(oneLine(typed))} ${why}.`, next);
  const text = typed.trim().replace(/^\$\{workspaceFolder\}/, '.');
  if (text === '' || /[\0\r\n]/.test(text)) throw refuse('is not one path', 'List each file or folder by itself.');
  if (text.startsWith('!')) throw refuse('is an exclusion', 'List only what the plan may change.');
  const { base, wild } = split(text);
  if (/(^|\/)\.\.(\/|$)/.test(wild)) throw refuse('has ".." after a wildcard', 'Write it without "..".');
  const anchored = isAbsolute(base) || /^(~[/\\]|~$|file:)/i.test(base);
  const [first] = folders;
  if (!anchored && !first) throw refuse('is relative, and no folder is open', 'Give an absolute path.');

  const written = locator(() => [first!], userHome)(base).written[0]!;
  const isInside = (path: string): boolean => folders.some((folder) => isWithin(path, folder));
  const place = isInside(written) ? written : realPath(written);
  const short = first && isWithin(place, first) && (folders.length === 1 || !anchored);
  const whole = join(short ? relative(first, place) : place, /^\*\*\/?$|^\*\*\/\*$/.test(wild) ? '' : wild);
  // A file of the project may be called `~`, which a rule would take for the home folder.
  return whole.replaceAll(sep, '/').replace(/^(?=[~!]|\$\{|file:)/i, './');
}

/** Compares as an allow rule's `within` or `glob` does: every reading of the file must lie in the path. */
export async function compilePath(path: string, places: Pick<Places, 'folders'>): Promise<PathTest> {
  const { base, wild } = split(path);
  const glob = base === '.' ? wild : base.replace(/[\\?{}[\]()!+@|]/g, '\\$&') + wild;
  const test = await compileCondition('path', wild ? { glob } : { within: path }, true);
  // Looking at the start first spares most of the work, and keeps a folder that is opened later out of the plan.
  const starts = startsOf(path, places);
  return (file, call) =>
    file.real.every((real) => starts.some((start) => isWithin(real, start))) &&
    test({ ...call, args: { path: file.text }, paths: [{ ...file, argument: 'path' }] });
}

/** Where a plain path starts, once for each folder that it may be taken from. */
export function startsOf(path: string, { folders }: Pick<Places, 'folders'>): string[] {
  const { base } = split(path);
  return isAbsolute(base) ? [resolve(base)] : folders.map((folder) => resolve(folder, base));
}

/** Whether one plain path covers nothing that another does not. A glob holds only itself. */
export function liesWithin(inner: string, outer: string, places: Pick<Places, 'folders'>): boolean {
  if (inner === outer) return true;
  if (split(outer).wild) return false;
  const bounds = startsOf(outer, places);
  return startsOf(inner, places).every((start) => bounds.some((bound) => isWithin(start, bound)));
}
