import type { ErrorCode, Failure } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import type { ConfigProblem, FileLocation } from '../../config/types.ts';
import type { CallToolResult } from '../../mcp/types.ts';

export const CALLS_SUFFIX = '.mcp-calls.jsonc';

/** media/schemas/calls.schema.json says what each key means. */
export interface Expectations {
  isError?: boolean;
  text?: string;
  contains?: string | string[];
  matches?: string;
  structuredContent?: unknown;
  schema?: JsonObject;
  failure?: ErrorCode;
}

/** A call as a file holds it. */
export interface CallEntry {
  name?: string;
  server: string;
  tool: string;
  args?: JsonObject;
  expect?: Expectations;
}

export interface SavedCall extends Required<CallEntry>, FileLocation {
  /** Its place in the file's `calls`. */
  index: number;
  /** The line of each key of `expect`. */
  expectLines: Partial<Record<keyof Expectations, number>>;
}

export interface CallsFile {
  file: string;
  /** Empty while there are problems, since a call with a mistyped expectation would pass. */
  calls: SavedCall[];
  problems: ConfigProblem[];
}

/** An expectation that was not met. Its texts are masked. */
export interface Miss {
  line: number;
  message: string;
  /** Set where a diff of the two helps. */
  expected?: string;
  actual?: string;
}

export interface CallRun {
  call: SavedCall;
  /** `errored`: there was no result to judge, and `failure` says why. */
  status: 'passed' | 'failed' | 'errored';
  misses: Miss[];
  failure?: Failure;
  /** Masked. */
  result?: CallToolResult;
  /** Its id in the audit and the capture. */
  callId?: string;
  durationMs: number;
}
