import type { FetchLike } from '@modelcontextprotocol/client';
import type { HttpLaunch } from '../../base/launch.ts';
import type { Tap } from '../../base/wire.ts';
import type { AuthOptions } from '../types.ts';

/** One server's sign-in: whose it is, and where it is kept. */
export interface Account {
  name: string;
  launch: HttpLaunch;
  auth: AuthOptions;
}

export interface AuthorizeOptions extends Account {
  tap: Tap;
  /** Also reaches the authorization server, so it must not add the launch's headers. */
  fetch: FetchLike;
  /** Fires when the connection ends. */
  signal: AbortSignal;
  /** Holds the connection's time-outs until `work` settles. */
  whileUserActs: <T>(work: Promise<T>) => Promise<T>;
}

/** What a server's refusal said. */
export interface Challenge {
  /** The token is good, but does not cover the request. */
  stepUp: boolean;
  scope?: string;
  resourceMetadataUrl?: string;
}
