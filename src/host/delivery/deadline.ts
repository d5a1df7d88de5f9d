import { PosternError } from '../../base/errors.ts';
import { formatDuration } from '../../base/text.ts';
import type { Call } from '../callRecord.ts';

/** Cancels whatever the call is waiting for when its deadline passes. Timers and `startedAt` are both monotonic. */
export async function withDeadline<T>(call: Call, work: () => Promise<T>): Promise<T> {
  if (call.context.deadlineMs === undefined) return work();
  const late = new AbortController();
  const { signal } = call.request;
  call.request = { ...call.request, signal: signal ? AbortSignal.any([signal, late.signal]) : late.signal };
  const timer = setTimeout(() => late.abort(missed(call)), Math.ceil(timeLeft(call)));
  try {
    return await work();
  } finally {
    clearTimeout(timer);
  }
}

export function timeLeft({ context: { deadlineMs = Infinity }, startedAt }: Call): number {
  return Math.max(0, startedAt + deadlineMs - performance.now());
}

/** The timer can't fire during work that does not pause, and a late call must not leave in that gap. */
export function requireTimeLeft(call: Call): void {
  if (timeLeft(call) === 0) throw missed(call);
}

function missed({ context, sent, replayOf, stage }: Call): PosternError {
  const passed = `The deadline of ${formatDuration(context.deadlineMs ?? 0)} passed`;
  const error = (message: string, suggestion: string): PosternError =>
    new PosternError('deadline_exceeded', `${passed} ${message}`, suggestion);
  if (replayOf) {
    const message = `while call ${replayOf}, which has the same idempotency key, was under way. The tool may have run.`;
    return error(message, 'Call again with the same key to get its outcome.');
  }
  if (sent)
    return error('after the call was sent. The tool may have run.', 'Check its effect before you call it again.');
  const when = stage === 'approval' ? "while the call waited for the user's approval" : 'before the call could be sent';
  return error(`${when}. The tool did not run.`, 'Call it again with a longer deadline.');
}
