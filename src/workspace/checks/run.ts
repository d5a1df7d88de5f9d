import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { abortError } from '../../base/abort.ts';
import { PosternError } from '../../base/errors.ts';
import type { ProcessLaunch } from '../../base/launch.ts';
import { startProcess, type ProcessTree } from '../../base/process/tree.ts';
import { formatBytes, formatDuration } from '../../base/text.ts';
import { toolchainEnvironment } from '../../base/workspaceServer.ts';

const MAX_OUTPUT_BYTES = 16 * 1024 ** 2;
/** After the command has exited, something that it left running may hold its output open. */
const DRAIN_MS = 1000;
/** `CI` keeps runners out of watch mode. */
const UNATTENDED = { CI: 'true', NO_COLOR: '1', TERM: 'dumb', npm_config_update_notifier: 'false' };

export interface CheckLaunch {
  words: string[];
  env: Record<string, string>;
  cwd: string;
  confine?: Confine;
}

/** Turns a launch into one that runs it in the user's sandbox, or throws. */
export type Confine = (launch: ProcessLaunch) => Promise<ProcessLaunch>;

export interface CheckRun {
  /** Why it did not succeed. */
  failure?: string;
  output: string;
  durationMs: number;
}

/** The one place where a project's command starts. */
async function startCheck(
  { words: [command = '', ...args], env, cwd, confine }: CheckLaunch,
  signal: AbortSignal,
): Promise<ProcessTree> {
  const launch = { command, args, cwd, env: { ...toolchainEnvironment(process.env), ...UNATTENDED, ...env } };
  try {
    return await startProcess(confine ? await confine(launch) : launch, process.env, signal);
  } catch (error) {
    const { code, message } = PosternError.from(error);
    if (code !== 'command_not_found') throw error;
    throw new PosternError(code, message, "Ask the user to install the project's tools and dependencies.");
  }
}

/** Runs a command within its limits. However it ends, nothing that it started is left. */
export async function runCheck(launch: CheckLaunch, timeLimitMs: number, signal: AbortSignal): Promise<CheckRun> {
  const began = performance.now();
  const tree = await startCheck(launch, signal);
  const { child } = tree;
  const over = new AbortController();
  const chunks: Buffer[] = [];
  try {
    const failure = await new Promise<string | undefined>((resolve, reject) => {
      let bytes = 0;
      for (const stream of [child.stdout, child.stderr]) {
        stream.on('data', (chunk: Buffer) => {
          if ((bytes += chunk.length) <= MAX_OUTPUT_BYTES) chunks.push(chunk);
          else resolve(`stopped at the output limit of ${formatBytes(MAX_OUTPUT_BYTES)}`);
        });
      }
      child.stdin.on('error', () => undefined).end();
      const exited = (): void =>
        resolve(child.exitCode === 0 ? undefined : `exit status ${child.exitCode ?? child.signalCode}`);
      const unlessOver = (wait: Promise<unknown>, then: () => void): void => void wait.then(then, () => undefined);
      child.on('close', exited).on('exit', () => unlessOver(sleep(DRAIN_MS, 0, over), exited));
      unlessOver(sleep(timeLimitMs, 0, over), () =>
        resolve(`stopped at the time limit of ${formatDuration(timeLimitMs)}`),
      );
      unlessOver(signal.aborted ? Promise.resolve() : once(signal, 'abort', over), () => reject(abortError(signal)));
    });
    return { failure, output: Buffer.concat(chunks).toString(), durationMs: performance.now() - began };
  } finally {
    over.abort();
    await tree.stop();
  }
}
