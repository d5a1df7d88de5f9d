import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { abortable } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import type { Launch } from '../base/launch.ts';
import type { Sandbox } from '../base/sandbox.ts';
import type { Tap } from '../base/wire.ts';
import type { ServerDefinition } from '../config/types.ts';
import type {
  AttachDebugger,
  AuthOptions,
  Catalog,
  Connection,
  ConnectOptions,
  LogLine,
  Root,
  Tool,
} from '../mcp/types.ts';
import { PinStore } from '../policy/pins.ts';
import { serverKey, type TrustStore } from '../policy/trust.ts';
import type { Capture } from '../records/capture/capture.ts';
import type { Redactor } from '../records/redactor.ts';
import { CatalogCache } from './catalogCache.ts';
import { underDebugger } from './debugging.ts';
import { describeLaunch, type LaunchView } from './launchView.ts';
import type { Probe, ProbeOptions } from './probe.ts';
import { inSandbox, sandboxOf } from './sandboxing.ts';
import { Supervisor } from './supervisor.ts';
import type { HostOptions, ServerView } from './types.ts';

/** What a server needs of the host around it. */
export interface ServerContext {
  options: HostOptions;
  trust: TrustStore;
  redactor: Redactor;
  capture: Capture;
  onChange(server: string): void;
  onLog(server: string, line: LogLine): void;
  onResourceUpdated(server: string, uri: string): void;
}

/** One configured server with one set of launch settings. Other settings make another `Server`. */
export class Server {
  readonly name: string;
  readonly supervisor: Supervisor;
  readonly pins: PinStore;
  readonly tap: Tap;
  /** Shown each event of the supervised connection, after the capture. */
  readonly onlookers = new Set<Tap>();
  /** How to end each open probe. */
  readonly probes = new Set<() => Promise<void>>();
  /** How many watchers each resource has. */
  private readonly watched = new Map<string, number>();
  private readonly cache: CatalogCache;
  private indexed: { source: Catalog; catalog: Catalog; tools: Map<string, Tool> } | undefined;
  private shown: LaunchView | undefined;
  /** Set from a restart under a debugger until a stop or a failure, or until the debugger detaches. */
  private debugging: { attach: AttachDebugger } | undefined;
  /** The sandbox of the latest start. */
  private startedIn: Sandbox | undefined;
  private recorded: Promise<unknown> = Promise.resolve();

  constructor(
    private current: ServerDefinition,
    private readonly context: ServerContext,
    /** The stop of the server that this one replaces, which may hold a port or a lock that it needs. */
    private readonly predecessor?: Promise<void>,
  ) {
    const { home } = context.options;
    const key = serverKey(current);
    this.name = current.name;
    this.pins = new PinStore(home, key, (tool) => context.redactor.maskValue(tool));
    this.cache = new CatalogCache(home, key, current.fingerprint);
    let tap: Tap | undefined;
    this.tap = (event) => {
      (tap ??= context.capture.tap({ side: 'server', server: this.name }))(event);
      for (const onlooker of this.onlookers) onlooker(event);
    };
    this.supervisor = new Supervisor({
      name: this.name,
      admit: (signal) => this.admit(signal),
      connect: (signal, onLost) => this.connect(signal, onLost),
      onStateChange: () => {
        if (this.supervisor.state === 'failed') this.debugging = undefined;
        context.onChange(this.name);
      },
    });
  }

  get definition(): ServerDefinition {
    return this.current;
  }

  /** Takes a definition that differs only in what needs no restart, such as its line. */
  set definition(definition: ServerDefinition) {
    this.current = definition;
    this.shown = this.indexed = undefined;
  }

  get isBuiltIn(): boolean {
    return this.current.source.scope === 'built-in';
  }

  get trust(): ServerView['trust'] {
    const { options, trust } = this.context;
    if (options.restricted && (this.isBuiltIn || this.current.source.scope === 'workspace')) return 'restricted';
    return trust.status(this.current, options.folders[0] ?? '');
  }

  /** Whether the user has chosen another sandbox since it last started. */
  get sandboxChanged(): boolean {
    return !isDeepStrictEqual(this.startedIn, sandboxOf(this.current, this.context.trust).sandbox);
  }

  /** The live catalog or else the last known one, less the tools that the config leaves out. */
  get catalog(): Catalog | undefined {
    return this.index()?.catalog;
  }

  tool(name: string): Tool | undefined {
    return this.index()?.tools.get(name);
  }

  view(launch: LaunchView = (this.shown ??= describeLaunch(this.current, 'list'))): ServerView {
    const { secrets: _secrets, ...definition } = this.current;
    const { state, failure, connection } = this.supervisor;
    const catalog = (): Catalog | undefined => this.catalog;
    let trust: ServerView['trust'] = 'untrusted';
    let shownFailure = failure?.toJSON();
    let sandbox = {};
    try {
      trust = this.trust;
      sandbox = sandboxOf(this.current, this.context.trust);
    } catch (error) {
      shownFailure = PosternError.from(error).toJSON();
    }
    return {
      ...definition,
      ...launch,
      ...sandbox,
      state,
      trust,
      failure: this.context.redactor.maskValue(shownFailure),
      pid: connection?.pid,
      get catalog() {
        return catalog();
      },
    };
  }

  review(): ServerView {
    return this.view(describeLaunch(this.current, 'review'));
  }

  grantTrust(sandbox?: Sandbox | null): Promise<void> {
    return this.context.trust.trust(this.current, this.context.options.folders[0] ?? '', sandbox);
  }

  /** Counts a watcher of a resource in or out. */
  watch(uri: string, change: 1 | -1): void {
    const watchers = (this.watched.get(uri) ?? 0) + change;
    if (watchers > 0) this.watched.set(uri, watchers);
    else this.watched.delete(uri);
    if (this.supervisor.connection) this.subscribe(this.supervisor.connection);
  }

  async signOut(): Promise<void> {
    // The server may not be trusted, so its header command must not run.
    const launch = await this.resolveLaunch(new AbortController().signal, {
      ...this.current,
      headersHelper: undefined,
    });
    if (launch.transport !== 'http' && launch.transport !== 'sse') return;
    const { signOut } = await import('../mcp/oauth/authorize.ts');
    await signOut({ name: this.name, launch, auth: this.auth() });
  }

  /** Takes the same trust check as a start, and ends when the server is stopped. */
  async probe({ tap, signal: cancel, transport }: ProbeOptions): Promise<Probe> {
    const stopped = new AbortController();
    const signal = AbortSignal.any([stopped.signal, ...(cancel ? [cancel] : [])]);
    const opening = abortable(this.admit(signal), signal).then(() => this.openProbe(tap, signal, transport));
    const close = async (): Promise<void> => {
      stopped.abort();
      await (await opening.catch(() => undefined))?.close();
      this.probes.delete(close);
    };
    this.probes.add(close);
    opening.catch(close);
    return { ...(await opening), close };
  }

  /** Stops it, and keeps a debugger for the next start. */
  stopForRestart(attach = this.debugging?.attach): Promise<void> {
    const stopped = this.stop();
    this.debugging = attach && { attach };
    return stopped;
  }

  async stop(): Promise<void> {
    this.debugging = undefined;
    await Promise.all([this.supervisor.stop(), this.predecessor, ...Array.from(this.probes, (close) => close())]);
    await this.recorded;
  }

  /** Why it can't start, whatever the user would answer. */
  obstacle(): PosternError | undefined {
    const { name, source, disabled, problems } = this.current;
    const where = `${source.file}:${source.line}`;
    if (disabled) return new PosternError('server_disabled', `${name} is disabled.`, `Enable it in ${where}.`);
    if (problems.length > 0) {
      const message = problems.map((problem) => `${problem.file}:${problem.line}: ${problem.message}`).join('\n');
      return new PosternError('invalid_config', message, `Fix the entry for ${name}.`);
    }
    if (this.trust !== 'restricted') return undefined;
    return new PosternError(
      'untrusted',
      `${name} ${this.isBuiltIn ? 'works on' : 'is defined by'} the workspace, which is in Restricted Mode.`,
      'Trust the workspace first: run "Workspaces: Manage Workspace Trust".',
    );
  }

  private async admit(signal: AbortSignal): Promise<void> {
    await this.predecessor;
    const obstacle = this.obstacle();
    if (obstacle) throw obstacle;
    const { trust } = this;
    if (trust === 'trusted') return;
    const answer = await this.context.options.shell.confirmTrust?.(this.review(), signal);
    if (answer && !signal.aborted) return this.grantTrust(typeof answer === 'object' ? answer : undefined);
    throw new PosternError(
      'untrusted',
      trust === 'changed'
        ? `The launch settings of ${this.name} have changed since you trusted it.`
        : `${this.name} is not trusted, so it was not started.`,
      `Review and trust it in Postern's Servers view, or run: postern trust ${JSON.stringify(this.name)}`,
    );
  }

  private async connect(signal: AbortSignal, onLost: (cause: PosternError) => void): Promise<Connection> {
    const { name, context } = this;
    const { shell } = context.options;
    for (const secret of this.current.secrets) context.redactor.add(secret);
    const [launch, sampler, { connect }] = await Promise.all([
      this.launchToStart(signal),
      shell.sampler?.(),
      import('../mcp/connect.ts'),
    ]);
    const options: ConnectOptions = {
      name,
      launch,
      signal,
      onLost,
      timeoutMs: this.current.timeoutMs,
      hints: this.cache.read()?.hints ?? {},
      env: context.options.env,
      tap: this.tap,
      auth: this.auth(),
      requests: {
        roots: () => this.roots(),
        elicit: shell.elicit && ((params, cancel) => shell.elicit!(name, params, cancel)),
        sample: sampler && ((params, cancel) => sampler(name, params, cancel)),
      },
      onLog: (line) => context.onLog(name, line),
      onResourceUpdated: (uri) => context.onResourceUpdated(name, uri),
      onCatalog: () => {
        const live = this.supervisor.connection;
        if (!live) return;
        this.record(live).catch((error: unknown) => this.warn(error));
        context.onChange(name);
      },
    };
    const { debugging } = this;
    const connection = await connect(
      debugging ? underDebugger(options, debugging.attach, () => this.detached(debugging)) : options,
    );
    try {
      await this.record(connection);
    } catch (error) {
      await connection.close();
      throw error;
    }
    if (this.watched.size > 0) this.subscribe(connection);
    return connection;
  }

  /** The inspector would stay open, so the server goes on without it. */
  private detached(debugging: typeof this.debugging): void {
    if (this.debugging !== debugging) return;
    this.debugging = undefined;
    if (!this.supervisor.active) return;
    void this.supervisor.stop();
    // A failure shows in the state.
    this.supervisor.ready().catch(() => undefined);
  }

  private async openProbe(watch: Tap, signal: AbortSignal, transport: ProbeOptions['transport']): Promise<Probe> {
    const { name, context } = this;
    for (const secret of this.current.secrets) context.redactor.add(secret);
    const [launch, { openProbe }] = await Promise.all([this.launchToStart(signal), import('./probe.ts')]);
    const record = context.capture.tap({ side: 'server', server: name });
    const tap: Tap = (event) => [record, watch].forEach((show) => show(event));
    const onLog = (line: LogLine): void => context.onLog(name, line);
    const options = { name, signal, tap, onLog, env: context.options.env, auth: this.auth() };
    return openProbe(transport && 'headers' in launch ? { ...launch, transport } : launch, options, this.roots());
  }

  /** Resolves once new tools are pinned. The cache is written meanwhile. */
  private record({ catalog, hints }: Connection): Promise<void> {
    const pinned = this.pins.pinNew(catalog.tools);
    // A start under a debugger skips the probe, and so learns nothing of the era.
    const learned = this.debugging ? (this.cache.read()?.hints ?? {}) : hints;
    const cached = this.cache.write({ catalog: this.context.redactor.maskValue(catalog), hints: learned });
    this.recorded = Promise.allSettled([this.recorded, pinned, cached]).then(() => undefined);
    return pinned;
  }

  private subscribe(connection: Connection): void {
    connection.watchResources([...this.watched.keys()]).catch((error: unknown) => this.warn(error));
  }

  private warn(error: unknown): void {
    this.context.onLog(this.name, { level: 'warning', text: PosternError.from(error).message });
  }

  private launchToStart(signal: AbortSignal): Promise<Launch> {
    const { sandbox } = sandboxOf(this.current, this.context.trust);
    const resolve = (): Promise<Launch> => this.resolveLaunch(signal);
    this.startedIn = sandbox;
    // The built-in server confines its check commands itself.
    if (!sandbox || this.isBuiltIn) return resolve();
    if (!this.debugging) return inSandbox(this.current, sandbox, this.context.options, resolve);
    const advice = 'Start it without the debugger, or take it out of its sandbox first.';
    throw new PosternError('unsupported', `A debugger can't reach ${this.name} in its sandbox.`, advice);
  }

  private async resolveLaunch(signal: AbortSignal, definition = this.current): Promise<Launch> {
    const { resolveLaunch } = await import('../config/resolve.ts');
    const { secrets, shell, env } = this.context.options;
    return resolveLaunch(definition, { secrets, env, signal, ask: shell.askInput, onSecret: this.auth().onSecret });
  }

  private roots(): Root[] {
    return this.context.options.folders.map((path) => ({ uri: pathToFileURL(path).href, name: basename(path) }));
  }

  private auth(): AuthOptions {
    const { home, secrets, shell } = this.context.options;
    return {
      home,
      secrets,
      browser: shell.browser?.(this.name),
      onSecret: (value) => this.context.redactor.add(value),
    };
  }

  private index(): typeof this.indexed {
    const source = this.supervisor.connection?.catalog ?? this.cache.read()?.catalog;
    if (source && this.indexed?.source !== source) {
      const { only, except } = this.current.toolFilter;
      const tools = source.tools.filter(({ name }) => (only?.includes(name) ?? true) && !except?.includes(name));
      this.indexed = { source, catalog: { ...source, tools }, tools: new Map(tools.map((tool) => [tool.name, tool])) };
    }
    return this.indexed;
  }
}
