import { join } from 'node:path';
import { PosternError } from '../base/errors.ts';
import { StateFile } from '../base/stateFile.ts';
import type { StorageLimits } from './types.ts';

type Bounds = Pick<StorageLimits, 'auditBytes' | 'undoBytes'>;

const DEFAULTS: Bounds = { auditBytes: 100 * 1024 ** 2, undoBytes: 500 * 1024 ** 2 };
/** A smaller bound was meant as megabytes, or as no bound at all, and would prune everything. */
const LEAST_BYTES = 32 * 1024;

function fileIn(home: string): StateFile<Bounds> {
  return new StateFile(join(home, 'limits.json'), 1, DEFAULTS);
}

/** The bounds for a process that has no settings of its own. */
export function sharedBounds(home: string): Bounds {
  const file = fileIn(home);
  const bounds = file.read();
  const keys = Object.keys(DEFAULTS) as Array<keyof Bounds>;
  const wrong = keys.find((key) => typeof bounds[key] !== 'number' || bounds[key] < LEAST_BYTES);
  if (!wrong) return bounds;
  const message = `In ${file.path}, "${wrong}" must be a number of bytes, ${LEAST_BYTES} or more.`;
  throw new PosternError('state_unreadable', message, 'Correct it, or remove it for the default.');
}

/** Passes the editor's settings on, or else the CLI would prune what the user has made room to keep. */
export async function shareBounds(home: string, limits: Partial<Bounds> = {}): Promise<void> {
  const { auditBytes = DEFAULTS.auditBytes, undoBytes = DEFAULTS.undoBytes } = limits;
  const stored = fileIn(home).read();
  if (stored.auditBytes === auditBytes && stored.undoBytes === undoBytes) return;
  await fileIn(home).update((current) => ({ ...current, auditBytes, undoBytes }));
}
