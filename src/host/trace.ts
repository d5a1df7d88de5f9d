import { randomUUID } from 'node:crypto';
import { isObject, type JsonObject } from '../base/json.ts';
import { spanIdOf } from '../base/wire.ts';

/** A later version may add fields, and is read by the ones that we know. */
const TRACEPARENT =
  /^(?:00(?=.{53}$)|(?!00|ff)[\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/;
const SAMPLED = '01';
export const CALL_ID = /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/;

export interface Trace {
  traceId: string;
  spanId: string;
  /** The span that the caller's `traceparent` names. */
  parentSpanId?: string;
  /** The caller's `_meta`, with the call as the parent span. */
  meta: JsonObject;
}

/**
 * Continues the caller's W3C trace, or else the one that the call `joins`, or starts one. As the W3C says, a
 * `traceparent` that is not one is ignored.
 */
export function traceOf(callId: string, given?: JsonObject, joins?: string): Trace {
  const parent = parentIn(given);
  const traceId = parent?.[1] ?? joins ?? ownTraceId(callId);
  const spanId = spanIdOf(callId);
  const meta: JsonObject = { ...given, traceparent: `00-${traceId}-${spanId}-${parent?.[3] ?? SAMPLED}` };
  if (!parent && 'tracestate' in meta) delete meta.tracestate;
  return { traceId, spanId, parentSpanId: parent?.[2], meta };
}

/**
 * The id of a trace that Postern starts is spelled from the second half of a UUID, and each call in it has that second
 * half. So any process can join the trace by the id of any of its calls, with nothing to look up.
 */
export function ownTraceId(callId: string): string {
  const half = callId.slice(19, 23) + callId.slice(24);
  return half.slice(8) + half.slice(0, 8) + half;
}

/** The id for a call with this `_meta`. A trace that was started elsewhere does not fit in it. */
export function newCallId(given?: JsonObject, joins?: string): string {
  const id = randomUUID();
  const traceId = parentIn(given)?.[1] ?? joins;
  if (traceId === undefined) return id;
  const sibling = `${id.slice(0, 19)}${traceId.slice(16, 20)}-${traceId.slice(20)}`;
  return CALL_ID.test(sibling) && ownTraceId(sibling) === traceId ? sibling : id;
}

/** For calls that belong to one piece of work, and so to one trace. */
export function newTraceparent(): string {
  const id = randomUUID();
  return `00-${ownTraceId(id)}-${spanIdOf(id)}-${SAMPLED}`;
}

/** A message's own `traceparent` wins: one HTTP request may carry the messages of several traces. */
export function adoptTraceHeaders(message: { params?: unknown }, { traceparent, tracestate }: JsonObject): void {
  const { params } = message;
  if (typeof traceparent !== 'string' || !isObject(params)) return;
  const meta = isObject(params._meta) ? params._meta : {};
  // The capture holds the old objects, and must show what came.
  if (meta.traceparent === undefined) message.params = { ...params, _meta: { ...meta, traceparent, tracestate } };
}

function parentIn(meta: JsonObject | undefined): RegExpExecArray | null {
  return typeof meta?.traceparent === 'string' ? TRACEPARENT.exec(meta.traceparent) : null;
}
