import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject } from '../base/json.ts';
import { spanIdOf } from '../base/wire.ts';
import type { Catalog } from '../mcp/types.ts';
import type { Redactor } from '../records/redactor.ts';
import { chainOf, type Call } from './callRecord.ts';
import { CONTEXT_META, contextOf, MAX_HOPS, type CallContext } from './context.ts';
import { gatewayIdOf, loopError } from './loops.ts';
import type { Stages } from './stages.ts';
import { CALL_ID, ownTraceId } from './trace.ts';
import type { CallRequest } from './types.ts';

const REMEMBERED_CALLS = 10_000;

/** Who and what led to each call. */
export class Lineage {
  /** The trace of each recent call whose id does not tell it. */
  private traces = new Map<string, string>();
  private olderTraces = new Map<string, string>();

  constructor(
    private readonly gatewayId: string,
    private readonly stages: Stages,
    private readonly redactor: Redactor,
  ) {}

  /** The trace that a call joins when it names a parent but has no `traceparent`. */
  traceOfParent({ meta }: CallRequest): string | undefined {
    const context = meta?.[CONTEXT_META];
    const id = isObject(context) ? context.parentId : undefined;
    if (typeof id !== 'string' || !CALL_ID.test(id)) return undefined;
    return this.traces.get(id) ?? this.olderTraces.get(id) ?? ownTraceId(id);
  }

  /** Checks the caller's context and gives it to the call. Throws for a call that has come round in a circle. */
  admit(call: Call): void {
    const { request, tag, parentSpanId } = call;
    if (!request.meta) return;
    const context = (call.context = contextOf(request.meta));
    if (context.reason !== undefined) call.request = { ...request, reason: request.reason ?? context.reason };
    if (tag.traceId !== ownTraceId(tag.callId)) this.remember(tag.callId, tag.traceId);

    // A server that is itself an agent knows nothing of our context, but hands our `traceparent` back.
    const parent = parentSpanId === undefined ? undefined : this.stages.find(parentSpanId);
    if (parent && parent !== call && parent.sent) {
      call.parent = parent;
      context.parentId ??= parent.tag.callId;
      context.chain ??= chainOf(parent);
    }
    if (context.parentId && CALL_ID.test(context.parentId)) call.parentSpanId = spanIdOf(context.parentId);
    this.checkNoLoop(call);
  }

  /** The `_meta` for a server. Only a next gateway has a use for the context, so no other is told it. */
  metaFor(call: Call, { capabilities }: Catalog): JsonObject {
    const { meta, context, request, tag } = call;
    if (gatewayIdOf(capabilities) === undefined) {
      if (!(CONTEXT_META in meta)) return meta;
      const { [CONTEXT_META]: _context, ...rest } = meta;
      return rest;
    }
    // The key and the deadline stay here: this host sees to both, and the next would take all our callers for one.
    const next: CallContext = {
      ...this.redactor.maskValue({ reason: request.reason, data: context.data, chain: chainOf(call) }),
      parentId: tag.callId,
      via: [...(context.via ?? []), this.gatewayId],
    };
    return { ...meta, [CONTEXT_META]: next };
  }

  private checkNoLoop(call: Call): void {
    const { request, args, context } = call;
    if (context.via?.includes(this.gatewayId)) throw loopError('This call has already passed through this gateway.');
    let depth = 0;
    for (let above = call.parent; above; above = above.parent, depth++) {
      const same = above.request.server === request.server && above.request.tool === request.tool;
      if (same && isDeepStrictEqual(above.args, args)) {
        throw loopError(`This call repeats call ${above.tag.callId}, which led to it and still waits for it.`);
      }
    }
    if (Math.max(depth, context.chain?.length ?? 0, context.via?.length ?? 0) >= MAX_HOPS) {
      throw loopError(`This call has been handed on ${MAX_HOPS} times, which is taken for a loop.`);
    }
  }

  private remember(callId: string, traceId: string): void {
    if (this.traces.size >= REMEMBERED_CALLS) [this.olderTraces, this.traces] = [this.traces, new Map()];
    this.traces.set(callId, traceId);
  }
}
