import type { ErrorCode } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';

/** A change to one local file: predicted before a call, or observed after it. */
export interface FileChange {
  path: string;
  kind: 'create' | 'modify' | 'delete' | 'move';
  movedTo?: string;
  /** The text on each side. Absent where the file does not exist, or where `note` says why it can't be shown. */
  before?: string;
  after?: string;
  note?: string;
  /** The arguments ask for a trial only, so the prediction is that the file stays as it is. */
  dryRun?: boolean;
}

/** What a call really did to the local files that it named. */
export interface Effect {
  changed: Array<Pick<FileChange, 'path' | 'kind'>>;
  /** Set when the call reported success but changed nothing, or something other than the prediction. */
  flag?: 'no-change' | 'differs';
  /** In the audit: how many more files changed than `changed` lists. */
  unlisted?: number;
  undoable: boolean;
}

/** How far a call has come. `received` covers starting the server and deciding; `checked` is its effect on files. */
export type Stage = 'received' | 'approval' | 'queued' | 'sent' | 'answered' | 'checked';

/** The way by which a call reached the host. `agent` is the built-in one. */
export type CallSource = 'editor' | 'cli' | 'extension' | 'gateway' | 'agent';

export type DecidedBy = 'risk' | 'rule' | 'grant' | 'plan' | 'user' | 'flag' | 'host';

/** What is known of a call once it has been decided. */
export interface CallRecord {
  id: string;
  /** ISO 8601, on the host's clock. */
  time: string;
  caller: string;
  server: string;
  tool: string;
  /** The arguments with secrets masked and long values shortened. */
  args: JsonObject;
  /** Whether `args` is exactly what was sent, so that the call can be made again from it. */
  argsComplete: boolean;
  /** The reason that the caller stated. */
  reason?: string;
  decision: 'allow' | 'deny';
  /** `flag` is `--yes`. `host` is a refusal before policy: an unknown tool, invalid arguments, no approver. */
  decidedBy: DecidedBy;
  /** Why it was decided so, with the rule if there was one. */
  why: string;
  /** The caller's plan that was in force. It allowed the call if `decidedBy` is `plan`. */
  planId?: string;
  approvalMs?: number;
  traceId: string;
  /** The call that led to this one, as its caller claims. */
  parentId?: string;
  parentSpanId?: string;
  source?: CallSource;
  /** The agents that led to it. The last is its caller, and the rest are that caller's claim. */
  chain?: string[];
  /** The `data` in the caller's context, masked and shortened as `args` is. */
  data?: JsonObject;
  /** On the record of an undo: the id of the call or the plan that it reverts. */
  undoes?: string;
}

export interface CallOutcome {
  /** `error` is the tool's own `isError`. `unknown` is a call that may have run but was never answered. */
  outcome: 'ok' | 'error' | 'refused' | 'failed' | 'cancelled' | 'unknown' | 'queued';
  /** Without the wait for approval. */
  durationMs: number;
  resultBytes: number;
  errorCode?: ErrorCode;
  /** The JSON-RPC id of its last attempt, and the code of the error that the server answered with. */
  requestId?: number;
  rpcCode?: number;
  /** Why each attempt before the last one failed. */
  retried?: ErrorCode[];
  /** Nothing was sent: it got the outcome of this call, which had the same idempotency key. */
  replayOf?: string;
  /** The last stage that it reached. */
  stage?: Stage;
  /** It was flagged as stalled at some time. */
  stalled?: boolean;
  effect?: Effect;
}

/** One call in the audit. */
export interface AuditEntry extends CallRecord, Omit<CallOutcome, 'outcome'> {
  /** `pending` is a call that a living process has sent and still waits for. */
  outcome: CallOutcome['outcome'] | 'pending';
  undone?: boolean;
}

export type CallIdentity = Pick<
  CallRecord,
  'id' | 'time' | 'caller' | 'server' | 'tool' | 'traceId' | 'parentId' | 'parentSpanId'
>;

/** A call that has not ended yet. */
export interface LiveCall extends CallIdentity {
  outcome: 'pending';
  stage: Stage;
  /** What it waits for. */
  note?: string;
  stalled: boolean;
}

export interface StorageLimits {
  captureBytes: number;
  auditBytes: number;
  undoBytes: number;
}
