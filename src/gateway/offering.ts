import { PosternError } from '../base/errors.ts';
import type { Disposable } from '../base/events.ts';
import type {
  CompleteParams,
  Completion,
  GetPromptResult,
  Prompt,
  ReadResourceResult,
  RequestOptions,
  Resource,
  ResourceTemplate,
  Tool,
} from '../mcp/types.ts';
import type { OfferedServer, Target } from './directory.ts';
import { listedResources, listedTemplates, routeResource, type ResourceRoute } from './resources.ts';
import type { Toolbox, ToolboxParts } from './toolbox.ts';

/** Resources that one session or one subscription may watch. */
export const MAX_WATCHED = 1000;

export type ListKind = 'tools' | 'prompts' | 'resources';

/** All that one agent is offered, with secrets masked. It remembers what it listed, so that it can tell of changes. */
export class Offering {
  private readonly served = new Map<() => Promise<unknown>, { kind: ListKind; text: string }>();
  private readonly watches = new Map<unknown, { count: number; held: Disposable[] }>();

  constructor(
    private readonly parts: ToolboxParts,
    readonly toolbox: Toolbox,
    private readonly onResourceUpdated: (uri: string) => void,
  ) {}

  readonly tools: () => Promise<Tool[]> = this.list('tools', () => this.toolbox.list());

  readonly prompts: () => Promise<Prompt[]> = this.list('prompts', async () =>
    this.masked((await this.allPrompts()).map(({ prompt }) => prompt)),
  );

  readonly resources: () => Promise<Resource[]> = this.list('resources', async () =>
    this.masked(listedResources(await this.servers())),
  );

  readonly templates: () => Promise<ResourceTemplate[]> = this.list('resources', async () =>
    this.masked(listedTemplates(await this.servers())),
  );

  get gatewayId(): string {
    return this.parts.host.gatewayId;
  }

  /** The lists that are no longer as the agent last got them. */
  async changedLists(): Promise<Set<ListKind>> {
    const changed = new Set<ListKind>();
    for (const [build, served] of this.served) {
      const text = JSON.stringify(await build());
      if (text !== served.text) changed.add(served.kind);
      served.text = text;
    }
    return changed;
  }

  async read(uri: string, options: RequestOptions): Promise<ReadResourceResult['contents']> {
    const route = await this.route(uri);
    const { contents } = await this.parts.host.readResource(route.server, route.uri, options);
    return this.masked(contents.map((item) => (item.uri === route.uri ? { ...item, uri } : item)));
  }

  async prompt(name: string, args: Record<string, string>, options: RequestOptions): Promise<GetPromptResult> {
    const target = await this.findPrompt(name);
    return this.masked(await this.parts.host.getPrompt(target.server, target.name, args, options));
  }

  async complete({ ref, argument, context }: CompleteParams, options: RequestOptions): Promise<Completion> {
    const { server, ...own } = await (ref.type === 'ref/prompt' ? this.findPrompt(ref.name) : this.route(ref.uri));
    return this.masked(await this.parts.host.complete(server, { ref: { ...ref, ...own }, argument, context }, options));
  }

  refusalToWatch(more: number): PosternError | undefined {
    if ([...this.watches.values()].reduce((sum, { count }) => sum + count, more) <= MAX_WATCHED) return undefined;
    return new PosternError('limit_exceeded', `At most ${MAX_WATCHED} resources can be watched.`, 'Watch fewer.');
  }

  /** Tells of updates to these resources until `unwatch` is called with the same key. */
  async watch(key: unknown, uris: string[]): Promise<void> {
    const { host } = this.parts;
    const held: Disposable[] = [];
    this.unwatch(key);
    const refusal = this.refusalToWatch(uris.length);
    if (refusal) throw refusal;
    this.watches.set(key, { count: uris.length, held });
    await Promise.all(
      uris.map(async (uri) => {
        const route = await this.route(uri);
        if (this.watches.get(key)?.held !== held) return;
        held.push(
          host.watchResource(route.server, route.uri),
          host.servers.onResourceUpdated((updated) => {
            if (updated.server === route.server && updated.uri === route.uri) this.onResourceUpdated(uri);
          }),
        );
      }),
    );
  }

  unwatch(key: unknown): void {
    for (const held of this.watches.get(key)?.held ?? []) held.dispose();
    this.watches.delete(key);
  }

  close(): void {
    for (const key of this.watches.keys()) this.unwatch(key);
  }

  private list<T>(kind: ListKind, build: () => Promise<T>): () => Promise<T> {
    return async () => {
      const items = await build();
      this.served.set(build, { kind, text: JSON.stringify(items) });
      return items;
    };
  }

  private masked<T>(value: T): Promise<T> {
    return this.parts.host.redactor.maskInTurns(value);
  }

  private async servers(): Promise<OfferedServer[]> {
    await this.parts.directory.wake();
    return this.parts.directory.servers(this.toolbox.caller);
  }

  private async allPrompts(): Promise<Array<{ target: Target; prompt: Prompt }>> {
    await this.parts.directory.wake();
    return this.parts.directory.prompts(this.toolbox.caller);
  }

  private async findPrompt(name: string): Promise<Target> {
    const found = (await this.allPrompts()).find(({ prompt }) => prompt.name === name);
    if (!found) throw new PosternError('not_found', `There is no prompt named ${name}.`, 'List the prompts again.');
    return found.target;
  }

  private async route(uri: string): Promise<ResourceRoute> {
    return routeResource(await this.servers(), uri, this.toolbox.links.get(uri));
  }
}
