import type { Failure } from '../../base/errors.ts';
import type { CallCard, TaskLimits } from '../types.ts';

/** A task, ready to run. media/schemas/eval.schema.json says what each key means. */
export interface EvalTask {
  name: string;
  /** Of the task as it is written. Runs are compared only where it is the same. */
  digest: string;
  prompt: string;
  /** The real paths of the folder to copy, and of the eval file, which is left out since it holds the checks. */
  source?: { folder: string; evalFile: string };
  files: Record<string, string>;
  tools: string[];
  check: { answer: string[]; script?: string; command?: string[]; changes: string[] };
}

/** Runs a check's program in a folder, confined to it. `failure` says why it did not succeed. */
export type RunCommand = (
  words: string[],
  place: { folder: string; home: string },
  signal: AbortSignal,
) => Promise<{ failure?: string; output: string }>;

/** Its texts are masked. */
export interface TaskResult {
  name: string;
  digest: string;
  /** `errored`: there is no verdict, because the model's endpoint or the task's setting failed. */
  status: 'passed' | 'failed' | 'errored';
  /** Why it failed. */
  misses: string[];
  error?: Failure & { source: 'model' | 'setup' };
  steps: number;
  inputTokens: number;
  outputTokens: number;
  tokensEstimated: boolean;
  durationMs: number;
  calls: Array<Pick<CallCard, 'name' | 'status'> & { why?: string }>;
  /** Where its copy and its records are, if they were kept. */
  kept?: string;
}

export interface Totals {
  passed: number;
  failed: number;
  errored: number;
  /** Of the tasks that have a verdict. `null` when none has. */
  passRate: number | null;
  steps: number;
  tokens: number;
}

export const RUN_VERSION = 1;

/** What `--json` prints and `--save` writes. */
export interface EvalRun extends Totals {
  postern: 'eval';
  version: typeof RUN_VERSION;
  /** ISO 8601. */
  time: string;
  model: string;
  limits: TaskLimits;
  tasks: TaskResult[];
  change?: Change;
}

/** The difference from a saved run, over the unchanged tasks that have a verdict in both. */
export interface Change {
  model: string;
  time: string;
  before: Totals;
  after: Totals;
  regressed: string[];
  fixed: string[];
  notCompared: string[];
}
