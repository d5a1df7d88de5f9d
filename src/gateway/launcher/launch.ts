import { join } from 'node:path';

/** How an agent starts the gateway. It holds no port and no secret, and stays the same across updates. */
export interface GatewayLaunch {
  command: string;
  args: string[];
}

/** Which window an agent gets: that of its working folder, of a given folder, one with no folder, or any. */
export type WindowChoice = 'cwd' | { folder: string } | 'empty' | 'any';

export function launcherPath(home: string, platform = process.platform): string {
  return join(home, 'bin', platform === 'win32' ? 'postern.cmd' : 'postern');
}

export function gatewayLaunch(home: string, caller: string, window: WindowChoice): GatewayLaunch {
  const words =
    typeof window === 'object'
      ? ['--workspace', window.folder]
      : { cwd: [], empty: ['--no-workspace'], any: ['--any-window'] }[window];
  return { command: launcherPath(home), args: ['gateway', '--as', caller, ...words] };
}
