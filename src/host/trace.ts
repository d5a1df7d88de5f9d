import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../base/json.ts';

const TRACEPARENT = /^00-(?!0{32})([\da-f]{32})-(?!0{16})[\da-f]{16}-([\da-f]{2})$/;

export interface Trace {
  traceId: string;
  /** The `_meta` for the server: the caller's own, with the call as the parent span. */
  meta: JsonObject;
}

/** Continues the caller's W3C trace, or starts one. */
export function traceOf(callId: string, meta: JsonObject = {}): Trace {
  const parent = typeof meta.traceparent === 'string' ? TRACEPARENT.exec(meta.traceparent) : null;
  const traceId = parent?.[1] ?? randomUUID().replaceAll('-', '');
  const spanId = callId.replaceAll('-', '').slice(0, 16);
  return { traceId, meta: { ...meta, traceparent: `00-${traceId}-${spanId}-${parent?.[2] ?? '00'}` } };
}
