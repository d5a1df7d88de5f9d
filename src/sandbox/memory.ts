import { readdirSync, readFileSync } from 'node:fs';
import { platformOf } from '../base/process/platform.ts';

const IN_USE = /^(?:RssAnon|RssShmem|VmSwap):\s*(\d+) kB/gm;

/**
 * The most memory that any one process in this family has in use. The kernel's own limits count what is reserved, and
 * Node 26 reserves 512 MB for each thread that runs JavaScript.
 */
export async function mostMemoryMB(root: number): Promise<number> {
  const family = await platformOf('linux').family([root]);
  return family.reduce((most, pid) => Math.max(most, kilobytesOf(pid)), 0) / 1024;
}

function kilobytesOf(pid: number): number {
  try {
    // Each thread tells of the whole process, but the first may have ended before the others.
    for (const thread of readdirSync(`/proc/${pid}/task`)) {
      const parts = [...readFileSync(`/proc/${pid}/task/${thread}/status`, 'utf8').matchAll(IN_USE)];
      if (parts.length > 0) return parts.reduce((sum, [, size]) => sum + Number(size), 0);
    }
  } catch {
    // It has ended already.
  }
  return 0;
}
