import { execFile, spawn, type ChildProcess, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { abortable, abortError } from '../abort.ts';
import { messageOf, PosternError } from '../errors.ts';
import type { ProcessLaunch } from '../launch.ts';
import { Clock } from '../clock.ts';
import { findCommand } from './command.ts';
import { Descendants } from './descendants.ts';
import { baseEnvironment } from './environment.ts';
import { platformOf } from './platform.ts';

const INPUT_CLOSED_MS = 500;
const TERMINATED_MS = 1500;
const KILLED_MS = 500;
const POLL_MS = 10;

export async function startProcess(
  launch: ProcessLaunch,
  ours: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<ProcessTree> {
  const { command, args, cwd } = launch;
  const platform = platformOf();
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new PosternError('invalid_config', `The working folder ${cwd} does not exist.`, 'Make it, or change "cwd".');
  }
  const { file, env } = await abortable(findCommand(command, baseEnvironment(ours, launch.env), cwd, ours), signal);
  const start = platform.batchFiles ? (await import('cross-spawn')).spawn : spawn;
  if (signal.aborted) throw abortError(signal);
  try {
    const child = start(file, args, { cwd, env, detached: platform.processGroups, windowsHide: true });
    // A failure to start comes as an event, and rejects this wait.
    if (child.pid === undefined) await once(child, 'spawn');
    return new ProcessTree(child, Number(child.pid));
  } catch (error) {
    throw new PosternError(
      'command_not_found',
      `${file} could not be started: ${messageOf(error)}.`,
      'Check that it runs in a terminal. If it is a script, check the program named on its first line.',
    );
  }
}

/** A server's process and all that it starts. */
export class ProcessTree {
  /** How long it may take to exit once its input is closed. */
  graceMs = INPUT_CLOSED_MS;
  /** Set by `stop` when that was not enough. */
  lingered = false;
  private readonly platform = platformOf();
  private readonly exited: Promise<unknown>;
  private readonly descendants: Descendants;
  private readonly watchdog?: ChildProcess;

  constructor(
    readonly child: ChildProcessWithoutNullStreams,
    private readonly pid: number,
  ) {
    this.exited = new Promise((resolve) => child.once('exit', resolve).on('error', resolve));
    this.descendants = new Descendants(this.platform, () => (this.running ? pid : undefined));
    const command = this.platform.watchdog?.(pid);
    if (!command) return;
    const env = { PATH: process.env.PATH };
    this.watchdog = spawn(...command, { env, cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    // Without a watchdog the server still works, and still sees its input close.
    for (const emitter of [this.watchdog, this.watchdog.stdin]) emitter?.on('error', () => undefined);
  }

  private get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** Notes what it has started so far, ahead of the next regular look. */
  noteDescendants(): void {
    void this.descendants.look();
  }

  /** Closes the input, then sends SIGTERM, then SIGKILL. Each step is taken only if something is left. */
  async stop(): Promise<void> {
    const { child, pid, platform } = this;
    const clock = new Clock();
    this.descendants.dispose();
    // Noted before the input closes, while the root still holds the tree together.
    const below = await this.descendants.look();
    child.stdin.end();
    await clock.within(this.graceMs, this.exited);
    this.lingered = this.running;
    const killTree = platform.killTree?.(pid, process.env);
    if (!killTree) await endAll([-pid, ...below]);
    else if (this.running) await new Promise((done) => execFile(...killTree, { windowsHide: true }, done));
    await clock.within(KILLED_MS, this.exited);
    this.watchdog?.stdin?.end('\n');
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
  }
}

async function endAll(targets: number[]): Promise<void> {
  let left = targets;
  for (const [signal, patienceMs] of [
    ['SIGTERM', TERMINATED_MS],
    ['SIGKILL', KILLED_MS],
  ] as const) {
    left = left.filter((target) => send(target, signal));
    for (const deadline = performance.now() + patienceMs; left.length > 0 && performance.now() < deadline;) {
      await sleep(POLL_MS);
      left = left.filter((target) => send(target, 0));
    }
  }
}

/** False once there is no such process or group. */
function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal);
  } catch {
    return false;
  }
}
