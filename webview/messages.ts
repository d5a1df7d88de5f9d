import type { Failure, FieldError } from '../src/base/errors.ts';
import type { ApprovalRequest, ToolView } from '../src/host/types.ts';
import type { Progress } from '../src/mcp/types.ts';
import type { Effect } from '../src/records/types.ts';

/** Whether a page has the focus, and if so, what the user last worked it with. */
export type PageFocus = 'none' | 'keyboard' | 'pointer';

/** What any page may say. */
export type PageIntent = { type: 'ready' } | { type: 'copy'; text: string } | { type: 'focus'; focus: PageFocus };

/** What a runner runs. */
export interface Subject {
  kind: 'tool' | 'prompt' | 'template';
  server: string;
  name: string;
  title?: string;
  description?: string;
  schema: unknown;
  risk?: ToolView['risk'];
  warnings: string[];
}

/** One part of a result, cut to a size that a page can draw. The host keeps the whole. */
export type Block = {
  /** Who speaks, in a prompt. */
  role?: string;
  /** The address of an embedded resource, or what kind of part this is. */
  caption?: string;
} & (
  | { kind: 'text'; text: string; format: 'plain' | 'markdown' | 'json'; length: number }
  | { kind: 'image' | 'audio'; source: string }
  | { kind: 'link'; uri: string; name: string; description?: string }
  | { kind: 'binary'; mimeType: string; bytes: number }
);

export interface Outcome {
  isError: boolean;
  durationMs: number;
  blocks: Block[];
  /** How many further parts there are. */
  omitted: number;
  /** For a tool: why it was allowed, and what it did to local files. */
  call?: { why: string; edited: boolean; effect?: Effect; undone?: boolean };
}

export type RunState =
  | { stage: 'idle' }
  | { stage: 'starting' | 'approval' | 'sent'; progress?: Progress }
  | { stage: 'failed'; failure: Failure; sent: boolean }
  | { stage: 'done'; outcome: Outcome };

export type Question = { server: string; message: string } & (
  { schema: unknown } | { url: string; host: string; warnings: string[] }
);

export type RunnerMessage =
  /** Starts the page afresh. Without `args` the form starts with its defaults. */
  | { type: 'open'; subject: Subject; args?: unknown }
  | { type: 'ask'; question: Question }
  | { type: 'subject'; subject: Subject }
  | { type: 'errors'; errors: FieldError[]; reveal: boolean }
  | { type: 'state'; state: RunState }
  | { type: 'undone' }
  | { type: 'completion'; id: number; values: string[] };

export type RunnerIntent =
  | { type: 'run'; args: unknown }
  | { type: 'check'; args: unknown }
  | { type: 'complete'; id: number; name: string; text: string; others: Record<string, string> }
  | { type: 'openBlock'; index: number }
  | { type: 'edited' }
  | { type: 'cancel' }
  | { type: 'openResult' }
  | { type: 'saveCall' }
  | { type: 'showFrames' }
  | { type: 'undo' };

export type QuestionIntent =
  | { type: 'accept'; content: unknown }
  | { type: 'check'; content: unknown }
  | { type: 'openUrl' }
  | { type: 'decline' }
  | { type: 'cancel' };

export interface QueueView {
  waiting: Array<{ id: string; caller: string; server: string; tool: string; target?: string }>;
  /** The id of the request in sight. */
  current?: string;
  /** The open files with unsaved edits that it names. */
  unsaved: string[];
  /** Goes up each time the panel comes into sight. */
  showing: number;
  /** What became of the last request that left the queue. */
  last?: { tool: string; fate: 'allowed' | 'denied' | 'edited' | 'withdrawn' | 'expired' };
}

export type ApprovalMessage =
  /** Sent apart from the queue, since it may be large. `labels` has a short name for each path. */
  { type: 'request'; request: ApprovalRequest; labels: Record<string, string> } | { type: 'queue'; queue: QueueView };

/** Each names its request, so that an answer can never fall to another. */
export type ApprovalIntent =
  | { type: 'select'; id: string }
  | { type: 'once'; id: string; acceptChange: boolean }
  | { type: 'grant'; id: string; choice: 'window' | 'always'; offer: number }
  | { type: 'edit'; id: string; args: unknown }
  | { type: 'deny'; id: string; message: string }
  | { type: 'openDiff'; id: string; change: number }
  | { type: 'openDefinitionDiff'; id: string };
