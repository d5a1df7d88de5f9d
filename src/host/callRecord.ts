import { ERROR_CODES, type ErrorCode, type PosternError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import type { CallTag } from '../base/wire.ts';
import { summarizeArguments, summarizeText } from '../records/audit/summary.ts';
import type { Redactor } from '../records/redactor.ts';
import type { CallIdentity, CallOutcome, CallRecord, Effect, Stage } from '../records/types.ts';
import type { CallContext } from './context.ts';
import type { Judgement } from './judge.ts';
import { newCallId, traceOf } from './trace.ts';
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
  spanId: string;
  parentSpanId?: string;
  /** The call in this host whose server made this one. */
  parent?: Call;
  context: CallContext;
  /** Set by `Stages.move` alone. */
  stage: Stage;
  stageNote?: string;
  /** When it last moved or made progress. */
  activeAt: number;
  stalled?: boolean;
  /** What other processes are shown of it while it is unfinished. */
  shown?: CallIdentity;
  time: string;
  startedAt: number;
  args: JsonObject;
  verdict?: Verdict;
  planId?: string;
  approvalMs?: number;
  record?: CallRecord;
  /** Whether it may have reached the server. */
  sent?: boolean;
  /** An earlier verdict that still holds for this judgement, so that nobody is asked twice. */
  standing?: (judgement: Judgement) => Verdict | undefined;
  /** Lets its caller go with this error while it goes on, for others who wait for its outcome. */
  dismiss?: (error: PosternError) => void;
  requestId?: number;
  retried?: ErrorCode[];
  replayOf?: string;
  resultBytes: number;
  effect?: Effect;
}

export function newCall(request: CallRequest, joinsTrace?: string): Call {
  const id = newCallId(request.meta, joinsTrace);
  const { traceId, spanId, parentSpanId, meta } = traceOf(id, request.meta, joinsTrace);
  const now = performance.now();
  return {
    request,
    tag: { callId: id, caller: request.caller.name, traceId },
    meta,
    spanId,
    parentSpanId,
    context: {},
    stage: 'received',
    activeAt: now,
    time: new Date().toISOString(),
    startedAt: now,
    args: {},
    resultBytes: 0,
  };
}

/** The agents that led to a call. Only the last, its caller, is more than a claim. */
export function chainOf({ context, request }: Call): string[] {
  return context.chain ? [...context.chain, request.caller.name] : [request.caller.name];
}

/** What the audit keeps of a call. Its first line and its last say the same. */
export function recordOf(call: Call, why: string, redactor: Redactor): CallRecord {
  const { request, verdict, context } = call;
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
    planId: call.planId,
    approvalMs: call.approvalMs && Math.round(call.approvalMs),
    traceId: call.tag.traceId,
    parentId: context.parentId && remark(context.parentId),
    parentSpanId: call.parentSpanId,
    source:
      request.source ?? (request.caller.kind === 'agent' ? 'agent' : request.caller.name === 'cli' ? 'cli' : 'editor'),
    chain: context.chain ? chainOf(call).map(remark) : [name(request.caller.name)],
    data: context.data && summarizeArguments(context.data, redactor).args,
  });
}

export function outcomeOf(
  { startedAt, approvalMs = 0, resultBytes, effect, stage, stalled, requestId, retried, replayOf }: Call,
  outcome: CallOutcome['outcome'],
): CallOutcome {
  return {
    outcome,
    durationMs: Math.round((performance.now() - startedAt - approvalMs) * 100) / 100,
    resultBytes,
    effect,
    stage,
    stalled,
    requestId,
    retried,
    replayOf,
  };
}

/** Whether the server may have run the call, or may yet. */
export function isUnanswered({ sent }: Call, code: ErrorCode): boolean {
  return sent === true && !NEVER_RAN_OR_ANSWERED.has(code);
}

export function failedOutcomeOf(call: Call, failure: PosternError): CallOutcome {
  const { answer } = failure as { answer?: { code: number } };
  return { ...outcomeOf(call, failedAs(call, failure.code)), errorCode: failure.code, rpcCode: answer?.code };
}

function failedAs(call: Call, code: ErrorCode): CallOutcome['outcome'] {
  if (code === 'cancelled' || code === 'queued') return code;
  if (isUnanswered(call, code) || (call.replayOf && code === 'outcome_unknown')) return 'unknown';
  const allowed = call.verdict && !call.verdict.refusal && code !== 'audit_failed';
  return allowed || ERROR_CODES[code] === 4 ? 'failed' : 'refused';
}
