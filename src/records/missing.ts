import { readdirSync } from 'node:fs';
import { errnoOf } from '../base/errors.ts';

/** For `catch`: a file that is not there gives nothing, and any other failure is thrown on. */
export function ifMissing(error: unknown): undefined {
  if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(errnoOf(error) ?? '')) return undefined;
  throw error;
}

/** Another process may prune or rename a file between our listing it and our using it. */
export function unlessMissing<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch (error) {
    return ifMissing(error);
  }
}

/** Sorted. A folder that has not been made yet is empty. */
export function namesIn(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder))?.sort() ?? [];
}
