import { join } from 'node:path';
import { StateFile } from '../base/stateFile.ts';
import type { StorageLimits } from './types.ts';

type Bounds = Pick<StorageLimits, 'auditBytes' | 'undoBytes'>;

const DEFAULTS: Bounds = { auditBytes: 100 * 1024 ** 2, undoBytes: 500 * 1024 ** 2 };

function fileIn(home: string): StateFile<Bounds> {
  return new StateFile(join(home, 'limits.json'), 1, DEFAULTS);
}

/** The bounds for a process that has no settings of its own. */
export function sharedBounds(home: string): Bounds {
  return fileIn(home).read();
}

/** Passes the editor's settings on, or else the CLI would prune what the user has made room to keep. */
export async function shareBounds(home: string, limits: Partial<Bounds> = {}): Promise<void> {
  const { auditBytes = DEFAULTS.auditBytes, undoBytes = DEFAULTS.undoBytes } = limits;
  const stored = sharedBounds(home);
  if (stored.auditBytes === auditBytes && stored.undoBytes === undoBytes) return;
  await fileIn(home).update((current) => ({ ...current, auditBytes, undoBytes }));
}
