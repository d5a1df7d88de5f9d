import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';

function table() {
  return readdirSync('/proc').flatMap((name) => {
    if (!/^\d+$/.test(name)) return [];
    try {
      const stat = readFileSync(`/proc/${name}/stat`, 'utf8');
      const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      return fields[0] === 'Z' ? [] : [{ pid: Number(name), parent: Number(fields[1]), id: `${name}@${fields[19]}` }];
    } catch {
      return [];
    }
  });
}

export function commandOf(pid: number) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
  } catch {
    return '';
  }
}

function folderOf(pid: number) {
  try {
    return readlinkSync(`/proc/${pid}/cwd`);
  } catch {
    return '';
  }
}

export const handlesOf = (pid: number) => readdirSync(`/proc/${pid}/fd`).length;

/** Every process that was ever seen under a host, by its id and its start, since ids are used again. */
export class Census {
  private readonly seen = new Set<string>();

  constructor() {
    if (!existsSync('/proc/self/fd')) throw new Error('The soak needs Linux, whose /proc it reads.');
  }

  get size() {
    return this.seen.size;
  }

  /** The processes under `root`, which are noted with it. */
  below(root: number) {
    const rows = table();
    const found = rows.filter(({ pid }) => pid === root);
    for (const { pid } of found) found.push(...rows.filter(({ parent }) => parent === pid));
    for (const { id } of found) this.seen.add(id);
    return found.slice(1).map(({ pid }) => pid);
  }

  /** One that began after the last look is known by its working folder. */
  survivors(workspace: string) {
    return table()
      .filter(({ id, pid }) => this.seen.has(id) || folderOf(pid) === workspace)
      .map(({ pid }) => `${pid} ${commandOf(pid)}`);
  }
}
