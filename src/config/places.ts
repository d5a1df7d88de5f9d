import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { userHomeIn } from '../base/home.ts';
import type { ConfigOptions } from './types.ts';

/** The folders under which hosts keep their files. */
export interface Places {
  env: NodeJS.ProcessEnv;
  platform: NodeJS.Platform;
  /** Postern's state folder. */
  state: string;
  user: string;
  /** `%APPDATA%`, `~/Library/Application Support` or `$XDG_CONFIG_HOME`. */
  appData: string;
  editorFiles: string[];
}

export function findPlaces(
  { env, home, editorFiles = [] }: Pick<ConfigOptions, 'env' | 'home' | 'editorFiles'>,
  platform = process.platform,
): Places {
  const user = userHomeIn(env, platform);
  let appData = env.XDG_CONFIG_HOME || join(user, '.config');
  if (platform === 'win32') appData = env.APPDATA || join(user, 'AppData/Roaming');
  if (platform === 'darwin') appData = join(user, 'Library/Application Support');
  return { env, platform, state: home, user, appData, editorFiles };
}

/** The private `%APPDATA%` of each Microsoft Store package whose name starts with `prefix`. */
export function storeAppData({ env, platform, user }: Places, prefix: string): string[] {
  if (platform !== 'win32') return [];
  const packages = join(env.LOCALAPPDATA || join(user, 'AppData/Local'), 'Packages');
  try {
    const names = readdirSync(packages).filter((name) => name.startsWith(prefix));
    return names.map((name) => join(packages, name, 'LocalCache/Roaming'));
  } catch {
    return [];
  }
}
