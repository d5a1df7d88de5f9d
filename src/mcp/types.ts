import type {
  CallToolResult,
  CompleteRequest,
  CompleteResult,
  CreateMessageRequest,
  CreateMessageResult,
  ElicitRequest,
  ElicitResult,
  GetPromptResult,
  Progress,
  Prompt,
  ReadResourceResult,
  Resource,
  ResourceTemplateType,
  Root,
  ServerCapabilities,
  Tool,
} from '@modelcontextprotocol/client';
import type { PosternError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import type { Launch } from '../base/launch.ts';
import type { SecretStore } from '../base/secretStore.ts';
import type { CallTag, Tap } from '../base/wire.ts';

export type { CallToolResult, CreateMessageResult, ElicitResult, GetPromptResult, Progress, Prompt };
export type { ReadResourceResult, Resource, ResourceTemplateType as ResourceTemplate, Root, Tool };
export type ElicitParams = ElicitRequest['params'];
export type SampleParams = CreateMessageRequest['params'];
export type CompleteParams = CompleteRequest['params'];
export type Completion = CompleteResult['completion'];

/** All that a server offers. */
export interface Catalog {
  protocolVersion: string;
  serverInfo?: { name: string; version: string; title?: string };
  instructions?: string;
  capabilities: ServerCapabilities;
  tools: Tool[];
  resources: Resource[];
  resourceTemplates: ResourceTemplateType[];
  prompts: Prompt[];
  /** What was left out or cut short, and why. */
  problems: string[];
}

/** What one connection learned that spares the next a probe or a fallback. Plain JSON. */
export interface ConnectionHints {
  era?: 'legacy' | 'modern';
  transport?: 'sse';
}

/** The level of what Postern itself says of a server while the user waits for it. No server can use it. */
export const OWN_LEVEL = 'postern';

export interface LogLine {
  /** `stderr`, `OWN_LEVEL`, or the level of an MCP log message. */
  level: string;
  text: string;
}

/** What a server may ask of us. A capability is declared only where its function is given. */
export interface ServerRequests {
  roots(): Root[];
  elicit?(params: ElicitParams, signal: AbortSignal): Promise<ElicitResult>;
  sample?(params: SampleParams, signal: AbortSignal): Promise<CreateMessageResult>;
}

/** The user's part of an OAuth sign-in. */
export interface SignInBrowser {
  /** Opens the authorization page, with the user's consent. Resolves false when they decline. */
  open(url: URL, signal: AbortSignal): Promise<boolean>;
  /** The address at which the user's browser reaches a loopback address of ours, where the two differ. */
  externalUrl?(loopback: URL): Promise<URL>;
  /** The user asked to sign in, so a need that a server voiced earlier is met now, without waiting for another refusal. */
  readonly requested?: boolean;
}

export interface AuthOptions {
  /** The state folder, for the lock that lets one process at a time refresh a token. */
  home: string;
  secrets: SecretStore;
  /** Without it, a server that needs a sign-in fails with `sign_in_required`. */
  browser?: SignInBrowser;
  /** Told of each token, code and client secret before it is used, so that it is masked everywhere. */
  onSecret: (value: string) => void;
}

/** Attaches a debugger to a Node inspector's `ws://` address. It resolves once that has detached, and never rejects. */
export type AttachDebugger = (address: string) => Promise<void>;

export interface ConnectOptions {
  /** Called after the handshake, before anything is listed. It throws to give the connection up. */
  vet?(capabilities: ServerCapabilities): void;
  name: string;
  launch: Launch;
  /** Our own environment, where it is not `process.env`: the source of the base environment and of proxy variables. */
  env?: NodeJS.ProcessEnv;
  /** The silence allowed on a request. Time that the user spends answering the server does not count. */
  timeoutMs: number;
  hints: ConnectionHints;
  tap: Tap;
  requests: ServerRequests;
  auth: AuthOptions;
  /** Cancels the start, and ends whatever it began. */
  signal: AbortSignal;
  onLog: (line: LogLine) => void;
  /** Given each try's clock, which stands still while the user is answering the server or signing in. */
  onClock?: (clock: { readonly standsStill: boolean }) => void;
  /** Called for each inspector that the server announces. No time-out runs until it resolves. */
  attach?: AttachDebugger;
  /** A list changed, and `catalog` is the refreshed whole. */
  onCatalog: (catalog: Catalog) => void;
  onResourceUpdated: (uri: string) => void;
  /** The connection ended without `close()`. Its pending requests have been settled and its processes ended. */
  onLost: (cause: PosternError) => void;
}

export interface RequestOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export interface ToolRequest extends RequestOptions {
  tool: Tool;
  args: JsonObject;
  meta?: JsonObject;
  call: CallTag;
  /** Told the JSON-RPC id under which the call is sent. */
  onRequest?: (id: number) => void;
}

/**
 * A live connection to one server. Every failure is a `PosternError`. A tool call that may have reached the server
 * and got no answer fails as `outcome_unknown`, `timeout` or `cancelled`; `server_unreachable` means it was never sent.
 * Arguments and results are validated by the host, not here.
 */
export interface Connection {
  readonly catalog: Catalog;
  readonly hints: ConnectionHints;
  readonly pid: number | undefined;
  callTool(request: ToolRequest): Promise<CallToolResult>;
  readResource(uri: string, options?: RequestOptions): Promise<ReadResourceResult>;
  getPrompt(name: string, args: Record<string, string>, options?: RequestOptions): Promise<GetPromptResult>;
  /** Empty where the server offers no completion. */
  complete(params: CompleteParams, options?: RequestOptions): Promise<Completion>;
  /** Sets the whole set of resources to be told about. Does nothing where the server offers no subscriptions. */
  watchResources(uris: string[]): Promise<void>;
  rootsChanged(): void;
  /** Settles pending requests and ends the whole process tree. */
  close(): Promise<void>;
}
