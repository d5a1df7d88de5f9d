import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { PosternError } from '../../base/errors.ts';
import type { StdioLaunch } from '../../base/launch.ts';
import { loadFormat } from '../framing/formats.ts';
import type { FrameFormat } from '../framing/frames.ts';
import { StderrLog } from '../process/stderr.ts';
import { startProcess, type ProcessTree } from '../../base/process/tree.ts';
import { readPaced } from './paced.ts';
import { ServerStream, USE_CONTENT_LENGTH } from './serverStream.ts';
import type { ServerTransport, TransportOptions } from './types.ts';

/** How long the exit and the end of the output may be apart. A child of the server can hold its pipes open for ever. */
const LAST_WORDS_MS = 250;

export async function openStdio(launch: StdioLaunch, options: TransportOptions): Promise<ServerTransport> {
  const format = await loadFormat(launch.framing);
  const tree = await startProcess(launch, options.env ?? process.env, options.signal);
  return new StdioTransport(tree, launch, format, options);
}

class StdioTransport extends ServerStream {
  readonly pid: number | undefined;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly log: StderrLog;
  private ending?: NodeJS.Timeout;
  private closing?: Promise<void>;

  constructor(
    private readonly tree: ProcessTree,
    launch: StdioLaunch,
    format: FrameFormat,
    private readonly options: TransportOptions,
  ) {
    const { child } = tree;
    const { tap, name, onLog } = options;
    super(name, launch.framing, { input: child.stdout, output: child.stdin, format, tap });
    this.child = child;
    this.pid = child.pid;
    this.log = new StderrLog((text) => onLog({ level: 'stderr', text }));
    tap({ kind: 'start', description: [launch.command, ...launch.args].join(' '), pid: child.pid });
    readPaced(child.stderr, (bytes) => {
      tap({ kind: 'stderr', bytes });
      this.log.write(bytes);
    });
    // What it started while it was starting up is there by its first words.
    child.stdout.once('data', () => tree.noteDescendants());
    child.once('exit', () => this.inputEnded());
    child.once('close', () => this.ended());
  }

  override explainSilence(): { cause: string; suggestion: string } {
    const { cause, suggestion } = super.explainSilence();
    return { cause: `${cause}${this.lastWords()}`.trim(), suggestion };
  }

  async exitsWithin(ms: number): Promise<boolean> {
    this.tree.graceMs = ms;
    await this.close();
    return !this.tree.lingered;
  }

  override close(): Promise<void> {
    return (this.closing ??= this.stop());
  }

  /** Closing the server's input is the first step of stopping its tree. */
  protected override endOutput(): void {}

  protected override inputEnded(): void {
    if (this.closed) return;
    // After a stall, timers run before pending reads do.
    this.ending ??= setTimeout(() => setImmediate(() => this.ended()), LAST_WORDS_MS);
  }

  private ended(): void {
    if (this.closed) return;
    this.log.end();
    const words = this.lastWords();
    const suggestion =
      !this.answered && this.framing === 'newline' && /content-length/i.test(words)
        ? `It seems to expect Content-Length framing: ${USE_CONTENT_LENGTH}.`
        : 'Look at its log, and check its command, arguments and environment.';
    this.fail(new PosternError('server_exited', `"${this.name}" ${this.howItEnded()}.${words}`, suggestion));
  }

  private async stop(): Promise<void> {
    clearTimeout(this.ending);
    await super.close();
    await this.tree.stop();
    this.log.end();
    const { exitCode, signalCode } = this.child;
    const description = this.failure ? this.howItEnded() : 'stopped';
    this.options.tap({ kind: 'exit', description, code: exitCode ?? undefined, signal: signalCode ?? undefined });
  }

  private howItEnded(): string {
    const { exitCode, signalCode } = this.child;
    if (signalCode) return `was ended by ${signalCode}`;
    return exitCode === null ? 'closed its output' : `exited with code ${exitCode}`;
  }

  private lastWords(): string {
    const words = this.log.summary();
    return words && ` Its stderr says: ${words}`;
  }
}
