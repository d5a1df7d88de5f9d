import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { abortable, abortError } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import { isObject } from '../base/json.ts';
import { platformOf } from '../base/process/platform.ts';
import { ProcessTree } from '../base/process/tree.ts';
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
    detached: platformOf().processGroups,
    windowsHide: true,
  });
  const tree = child.pid === undefined ? undefined : new ProcessTree(child, child.pid);
  child.stdin.on('error', () => undefined).end();
  child.stderr.resume();
  let timer: NodeJS.Timeout | undefined;
  const printed = new Promise<string>((resolve, reject) => {
    let output = '';
    timer = setTimeout(() => reject(failure(`did not finish in ${TIME_LIMIT_MS / 1000} s`)), TIME_LIMIT_MS);
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      if ((output += text).length > MAX_OUTPUT_CHARACTERS) reject(failure('printed more than 64 KB'));
    });
    child.on('error', (error) => reject(failure(`could not start (${error.message})`)));
    // Not 'close', which also waits for whatever the command left running with its stderr.
    void Promise.all([once(child, 'exit'), once(child.stdout, 'end')]).then(
      () =>
        child.exitCode === 0
          ? resolve(output)
          : reject(failure(`ended with status ${child.exitCode ?? child.signalCode}`)),
      () => undefined,
    );
  });
  const output = await abortable(printed, signal).finally(() => {
    clearTimeout(timer);
    return tree?.stop();
  });
  const { value, errors } = parseJsonc(output);
  if (errors.length > 0 || !isObject(value) || Object.values(value).some((item) => typeof item !== 'string')) {
    throw failure('did not print a JSON object of strings');
  }
  return value as Record<string, string>;
}
