import type { ErrorCode, Failure } from '../base/errors.ts';
import type { Event } from '../base/events.ts';
import type { JsonObject } from '../base/json.ts';
import type { DecidedBy, Effect } from '../records/types.ts';

/** A language model. An adapter makes one request and never retries: recovery is the same for all of them. */
export interface Model {
  /** For people, and for the record of a task. */
  name: string;
  /** How many tokens a request and its answer may take together. */
  contextTokens: number;
  /** The most that one answer in a task may take, where that is less than its share of the window. */
  answerTokens?: number;
  /** How long it may send nothing before it is asked again. Five minutes unless set. */
  silenceMs?: number;
  /**
   * Ends with a `finish` part, and a stream that ends without one counts as dropped.
   * Throws a `ModelError` for what may be recovered from. Any other error ends the task.
   */
  stream(request: ModelRequest, signal: AbortSignal): AsyncIterable<ModelPart>;
  /** The model's own count. Without it, tokens are estimated. */
  countTokens?(text: string): PromiseLike<number>;
}

/** Secrets in it are already masked. */
export interface ModelRequest {
  system?: string;
  messages: ModelMessage[];
  tools: ModelTool[];
  maxTokens: number;
  temperature?: number;
  stopSequences?: string[];
}

export interface ModelTool {
  name: string;
  description: string;
  inputSchema: JsonObject;
}

/** Each of an assistant's calls is answered by one `tool` message, and those follow it at once. */
export type ModelMessage =
  | { role: 'user'; text: string }
  | { role: 'assistant'; text: string; calls: ModelCall[] }
  | { role: 'tool'; callId: string; name: string; text: string; isError: boolean };

export interface ModelCall {
  id: string;
  name: string;
  args: JsonObject;
  /** What the provider attached to the call and wants back with it, such as a signature. */
  opaque?: JsonObject;
}

export type ModelPart =
  | { type: 'text'; text: string }
  /** `input` is the arguments as the model wrote them, which need not be valid JSON. */
  | { type: 'call'; id: string; name: string; input: string; opaque?: JsonObject }
  /** A sign of life with nothing to show, such as a piece of reasoning. */
  | { type: 'working' }
  | { type: 'finish'; reason: 'end' | 'length' | 'refusal'; inputTokens?: number; outputTokens?: number };

/** An endpoint that the user chose. It must never come from a workspace's files or settings. */
export interface ModelSettings {
  /** The wire format. By default `anthropic` for Anthropic's own address, and otherwise `openai`. */
  api?: 'openai' | 'anthropic';
  /** The base URL, such as `http://localhost:11434/v1`. */
  url: string;
  model: string;
  contextTokens?: number;
  answerTokens?: number;
  silenceMs?: number;
  /** The environment variable that holds this endpoint's key. */
  keyVariable?: string;
}

/** They count from the start of each run. */
export interface TaskLimits {
  /** Requests to the model. */
  steps: number;
  /** Tokens sent and received. */
  tokens: number;
}

export const DEFAULT_TASK_LIMITS: TaskLimits = { steps: 50, tokens: 2_000_000 };

/** What the user says. It needs text or a prompt. */
export interface TaskInput {
  text?: string;
  /** A server's prompt, whose messages come before the text. */
  prompt?: { server: string; name: string; args: Record<string, string> };
  resources?: Array<{ server: string; uri: string }>;
}

export interface RunOptions {
  model: Model;
  /** Without it, the task goes on from where it stopped. */
  input?: TaskInput;
  limits?: Partial<TaskLimits>;
  /** The same as `stop`. */
  signal?: AbortSignal;
}

export interface Task {
  readonly state: TaskState;
  /** What has been shown so far. Events change it. */
  readonly entries: readonly Entry[];
  readonly onEvent: Event<TaskEvent>;
  /**
   * Starts the task, continues it with a further message, or resumes it. Resolves to the state that it ends in.
   * Rejects only if it could not begin: the input is bad or can't be read, or the task is running already.
   */
  run(options: RunOptions): Promise<TaskState>;
  stop(): void;
}

/** `interrupted`: its process went away. `limited`: it ran out of steps or tokens, or the model repeated itself or gave up. */
export type TaskStatus = 'new' | 'running' | 'done' | 'stopped' | 'interrupted' | 'limited' | 'failed';

/** What is known of a task apart from its conversation. Plain JSON. */
export interface TaskState {
  id: string;
  /** Shared by all its calls. */
  traceId: string;
  title: string;
  folders: string[];
  /** The name of the model that last worked on it. */
  model: string;
  status: TaskStatus;
  /** Why it is `stopped`, `limited` or `failed`. */
  failure?: Failure;
  /** ISO 8601. */
  updatedAt: string;
  /** Over all its runs. */
  steps: number;
  /** In the latest run. */
  stepsLeft: number;
  usage: Usage;
  filesChanged: Effect['changed'];
  /** The latest run of each of the built-in checks. */
  checks: CheckOutcome[];
  /** The ids of the plans that were approved for it. */
  plans: string[];
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  /** Whether any of it is our estimate, because the model did not say. */
  estimated: boolean;
  /** The size of the latest request, and of the model's window. */
  contextTokens: number;
  windowTokens: number;
}

export interface CheckOutcome {
  /** The tool, and the test's name or the project where the call gave one. */
  name: string;
  passed: boolean;
  /** The verdict and the runner's totals. */
  summary: string;
  /** The first line on each of the first tests that failed. */
  failures: string[];
  /** Files have changed since it ran. */
  stale: boolean;
}

/** One thing in a task's transcript. Its text is masked, but comes from a model or a server: draw it as text. */
export type Entry =
  | { kind: 'user'; id: number; text: string; attachments: string[] }
  /** Markdown. */
  | { kind: 'assistant'; id: number; text: string }
  /** Postern's own words, on a retry or a compaction. */
  | { kind: 'notice'; id: number; text: string }
  | CallCard;

export interface CallCard {
  kind: 'call';
  id: number;
  /** As agents know it: `SERVER__TOOL`, also when it was reached by `call_tool`. */
  name: string;
  /** Long values are shortened. */
  args: JsonObject;
  /** The model's own words. */
  reason?: string;
  /** `unknown`: it may have run, and was never answered. */
  status: 'deciding' | 'approval' | 'running' | 'ok' | 'error' | 'refused' | 'cancelled' | 'unknown';
  /**
   * Its id in the audit and on its frames. Absent for a call that concerns no server, such as `search_tools`.
   * For `propose_plan` it is the plan's id.
   */
  callId?: string;
  decision?: { allowed: boolean; by: DecidedBy; why: string };
  /** Why it got no result from its tool. */
  errorCode?: ErrorCode;
  /** The start of what the model was told. */
  result?: string;
  durationMs?: number;
  effect?: Effect;
}

/** Plain JSON. */
export type TaskEvent =
  /** A new entry, or a new version of the one with that id. */
  | { type: 'entry'; entry: Entry }
  /** More text for the end of an assistant's entry. */
  | { type: 'text'; id: number; text: string }
  /** The answer broke off and is asked for again, so its entry goes. */
  | { type: 'discard'; id: number }
  | { type: 'state'; state: TaskState };
