import { randomUUID } from 'node:crypto';
import { isObject, type JsonObject } from '../base/json.ts';

/** A later version may add fields, and is read by the ones that we know. */
const TRACEPARENT =
  /^(?:00(?=.{53}$)|(?!00|ff)[\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/;
const SAMPLED = '01';

export interface Trace {
  traceId: string;
  /** The span that the caller's `traceparent` names. */
  parentSpanId?: string;
  /** The caller's `_meta`, with the call as the parent span. */
  meta: JsonObject;
}

/** Continues the caller's W3C trace, or starts one. As the W3C says, a `traceparent` that is not one is ignored. */
export function traceOf(callId: string, given: JsonObject = {}): Trace {
  const parent = typeof given.traceparent === 'string' ? TRACEPARENT.exec(given.traceparent) : null;
  const traceId = parent?.[1] ?? randomId();
  const meta: JsonObject = { ...given, traceparent: `00-${traceId}-${spanIdOf(callId)}-${parent?.[3] ?? SAMPLED}` };
  if (!parent && 'tracestate' in meta) delete meta.tracestate;
  return { traceId, parentSpanId: parent?.[2], meta };
}

/** For calls that belong to one piece of work, and so to one trace. */
export function newTraceparent(): string {
  return `00-${randomId()}-${randomId().slice(0, 16)}-${SAMPLED}`;
}

export function spanIdOf(callId: string): string {
  return callId.replaceAll('-', '').slice(0, 16);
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
