import type { Failure, FieldError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import type { Sandbox } from '../base/sandbox.ts';
import type { SecretStore } from '../base/secretStore.ts';
import type { CallTag } from '../base/wire.ts';
import type { AskInput, ConfigOptions, ServerDefinition } from '../config/types.ts';
import type {
  CallToolResult,
  Catalog,
  CreateMessageResult,
  ElicitParams,
  ElicitResult,
  RequestOptions,
  SampleParams,
  SignInBrowser,
  Tool,
} from '../mcp/types.ts';
import type { Caller, Rule, RuleView } from '../policy/types.ts';
import type { CallOutcome, CallRecord, CallSource, Effect, FileChange, StorageLimits } from '../records/types.ts';
import type { PlanSession } from './plans/session.ts';
import type { PlanAnswer, PlanRequest } from './plans/types.ts';

export interface HostOptions extends ConfigOptions {
  shell: Shell;
  secrets: SecretStore;
  /** Restricted Mode: servers that the workspace defines never start. */
  restricted?: boolean;
  /** Follow config and state files as they change. For hosts that outlive one command. */
  watch?: boolean;
  /** Whether frames are kept in the state folder. */
  recording: boolean;
  /** Also write this host's frames to this file. */
  captureFile?: string;
  limits?: Partial<StorageLimits>;
  /** How long an approval may wait. Five minutes unless set. */
  approvalTimeoutMs?: number;
  /** Further policy files. As in a workspace's, only their ask and deny rules count. */
  restrictingPolicies?: string[];
  /** It serves other people's agents, so no window of theirs can approve a call. */
  shared?: boolean;
}

/** What the host asks of the person at the editor or the terminal. Where a function is absent, the answer is no. */
export interface Shell {
  /** A sandbox is a yes, on that condition. */
  confirmTrust?(server: ServerView, signal: AbortSignal): Promise<boolean | Sandbox>;
  /** The signal fires when the request is withdrawn. An answer after that is ignored. */
  approve?(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer>;
  approvePlan?(request: PlanRequest, signal: AbortSignal): Promise<PlanAnswer>;
  askInput?: AskInput;
  elicit?(server: string, params: ElicitParams, signal: AbortSignal): Promise<ElicitResult>;
  /** Asked at each server start. Resolves to nothing where no model can be had. */
  sampler?(): Promise<Sampler | undefined>;
  browser?(server: string): SignInBrowser;
}

/** Gets the user's approval, then the model's answer. */
export type Sampler = (server: string, params: SampleParams, signal: AbortSignal) => Promise<CreateMessageResult>;

export type ServerState = 'stopped' | 'starting' | 'running' | 'stopping' | 'restarting' | 'failed';

/** A server as shells show it. Secrets in the definition are masked. */
export interface ServerView extends Omit<ServerDefinition, 'secrets'> {
  state: ServerState;
  /** `changed`: trusted once, with other launch settings. `restricted`: Restricted Mode forbids it. */
  trust: 'trusted' | 'untrusted' | 'changed' | 'restricted';
  /** The whole command line or URL, quoted so that each argument can be told apart. */
  commandLine: string;
  /** What it runs in: all that both its entry and the user's own choice allow. */
  sandbox?: Sandbox;
  chosenSandbox?: Sandbox;
  /** Why it is `failed` or `restarting`. */
  failure?: Failure;
  pid?: number;
  /** The live catalog, or else the last known one. */
  catalog?: Catalog;
}

export interface ToolView {
  server: string;
  tool: Tool;
  /** What the tool's definition alone suggests. Each call is still judged with its arguments. */
  risk: 'read' | 'write' | 'destructive';
  /** Set while the definition differs from the accepted one, or none was accepted. */
  change?: ToolChange;
  /** Signs of a poisoned description, in plain words. */
  flags: string[];
  /** The user hid it from agents. */
  switchedOff: boolean;
}

export interface ToolChange {
  /** Absent for a tool that came after the server's first list. */
  before?: Tool;
  after: Tool;
  /** The user trusted the server with `watch`, and so writes it. Only agents are held up by the change. */
  watched?: boolean;
}

export interface CallRequest extends RequestOptions {
  server: string;
  tool: string;
  args: unknown;
  caller: Caller;
  /** The id of the token that the call came with. A queued call is dropped when that is revoked. */
  tokenId?: string;
  /** The plans of the one agent session that makes the call. */
  plans?: PlanSession;
  /** The caller's own words on why it makes the call. */
  reason?: string;
  /** Where it is not plain from the caller. */
  source?: CallSource;
  /** The caller's `_meta`, with any `traceparent` and `postern/context`. */
  meta?: JsonObject;
  /** Judge it against the server's last known catalog, and start nothing. Such a call can't be sent. */
  offline?: boolean;
  /** Told the call's ids before anything else happens. */
  onBegin?: (call: CallTag) => void;
  /** Told when the call starts to wait for approval, and when it is sent. */
  onStage?: (stage: 'approval' | 'sent') => void;
  /** Told what the audit records of the call, however it ends. */
  onEnd?: (entry: CallRecord & CallOutcome) => void;
}

export interface CallResult {
  id: string;
  traceId: string;
  /** Secrets in it are masked when the caller is an agent. */
  result: CallToolResult;
  /** What was sent, which the user may have edited. */
  args: JsonObject;
  /** Why the call was allowed. */
  why: string;
  durationMs: number;
  effect?: Effect;
}

/** How a call that a person made ended. Nothing in it is masked. */
export interface UserCall {
  server: string;
  tool: string;
  args: unknown;
  outcome: { result: CallToolResult } | { failure: Failure };
}

/** One question to the user. Plain JSON. */
export interface ApprovalRequest {
  /** New for each question, also when the same call asks again after an edit. */
  id: string;
  callId: string;
  caller: Caller;
  /** The caller's own words: a claim, not a fact. */
  reason?: string;
  server: string;
  tool: Tool;
  args: JsonObject;
  /** Why this call asks, in plain words. */
  risks: string[];
  /** For a built-in check: its command, and the manifest's lines behind it. */
  runs?: string[];
  /** The `ask` rule that matched. */
  rule?: RuleView;
  /** A prediction from the arguments. */
  changes: FileChange[];
  /** The local files that the arguments name. */
  paths: string[];
  /** Why the call can't be undone, or can be only in part. Absent when undo covers it. */
  noUndo?: string;
  toolChange?: ToolChange;
  /** What may be allowed from now on, narrowest first. Empty where no rule could stop this call from asking. */
  offers: Array<{ rule: Rule; summary: string }>;
  /** The user's last edit and why it was refused. `args` is then still what it was before that edit. */
  rejectedEdit?: { args: unknown; errors: FieldError[] };
  /** Epoch milliseconds. */
  expiresAt: number;
}

export type ApprovalAnswer =
  /** `acceptChange` also accepts the tool's changed definition. `flag` marks an answer given by `--yes`. */
  | { choice: 'once'; acceptChange?: boolean; flag?: boolean }
  /** `offer` is an index into `offers`. */
  | { choice: 'window' | 'always'; offer: number }
  /** The edited call is validated and decided afresh, and shown again unless a rule denies it. */
  | { choice: 'edit'; args: unknown }
  /** `flag`: the question came again after `--yes`, and nobody is there to see what changed. */
  | { choice: 'deny'; message?: string; flag?: boolean };
