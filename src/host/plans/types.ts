import type { Tool } from '../../mcp/types.ts';
import type { Reach } from '../../policy/plan.ts';
import type { AuditEntry, FileChange } from '../../records/types.ts';

/** What an agent asks for, or what the user leaves of that. */
export interface PlanTerms {
  /** By the names that the agent calls them. */
  tools: string[];
  /** Files, folders, or globs with `*`. A relative one is taken from each workspace folder. */
  paths: string[];
  /** Harmless reads are not counted. */
  calls: number;
  /** From the approval. */
  minutes: number;
}

export interface Proposal extends PlanTerms {
  /** The agent's own words: a claim, not a fact. */
  goal: string;
}

export interface ProposedTool {
  /** As in `PlanTerms.tools`. */
  name: string;
  server: string;
  tool: Tool;
  reach: Reach;
  /** What approving it means, in plain words. */
  meaning: string;
  /** For a built-in check: its command, and the manifest's lines behind it. */
  runs: string[];
  warnings: string[];
}

/** One plan, put to the user. Plain JSON. */
export interface PlanRequest {
  /** New for each question, also when the same plan is shown again. */
  id: string;
  planId: string;
  caller: string;
  proposal: Proposal;
  tools: ProposedTool[];
  /** What to weigh about the paths, such as one that is outside the workspace. */
  warnings: string[];
  /** The goal of the plan in force, which approving this one ends. */
  replaces?: string;
  /** What the user said to this agent's last proposal. */
  countered?: string;
  /** The user's last narrowing, and why it was refused. */
  rejected?: { terms: PlanTerms; why: string };
  /** Epoch milliseconds. */
  expiresAt: number;
}

export type PlanAnswer =
  /** `terms` may only narrow the proposal. `flag` marks an answer that no person gave, as by `--yes`. */
  | { choice: 'approve'; terms?: PlanTerms; flag?: boolean }
  /** Allows nothing. The agent is told, and may propose again. */
  | { choice: 'counter'; message: string; terms?: PlanTerms }
  | { choice: 'deny'; message?: string };

/** `interrupted`: the process that held the plan died. */
export type PlanEnd = 'finished' | 'calls' | 'time' | 'replaced' | 'revoked' | 'disconnected' | 'interrupted';

/** An approved plan. Plain JSON, with secrets masked. */
export interface PlanView extends Proposal {
  /** Also the id of its approval in the audit. */
  id: string;
  caller: string;
  /** What the agent asked for, where the user narrowed it. */
  proposed?: PlanTerms;
  folders: string[];
  /** Epoch milliseconds. */
  approvedAt: number;
  /** Absent while it is in force. */
  end?: { why: PlanEnd; at: number };
}

export interface PlanStep extends Pick<AuditEntry, 'id' | 'server' | 'tool' | 'outcome' | 'why'> {
  /** `plan`: it allowed the call. `allowed` and `refused`: the call was outside it, or had to ask all the same. */
  standing: 'plan' | 'allowed' | 'refused';
}

/** What was promised, against what was done while the plan was in force. Plain JSON. */
export interface PlanReport {
  plan: PlanView;
  /** How many of `plan.calls` were used. */
  calls: number;
  /** The harmless reads, which need no plan. They are not in `steps`. */
  reads: number;
  elapsedMs: number;
  /** Each tool of the plan, with the calls of it that ran. */
  tools: Array<{ name: string; calls: number }>;
  steps: PlanStep[];
  /** The net change to each file. `outside` marks one that a call from outside the plan changed. */
  files: Array<Pick<FileChange, 'path' | 'kind' | 'movedTo'> & { outside: boolean }>;
  /** What the diff and "undo all" can't cover, in plain words. */
  gaps: string[];
  /** `lost`: not all that was changed is still kept. */
  undo: 'possible' | 'done' | 'nothing' | 'lost';
}
