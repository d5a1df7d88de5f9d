import { basename, dirname, join } from 'node:path';
import { comparable } from '../base/realPath.ts';
import { CALLS_SUFFIX } from '../doctor/savedCalls/types.ts';

export interface OwnFile {
  kind: 'servers' | 'policy' | 'calls';
  scope: 'user' | 'workspace';
  /** Spelled as the host spells it. */
  file: string;
}

/** Which of Postern's files this is, if any. */
export function ownFile(file: string, home: string): OwnFile | undefined {
  if (file.endsWith(CALLS_SUFFIX)) return { kind: 'calls', scope: 'workspace', file };
  const name = basename(file);
  const kind = name === 'mcp.json' ? 'servers' : name === 'policy.json' ? 'policy' : undefined;
  if (!kind) return undefined;
  if (comparable(dirname(file)) === comparable(home)) return { kind, scope: 'user', file: join(home, name) };
  return inPosternFolder(file) ? { kind, scope: 'workspace', file } : undefined;
}

export function inPosternFolder(file: string): boolean {
  return basename(dirname(file)) === '.postern';
}
