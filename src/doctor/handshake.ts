import { PosternError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import { MODERN_REVISION } from '../base/revisions.ts';
import { formatDuration } from '../base/text.ts';
import { CLIENT, howItWent, metaFor, objectOf, serversFault, type Outcome, type Visit } from './visit.ts';

const LEGACY_REVISIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'] as const;

/** A handshake that succeeded. */
export interface Greeting {
  modern: boolean;
  revision: string;
  capabilities: JsonObject;
}

export function askDiscover(visit: Visit, waitMs: number, revision = MODERN_REVISION): Promise<Outcome> {
  return visit.ask('server/discover', { params: { _meta: metaFor(revision) }, waitMs });
}

export function askInitialize(visit: Visit, waitMs: number, revision: string = LEGACY_REVISIONS[0]): Promise<Outcome> {
  const params = { protocolVersion: revision, capabilities: { roots: {} }, clientInfo: CLIENT };
  return visit.ask('initialize', { params, waitMs });
}

export function isModern({ result }: Outcome): boolean {
  return Array.isArray(result?.supportedVersions) && result.supportedVersions.includes(MODERN_REVISION);
}

/** Enters the era of a `server/discover` or an `initialize` that got a result. */
export async function greet(visit: Visit, outcome: Outcome, waitMs: number): Promise<Greeting> {
  const { protocolVersion, capabilities } = outcome.result ?? {};
  const modern = outcome.method === 'server/discover';
  const known = LEGACY_REVISIONS.find((revision) => revision === protocolVersion);
  const revision = modern ? MODERN_REVISION : (known ?? LEGACY_REVISIONS[0]);
  if (modern) visit.statedRevision = MODERN_REVISION;
  else {
    const answer = JSON.stringify(protocolVersion) ?? 'no revision';
    if (!known) visit.note('version-negotiation', `It answered initialize with ${answer}, which is unknown.`, outcome);
    // A server that can't take the notice fails the requests after it.
    await visit.probe.within(waitMs, visit.probe.initialized(revision)).catch(serversFault);
  }
  return { modern, revision, capabilities: objectOf(capabilities) };
}

/** Why a handshake came to nothing. */
export function causeOf(visit: Visit, outcome: Outcome): PosternError {
  if (outcome.failure) return outcome.failure;
  if (outcome.error) {
    const suggestion = `Answer initialize or server/discover in a revision from 2024-11-05 to ${MODERN_REVISION}.`;
    return new PosternError('protocol_error', `${outcome.method} ${howItWent(outcome)}`, suggestion);
  }
  const { cause = '', suggestion = 'Check its "url". If it is only slow, raise its "timeoutMs".' } =
    visit.probe.explainSilence() ?? {};
  const waited = formatDuration(performance.now() - visit.openedAt);
  return new PosternError('timeout', `It did not answer within ${waited} of starting. ${cause}`.trim(), suggestion);
}
