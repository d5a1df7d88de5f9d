export type Framing = 'newline' | 'content-length';

export interface StdioLaunch {
  transport: 'stdio';
  command: string;
  args: string[];
  /** Added to the base environment. `null` removes a variable from it. */
  env: Record<string, string | null>;
  cwd: string;
  framing: Framing;
}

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
