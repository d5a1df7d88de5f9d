import { posix } from 'node:path';
import picomatch from 'picomatch';
import { isObject, type JsonObject, jsonOrNothing } from '../../base/json.ts';
import type { ProjectFiles } from './command.ts';

const FANS_OUT = /\b(workspaces?|recursive|filter|turbo|lerna|nx)\b|\s(-[wrF]|--?ws)\b/;
const MOVES_TO = /(?:\b(?:cd|pushd)|\s(?:--prefix|--cwd|--dir|-C))[\s=]+("[^"]+"|'[^']+'|[^\s"';&|)]+)/g;

export function manifestOf(files: ProjectFiles, folder = '.'): JsonObject | undefined {
  const manifest = jsonOrNothing(files.read(`${folder}/package.json`) ?? '');
  return isObject(manifest) ? manifest : undefined;
}

/** The other packages in which a line may run scripts. Filters are not worked out, so it errs on the side of more. */
export function packagesReached(line: string, folder: string, files: ProjectFiles): string[] {
  const named = [...line.matchAll(MOVES_TO)].map(([, path = '']) => posix.join(folder, path.replace(/["']/g, ''), '.'));
  return [...named, ...(FANS_OUT.test(line) ? [folder, ...named].flatMap((top) => membersOf(top, files)) : [])];
}

/** The scripts that a task runner puts before those that it is asked for. */
export function prerequisites(line: string, files: ProjectFiles): string[] {
  const config = /\b(turbo|lerna|nx)\b/.test(line) ? ['turbo.json', 'nx.json'].map((name) => files.read(name)) : [];
  const lists = config.join('').match(/(?<="dependsOn"\s*:\s*\[)[^\]]*/g) ?? [];
  return lists.flatMap((list) => list.match(/[^\s",^#]+/g) ?? []);
}

function membersOf(folder: string, files: ProjectFiles): string[] {
  const { workspaces } = manifestOf(files, folder) ?? {};
  const pnpm = /^packages:(.*(?:\r?\n(?![a-z]).*)*)/m.exec(files.read(`${folder}/pnpm-workspace.yaml`) ?? '')?.[1];
  const globs = [
    isObject(workspaces) ? workspaces.packages : workspaces,
    pnpm?.replace(/#.*/g, '').match(/[^\s"',[\]-][^\s"',[\]]*/g),
  ].flat();
  return globs
    .filter((glob): glob is string => typeof glob === 'string' && !glob.startsWith('!'))
    .flatMap((glob) => expand(folder, glob.split('/').filter(Boolean), files));
}

function expand(folder: string, [first, ...rest]: string[], files: ProjectFiles): string[] {
  if (first === undefined) return [folder];
  if (!picomatch.scan(first).isGlob) return expand(posix.join(folder, first), rest, files);
  const matches = picomatch(first);
  const inner = files.folders(folder).filter((name) => name !== 'node_modules' && matches(name));
  const deep = first === '**';
  return [
    ...(deep ? expand(folder, rest, files) : []),
    ...inner.flatMap((name) => expand(posix.join(folder, name), deep ? [first, ...rest] : rest, files)),
  ];
}
