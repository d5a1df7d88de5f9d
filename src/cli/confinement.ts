import { sha256 } from '../base/digest.ts';
import { userHomeIn } from '../base/home.ts';
import { checksSandbox, type SandboxSetting } from '../config/sandbox.ts';
import type { Confine } from '../workspace/checks/run.ts';

/** How the commands that run a project's own code are confined. */
export function confinement(
  setting: SandboxSetting,
  folders: string[],
  home: string,
  dist: string,
): Confine | undefined {
  if (!setting) return undefined;
  const { env } = process;
  const sandbox = checksSandbox(setting, folders, userHomeIn(env));
  const around = { home, folders, dist, env, configFiles: [], key: sha256(folders.join('\0')).slice(0, 32) };
  return async (launch) => (await import('../sandbox/confine.ts')).confine(launch, sandbox, around);
}
