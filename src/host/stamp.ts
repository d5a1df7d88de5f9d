import { PosternError } from '../base/errors.ts';
import type { CallTag } from '../base/wire.ts';
import type { CallToolResult } from '../mcp/types.ts';
import { CONTEXT_META } from './context.ts';
import type { CallRequest, CallResult } from './types.ts';

/** A result that tells its caller which call it came of, whatever the server put in that place. */
export function stamped(result: CallToolResult, { callId, traceId }: CallTag): CallToolResult {
  return { ...result, _meta: { ...result._meta, [CONTEXT_META]: { id: callId, traceId } } };
}

/** For callers that get a refusal as an error: it carries the call's id, as a result does. */
export async function callStamped(
  host: { callTool(request: CallRequest): Promise<CallResult> },
  request: CallRequest,
): Promise<CallResult> {
  let tag: CallTag | undefined;
  try {
    const call = await host.callTool({ ...request, onBegin: (begun: CallTag) => (tag = begun) });
    return { ...call, result: stamped(call.result, tag!) };
  } catch (error) {
    // A copy, since all the calls that waited for one start share its failure.
    throw PosternError.of({ ...PosternError.from(error).toJSON(), callId: tag?.callId });
  }
}
