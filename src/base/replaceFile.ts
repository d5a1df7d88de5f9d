import { chmod, writeFile } from 'node:fs/promises';
import { PRIVATE_FILE } from './home.ts';

/** Replaces a file in one step, or leaves it as it was. Without `mode`, the file must exist, and keeps its own. */
export async function replaceFile(
  path: string,
  content: string | Uint8Array,
  options: { mode?: number; fsync?: boolean },
): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  // The library takes the part that a full disk accepts for the whole, and renames it into place. So we fill its draft.
  const fill = async (draft: string): Promise<void> => {
    await chmod(draft, PRIVATE_FILE);
    await writeFile(draft, content);
  };
  await writeFileAtomic(path, '', { ...options, tmpfileCreated: fill as (draft: string) => void });
}
