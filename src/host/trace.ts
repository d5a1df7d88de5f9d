import { randomUUID } from 'node:crypto';
import { isObject, type JsonObject, merged } from '../base/json.ts';

/** A later version may add fields, and is read by the ones that we know. */
const TRACEPARENT =
  /^(?:00(?=.{53}$)|(?!00|ff)[\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/;
const SAMPLED = '01';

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
  const parent = typeof given?.traceparent === 'string' ? TRACEPARENT.exec(given.traceparent) : null;
  const own = ownTraceId(callId);
  const [traceId, spanId] = [parent?.[1] ?? joins ?? own, own.slice(0, 16)];
  const meta: JsonObject = merged(given, { traceparent: `00-${traceId}-${spanId}-${parent?.[3] ?? SAMPLED}` });
  if (!parent && 'tracestate' in meta) delete meta.tracestate;
  return { traceId, spanId, parentSpanId: parent?.[2], meta };
}

/** A trace is named after the call that starts it, so that any process can join it by that call's id alone. */
export function ownTraceId(callId: string): string {
  return callId.replaceAll('-', '');
}

/** For calls that belong to one piece of work, and so to one trace. */
export function newTraceparent(): string {
  return `00-${randomId()}-${randomId().slice(0, 16)}-${SAMPLED}`;
}

/** A message's own `traceparent` wins: one HTTP request may carry the messages of several traces. */
export function adoptTraceHeaders(message: { params?: unknown }, { traceparent, tracestate }: JsonObject): void {
  const { params } = message;
  if (typeof traceparent !== 'string' || !isObject(params)) return;
  const meta = isObject(params._meta) ? params._meta : {};
  // The capture holds the old objects, and must show what came.
  if (meta.traceparent === undefined) message.params = { ...params, _meta: { ...meta, traceparent, tracestate } };
}

function randomId(): string {
  return randomUUID().replaceAll('-', '');
}
