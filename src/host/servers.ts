import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { PosternError } from '../base/errors.ts';
import { Emitter } from '../base/events.ts';
import { builtInRefusal } from '../config/builtIn.ts';
import type { Sandbox } from '../base/sandbox.ts';
import { loadConfig } from '../config/load.ts';
import type { ConfigProblem, LoadedConfig, ServerDefinition } from '../config/types.ts';
import type { AttachDebugger, Catalog, LogLine } from '../mcp/types.ts';
import { TrustStore } from '../policy/trust.ts';
import type { Capture } from '../records/capture/capture.ts';
import type { Redactor } from '../records/redactor.ts';
import { checkChoice } from './sandboxing.ts';
import type { ServerContext } from './launcher.ts';
import { Server } from './server.ts';
import { didYouMean } from './suggest.ts';
import type { HostOptions, ServerView } from './types.ts';

export type ConfigChanges = Partial<Pick<HostOptions, 'folders' | 'restricted' | 'disabledSources' | 'editorFiles'>>;

/** The part of `ServerSet` that shells may use: plain data in and out, and never a connection. */
export type Servers = Omit<ServerSet, 'find' | 'all' | 'close'>;

/** The configured servers, kept in step with their files. */
export class ServerSet {
  private readonly changed = new Emitter<string | undefined>();
  private readonly logged = new Emitter<LogLine & { server: string }>();
  private readonly updated = new Emitter<{ server: string; uri: string }>();
  private readonly replaced = new Emitter<string>();
  /** One server's state or catalog changed, or with `undefined` the set of servers. */
  readonly onDidChange = this.changed.event;
  readonly onLog = this.logged.event;
  readonly onResourceUpdated = this.updated.event;
  /** A name no longer stands for the launch that it did. */
  readonly onDidReplace = this.replaced.event;

  /** Set until a large config file has first been read: before then, servers may be missing. */
  loading: Promise<void> | undefined;

  readonly gatewayId: string = randomUUID();

  private readonly context: ServerContext;
  private readonly retiring = new Set<Promise<void>>();
  private servers = new Map<string, Server>();
  private config: LoadedConfig = { servers: [], problems: [], files: [] };
  private closed = false;

  constructor(options: HostOptions, redactor: Redactor, capture: Capture) {
    this.context = {
      options,
      redactor,
      capture,
      gatewayId: this.gatewayId,
      trust: new TrustStore(options.home),
      onChange: (server) => this.changed.fire(server),
      onResourceUpdated: (server, uri) => this.updated.fire({ server, uri }),
      onLog: (server, { level, text }) => {
        if (this.logged.hasListeners) this.logged.fire({ server, level, text: redactor.mask(text) });
      },
    };
    this.reload();
  }

  /** The config files that were read or looked for. */
  get files(): string[] {
    return this.config.files;
  }

  /** The state files that another window or the CLI may change under us. */
  get stateFiles(): string[] {
    return [this.context.trust.path, ...this.all().map(({ pins }) => pins.path)];
  }

  list(): ServerView[] {
    return this.all().map((server) => server.view());
  }

  get(name: string): ServerView {
    return this.find(name).view();
  }

  /** As `get`, for a name that may have left the config. */
  lookUp(name: string): ServerView | undefined {
    return this.servers.get(name)?.view();
  }

  /** The view for a trust prompt, in which a workspace's file can hide nothing behind a mask. */
  review(name: string): ServerView {
    return this.find(name).review();
  }

  problems(): ConfigProblem[] {
    return this.config.problems;
  }

  /** Starts it if need be, asking the user for trust where the shell can. */
  async start(name: string, signal?: AbortSignal): Promise<Catalog> {
    await this.loading;
    const server = this.find(name);
    server.supervisor.forgiveCrashes();
    const connection = await server.supervisor.ready(signal).catch((error: unknown) => {
      throw this.masked(error);
    });
    return server.catalog ?? connection.catalog;
  }

  async stop(name: string): Promise<void> {
    await this.find(name).stop();
  }

  /** With `attach`, a Node server runs under a debugger, through restarts, until it is stopped or that detaches. */
  async restart(name: string, attach?: AttachDebugger): Promise<Catalog> {
    await this.find(name).stopForRestart(attach);
    return this.start(name);
  }

  /**
   * `fingerprint` is of the launch that the user was shown, in case the file has changed since.
   * `sandbox` is the user's own, and `null` removes it. Without one, an earlier choice stands.
   */
  async trust(name: string, fingerprint: string, sandbox?: Sandbox | null): Promise<void> {
    const server = this.find(name);
    const obstacle = server.obstacle();
    if (obstacle && obstacle.code !== 'server_disabled') throw obstacle;
    if (server.definition.fingerprint !== fingerprint) {
      throw new PosternError('untrusted', `${name} changed while you were reviewing it.`, 'Review it again.');
    }
    if (sandbox) checkChoice(server.definition);
    await server.grantTrust(sandbox);
    followSandbox(server);
    this.changed.fire(name);
  }

  async untrust(name: string): Promise<void> {
    const server = this.find(name);
    if (server.isBuiltIn) throw builtInRefusal(name);
    await this.context.trust.untrust(server.definition);
    await server.stop();
    this.replaced.fire(name);
    this.changed.fire(name);
  }

  async signOut(name: string): Promise<void> {
    const server = this.find(name);
    await server.stop();
    await server.launcher.signOut();
  }

  /** Reads the config again. Only the servers whose launch changed are restarted. */
  reload(changes: ConfigChanges = {}): void {
    if (this.closed) return;
    const { options } = this.context;
    const moved = changes.folders !== undefined && !isDeepStrictEqual(changes.folders, options.folders);
    const first = this.config.files.length === 0;
    const config = (this.config = loadConfig({ ...Object.assign(options, changes), background: options.watch }));
    const reloaded = config.pending?.then(() => this.reload());
    if (first) this.loading = reloaded?.finally(() => (this.loading = undefined));
    const previous = this.servers;
    const restarts: Server[] = [];
    this.servers = new Map();
    for (const definition of this.config.servers) {
      let server = previous.get(definition.name);
      previous.delete(definition.name);
      if (server && sameRun(server.definition, definition)) server.definition = definition;
      else {
        const wasActive = server?.supervisor.active;
        server = new Server(definition, this.context, server && this.retire(server));
        if (wasActive && !definition.disabled) restarts.push(server);
      }
      this.servers.set(definition.name, server);
    }
    for (const server of previous.values()) void this.retire(server);
    if (moved) for (const server of this.all()) server.supervisor.connection?.rootsChanged();
    this.recheckTrust();
    // A restart that fails, or that the user declines to trust, shows in the server's state.
    for (const server of restarts) server.supervisor.ready().catch(() => undefined);
  }

  /** Takes in what another window or the CLI has trusted, distrusted or accepted. */
  recheckTrust(): void {
    for (const server of this.all()) {
      const { definition, supervisor } = server;
      const trusted = isTrusted(server);
      if (!trusted && (supervisor.connection || server.probes.size > 0)) void server.stop();
      if (trusted) followSandbox(server);
      // An untrusted workspace file could otherwise blank out any text by calling it a secret.
      if (trusted || definition.source.scope === 'user') {
        for (const secret of definition.secrets) this.context.redactor.add(secret);
      }
    }
    this.changed.fire(undefined);
  }

  /** A failure with secrets masked, since it may quote a server's output. */
  masked(error: unknown): PosternError {
    const failure = PosternError.from(error);
    const plain = failure.toJSON();
    const masked = this.context.redactor.maskValue(plain);
    return masked === plain ? failure : new PosternError(masked.code, masked.message, masked.suggestion, masked);
  }

  all(): Server[] {
    return [...this.servers.values()];
  }

  find(name: string): Server {
    if (this.closed) throw new PosternError('cancelled', 'Postern is shutting down.', 'Try again once it is back.');
    const server = this.servers.get(name);
    if (server) return server;
    const [problem] = this.config.problems;
    const hint = didYouMean(name, [...this.servers.keys()]) ?? 'Add one to .postern/mcp.json.';
    throw new PosternError(
      'unknown_server',
      `No server is named ${JSON.stringify(name)}.`,
      problem ? `It may be in a file that can't be read. ${problem.file}:${problem.line}: ${problem.message}` : hint,
    );
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.retiring, ...this.all().map((server) => server.stop())]);
  }

  private retire(server: Server): Promise<void> {
    const stopped = server.stop().finally(() => this.retiring.delete(stopped));
    this.retiring.add(stopped);
    this.replaced.fire(server.name);
    return stopped;
  }
}

/** A server never runs on in a sandbox other than the one that is shown. */
function followSandbox(server: Server): void {
  const { supervisor } = server;
  const live = supervisor.state === 'starting' || supervisor.state === 'running';
  if (!(live || server.probes.size > 0) || !server.launcher.sandboxChanged) return;
  void server.stop();
  // A failure shows in the state.
  if (live) supervisor.ready().catch(() => undefined);
}

function isTrusted(server: Server): boolean {
  try {
    return server.trust === 'trusted';
  } catch {
    return false;
  }
}

function sameRun(a: ServerDefinition, b: ServerDefinition): boolean {
  const essence = ({ fingerprint, launch, timeoutMs, disabled, problems, source }: ServerDefinition): unknown[] => [
    fingerprint,
    launch,
    timeoutMs,
    disabled,
    problems.length > 0,
    source.file,
  ];
  return isDeepStrictEqual(essence(a), essence(b));
}
