import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, delimiter, resolve } from 'node:path';
import which from 'which';
import { PosternError } from '../errors.ts';
import { baseEnvironment } from './environment.ts';
import { platformOf } from './platform.ts';

const LOGIN_SHELL_MS = 10_000;
const MARK = '__POSTERN_PATH__';

export interface FoundCommand {
  file: string;
  /** The environment to run it in. Its PATH is longer where the login shell found it, since `npx` needs `node`. */
  env: Record<string, string>;
}

/**
 * Finds a program on the PATH of `env`, and only on a miss asks the login shell, which is slow.
 * The shell is the user's own, from `ours`, and sees nothing of `env`.
 */
export async function findCommand(
  command: string,
  env: Record<string, string>,
  cwd: string,
  ours: NodeJS.ProcessEnv = process.env,
): Promise<FoundCommand> {
  const programAt = (path: string): string | null => which.sync(path, { nothrow: true, pathExt: env.PATHEXT });
  if (basename(command) !== command) {
    const path = resolve(cwd, command);
    const file = programAt(path);
    if (file) return { file, env };
    if (!existsSync(path)) throw notFound(command, `There is no file ${path}.`);
    throw new PosternError('command_not_found', `${path} is not a program.`, 'Make it executable, or name its runner.');
  }
  // One folder at a time, because on Windows `which` looks for a bare name in our own working folder first.
  const search = (folders: string[]): string | undefined => {
    for (const folder of folders) {
      const file = programAt(resolve(cwd, folder, command));
      if (file) return file;
    }
    return undefined;
  };
  const near = foldersOf(env.PATH);
  const nearFile = search(near);
  if (nearFile) return { file: nearFile, env };
  const login = await loginPath(ours);
  const all = [...new Set([...foldersOf(login.path), ...near])];
  const file = search(all);
  if (file) return { file, env: { ...env, PATH: all.join(delimiter) } };
  const late = login.late ? ` Your login shell did not give its PATH within ${LOGIN_SHELL_MS / 1000} s.` : '';
  throw notFound(command, `Looked in: ${all.join(', ') || 'no folder, since PATH is empty'}.${late}`);
}

function foldersOf(path = ''): string[] {
  return path.split(delimiter).filter(Boolean);
}

function notFound(command: string, where: string): PosternError {
  const suggestion = /\s/.test(command)
    ? 'Put only the program in "command", and its arguments in "args".'
    : 'Install it, or give its full path as "command".';
  return new PosternError('command_not_found', `The command "${command}" was not found. ${where}`, suggestion);
}

function loginPath(ours: NodeJS.ProcessEnv): Promise<{ path?: string; late?: boolean }> {
  const command = platformOf().loginPath?.(ours, MARK);
  if (!command) return Promise.resolve({});
  return new Promise((done) => {
    const env = baseEnvironment(ours, { ZDOTDIR: ours.ZDOTDIR ?? null });
    // Detached, so that an interactive shell can't take over our terminal.
    const shell = spawn(...command, { env, cwd: '/', detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
    const finish = (path?: string, late = false): void => {
      clearTimeout(timer);
      shell.stdout.destroy();
      shell.kill('SIGKILL');
      done({ path, late });
    };
    const timer = setTimeout(() => finish(undefined, true), LOGIN_SHELL_MS);
    let output = '';
    shell.stdout.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-65_536);
      const [, path, after] = output.split(MARK);
      if (after !== undefined) finish(path?.trim());
    });
    shell.on('error', () => finish()).on('close', () => finish());
  });
}
