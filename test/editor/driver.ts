import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { eventually } from '../support/scratch.ts';
import { PATIENCE_MS } from './codeServer.ts';

/** What a function given to `evaluate` gets. `state` is an object that lasts until the window reloads. */
export interface InEditor {
  vscode: typeof import('vscode');
  api: any;
  state: any;
  require: NodeJS.Require;
}

/** The test's end of the driver extension, which connects anew from each extension host. */
export async function listenForDriver(box) {
  const path = join(box.root, 'driver.sock');
  const pending = new Map();
  let current: Socket | undefined;
  let connections = 0;
  let lastId = 0;

  const server = createServer((socket) => {
    current = socket;
    connections++;
    createInterface({ input: socket })
      .on('error', () => socket.destroy())
      .on('line', (line) => {
        const { id, value, error } = JSON.parse(line);
        const { resolve, reject } = pending.get(id);
        pending.delete(id);
        if (error) reject(Object.assign(new Error(error.message), error));
        else resolve(value);
      });
    socket.on('close', () => {
      if (current === socket) current = undefined;
      for (const call of pending.values()) {
        if (call.socket === socket) call.reject(new Error('The extension host ended before it answered.'));
      }
    });
  });
  await once(server.listen(path), 'listening');
  box.defer(() => void server.close());

  function evaluate(run: (inEditor: InEditor, arg: any) => unknown, arg?): Promise<any> {
    const answer = (async () => {
      const socket = await eventually(() => current, PATIENCE_MS);
      const id = ++lastId;
      socket.write(`${JSON.stringify({ id, source: String(run), arg })}\n`);
      return new Promise((resolve, reject) => pending.set(id, { resolve, reject, socket }));
    })();
    // A test often starts a call, answers its dialog, and only then awaits it.
    answer.catch(() => undefined);
    return answer;
  }

  /** Runs `restart`, then waits for the extension host that it brings. */
  async function afterRestart(restart: () => Promise<unknown>) {
    const before = connections;
    await restart();
    await eventually(() => connections > before, 2 * PATIENCE_MS);
    await evaluate(() => undefined);
  }

  /** Waits until the extension host has been told to end. */
  const ended = () => eventually(() => !current, PATIENCE_MS);

  return { path, evaluate, afterRestart, ended };
}
