import { isObject, type JsonObject, textOf, withoutNulls } from '../../base/json.ts';
import { Clock } from '../../base/clock.ts';
import { argumentHeaders } from '../http/mirroredHeaders.ts';
import type { ServerTransport } from '../transport/types.ts';
import type {
  CallToolResult,
  Catalog,
  CompleteParams,
  Completion,
  Connection,
  ConnectionHints,
  ConnectOptions,
  GetPromptResult,
  ReadResourceResult,
  RequestOptions,
  ToolRequest,
} from '../types.ts';
import { LiveCatalog } from './catalog.ts';
import { Channel } from './channel.ts';
import { HEADER_MISMATCH, invalidResult, METHOD_NOT_FOUND, ServerError, URL_ELICITATION_REQUIRED } from './failures.ts';
import { negotiate, type Agreement, type StartOptions } from './negotiate.ts';
import { Requests } from './requests.ts';
import { ResourceCache } from './resourceCache.ts';
import { withoutResultType } from './resultTypes.ts';
import { faultInDepth, faultInPrompt, faultInResource, faultInToolResult } from './shapes.ts';
import { Subscriptions } from './subscriptions.ts';
import { followTask } from './tasks.ts';
import type { Wait } from './wait.ts';

const FAREWELL_MS = 500;
const LOG_LEVEL = /^(?:debug|info|notice|warning|error|critical|alert|emergency)$/;

export async function openSession(
  transport: ServerTransport,
  clock: Clock,
  options: StartOptions,
): Promise<Connection> {
  const channel = new Channel(transport);
  const session = new Session(await negotiate(channel, clock, options), channel, clock, options);
  await session.begin();
  return session;
}

class Session implements Connection {
  readonly hints: ConnectionHints;
  readonly pid: number | undefined;
  private readonly requests: Requests;
  private readonly lists: LiveCatalog;
  private readonly subscriptions: Subscriptions;
  private readonly cache = new ResourceCache();
  private readonly ended = new AbortController();
  private readonly mirrorsHeaders: boolean;
  private closing = false;
  /** Settles once the end of the connection has been told. */
  private told: Promise<void> | undefined;

  constructor(
    { client, era }: Agreement,
    private readonly channel: Channel,
    clock: Clock,
    private readonly options: ConnectOptions,
  ) {
    const { transport } = options.launch;
    const { signal } = this.ended;
    this.hints = transport === 'sse' ? { transport } : { era };
    this.pid = channel.transport.pid;
    void channel.whenClosed.then(() => this.ended.abort());
    this.requests = new Requests(client, channel, clock, options);
    this.mirrorsHeaders = this.requests.modern && transport === 'http';
    this.lists = new LiveCatalog(this.requests, this.mirrorsHeaders, signal, options.onCatalog);
    this.subscriptions = new Subscriptions(this.requests, this.catalog.capabilities, signal, {
      lists: () => this.lists.changed(),
      resource: (uri) => this.resourceUpdated(uri),
    });
    client.fallbackNotificationHandler = async ({ method, params }) => this.notified(method, params ?? {});
    channel.onLogMessage = (params) => this.logged(params);
    channel.transport.oncredentials = () => this.cache.credentialsChanged();
    channel.transport.onsession = () => {
      this.askForLogs();
      this.subscriptions.renew();
    };
  }

  get catalog(): Catalog {
    return this.lists.current;
  }

  async begin(): Promise<void> {
    const { transport, whenClosed } = this.channel;
    this.options.vet?.(this.catalog.capabilities);
    this.askForLogs();
    this.subscriptions.watchLists();
    await this.lists.load();
    if (transport.failure) throw transport.failure;
    this.told = whenClosed.then(async () => {
      await transport.close();
      if (transport.failure && !this.closing) this.options.onLost(transport.failure);
    });
  }

  async callTool(request: ToolRequest): Promise<CallToolResult> {
    try {
      const result = await this.requests.run('tools/call', request, (wait) => this.call(wait, request));
      if (result.isError === null) delete result.isError;
      if (result.structuredContent === null && !this.requests.modern) delete result.structuredContent;
      result.content ??= contentOfBare(result);
      return this.checked('tools/call', result, faultInToolResult);
    } catch (error) {
      if (error instanceof ServerError) await this.actOn(error, request);
      // Or the caller's next call would be given this dead connection, and not wait for the restart.
      if (this.channel.closed && this.channel.transport.failure) await this.told;
      throw error;
    }
  }

  async readResource(uri: string, options: RequestOptions = {}): Promise<ReadResourceResult> {
    const { cache, requests } = this;
    const { generation } = cache;
    return (
      cache.get(uri) ??
      requests.run('resources/read', options, async (wait) => {
        const answer = withoutResultType(await requests.converse(wait, 'resources/read', { uri }));
        if (Array.isArray(answer.contents)) {
          answer.contents = answer.contents.map((part: unknown) => (isObject(part) ? withoutNulls(part) : part));
        }
        const result = this.checked<ReadResourceResult>('resources/read', answer, faultInResource);
        // What depended on the user's input is never cached.
        if (wait.answers === 1) cache.keep(uri, result, generation);
        return result;
      })
    );
  }

  async getPrompt(name: string, args: Record<string, string>, options: RequestOptions = {}): Promise<GetPromptResult> {
    const { requests } = this;
    const params = { name, arguments: args };
    const result = await requests.run('prompts/get', options, (wait) => requests.converse(wait, 'prompts/get', params));
    return this.checked('prompts/get', withoutNulls(withoutResultType(result)), faultInPrompt);
  }

  async complete(params: CompleteParams, options?: RequestOptions): Promise<Completion> {
    const { capabilities, protocolVersion } = this.catalog;
    // The first revision has completion, but no capability for it.
    if (!capabilities.completions && protocolVersion > '2024-11-05') return { values: [] };
    try {
      const { completion } = await this.requests.ask('completion/complete', params, options);
      if (!isObject(completion) || !Array.isArray(completion.values)) return { values: [] };
      return { ...withoutNulls(completion), values: completion.values.filter((value) => typeof value === 'string') };
    } catch (error) {
      if (error instanceof ServerError && error.answer.code === METHOD_NOT_FOUND) return { values: [] };
      throw error;
    }
  }

  watchResources(uris: string[]): Promise<void> {
    return this.subscriptions.watchResources(uris);
  }

  rootsChanged(): void {
    // In the modern era a server asks for roots each time it needs them.
    if (!this.requests.modern) this.requests.client.sendRootsListChanged().catch(() => undefined);
  }

  async close(): Promise<void> {
    this.closing = true;
    // This cancels the subscriptions, which a server may wait for before it exits.
    this.ended.abort();
    if (this.requests.farewell) await new Clock().within(FAREWELL_MS, this.requests.farewell);
    await this.channel.transport.close();
  }

  private async call(wait: Wait, { tool, args, meta }: ToolRequest): Promise<JsonObject> {
    const { requests } = this;
    const asTask = !requests.modern && tool.execution?.taskSupport === 'required';
    const params: JsonObject = { name: tool.name, arguments: args, _meta: meta };
    if (asTask) params.task = {};
    const headers = this.mirrorsHeaders ? argumentHeaders(tool.inputSchema, args) : undefined;
    const result = await requests.converse(wait, 'tools/call', params, headers);
    const task = asTask ? result.task : result.resultType === 'task' && result;
    return withoutResultType(isObject(task) ? await followTask(requests, wait, task) : result);
  }

  /** Prepares for the caller's next try. The call itself is never sent again. */
  private async actOn({ answer }: ServerError, { signal = this.ended.signal }: ToolRequest): Promise<void> {
    if (answer.code === HEADER_MISMATCH) this.lists.changed('tools');
    const { elicitations } = isObject(answer.data) ? answer.data : ({} as JsonObject);
    if (answer.code !== URL_ELICITATION_REQUIRED || !Array.isArray(elicitations)) return;
    const questions = elicitations.map((params: unknown, index) => [index, { method: 'elicitation/create', params }]);
    await this.requests.client.answer(Object.fromEntries(questions), signal).catch(() => undefined);
  }

  private checked<T>(method: string, result: JsonObject, faultIn: (result: JsonObject) => string | undefined): T {
    const fault = faultInDepth(result) ?? faultIn(result);
    if (fault) throw invalidResult(this.options.name, method, fault);
    return result as T;
  }

  private askForLogs(): void {
    const wanted = !this.requests.modern && this.catalog.capabilities.logging;
    if (wanted) this.requests.tell('logging/setLevel', { level: 'debug' });
  }

  private notified(method: string, { uri }: JsonObject): void {
    const list = /^notifications\/(tools|prompts|resources)\/list_changed$/.exec(method)?.[1];
    if (list === 'resources') this.cache.clear();
    if (list) this.lists.changed(list as 'tools' | 'prompts' | 'resources');
    if (method === 'notifications/resources/updated' && typeof uri === 'string') this.resourceUpdated(uri);
  }

  private logged({ level, logger, data }: JsonObject): void {
    const text = textOf(data ?? null);
    this.options.onLog({
      level: typeof level === 'string' && LOG_LEVEL.test(level) ? level : 'info',
      text: typeof logger === 'string' ? `${logger}: ${text}` : text,
    });
  }

  private resourceUpdated(uri: string): void {
    this.cache.updated(uri);
    this.options.onResourceUpdated(uri);
  }
}

/** What a server put in place of `content`, such as the `toolResult` of the first drafts, would otherwise reach nobody. */
function contentOfBare({
  content: _content,
  structuredContent,
  isError: _isError,
  _meta,
  ...rest
}: JsonObject): unknown[] {
  const isEmpty = structuredContent !== undefined || Object.keys(rest).length === 0;
  return isEmpty ? [] : [{ type: 'text', text: textOf(rest.toolResult ?? rest) }];
}
