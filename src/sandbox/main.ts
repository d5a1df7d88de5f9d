// The wrapper: one process beside each confined program. It never touches the program's input or output.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { messageOf, PosternError } from '../base/errors.ts';
import { makePrivateFolder } from '../base/home.ts';
import { type Sandbox, sandboxLines } from '../base/sandbox.ts';
import { oneLine } from '../base/text.ts';
import { commandLine, OPTIONS_FD, optionsOf } from './bubblewrap.ts';
import { findControlFiles, identityOf } from './controlFiles.ts';
import { mostMemoryMB } from './memory.ts';
import { planMounts } from './mounts.ts';
import { Placeholders } from './placeholders.ts';
import { type Order, ORDER_VARIABLE } from './types.ts';

const GUARD_EVERY_MS = 200;
const BY_SIGNAL = 128;

function tell(text: string): void {
  try {
    writeSync(2, `Sandbox: ${text}\n`);
  } catch {
    // Nobody is reading, and the cleaning up must go on.
  }
}

async function run(order: Order, words: string[], signal: AbortSignal): Promise<number> {
  const root = join(order.home, 'sandboxes');
  const frozen = findControlFiles(order);
  const placeholders = new Placeholders(root);
  await placeholders.hold(frozen);
  try {
    const own = { tmp: join(placeholders.folder, 'tmp'), cache: join(root, `cache-${order.key}`) };
    Object.values(own).forEach(makePrivateFolder);
    // A socket's path may have only about 100 bytes, so it is named from here.
    process.chdir(placeholders.folder);
    if (order.programs.socat) {
      const { openProxy } = await import('./proxy.ts');
      await openProxy('proxy', order.sandbox.domains, (target) =>
        tell(`refused ${oneLine(target)}, which is not in its domains.`),
      );
    }
    const options = optionsOf(order, planMounts(order, frozen, own));
    signal.throwIfAborted();
    return await supervise(commandLine(order, words), options, { frozen, memoryMB: order.sandbox.memoryMB }, signal);
  } finally {
    process.chdir('/');
    await placeholders.release();
  }
}

async function supervise(
  [file, ...args]: string[],
  options: string[],
  { frozen, memoryMB }: { frozen: string[]; memoryMB: number },
  signal: AbortSignal,
): Promise<number> {
  const identities = frozen.map(identityOf);
  const child = spawn(file!, args, { env: {}, stdio: ['inherit', 'inherit', 'inherit', 'pipe'] });
  (child.stdio[OPTIONS_FD] as Writable).on('error', () => undefined).end(options.map((word) => `${word}\0`).join(''));
  const end = (): void => void child.kill('SIGKILL');
  signal.addEventListener('abort', end);
  const breach = async (): Promise<string | undefined> => {
    // The kernel drops a mount when its file is replaced from outside.
    const replaced = frozen.find((path, index) => identityOf(path) !== identities[index]);
    if (replaced !== undefined) return `${oneLine(replaced)} was replaced, and only a new start can protect it again.`;
    return (await mostMemoryMB(child.pid!)) > memoryMB ? `it used over its ${memoryMB} MB of memory.` : undefined;
  };
  const guard = setInterval(async () => {
    const cause = await breach();
    if (cause === undefined || child.killed) return;
    end();
    tell(cause);
  }, GUARD_EVERY_MS);
  const [code, ending] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  clearInterval(guard);
  return code ?? BY_SIGNAL + constants.signals[ending];
}

/** A program that meets a limit says only that a file is missing or a host is unknown. */
function afterFailure(status: number, sandbox: Sandbox): string {
  if (status === BY_SIGNAL + constants.signals.SIGXCPU) return `it used its ${sandbox.cpuSeconds} s of CPU time.`;
  return `in case that is the cause, it can't see your dot files; ${oneLine(sandboxLines(sandbox).join('; '), 1000)}.`;
}

async function main(): Promise<void> {
  const stopped = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stopped.abort());
  try {
    const order = JSON.parse(process.env[ORDER_VARIABLE] ?? '') as Order;
    const status = await run(order, process.argv.slice(2), stopped.signal);
    if (status !== 0 && !stopped.signal.aborted) tell(afterFailure(status, order.sandbox));
    process.exit(status);
  } catch (error) {
    tell(error instanceof PosternError ? `${error.message} ${error.suggestion}` : messageOf(error));
    process.exit(1);
  }
}

void main();
