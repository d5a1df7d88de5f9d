import type { Sandbox } from './sandbox.ts';

export type Framing = 'newline' | 'content-length';

export interface StdioLaunch {
  transport: 'stdio';
  command: string;
  args: string[];
  /** Added to the base environment. `null` removes a variable from it. */
  env: Record<string, string | null>;
  cwd: string;
  framing: Framing;
  /** What the entry asks for. The host narrows it by the user's own choice, and applies it. */
  sandbox?: Sandbox;
}

export type ProcessLaunch = Pick<StdioLaunch, 'command' | 'args' | 'env' | 'cwd'>;

export interface HttpLaunch {
  /** `http` is Streamable HTTP, and falls back to `sse`. */
  transport: 'http' | 'sse';
  url: string;
  headers: Record<string, string>;
  oauth?: OAuthSettings;
}

export interface OAuthSettings {
  clientId?: string;
  clientSecret?: string;
  clientMetadataUrl?: string;
  scopes?: string[];
  callbackPort?: number;
}

export interface SocketLaunch {
  transport: 'socket';
  /** `tcp://HOST:PORT` or `unix://PATH`. */
  url: string;
  framing: Framing;
}

/** All that decides what runs or is contacted when a server starts. */
export type Launch = StdioLaunch | HttpLaunch | SocketLaunch;
