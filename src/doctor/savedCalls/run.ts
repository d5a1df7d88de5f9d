import { ERROR_CODES, PosternError } from '../../base/errors.ts';
import type { Host } from '../../host/host.ts';
import type { CallRequest } from '../../host/types.ts';
import { unmetBy } from './expectations.ts';
import type { CallRun, SavedCall } from './types.ts';
import { fillVariables } from './variables.ts';

interface RunOptions extends Pick<CallRequest, 'caller' | 'signal'> {
  /** Shared by the calls of one run, so that it waits only once for a server that does not start. */
  failedStarts?: Map<string, PosternError>;
}

/** Makes the call through the gate and checks its result. It never throws: a refusal is an `errored` run. */
export async function runSavedCall(
  host: Host,
  call: SavedCall,
  { failedStarts, ...options }: RunOptions,
): Promise<CallRun> {
  const { server, tool, file } = call;
  const startedAt = performance.now();
  let callId: string | undefined;
  try {
    const failedStart = failedStarts?.get(server);
    if (failedStart) throw failedStart;
    const args = fillVariables(call.args, host, file);
    const { matches, schema, ...literal } = call.expect;
    const expect = { ...fillVariables(literal, host, file), matches, schema };
    const onBegin: CallRequest['onBegin'] = (tag) => void (callId = tag.callId);
    const { result, durationMs } = await host.callTool({ ...options, server, tool, args, onBegin });
    const unmet = await unmetBy(result, expect, host.redactor);
    const misses = unmet.map(({ key, ...miss }) => ({ ...miss, line: call.expectLines[key] ?? call.line }));
    const status = misses.length > 0 ? 'failed' : 'passed';
    return { call, status, misses, result: host.redactor.maskValue(result), callId, durationMs };
  } catch (error) {
    const cause = PosternError.from(error);
    const isDown = host.servers.list().some(({ name, state }) => name === server && state === 'failed');
    if (isDown && ERROR_CODES[cause.code] === 4) failedStarts?.set(server, cause);
    const failure = cause.toJSON();
    // A start that the server refuses fails with `server_error` too, and says nothing of this call.
    const status = failure.code === call.expect.failure && !isDown ? 'passed' : 'errored';
    return { call, status, misses: [], failure, callId, durationMs: Math.round(performance.now() - startedAt) };
  }
}
