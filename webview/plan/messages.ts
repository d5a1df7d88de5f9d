import type { PlanReport, PlanRequest, PlanTerms } from '../../src/host/plans/types.ts';
import type { FileChange } from '../../src/records/types.ts';

/** `path` and `movedTo` are short names. */
export type ShownChange = FileChange & { outside: boolean };

export type PlanMessage =
  /** `showing` rises each time the tab comes into sight. */
  | { type: 'request'; request: PlanRequest; showing: number }
  | { type: 'expired' }
  | { type: 'report'; report: PlanReport; changes: ShownChange[] };

export type ProposalIntent =
  | { type: 'approve'; id: string; terms: PlanTerms | undefined }
  | { type: 'counter'; id: string; message: string; terms: PlanTerms | undefined }
  | { type: 'deny'; id: string };

export type ReportIntent =
  { type: 'undo' } | { type: 'revoke' } | { type: 'refresh' } | { type: 'openDiff'; change: number };
