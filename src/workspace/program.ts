import { spawn } from 'node:child_process';
import { parse } from 'node:path';
import { PosternError } from '../base/errors.ts';
import { findCommand, type FoundCommand } from '../base/process/command.ts';
import { baseEnvironment } from '../base/process/environment.ts';
import { formatBytes } from '../base/text.ts';

const TIME_LIMIT_MS = 50_000;
const MAX_OUTPUT_BYTES = 128 * 1024 ** 2;

export interface Finished {
  status: number;
  output: Buffer;
  errors: string;
}

/** One of our own helpers, ripgrep or Git. It is never looked for in the workspace. */
export function findProgram(name: string, advice: string): Promise<FoundCommand> {
  return findCommand(name, baseEnvironment(process.env), parse(process.execPath).root).catch(() => {
    throw new PosternError('command_not_found', `${name} was not found on PATH.`, advice);
  });
}

export function runProgram(
  { file, env }: FoundCommand,
  args: string[],
  cwd: string,
  signal?: AbortSignal,
): Promise<Finished> {
  return new Promise((resolve, reject) => {
    const child = spawn(file, args, { cwd, env, signal, windowsHide: true, stdio: ['ignore', 'pipe', 'pipe'] });
    const stop = (why: string): void => {
      child.kill('SIGKILL');
      reject(new PosternError('limit_exceeded', `${parse(file).name} ${why}.`, 'Ask for less, or name a path.'));
    };
    const timer = setTimeout(stop, TIME_LIMIT_MS, `took over ${TIME_LIMIT_MS / 1000} s`);
    let bytes = 0;
    const [output, errors] = [child.stdout, child.stderr].map((stream) => {
      const chunks: Buffer[] = [];
      stream.on('data', (chunk: Buffer) => {
        if ((bytes += chunk.length) > MAX_OUTPUT_BYTES) stop(`gave over ${formatBytes(MAX_OUTPUT_BYTES)}`);
        else chunks.push(chunk);
      });
      return chunks;
    });
    child.on('error', reject).on('close', (status) => {
      clearTimeout(timer);
      resolve({ status: status ?? 128, output: Buffer.concat(output!), errors: Buffer.concat(errors!).toString() });
    });
  });
}
