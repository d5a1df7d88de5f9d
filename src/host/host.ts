import { PosternError } from '../base/errors.ts';
import { Emitter, type Disposable } from '../base/events.ts';
import { Underway } from '../base/underway.ts';
import type { Tap } from '../base/wire.ts';
import { watchFiles } from '../config/watch.ts';
import type {
  CompleteParams,
  Completion,
  Connection,
  GetPromptResult,
  ReadResourceResult,
  RequestOptions,
} from '../mcp/types.ts';
import { RuleBook } from '../policy/ruleBook.ts';
import { Audit } from '../records/audit/audit.ts';
import { Capture } from '../records/capture/capture.ts';
import { OtlpExport, type Peer } from '../records/otlp/export.ts';
import { Redactor } from '../records/redactor.ts';
import { UndoStore } from '../records/undo/store.ts';
import { Approvals } from './approvals.ts';
import { Delivery, type Deliveries } from './delivery/delivery.ts';
import { Judge } from './judge.ts';
import { Lineage } from './lineage.ts';
import { Pipeline } from './pipeline.ts';
import { Plans } from './plans/plans.ts';
import type { Probe, ProbeOptions } from './probe.ts';
import { maskedProgress } from './progress.ts';
import { checkPromptArguments } from './prompts.ts';
import type { Server } from './server.ts';
import { ServerSet, type Servers } from './servers.ts';
import { Stages } from './stages.ts';
import { Tools } from './tools.ts';
import type { CallRequest, CallResult, HostOptions, UserCall } from './types.ts';

/** The engine under the editor, the CLI and the gateway. Making one reads the config and starts nothing. */
export class Host {
  readonly redactor = new Redactor();
  readonly capture: Capture;
  readonly audit: Audit;
  readonly undo: UndoStore;
  readonly rules: RuleBook;
  readonly tools: Tools;
  readonly plans: Plans;
  readonly stages: Stages;
  readonly otlp: OtlpExport;
  private readonly userCalled = new Emitter<UserCall>();
  readonly onUserCall = this.userCalled.event;
  private readonly serverSet: ServerSet;
  private readonly approvals: Approvals;
  private readonly pipeline: Pipeline;
  private readonly delivery: Delivery;
  private readonly calls = new Underway();
  private readonly watching: Array<Disposable & { files: string }> = [];
  private closing: Promise<void> | undefined;

  constructor(readonly options: HostOptions) {
    const { home, folders, limits, recording, captureFile: file } = options;
    const { redactor } = this;
    this.capture = new Capture({ home, folders, redactor, recording, file, maxBytes: limits?.captureBytes });
    const audit = (this.audit = new Audit({ home, maxBytes: limits?.auditBytes }));
    const undo = (this.undo = new UndoStore({
      home,
      audit,
      folders: () => options.folders,
      maxBytes: limits?.undoBytes,
    }));
    const rules = (this.rules = new RuleBook(home, folders, options.restrictingPolicies));
    const servers = (this.serverSet = new ServerSet(options, redactor, this.capture));
    const tools = (this.tools = new Tools(servers, rules));
    const judge = new Judge(options, servers, tools, rules, redactor);
    const approvals = (this.approvals = new Approvals({ options, judge, servers, tools, rules, undo }));
    this.plans = new Plans({ options, servers, tools, judge, approvals, audit, undo, redactor });
    const named = (name: string): Server | undefined => servers.all().find((server) => server.name === name);
    const stages = (this.stages = new Stages({ home, redactor, named }));
    const lineage = new Lineage(servers.gatewayId, stages, redactor);
    const gate = (): Pipeline => this.pipeline;
    const delivery = (this.delivery = new Delivery({ options, gate, servers, judge, stages, audit, redactor }));
    this.pipeline = new Pipeline({ servers, judge, approvals, audit, undo, redactor, stages, lineage, delivery });
    for (const source of [rules, tools]) source.onDidChange(() => delivery.hasten());

    rules.onDidChange(() => this.watch());
    this.otlp = new OtlpExport({
      home,
      redactor,
      peerOf: (name) => peerOf(named(name)),
      loadFetch: async () => (await import('../mcp/http/proxy.ts')).proxiedFetch(options.env),
    });
    audit.onDidFinish((call) => this.otlp.add(call));

    servers.onDidReplace((name) => rules.lapse(name));
    servers.onDidChange((name) => {
      if (name !== undefined) return;
      rules.setFolders(options.folders);
      this.watch();
    });
    this.watch();
  }

  get servers(): Servers {
    return this.serverSet;
  }

  get deliveries(): Deliveries {
    return this.delivery;
  }

  /** By which other gateways, and this one, know it. New for each host. */
  get gatewayId(): string {
    return this.serverSet.gatewayId;
  }

  /** Throws a `PosternError` when the call is refused or gets no valid answer. A tool's own error is a result. */
  async callTool(request: CallRequest): Promise<CallResult> {
    const call = this.calls.track(this.pipeline.call(request));
    void request.plans?.calls.track(call);
    if (request.caller.kind === 'user' && this.userCalled.hasListeners) this.tellOf(request, call);
    return await call;
  }

  readResource(server: string, uri: string, options?: RequestOptions): Promise<ReadResourceResult> {
    return this.request(server, options, (connection, own) => connection.readResource(uri, own));
  }

  getPrompt(
    server: string,
    name: string,
    args: Record<string, string>,
    options?: RequestOptions,
  ): Promise<GetPromptResult> {
    return this.request(server, options, (connection, own) => {
      checkPromptArguments(server, connection.catalog, name, args);
      return connection.getPrompt(name, args, own);
    });
  }

  complete(server: string, params: CompleteParams, options?: RequestOptions): Promise<Completion> {
    return this.request(server, options, (connection, own) => connection.complete(params, own));
  }

  /** While it is held, `servers.onResourceUpdated` tells of changes to the resource, also after a restart. */
  watchResource(name: string, uri: string): Disposable {
    let server = this.serverSet.find(name);
    server.watch(uri, 1);
    const following = this.serverSet.onDidChange(() => {
      const successor = this.serverSet.all().find((other) => other.name === name && other !== server);
      if (successor) (server = successor).watch(uri, 1);
    });
    return {
      dispose: () => {
        following.dispose();
        server.watch(uri, -1);
      },
    };
  }

  /** Starts or contacts a server apart from its supervised connection. Whoever opens a probe closes it. */
  async probe(name: string, options: ProbeOptions): Promise<Probe> {
    await this.serverSet.loading;
    try {
      return await this.serverSet.find(name).probe(options);
    } catch (error) {
      throw this.serverSet.masked(error);
    }
  }

  /** While it is held, `tap` sees the server's supervised traffic, unmasked. */
  watchWire(name: string, tap: Tap): Disposable {
    const { onlookers } = this.serverSet.find(name);
    onlookers.add(tap);
    return { dispose: () => void onlookers.delete(tap) };
  }

  /** Withdraws approvals, stops every server, and writes out the records. */
  close(): Promise<void> {
    return (this.closing ??= (async () => {
      for (const watcher of this.watching) watcher.dispose();
      this.approvals.withdrawAll();
      const plansEnded = this.plans.close();
      await this.delivery.close(() => this.serverSet.close());
      await Promise.allSettled([this.calls.settled(), plansEnded]);
      await Promise.all([this.audit.close(), this.capture.close(), this.stages.close(), this.otlp.close()]);
    })());
  }

  private tellOf({ server, tool, args }: CallRequest, call: Promise<CallResult>): void {
    void call.then(
      ({ args: sent, result }) => this.userCalled.fire({ server, tool, args: sent, outcome: { result } }),
      (error: unknown) =>
        this.userCalled.fire({ server, tool, args, outcome: { failure: PosternError.from(error).toJSON() } }),
    );
  }

  private async request<T>(
    name: string,
    options: RequestOptions | undefined,
    send: (connection: Connection, options: RequestOptions) => Promise<T>,
  ): Promise<T> {
    await this.serverSet.loading;
    try {
      const connection = await this.serverSet.find(name).supervisor.ready(options?.signal);
      return await send(connection, { ...options, onProgress: maskedProgress(options?.onProgress, this.redactor) });
    } catch (error) {
      throw this.serverSet.masked(error);
    }
  }

  private watch(): void {
    if (!this.options.watch || this.closing) return;
    const { serverSet, rules } = this;
    const groups: Array<[string[], () => void]> = [
      [serverSet.files, () => serverSet.reload()],
      [serverSet.stateFiles, () => serverSet.recheckTrust()],
      [[...rules.files, ...rules.schemaFiles], () => void rules.current()],
    ];
    // A group whose files are the same keeps its watcher, which may be about to report a change.
    for (const [index, [paths, onChange]] of groups.entries()) {
      const files = JSON.stringify(paths);
      if (files === this.watching[index]?.files) continue;
      this.watching[index]?.dispose();
      this.watching[index] = { ...watchFiles(paths, onChange), files };
    }
    // A schema may have been saved between our reading it and our watching it.
    if (rules.schemaFiles.length > 0) void rules.current();
  }
}

function peerOf(server: Server | undefined): Peer | undefined {
  const { launch, catalog } = server?.view() ?? { launch: undefined, catalog: undefined };
  const url = launch && 'url' in launch ? launch.url : undefined;
  return launch && { transport: launch.transport, url, protocolVersion: catalog?.protocolVersion };
}
