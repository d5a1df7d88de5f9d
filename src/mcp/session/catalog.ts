import { PosternError } from '../../base/errors.ts';
import { Backoff } from '../backoff.ts';
import type { Catalog } from '../types.ts';
import { METHOD_NOT_FOUND, ServerError } from './failures.ts';
import { LISTS, readList, type Listing, type ListName } from './lists.ts';
import type { Requests } from './requests.ts';

const NAMES = Object.keys(LISTS) as ListName[];

/** Whether one of a catalog's `problems` says that a whole list is unknown or out of date. */
export function isListFailure(problem: string): boolean {
  return /^The [a-z ]+s could not be (?:listed|refreshed)/.test(problem);
}

/** A server's four lists, kept up to date. */
export class LiveCatalog {
  current: Catalog;
  private readonly listings = new Map<ListName, Listing & { failure?: string }>();
  private readonly stale = new Set<ListName>();
  private readonly backoff = new Backoff();
  private busy = true;

  constructor(
    private readonly requests: Requests,
    private readonly mirrorsHeaders: boolean,
    private readonly closed: AbortSignal,
    private readonly onChange: (catalog: Catalog) => void,
  ) {
    this.current = this.assemble();
  }

  async load(): Promise<void> {
    this.changed();
    // Many servers add tools just after the handshake, and say so while the first lists are on their way.
    for (let round = 0; round < 2 && this.stale.size > 0; round++) await this.refresh(round === 0);
    this.busy = false;
    void this.follow();
  }

  /** Without a capability, every list that the server has declared. */
  changed(capability?: 'tools' | 'prompts' | 'resources'): void {
    for (const name of NAMES) {
      const own = LISTS[name].capability;
      if (capability ? own === capability : this.current.capabilities[own]) this.stale.add(name);
    }
    void this.follow();
  }

  private async follow(): Promise<void> {
    if (this.busy) return;
    this.busy = true;
    while (this.stale.size > 0 && !this.closed.aborted) {
      const changed = await this.refresh(false);
      if (changed && !this.closed.aborted) this.onChange(this.current);
      // A server that announces a change whenever it is listed is asked less and less often.
      if (changed) this.backoff.reset();
      if (this.stale.size > 0) await this.backoff.wait(this.closed);
    }
    this.busy = false;
  }

  /** Whether anything differs afterwards. */
  private async refresh(first: boolean): Promise<boolean> {
    const names = [...this.stale];
    this.stale.clear();
    const changes = await Promise.all(names.map((name) => this.read(name, first)));
    if (changes.includes(true)) this.current = this.assemble();
    return changes.includes(true);
  }

  private async read(name: ListName, first: boolean): Promise<boolean> {
    const before = this.listings.get(name);
    const after = await readList(this.requests, name, this.mirrorsHeaders).catch((error: unknown) => {
      const failure = PosternError.from(error);
      const answered = ['server_error', 'invalid_result', 'frame_too_large'].includes(failure.code);
      if (first && !answered && (name === 'tools' || this.closed.aborted)) throw failure;
      // Servers with resources often have no templates, and no method for them either.
      const absent = failure instanceof ServerError && failure.answer.code === METHOD_NOT_FOUND && name !== 'tools';
      const effect = before ? 'could not be refreshed, so the earlier list is shown' : 'could not be listed';
      const problem = `The ${LISTS[name].noun}s ${effect}. ${failure.message}`;
      return { items: [], problems: [], ...before, failure: absent ? undefined : problem };
    });
    this.listings.set(name, after);
    return !before || JSON.stringify(before) !== JSON.stringify(after);
  }

  private assemble(): Catalog {
    const { client } = this.requests;
    const items = <Name extends ListName>(name: Name): Catalog[Name] =>
      (this.listings.get(name)?.items ?? []) as Catalog[Name];
    const info = client.getServerVersion();
    const instructions = client.getInstructions();
    return {
      protocolVersion: client.getNegotiatedProtocolVersion() ?? '',
      ...(info?.name && {
        serverInfo: { name: info.name, version: info.version, ...(info.title && { title: info.title }) },
      }),
      ...(instructions && { instructions }),
      capabilities: client.getServerCapabilities() ?? {},
      tools: items('tools'),
      resources: items('resources'),
      resourceTemplates: items('resourceTemplates'),
      prompts: items('prompts'),
      problems: NAMES.flatMap((name) => {
        const { problems = [], failure = [] } = this.listings.get(name) ?? {};
        return problems.concat(failure);
      }),
    };
  }
}
