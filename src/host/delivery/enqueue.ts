import { abortError } from '../../base/abort.ts';
import { digestOf } from '../../base/digest.ts';
import { PosternError } from '../../base/errors.ts';
import type { OutboxSettings } from '../../config/types.ts';
import { summarizeArguments, summarizeText } from '../../records/audit/summary.ts';
import type { Envelope, Payload, Slot } from '../../records/delivery/outboxStore.ts';
import type { Redactor } from '../../records/redactor.ts';
import type { Call } from '../callRecord.ts';
import { CONTEXT_META } from '../context.ts';
import type { Judgement } from '../judge.ts';
import { previewOf } from '../localFiles.ts';
import { essenceOf } from '../question.ts';
import { requireTimeLeft, timeLeft } from './deadline.ts';
import { requireTrust } from './offline.ts';
import type { Claim } from './once.ts';
import { queued } from './outcomes.ts';
import type { Context, Parcels } from './parcels.ts';

/** A digest of all that an approval binds, but for the arguments. Of a write to a file, that is also the diff. */
export async function bindingOf(judgement: Judgement): Promise<string> {
  return digestOf([essenceOf(judgement), (await previewOf(judgement)).changes]);
}

/**
 * Decides on a call that `obstacle` keeps from being sent, against its server's last known catalog, and stores it.
 * It always throws: `queued`, or why the call was not.
 */
export async function enqueue(
  parts: Context & { parcels: Parcels },
  call: Call,
  { obstacle, settings, claim }: { obstacle: PosternError; settings: OutboxSettings; claim: Claim },
): Promise<never> {
  const { servers, gate, redactor, parcels } = parts;
  const why = servers.masked(obstacle).message;
  const notQueued = (cause: string, suggestion: string): PosternError =>
    new PosternError(obstacle.code, `${why} The call was not sent, and was not queued, because ${cause}.`, suggestion);
  // A masked copy would not be what was approved, and a true one would be a secret on the disk.
  const secretFree = async (): Promise<Payload> => {
    const payload = payloadOf(call);
    if ((await redactor.maskInTurns(payload)) === payload) return payload;
    throw notQueued('it holds a secret, and the outbox stores none', 'Make it again when the server is back.');
  };

  const server = servers.find(call.request.server);
  requireTrust(server);
  if (!server.catalog) throw notQueued(`the tools of ${server.name} have never been seen`, obstacle.suggestion);
  await secretFree();
  call.request = { ...call.request, offline: true };
  const judgement = await gate.decide(call);
  const payload = await secretFree();
  const lane = parcels.laneOf(judgement.server);
  const envelope = await parcels.inTurn(lane, async () => {
    const binds = judgement.decision.action === 'ask' ? await bindingOf(judgement) : undefined;
    await claim();
    if (call.request.signal?.aborted) throw abortError(call.request.signal);
    requireTimeLeft(call);
    const sealed = envelopeOf(call, binds, settings, parcels.folders, redactor);
    const slot = await parcels.store.add(lane, sealed, payload, why);
    // A caller who has cancelled may read no answer, and would not learn that the call is still to run.
    const { signal } = call.request;
    if (signal?.aborted && (await withdraw(parcels, slot))) throw abortError(signal);
    return sealed;
  });
  parts.stages.move(call, 'queued', 'in the outbox');
  await parcels.moved();
  throw queued(envelope, why, envelope.expiresAt);
}

/** False if another process has taken the call first, or the disk refuses. It is then queued after all. */
async function withdraw(parcels: Parcels, slot: Slot): Promise<boolean> {
  const message = 'Its caller withdrew the call while it was being queued. It did not run.';
  const failure = { code: 'cancelled', message, suggestion: 'Make it again if it is still needed.' } as const;
  try {
    const parcel = await parcels.store.read(slot);
    return parcel?.last.state === 'queued' && (await parcels.move(parcel, { state: 'cancelled', failure }));
  } catch {
    return false;
  }
}

function envelopeOf(
  call: Call,
  binds: string | undefined,
  { expireAfterMs }: OutboxSettings,
  folders: string[],
  redactor: Redactor,
): Envelope {
  const { caller, tokenId, source, server, tool, reason } = call.request;
  const { by, why } = call.verdict!;
  const deadlineAt = Date.now() + Math.ceil(timeLeft(call));
  return {
    id: call.tag.callId,
    time: call.time,
    traceId: call.tag.traceId,
    caller: { name: caller.name, kind: caller.kind },
    tokenId,
    source,
    server,
    tool,
    folders,
    reason: reason && summarizeText(reason, redactor),
    summary: summarizeArguments(call.args, redactor),
    expiresAt: Math.min(Date.now() + expireAfterMs, deadlineAt),
    ...(deadlineAt < Infinity && { deadlineAt }),
    ...(binds && { approval: { binds, by, why: summarizeText(why, redactor) } }),
  };
}

/** The call that is sent later is a child of this one. The key, the deadline and the reason are kept elsewhere. */
function payloadOf({ args, meta, context: { data, chain, via }, tag }: Call): Payload {
  return { args, meta: { ...meta, [CONTEXT_META]: { parentId: tag.callId, data, chain, via } } };
}
