import type { Host } from '../host/host.ts';
import type { ServerView } from '../host/types.ts';

/** The servers that agents may be offered. An agent's listing never brings up a trust prompt. */
export function usableServers(host: Host): ServerView[] {
  return host.servers
    .list()
    .filter(({ trust, disabled, problems }) => trust === 'trusted' && !disabled && problems.length === 0);
}
