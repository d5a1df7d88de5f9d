import { devNull } from 'node:os';
import { PosternError } from '../base/errors.ts';
import type { FoundCommand } from '../base/process/command.ts';
import { isWithin, realPath } from '../base/realPath.ts';
import { findProgram, runProgram } from './program.ts';

const SETTINGS = ['core.fsmonitor=', `core.hooksPath=${devNull}`, 'core.quotePath=false', 'submodule.recurse=false'];
// A partial clone fetches what it lacks, through a transport that its config may name.
const ENVIRONMENT = { GIT_OPTIONAL_LOCKS: '0', GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: 'none', LC_ALL: 'C' };

/** For `status` and `diff`: looking into a submodule would run Git under that one's config. */
export const NO_SUBMODULES = '--ignore-submodules=dirty';

/** Git in one folder, with every way shut by which a repository's config could run a program. */
export class Repository {
  private constructor(
    private readonly program: FoundCommand,
    readonly folder: string,
    private readonly signal: AbortSignal,
    private readonly settings = [...SETTINGS],
  ) {}

  /** The top of the work tree, which may lie above the folder. */
  top = '';

  static async open(folder: string, signal: AbortSignal): Promise<Repository> {
    const { file, env } = await findProgram('git', 'Ask the user to install Git.');
    const repository = new Repository({ file, env: { ...env, ...ENVIRONMENT } }, folder, signal);
    const [top, keys] = await Promise.all([
      repository.git('rev-parse', '--show-toplevel'),
      repository.git('config', '--list', '--name-only', '--null'),
    ]);
    repository.top = realPath(top.replace(/\n$/, ''));
    if (!isWithin(folder, repository.top)) throw unsafe('sets a work tree outside this folder');
    for (const key of keys.split('\0')) {
      const [, section, name = ''] = /^(filter|hook)\.(.*)\.[^.]+$/s.exec(key) ?? [];
      if (!section) continue;
      if (/[=\ufffd]/.test(name)) throw unsafe(`has a ${section} that can't be switched off`);
      const off = section === 'hook' ? ['enabled=false'] : ['clean=', 'smudge=', 'process=', 'required=false'];
      repository.settings.push(...off.map((setting) => `${section}.${name}.${setting}`));
    }
    return repository;
  }

  async git(...args: string[]): Promise<string> {
    const settings = [...new Set(this.settings)].flatMap((setting) => ['-c', setting]);
    const { status, output, errors } = await runProgram(this.program, [...settings, ...args], this.folder, this.signal);
    if (status === 0) return output.toString();
    const message = `git ${args[0]} failed: ${errors.trim().slice(0, 1000)}`;
    throw new PosternError('check_failed', message, 'Check the arguments, and that the folder is in a Git repository.');
  }

  /** The id of the commit that `name` stands for, so that no text of the caller's goes further. */
  async commit(name: string): Promise<string | undefined> {
    if (name.startsWith('-')) return undefined;
    const found = await this.git('rev-parse', '--verify', '--quiet', `${name}^{commit}`).catch(() => '');
    return /^[\da-f]+$/.exec(found.trim())?.[0];
  }
}

function unsafe(what: string): PosternError {
  return new PosternError('denied', `The repository's config ${what}.`, 'Ask the user to look at .git/config.');
}
