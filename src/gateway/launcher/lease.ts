import { utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { realPath } from '../../base/realPath.ts';

const HOUR_MS = 60 * 60_000;

/** A copy of the CLI whose folder has gone this long without a touch is run by nobody. */
export const LEASE_MS = 14 * 24 * HOUR_MS;

export function copiesFolder(home: string): string {
  return join(home, 'cli');
}

export function renewLease(copy: string): Promise<void> {
  return utimes(copy, new Date(), new Date()).catch(() => undefined);
}

/** A gateway outlives updates and loads its parts late, so it keeps the copy that it runs from being pruned. */
export function holdLease(home: string, script: string): void {
  const copy = dirname(script);
  if (realPath(dirname(copy)) !== realPath(copiesFolder(home))) return;
  void renewLease(copy);
  setInterval(() => void renewLease(copy), HOUR_MS).unref();
}
