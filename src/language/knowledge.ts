import { comparable } from '../base/realPath.ts';
import type { Tool } from '../mcp/types.ts';
import { textGlob } from '../policy/globs.ts';
import type { KnownServer, Update } from './protocol.ts';

export interface KnownTool {
  server: string;
  tool: Tool;
}

/** What the editor last told of the workspace and its servers. */
export class Knowledge {
  /** Until it is, every name would look unknown. */
  told = false;
  folders: string[] = [];
  servers: KnownServer[] = [];
  private readonly catalogs = new Map<string, Tool[] | undefined>();

  update({ folders, servers, catalogs }: Update): void {
    this.told = true;
    this.folders = folders;
    this.servers = servers;
    for (const { server, tools } of catalogs) this.catalogs.set(server, tools);
    const names = new Set(servers.map(({ name }) => name));
    for (const name of this.catalogs.keys()) if (!names.has(name)) this.catalogs.delete(name);
  }

  named(name: unknown): KnownServer | undefined {
    return this.servers.find((server) => server.name === name);
  }

  /** The server that a file's entry became, which may go by another name. */
  definedAt(file: string, key: string): KnownServer | undefined {
    return this.servers.find(({ entries }) =>
      entries.some((entry) => entry.key === key && comparable(entry.file) === comparable(file)),
    );
  }

  /** Nothing for a server that has never been started. */
  toolsOf(server: KnownServer | undefined): Tool[] | undefined {
    return server && this.catalogs.get(server.name);
  }

  serversMatching(glob: unknown): KnownServer[] {
    const matches = matcherOf(glob);
    return this.servers.filter(({ name }) => matches(name));
  }

  toolsMatching(serverGlob: unknown, toolGlob?: unknown): KnownTool[] {
    const matches = matcherOf(toolGlob);
    return this.serversMatching(serverGlob).flatMap((server) =>
      (this.toolsOf(server) ?? []).flatMap((tool) => (matches(tool.name) ? { server: server.name, tool } : [])),
    );
  }
}

/** As in a rule, an absent glob matches all. One that is only half typed matches nothing. */
export function matcherOf(glob: unknown): (name: string) => boolean {
  try {
    return typeof glob === 'string' ? textGlob(glob) : () => true;
  } catch {
    return () => false;
  }
}
