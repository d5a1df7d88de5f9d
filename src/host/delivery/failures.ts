import type { ErrorCode, PosternError } from '../../base/errors.ts';
import type { Ending } from '../../records/delivery/endings.ts';
import { isUnanswered, type Call } from '../callRecord.ts';

const OUTAGES = new Set<ErrorCode>([
  'command_not_found',
  'sandbox_unavailable',
  'server_exited',
  'server_unreachable',
  'protocol_error',
  'timeout',
  'outcome_unknown',
]);

/** A proxy answers 404 while its server is away. Any other 4xx would be the same on every try. */
const PASSING_STATUSES = new Set([404, 408, 421, 425, 429, 499]);

/** Whether the server could not be started or reached, or did not answer, in a way that may pass. */
export function isOutage(failure: PosternError): boolean {
  const { status = 0 } = failure as { status?: number };
  return OUTAGES.has(failure.code) && (status < 400 || status >= 500 || PASSING_STATUSES.has(status));
}

/** For the failure of a send: whether it proves that the server did not act on the call. */
export function provesUnsent(failure: PosternError): boolean {
  const { turnedAway = false } = failure as { turnedAway?: boolean };
  return failure.code === 'server_unreachable' || failure.code === 'sign_in_required' || turnedAway;
}

/** How a call that was sent, and failed, is remembered. `failure` is masked. */
export function endingOf(call: Call, failure: PosternError): Ending {
  return { state: isUnanswered(call, failure.code) ? 'unknown' : 'failed', failure: failure.toJSON() };
}
