import type { ServerView } from '../host/types.ts';
import type { Tool } from '../mcp/types.ts';

/** What the editor gives as `initializationOptions`. */
export interface StartOptions {
  home: string;
}

/** One configured server, as the editor tells of it. */
export interface KnownServer extends Pick<ServerView, 'name' | 'state'> {
  /** Where it is defined, and by which name there. */
  entries: Array<{ file: string; key: string }>;
  /** What the Servers view says of it, such as "not trusted". */
  status: string;
  startable: boolean;
  stoppable: boolean;
  debuggable: boolean;
}

/** The editor's notification. The language server asks for nothing and starts nothing. */
export const UPDATE = 'postern/update';

export interface Update {
  folders: string[];
  servers: KnownServer[];
  /** The tools of the servers whose catalog is new, masked. Without `tools`, none is known. */
  catalogs: Array<{ server: string; tools?: Tool[] }>;
}

export interface CallsTarget {
  file: string;
  /** One call's place in the file. Without it, all of them. */
  index?: number;
}

export interface EntryTarget {
  file: string;
  key: string;
}
