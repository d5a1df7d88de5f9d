import { existsSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import type { StdioLaunch } from '../base/launch.ts';
import type { Entry } from './keys.ts';

/** `.`, `./x` or `../x`, alone or as an option's value. */
export const DOTTED_PATH = /(?:^|=)\.\.?(?:$|[\\/])/;
/** `server.py` or `data/app.db`, but not `pkg@1.x` or `image:1.x`. */
const FILE_NAME = /^[^@:]*\.[A-Za-z]\w{0,7}$/;

/** Whether a launch may mean something else in another folder. In doubt it does. */
export function hasRelativePath({ command, args, env }: StdioLaunch, folders: string[]): boolean {
  if (basename(command) !== command && !isAbsolute(command)) return true;
  return [...args, ...Object.values(env)].some((word) => {
    if (!word) return false;
    const value = valueIn(word);
    if (value === '' || isAbsolute(value)) return false;
    return DOTTED_PATH.test(word) || FILE_NAME.test(value) || folders.some((folder) => existsSync(join(folder, value)));
  });
}

/** Whether an entry surely names something by a path from this folder. */
export function namesPathIn(folder: string, { command, args = [], env = {}, envFile }: Entry): boolean {
  return [command, ...args, ...Object.values(env), envFile]
    .map((word) => valueIn(String(word ?? '')))
    .some((value) => {
      const isPath = !isAbsolute(value) && (basename(value) !== value || FILE_NAME.test(value));
      return DOTTED_PATH.test(value) || (isPath && existsSync(join(folder, value)));
    });
}

function valueIn(word: string): string {
  return word.replace(/^-*[\w-]+=/, '');
}
