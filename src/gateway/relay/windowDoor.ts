import { randomBytes, timingSafeEqual } from 'node:crypto';
import { chmod, mkdtemp, rm } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { makePrivateFolder, PRIVATE_FILE } from '../../base/home.ts';
import { unwritable } from '../../base/lock.ts';
import { realPath } from '../../base/realPath.ts';
import { replaceFile } from '../../base/replaceFile.ts';
import { checkAgentName } from '../../policy/callers.ts';
import type { AgentConnection } from '../gateway.ts';
import { WINDOW_VERSION, windowsFolder, type Hello, type WindowRecord } from './windows.ts';

// macOS takes 104 bytes, and cuts a longer path short without saying so.
const MAX_SOCKET_PATH = 100;
const MAX_HELLO_BYTES = 4096;
const HELLO_TIMEOUT_MS = 30_000;

export interface WindowDoor {
  /** Makes the window known for these folders, and as the one last used. */
  announce(folders: string[]): Promise<void>;
  close(): Promise<void>;
}

/** Listens on a user-only socket for the relays that agents run. */
export async function openWindowDoor(
  home: string,
  serve: (agent: AgentConnection) => Promise<void>,
): Promise<WindowDoor> {
  const id = randomBytes(6).toString('hex');
  const key = randomBytes(24).toString('hex');
  const file = join(windowsFolder(home), `${id}.json`);
  const refused = (error: unknown): Promise<never> => Promise.reject(unwritable(windowsFolder(home), error));
  const { path, leftover } = await socketPlace(home, id).catch(refused);

  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)).on('error', () => socket.destroy()));
    readHello(socket, key, ({ caller, resumed }) => {
      serve({ caller, resumed, input: socket, output: socket }).catch(() => socket.destroy());
    });
  });
  await new Promise<void>((resolve, reject) => server.on('error', reject).listen(path, resolve)).catch(refused);
  if (leftover) await chmod(path, PRIVATE_FILE);

  let written: Promise<unknown> = Promise.resolve();
  return {
    async announce(folders) {
      if (!server.listening) return;
      const record: WindowRecord = {
        version: WINDOW_VERSION,
        folders: folders.map((folder) => realPath(folder)),
        socket: path,
        key,
        pid: process.pid,
        since: Date.now(),
      };
      await (written = replaceFile(file, JSON.stringify(record), { mode: PRIVATE_FILE, fsync: false })).catch(refused);
    },
    async close() {
      server.close();
      for (const socket of sockets) socket.end();
      await written.catch(() => undefined);
      await rm(file, { force: true });
      if (leftover) await rm(leftover, { force: true, recursive: true });
    },
  };
}

async function socketPlace(home: string, id: string): Promise<{ path: string; leftover?: string }> {
  makePrivateFolder(windowsFolder(home));
  if (process.platform === 'win32') return { path: `\\\\.\\pipe\\postern-${id}` };
  const path = join(windowsFolder(home), `${id}.sock`);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return { path, leftover: path };
  const folder = await mkdtemp(join(tmpdir(), 'postern-'));
  return { path: join(folder, 'window.sock'), leftover: folder };
}

/** Takes the first line off the socket, and leaves the rest unread. */
function readHello(socket: Socket, key: string, accept: (hello: Hello) => void): void {
  let head = Buffer.alloc(0);
  socket.setTimeout(HELLO_TIMEOUT_MS, () => socket.destroy());
  const read = (): void => {
    head = Buffer.concat([head, (socket.read() as Buffer | null) ?? Buffer.alloc(0)]);
    const end = head.indexOf('\n');
    if (end === -1 && head.length < MAX_HELLO_BYTES) return;
    socket.off('readable', read).setTimeout(0);
    try {
      const hello = JSON.parse(head.toString('utf8', 0, end)) as Hello;
      if (!timingSafeEqual(Buffer.from(hello.key), Buffer.from(key))) throw new Error('wrong key');
      socket.unshift(head.subarray(end + 1));
      accept({ ...hello, caller: checkAgentName(String(hello.caller)) });
    } catch {
      socket.destroy();
    }
  };
  socket.on('readable', read).on('end', () => !head.includes('\n') && socket.destroy());
}
