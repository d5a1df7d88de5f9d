import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { errnoOf } from '../../base/errors.ts';
import { isWithin, realPath } from '../../base/realPath.ts';

export const WINDOW_VERSION = 1;

/** How an open window makes itself known, in a user-only file under `windows/`. */
export interface WindowRecord {
  version: number;
  folders: string[];
  socket: string;
  /** A Windows pipe is not user-only as a socket file is, so a connection must also show that it could read this. */
  key: string;
  /** Of the extension host, which is the parent of the relays that agents in the window run. */
  pid: number;
  /** When the window was opened or last took focus. */
  since: number;
}

/** The first line on a window's socket. MCP follows it. */
export interface Hello {
  key: string;
  caller: string;
  resumed: boolean;
}

export function windowsFolder(home: string): string {
  return join(home, 'windows');
}

export interface WantedWindow {
  /** The window must have this folder open. Without it, the window must have none. */
  folder?: string;
  /** Where no window fits, any will do. */
  any?: boolean;
  /** Only this window will do, come back from a reload. Another has other servers. */
  returning?: WindowRecord;
}

/** Among the windows that fit, the one that started this process wins, then the closest folder, then the last used. */
export async function dialWindow(
  home: string,
  { folder, any = false, returning }: WantedWindow,
  hello: Omit<Hello, 'key'>,
): Promise<{ socket: Socket; record: WindowRecord } | undefined> {
  const here = folder && realPath(folder);
  const closeness = ({ folders }: WindowRecord): number =>
    here === undefined
      ? Number(folders.length === 0)
      : Math.max(0, ...folders.filter((open) => isWithin(here, open)).map((open) => open.length));
  const parent = ({ pid }: WindowRecord): number => Number(pid === process.ppid);
  const windows = readWindows(home)
    .filter(
      ({ record }) => (any || closeness(record) > 0) && (!returning || record.folders[0] === returning.folders[0]),
    )
    .sort(({ record: a }, { record: b }) => parent(b) - parent(a) || closeness(b) - closeness(a) || b.since - a.since);
  for (const { file, record } of windows) {
    try {
      const socket = await new Promise<Socket>((resolve, reject) => {
        const attempt = connect(record.socket, () => resolve(attempt)).on('error', reject);
      });
      socket.write(`${JSON.stringify({ ...hello, key: record.key })}\n`);
      return { socket, record };
    } catch (error) {
      // Its window was killed before it could tidy up.
      if (errnoOf(error) === 'ECONNREFUSED' || errnoOf(error) === 'ENOENT') {
        for (const left of [file, file.replace(/json$/, 'sock')]) rmSync(left, { force: true });
      }
    }
  }
  return undefined;
}

function readWindows(home: string): Array<{ file: string; record: WindowRecord }> {
  const attempt = <T>(read: () => T[]): T[] => {
    try {
      return read();
    } catch {
      return [];
    }
  };
  return attempt(() => readdirSync(windowsFolder(home)))
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(windowsFolder(home), name))
    .flatMap((file) => attempt(() => [{ file, record: JSON.parse(readFileSync(file, 'utf8')) as WindowRecord }]))
    .filter(({ record }) => record?.version === WINDOW_VERSION && Array.isArray(record.folders));
}
