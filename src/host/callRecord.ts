import { randomUUID } from 'node:crypto';
import { ERROR_CODES, type ErrorCode } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import type { CallTag } from '../base/wire.ts';
import { summarizeArguments, summarizeText } from '../records/audit/summary.ts';
import type { Redactor } from '../records/redactor.ts';
import type { CallOutcome, CallRecord, Effect, Stage } from '../records/types.ts';
import { contextOf, type CallContext } from './context.ts';
import { traceOf } from './trace.ts';
import type { CallRequest } from './types.ts';
import type { Verdict } from './verdict.ts';

const NEVER_RAN_OR_ANSWERED = new Set<ErrorCode>([
  'server_unreachable',
  'sign_in_required',
  'server_error',
  'invalid_result',
]);

/** One call on its way through, with what has become known of it. */
export interface Call {
  request: CallRequest;
  tag: CallTag;
  meta: JsonObject;
  context: CallContext;
  /** Set by `Stages.move` alone. */
  stage: Stage;
  stageNote?: string;
  /** When it last moved or made progress. */
  activeAt: number;
  time: string;
  startedAt: number;
  args: JsonObject;
  verdict?: Verdict;
  approvalMs?: number;
  record?: CallRecord;
  sent?: boolean;
  resultBytes: number;
  effect?: Effect;
}

export function newCall(request: CallRequest): Call {
  const id = randomUUID();
  const { traceId, meta } = traceOf(id, request.meta);
  const now = performance.now();
  return {
    request,
    tag: { callId: id, caller: request.caller.name, traceId },
    meta,
    context: {},
    stage: 'received',
    activeAt: now,
    time: new Date().toISOString(),
    startedAt: now,
    args: {},
    resultBytes: 0,
  };
}

export function takeContext(call: Call): void {
  const { reason } = (call.context = contextOf(call.request.meta));
  if (reason !== undefined && call.request.reason === undefined) call.request = { ...call.request, reason };
}

/** What the audit keeps of a call. Its first line and its last say the same. */
export function recordOf(call: Call, why: string, redactor: Redactor): CallRecord {
  const { request, verdict } = call;
  const remark = (text: string): string => summarizeText(text, redactor);
  // Until a call has a verdict, its names are only what the caller typed.
  const name = (text: string): string => (verdict ? text : remark(text));
  return (call.record ??= {
    id: call.tag.callId,
    time: call.time,
    caller: name(request.caller.name),
    server: name(request.server),
    tool: name(request.tool),
    ...summarizeArguments(call.args, redactor),
    reason: request.reason && remark(request.reason),
    decision: verdict && !verdict.refusal ? 'allow' : 'deny',
    decidedBy: verdict?.by ?? 'host',
    why: verdict?.by === 'risk' ? why : remark(why),
    approvalMs: call.approvalMs && Math.round(call.approvalMs),
    traceId: call.tag.traceId,
  });
}

export function outcomeOf(
  { startedAt, approvalMs = 0, resultBytes, effect }: Call,
  outcome: CallOutcome['outcome'],
): CallOutcome {
  return {
    outcome,
    durationMs: Math.round((performance.now() - startedAt - approvalMs) * 100) / 100,
    resultBytes,
    effect,
  };
}

/** Whether the server may have run the call, or may yet. */
export function isUnanswered({ sent }: Call, code: ErrorCode): boolean {
  return sent === true && !NEVER_RAN_OR_ANSWERED.has(code);
}

export function failedAs(call: Call, code: ErrorCode): CallOutcome['outcome'] {
  if (code === 'cancelled') return 'cancelled';
  if (isUnanswered(call, code)) return 'unknown';
  const allowed = call.verdict && !call.verdict.refusal && code !== 'audit_failed';
  return allowed || ERROR_CODES[code] === 4 ? 'failed' : 'refused';
}
