import { isDeepStrictEqual } from 'node:util';
import { abortable } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import type { Sandbox } from '../base/sandbox.ts';
import { shellWord } from '../base/text.ts';
import type { Tap } from '../base/wire.ts';
import type { ServerDefinition } from '../config/types.ts';
import type { AttachDebugger, Catalog, Connection, Tool } from '../mcp/types.ts';
import { PinStore } from '../policy/pins.ts';
import { serverKey } from '../policy/trust.ts';
import { CatalogCache } from './catalogCache.ts';
import { Launcher, type ServerContext } from './launcher.ts';
import { describeLaunch, type LaunchView } from './launchView.ts';
import { withoutEchoes } from './loops.ts';
import { gapInTools, nearMisses } from './missingTool.ts';
import type { Probe, ProbeOptions } from './probe.ts';
import { sandboxOf } from './sandboxing.ts';
import { Supervisor } from './supervisor.ts';
import type { ServerView } from './types.ts';

/** One configured server with one set of launch settings. Other settings make another `Server`. */
export class Server {
  readonly name: string;
  readonly supervisor: Supervisor;
  readonly launcher: Launcher;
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
    this.launcher = new Launcher(() => this.current, context);
    this.pins = new PinStore(home, key, context.redactor);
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
    const differs = (key: keyof ServerDefinition): boolean => !isDeepStrictEqual(this.current[key], definition[key]);
    if (differs('launch') || differs('headersHelper') || differs('secrets')) this.shown = undefined;
    if (differs('toolFilter')) this.indexed = undefined;
    this.current = definition;
  }

  get isBuiltIn(): boolean {
    return this.current.source.scope === 'built-in';
  }

  get trust(): ServerView['trust'] {
    const { options, trust } = this.context;
    if (options.restricted && (this.isBuiltIn || this.current.source.scope === 'workspace')) return 'restricted';
    return trust.status(this.current, options.folders[0] ?? '');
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

  /** Takes the same trust check as a start, and ends when the server is stopped. */
  async probe({ tap, signal: cancel, transport }: ProbeOptions): Promise<Probe> {
    const stopped = new AbortController();
    const signal = AbortSignal.any([stopped.signal, ...(cancel ? [cancel] : [])]);
    const opening = abortable(this.admit(signal), signal).then(() =>
      this.launcher.probe({ tap, signal, transport }, this.supervisor.active),
    );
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
    const { name, disabled, disabledBy, problems } = this.current;
    const source = disabledBy ?? this.current.source;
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
      `Review and trust it in Postern's Servers view, or run: postern trust ${shellWord(this.name)}`,
    );
  }

  private async connect(signal: AbortSignal, onLost: (cause: PosternError) => void): Promise<Connection> {
    const { debugging } = this;
    const connection = await this.launcher.connect(
      {
        signal,
        onLost,
        hints: this.cache.read()?.hints ?? {},
        tap: this.tap,
        onCatalog: () => {
          const live = this.supervisor.connection;
          if (!live) return;
          this.record(live).catch((error: unknown) => this.warn(error));
          this.context.onChange(this.name);
        },
      },
      debugging && { attach: debugging.attach, onDetach: () => this.detached(debugging) },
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

  /** Resolves once the first list is pinned. The cache is written meanwhile. */
  private record({ catalog, hints }: Connection): Promise<void> {
    const pinned = this.pin(catalog);
    // A start under a debugger skips the probe, and so learns nothing of the era.
    const learned = this.debugging ? (this.cache.read()?.hints ?? {}) : hints;
    const cached = this.recorded.then(async () =>
      this.cache.write({ catalog: await this.context.redactor.maskInTurns(catalog), hints: learned }),
    );
    this.recorded = Promise.allSettled([pinned, cached]).then(() => undefined);
    return pinned;
  }

  private async pin(catalog: Catalog): Promise<void> {
    if (this.isBuiltIn) await this.pins.pinNew(catalog.tools);
    else if (catalog.tools.length > 0 || !gapInTools(catalog)) await this.pins.pinFirst(catalog.tools);
  }

  private subscribe(connection: Connection): void {
    connection.watchResources([...this.watched.keys()]).catch((error: unknown) => this.warn(error));
  }

  private warn(error: unknown): void {
    this.context.onLog(this.name, { level: 'warning', text: PosternError.from(error).message });
  }

  private index(): typeof this.indexed {
    const source = this.supervisor.connection?.catalog ?? this.cache.read()?.catalog;
    if (source && this.indexed?.source !== source) {
      const { only, except } = this.current.toolFilter;
      const offered = withoutEchoes(source, this.context.gatewayId);
      const tools = offered.tools.filter(({ name }) => (only?.includes(name) ?? true) && !except?.includes(name));
      const problems = except ? [...offered.problems, ...nearMisses(except, tools, this.name)] : offered.problems;
      this.indexed = {
        source,
        catalog: { ...offered, tools, problems },
        tools: new Map(tools.map((tool) => [tool.name, tool])),
      };
    }
    return this.indexed;
  }
}
