import { setTimeout as sleep } from 'node:timers/promises';
import { abortable, abortError } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import type { Connection } from '../mcp/types.ts';
import type { ServerState } from './types.ts';

const MAX_CRASHES = 5;
const CRASH_WINDOW_MS = 3 * 60_000;
const FIRST_BACKOFF_MS = 250;

export interface Supervised {
  name: string;
  /** Gets the user's trust if need be, or throws. Nothing has been started yet. */
  admit(signal: AbortSignal): Promise<void>;
  connect(signal: AbortSignal, onLost: (cause: PosternError) => void): Promise<Connection>;
  onStateChange(): void;
}

/** One start, and the connection that comes of it. */
interface Run {
  abort: AbortController;
  ready: Promise<Connection>;
}

/**
 * The state machine of one server:
 * stopped → starting → running → stopping → stopped, with running → restarting → starting after a crash,
 * and failed after a start that fails or too many crashes.
 */
export class Supervisor {
  state: ServerState = 'stopped';
  failure: PosternError | undefined;
  /** Set only while it is running. */
  connection: Connection | undefined;
  private run: Run | undefined;
  private stopping: Promise<void> = Promise.resolve();
  private crashes: number[] = [];

  constructor(private readonly server: Supervised) {}

  get active(): boolean {
    return this.run !== undefined;
  }

  /** The running connection, started if need be. All who wait share one start. */
  ready(signal?: AbortSignal): Promise<Connection> {
    if (signal?.aborted) return Promise.reject(abortError(signal));
    if (!this.run && this.failure && this.recentCrashes() >= MAX_CRASHES) return Promise.reject(this.failure);
    return abortable((this.run ?? this.begin(0)).ready, signal);
  }

  /** Lets a server that crashed too often be started again. */
  forgiveCrashes(): void {
    this.crashes = [];
  }

  stop(): Promise<void> {
    const { run } = this;
    this.forgiveCrashes();
    if (!run) {
      if (this.state === 'failed') this.enter('stopped');
      return this.stopping;
    }
    this.run = undefined;
    this.enter('stopping');
    if (!this.connection) run.abort.abort(this.stoppedError());
    this.connection = undefined;
    const earlier = this.stopping;
    const stopping = run.ready
      .then((connection) => connection.close())
      .catch(() => undefined)
      .then(async () => {
        await earlier;
        if (this.state === 'stopping' && this.stopping === stopping) this.enter('stopped');
      });
    return (this.stopping = stopping);
  }

  private begin(delayMs: number): Run {
    const abort = new AbortController();
    const { stopping } = this;
    const run: Run = { abort, ready: stopping.then(() => this.start(run, delayMs)) };
    // A restart has nobody waiting for it; its failure shows in the state.
    run.ready.catch(() => undefined);
    return (this.run = run);
  }

  private async start(run: Run, delayMs: number): Promise<Connection> {
    const { signal } = run.abort;
    let admitted = false;
    try {
      if (delayMs > 0) await sleep(delayMs, undefined, { signal });
      signal.throwIfAborted();
      await abortable(this.server.admit(signal), signal);
      signal.throwIfAborted();
      admitted = true;
      this.enter('starting');
      const connection = await this.server.connect(signal, (cause) => this.crashed(run, cause));
      if (this.run !== run) {
        await connection.close();
        throw this.failure ?? this.stoppedError();
      }
      this.connection = connection;
      this.enter('running');
      return connection;
    } catch (error) {
      const failure = signal.aborted ? abortError(signal) : PosternError.from(error);
      if (this.run === run && admitted && delayMs > 0 && failure.code !== 'sign_in_required')
        this.crashed(run, failure);
      else if (this.run === run) {
        this.run = undefined;
        this.enter(admitted ? 'failed' : 'stopped', admitted ? failure : undefined);
      }
      throw failure;
    }
  }

  private crashed(run: Run, cause: PosternError): void {
    if (this.run !== run) return;
    this.run = this.connection = undefined;
    this.crashes.push(performance.now());
    const crashes = this.recentCrashes();
    if (crashes < MAX_CRASHES) {
      this.begin(FIRST_BACKOFF_MS * 2 ** (crashes - 1));
      this.enter('restarting', cause);
    } else {
      const message = `${this.server.name} crashed ${MAX_CRASHES} times in 3 minutes and was left stopped. ${cause.message}`;
      this.enter('failed', new PosternError(cause.code, message, 'Read its log, fix the cause, then start it again.'));
    }
  }

  private recentCrashes(): number {
    this.crashes = this.crashes.filter((time) => performance.now() - time < CRASH_WINDOW_MS);
    return this.crashes.length;
  }

  private stoppedError(): PosternError {
    return new PosternError('cancelled', `${this.server.name} was stopped before it was ready.`, 'Start it again.');
  }

  private enter(state: ServerState, failure?: PosternError): void {
    this.state = state;
    this.failure = failure;
    this.server.onStateChange();
  }
}
