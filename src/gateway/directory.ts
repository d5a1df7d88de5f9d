import { setTimeout as sleep } from 'node:timers/promises';
import { PosternError, type Failure } from '../base/errors.ts';
import { Emitter } from '../base/events.ts';
import type { Host } from '../host/host.ts';
import type { ServerView } from '../host/types.ts';
import type { Catalog, Prompt, Tool } from '../mcp/types.ts';
import { alwaysDenied } from '../policy/decide.ts';
import { listedTool } from './listedTool.ts';
import { mayBelongTo, publicName } from './names.ts';
import { usableServers } from './usable.ts';

const WAIT_WITH_CACHE_MS = 5000;
const WAIT_WITHOUT_CACHE_MS = 20_000;
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 60_000;

/** What a public name stands for. */
export interface Target {
  server: string;
  name: string;
}

export interface OfferedServer {
  name: string;
  catalog: Catalog;
}

/** What the host offers each agent, under which names. */
export class Directory {
  private readonly withheld = new Emitter<Failure>();
  /** Fires once for each fault, when an agent is first told of it. */
  readonly onDidWithhold = this.withheld.event;
  private readonly told = new Set<string>();
  private readonly woken = new Map<string, Promise<unknown>>();
  /** The servers that have never started for us, and when each may be tried again. */
  private readonly retries = new Map<string, { at: number; pauseMs: number }>();
  private readonly listed = new WeakMap<Tool, Tool>();
  private readonly targets = new Map<string, Target>();

  constructor(private readonly host: Host) {}

  /**
   * Starts each trusted server once, so that lists are true, but does not let a slow one hold up the rest:
   * it is listed as it was last seen, and a list change follows. So it is with one that failed and is tried again.
   */
  async wake(): Promise<void> {
    await this.host.servers.loading;
    await Promise.all(
      usableServers(this.host).map(({ name, source, fingerprint, catalog, state, failure }) => {
        const key = `${name}\0${source.file}\0${fingerprint}`;
        if (!this.woken.has(key)) {
          const patience = sleep(catalog ? WAIT_WITH_CACHE_MS : WAIT_WITHOUT_CACHE_MS, undefined, { ref: false });
          this.woken.set(key, Promise.race([this.start(name, key, FIRST_RETRY_MS), patience]));
        }
        const retry = this.retries.get(key);
        // Another try at a sign-in would put the same question to the user again.
        if (retry && retry.at <= performance.now() && state === 'failed' && failure?.code !== 'sign_in_required') {
          void this.start(name, key, Math.min(retry.pauseMs * 2, LONGEST_RETRY_MS));
        }
        return this.woken.get(key)!;
      }),
    );
  }

  private async start(name: string, key: string, pauseMs: number): Promise<void> {
    this.retries.delete(key);
    await this.host.servers
      .start(name)
      .catch(() => this.retries.set(key, { at: performance.now() + pauseMs, pauseMs }));
  }

  /** A server whose every tool is denied to the caller is left out whole, resources and prompts too. */
  async servers(caller: string): Promise<OfferedServer[]> {
    const policy = await this.host.rules.current();
    if (policy.unreadable) return [];
    return usableServers(this.host).flatMap(({ name, catalog }) =>
      catalog && !alwaysDenied(policy, caller, name)('') ? [{ name, catalog }] : [],
    );
  }

  async tools(caller: string): Promise<Tool[]> {
    const views = await Promise.all(
      usableServers(this.host).map(({ name }) => this.host.tools.offeredTo(caller, name)),
    );
    return views.flat().map(({ server, tool }) => {
      let listed = this.listed.get(tool);
      if (!listed) this.listed.set(tool, (listed = this.host.redactor.maskValue(listedTool(server, tool))));
      return listed;
    });
  }

  /** The faults in the state folder that keep tools out of the caller's list. */
  async faults(caller: string): Promise<Failure[]> {
    const policy = await this.host.rules.current();
    const faults = new Map<string, Failure>();
    for (const server of this.host.servers.list()) {
      const fault = !server.disabled && this.faultOf(server);
      if (fault && !alwaysDenied(policy, caller, server.name)('')) faults.set(fault.message, fault);
    }
    for (const [message, fault] of faults) if (this.told.size < this.told.add(message).size) this.withheld.fire(fault);
    return [...faults.values()];
  }

  private faultOf(server: ServerView): Failure | undefined {
    const { name, trust, failure } = server;
    if (trust !== 'trusted' || !server.catalog) {
      return failure?.code === 'state_unreadable' || failure?.code === 'state_unwritable' ? failure : undefined;
    }
    try {
      this.host.tools.hasPins(name);
      return undefined;
    } catch (error) {
      return PosternError.from(error).toJSON();
    }
  }

  async prompts(caller: string): Promise<Array<{ target: Target; prompt: Prompt }>> {
    return (await this.servers(caller)).flatMap(({ name: server, catalog }) =>
      catalog.prompts.map((prompt) => ({
        target: { server, name: prompt.name },
        prompt: { ...prompt, name: publicName(server, prompt.name) },
      })),
    );
  }

  knownTool(name: string): Target | undefined {
    return this.targets.get(name);
  }

  /** A name that is nobody's is split as it stands, so that the pipeline refuses it and records that. */
  async findTool(name: string): Promise<Target> {
    await this.host.servers.loading;
    const owners = this.host.servers.list().filter((server) => mayBelongTo(name, server.name));
    const search = (): Target | undefined => {
      for (const { name: server, catalog } of owners) {
        const tool = catalog?.tools.find((other) => publicName(server, other.name) === name);
        if (tool) return { server, name: tool.name };
      }
      return undefined;
    };
    const target = search() ?? (await this.wake().then(search));
    if (target) this.targets.set(name, target);
    const server = owners[0]?.name ?? name.split('__')[0]!;
    return target ?? { server, name: name.slice(name.startsWith(`${server}__`) ? server.length + 2 : 0) };
  }
}
