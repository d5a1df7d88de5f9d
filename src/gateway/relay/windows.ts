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

/** Connects to the window that has this folder open, or with no folder to one that has none. */
export async function dialWindow(
  home: string,
  folder: string | undefined,
  hello: Omit<Hello, 'key'>,
): Promise<Socket | undefined> {
  const here = folder && realPath(folder);
  const closeness = ({ folders }: WindowRecord): number =>
    here === undefined
      ? Number(folders.length === 0)
      : Math.max(0, ...folders.filter((open) => isWithin(here, open)).map((open) => open.length));
  const windows = readWindows(home)
    .filter(({ record }) => closeness(record) > 0)
    .sort((a, b) => closeness(b.record) - closeness(a.record) || b.record.since - a.record.since);
  for (const { file, record } of windows) {
    try {
      const socket = await new Promise<Socket>((resolve, reject) => {
        const attempt = connect(record.socket, () => resolve(attempt)).on('error', reject);
      });
      socket.write(`${JSON.stringify({ ...hello, key: record.key })}\n`);
      return socket;
    } catch (error) {
      // Its window was killed before it could tidy up.
      if (errnoOf(error) === 'ECONNREFUSED' || errnoOf(error) === 'ENOENT') rmSync(file, { force: true });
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
    .filter(({ record }) => record.version === WINDOW_VERSION);
}
