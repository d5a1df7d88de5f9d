import { existsSync, statSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { PosternError } from '../base/errors.ts';
import { isWithin, realPath } from '../base/realPath.ts';
import { isSecretFile } from '../base/secretFiles.ts';
import { oneLine } from '../base/text.ts';

// Windows and macOS take several spellings for `.git`.
const GIT_FOLDER = /(^|[\\/])(\.git[. ]*|git~1)([\\/:]|$)/i;

/** The workspace's folders, and the one way from a path in an argument to a file. */
export class Folders {
  readonly roots: string[];
  readonly first: string;
  /** The state folder, where it lies in the workspace. */
  private readonly state: string | undefined;

  constructor(folders: string[], stateFolder: string) {
    this.roots = [...new Set(folders.map((folder) => realPath(folder)))];
    this.first = this.roots[0]!;
    const state = realPath(stateFolder);
    this.state = this.rootOf(state) && state;
  }

  /** The real path that `path` leads to. A relative one is in the first folder that has it, or else in the first. */
  resolve(path: string): string {
    const refusal = (why: string): PosternError =>
      new PosternError('denied', `${oneLine(path, 300)} ${why}.`, `Use a path within ${this.roots.join(' or ')}.`);
    if (path.includes('\0') || /^(file:|~[\w.-]*([\\/]|$))/i.test(path)) throw refusal('is not a workspace path');
    const written = this.written(path);
    const real = realPath(resolve(written));
    const root = this.rootOf(real);
    if (!root) throw refusal('is outside the workspace');
    if (path.includes('..') && realPath(written) !== real) throw refusal('goes up from a link');
    if (GIT_FOLDER.test(relative(root, real))) throw refusal("is Git's own data");
    if (this.state && isWithin(real, this.state)) throw refusal("is Postern's own state");
    return real;
  }

  /** The absolute form of a path, before links are followed. */
  written(path: string): string {
    if (isAbsolute(path)) return path;
    return this.roots.map((root) => root + sep + path).find((file) => existsSync(file)) ?? this.first + sep + path;
  }

  /** What a search covers: the one existing path, or else every folder. */
  scopes(path: string | undefined): string[] {
    if (!path) return this.roots.filter((root) => !this.roots.some((other) => other !== root && isWithin(root, other)));
    const real = this.resolve(path);
    const stats = statSync(real, { throwIfNoEntry: false });
    // Reading a pipe or a device would never end.
    if (!stats?.isFile() && !stats?.isDirectory()) throw missing(path);
    return [real];
  }

  rootOf(file: string): string | undefined {
    return this.roots.find((root) => isWithin(file, root));
  }

  /** The path from the file's own workspace folder, with slashes. */
  fromRoot(file: string): string {
    const root = this.roots.find((folder) => file.startsWith(folder + sep));
    return file.slice(root ? root.length + 1 : 0).replaceAll(sep, '/');
  }

  /** Relative in the first folder, and absolute in the others. A line end in a name can't pass for another row. */
  show(file: string): string {
    if (file === this.first) return '.';
    const shown = file.startsWith(this.first + sep) ? file.slice(this.first.length + 1) : file;
    return sep === '/' ? shown.replaceAll('\n', '\\n') : shown.replaceAll(sep, '/');
  }

  /** Whether searches leave a file out. */
  hides(file: string): boolean {
    return isSecretFile(file) || (this.state !== undefined && file.startsWith(this.state + sep));
  }
}

export function missing(path: string): PosternError {
  return new PosternError(
    'not_found',
    `${oneLine(path, 300)} does not exist as a file or a folder.`,
    'Find it with list_files.',
  );
}
