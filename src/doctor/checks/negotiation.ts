import { askDiscover, askInitialize } from '../handshake.ts';
import type { Observation } from '../types.ts';
import { howItWent, objectOf, type Visit } from '../visit.ts';

// Each of these needs a new connection: on stdio, servers judge the revision of the first request alone.

/** No server can speak it. The specification uses it as its own example. */
const UNKNOWN = '1900-01-01';
const UNSUPPORTED_REVISION = -32022;

export async function checkRefusal(visit: Visit, waitMs: number): Promise<Observation[]> {
  const outcome = await askDiscover(visit, waitMs, UNKNOWN);
  const refused = outcome.error?.code === UNSUPPORTED_REVISION;
  if (refused && Array.isArray(objectOf(outcome.error?.data).supported)) return [];
  const how = refused ? 'was refused with no list of revisions.' : howItWent(outcome);
  const message = `server/discover in the revision ${UNKNOWN} ${how}`;
  return [{ rule: 'version-refusal', message, frames: outcome.frames }];
}

/** A refusal is no fault here, since the specification shows one. */
export async function checkEcho(visit: Visit, waitMs: number): Promise<Observation[]> {
  const { result, frames } = await askInitialize(visit, waitMs, UNKNOWN);
  const message = `It agreed to the revision ${UNKNOWN}, which does not exist.`;
  return result?.protocolVersion === UNKNOWN ? [{ rule: 'version-negotiation', message, frames }] : [];
}
