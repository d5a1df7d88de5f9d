import { runsOnNode } from '../../base/process/inspector.ts';
import type { ServerSource } from '../../config/types.ts';
import type { ServerView } from '../../host/types.ts';
import { ERROR, WARNING } from '../colors.ts';

export interface Look {
  text: string;
  icon: string;
  /** A theme colour. */
  color?: string;
}

const STATES: Record<ServerView['state'], Look> = {
  stopped: { text: 'stopped', icon: 'circle-large-outline' },
  starting: { text: 'starting…', icon: 'loading~spin' },
  running: { text: 'running', icon: 'pass-filled', color: 'testing.iconPassed' },
  stopping: { text: 'stopping…', icon: 'loading~spin' },
  restarting: { text: 'restarting…', icon: 'sync~spin', color: WARNING },
  failed: { text: 'failed', icon: 'error', color: ERROR },
};

export function isActive({ state }: ServerView): boolean {
  return state === 'starting' || state === 'running' || state === 'restarting';
}

/** Nothing in its configuration or in Restricted Mode bars a start. */
export function isUsable(server: ServerView): boolean {
  return !server.disabled && server.problems.length === 0 && server.trust !== 'restricted';
}

export function isDebuggable(server: ServerView): boolean {
  return isUsable(server) && runsOnNode(server.launch) && !server.sandbox && server.source.scope !== 'built-in';
}

export function awaitsTrust(server: ServerView): boolean {
  return isUsable(server) && server.trust !== 'trusted';
}

/** The one thing most worth knowing about a server. */
export function serverLook(server: ServerView): Look {
  if (isActive(server) || server.state === 'stopping') return STATES[server.state];
  if (server.disabled) return { text: 'disabled', icon: 'circle-slash', color: 'disabledForeground' };
  if (server.problems.length > 0) return { text: 'invalid', icon: 'error', color: ERROR };
  if (server.trust === 'restricted') return { text: 'restricted', icon: 'lock' };
  if (server.trust === 'untrusted') return { text: 'not trusted', icon: 'workspace-unknown' };
  if (server.trust === 'changed') return { text: 'changed', icon: 'workspace-unknown', color: WARNING };
  return STATES[server.state];
}

export function sourceName({ host, label, scope }: ServerSource): string {
  if (host !== 'postern') return label;
  return scope === 'user' ? 'User' : 'Workspace';
}
