import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { abortable, abortError } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import { isObject } from '../base/json.ts';
import { parseJsonc } from './jsonc.ts';
import type { ServerDefinition } from './types.ts';

const TIME_LIMIT_MS = 10_000;
const MAX_OUTPUT_CHARACTERS = 64 * 1024;

/** Runs a shell command that prints headers as JSON. What it prints is never quoted in an error. */
export async function runHeadersHelper(
  command: string,
  { name, source }: ServerDefinition,
  url: string,
  { signal, env = process.env }: { signal: AbortSignal; env?: NodeJS.ProcessEnv },
): Promise<Record<string, string>> {
  if (signal.aborted) throw abortError(signal);
  const failure = (what: string): PosternError =>
    new PosternError('invalid_config', `The headersHelper of ${name} ${what}.`, 'Run it in a terminal to see why.');
  const child = spawn(command, {
    shell: true,
    cwd: source.folder,
    env: { ...env, CLAUDE_CODE_MCP_SERVER_NAME: source.path.at(-1), CLAUDE_CODE_MCP_SERVER_URL: url },
    stdio: ['ignore', 'pipe', 'ignore'],
    detached: process.platform !== 'win32',
    windowsHide: true,
  });
  let timer: NodeJS.Timeout | undefined;
  const printed = new Promise<string>((resolve, reject) => {
    let output = '';
    timer = setTimeout(() => reject(failure(`did not finish in ${TIME_LIMIT_MS / 1000} s`)), TIME_LIMIT_MS);
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      if ((output += text).length > MAX_OUTPUT_CHARACTERS) reject(failure('printed more than 64 KB'));
    });
    child.on('error', (error) => reject(failure(`could not start (${error.message})`)));
    child.on('close', (code) => (code === 0 ? resolve(output) : reject(failure(`ended with status ${code}`))));
  });
  const output = await abortable(printed, signal)
    .catch((error: unknown) => {
      endTree(child);
      throw error;
    })
    .finally(() => clearTimeout(timer));
  const { value, errors } = parseJsonc(output);
  if (errors.length > 0 || !isObject(value) || Object.values(value).some((item) => typeof item !== 'string')) {
    throw failure('did not print a JSON object of strings');
  }
  return value as Record<string, string>;
}

function endTree({ pid }: ChildProcess): void {
  if (pid === undefined) return;
  try {
    if (process.platform === 'win32') execFile('taskkill', ['/pid', String(pid), '/t', '/f'], () => undefined);
    else process.kill(-pid, 'SIGKILL');
  } catch {
    // It has already ended.
  }
}
