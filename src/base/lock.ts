import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf, messageOf, PosternError } from './errors.ts';
import { makePrivateFolder } from './home.ts';

/** Runs `work` while no other Postern process holds the lock for `path`. A dead holder's lock lapses after 10 s. */
export async function withLock<T>(path: string, work: () => T | Promise<T>): Promise<T> {
  const { lock } = (await import('proper-lockfile')).default;
  let release: () => Promise<void>;
  try {
    makePrivateFolder(dirname(path));
    release = await acquire(() => lock(path, { realpath: false, stale: 10_000, onCompromised: () => undefined }));
  } catch (error) {
    throw unwritable(path, error);
  }
  try {
    return await work();
  } finally {
    await release().catch(() => undefined);
  }
}

// The library's own retries would also wait out errors that can't pass, such as a read-only folder.
async function acquire<T>(attempt: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + 60_000;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (errnoOf(error) !== 'ELOCKED' || performance.now() > deadline) throw error;
      await sleep(5 + Math.random() * 20);
    }
  }
}

export function unwritable(path: string, cause: unknown): PosternError {
  return new PosternError(
    'state_unwritable',
    `Can't write ${path}: ${messageOf(cause)}`,
    'Check that the folder is writable and that the disk has room.',
    { cause },
  );
}
