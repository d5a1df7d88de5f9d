import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  ProtocolError,
  type DiscoverResult,
} from '@modelcontextprotocol/client';
import { messageOf, PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { MODERN_REVISION } from '../../base/revisions.ts';
import { formatDuration, oneLine } from '../../base/text.ts';
import type { Clock } from '../../base/clock.ts';
import { HttpRefusal } from '../transport/network.ts';
import { SilentStart } from '../transport/serverStream.ts';
import { OWN_LEVEL, type ConnectionHints, type ConnectOptions } from '../types.ts';
import type { Channel } from './channel.ts';
import { AnsweringClient, capabilitiesFor, CLIENT_INFO } from './client.ts';

/** The SDK's timer can't be held while the user acts, so ours is the only one that fires. */
const NO_SDK_TIMEOUT = 2 ** 31 - 1;
const PROBE_MS = 2000;
const PROBE_OF_MODERN_SERVER_MS = 20_000;
const SLOW_START_MS = 5000;
const HEADERS_MS = 500;

export interface StartOptions extends ConnectOptions {
  /** The silence allowed before the handshake is done, where that is not `timeoutMs`. */
  handshakeMs?: number;
}

export interface Agreement {
  client: AnsweringClient;
  /** The era to try first next time. */
  era: NonNullable<ConnectionHints['era']>;
}

/**
 * Finds a revision that both sides speak. The probe is ours, not the SDK's, because a server that is slow to start
 * looks like one that ignores it: we go on to `initialize` after a short wait, but still listen for a late answer.
 */
export async function negotiate(channel: Channel, clock: Clock, options: StartOptions): Promise<Agreement> {
  const { name, timeoutMs, handshakeMs = timeoutMs } = options;
  const slow = clock.watch(SLOW_START_MS, () => {
    const { cause, suggestion } = whySilent(channel);
    const text = [`"${name}" has not answered yet.`, cause, suggestion].filter(Boolean).join(' ');
    if (options.handshakeMs === undefined) options.onLog({ level: OWN_LEVEL, text });
  });
  const agreement = await clock
    .within(handshakeMs, agree(channel, clock, options))
    .finally(() => slow.stop())
    .catch(async (error: unknown) => {
      // A write to a process that is dying fails just before we learn why it died.
      if (channel.transport.explainSilence && error instanceof PosternError && error.code === 'server_unreachable') {
        await clock.within(PROBE_MS, channel.whenClosed);
      }
      throw channel.transport.failure ?? handshakeFailure(name, error);
    });
  if (agreement) return agreement;
  const { transport } = channel;
  const { cause, suggestion } = whySilent(channel);
  if (transport.tryHeaders) {
    await transport.tryHeaders().catch(() => undefined);
    await clock.within(HEADERS_MS, channel.whenClosed);
    if (transport.failure?.code === 'protocol_error') throw transport.failure;
  }
  const message = `"${name}" did not answer within ${formatDuration(timeoutMs)} of starting. ${cause}`;
  throw new SilentStart('timeout', message.trim(), suggestion);
}

function whySilent({ transport }: Channel): { cause: string; suggestion: string } {
  const suggestion = 'Check its "url" and your proxy settings. If it is only slow, raise its "timeoutMs".';
  return transport.explainSilence?.() ?? { cause: '', suggestion };
}

async function agree(channel: Channel, clock: Clock, options: ConnectOptions): Promise<Agreement> {
  const { launch, hints, requests, timeoutMs } = options;
  const join = async (discover?: DiscoverResult): Promise<Agreement> => {
    if (channel.closed) throw new PosternError('cancelled', 'The start was cancelled.', 'Start the server again.');
    const era = discover ? 'modern' : 'legacy';
    const client = new AnsweringClient(requests, clock, era);
    const prior = discover ? ({ kind: 'modern', discover } as const) : ({ kind: 'legacy' } as const);
    await client.connect(channel.forClient(), { prior, timeout: NO_SDK_TIMEOUT });
    return { client, era };
  };

  await channel.transport.start();
  if (launch.transport === 'sse') return join();
  let found: DiscoverResult | undefined;
  const probe = async (): Promise<DiscoverResult | undefined> => (found = await discover(channel, options));
  const probing = hints.era === 'legacy' ? undefined : probe();
  const patienceMs = Math.min(hints.era === 'modern' ? PROBE_OF_MODERN_SERVER_MS : PROBE_MS, timeoutMs / 2);
  if (probing && (await clock.within(patienceMs, probing))) return join(found);
  try {
    const legacy = await join();
    return found ? { ...legacy, era: 'modern' } : legacy;
  } catch (error) {
    const refused = error instanceof ProtocolError || error instanceof HttpRefusal;
    if (refused && (await clock.within(PROBE_MS, probing ?? probe()))) return join(found);
    throw error;
  }
}

/** Resolves to nothing where the server gives no sign of the modern era. */
async function discover(channel: Channel, { requests }: ConnectOptions): Promise<DiscoverResult | undefined> {
  const _meta = {
    [PROTOCOL_VERSION_META_KEY]: MODERN_REVISION,
    [CLIENT_INFO_META_KEY]: CLIENT_INFO,
    [CLIENT_CAPABILITIES_META_KEY]: capabilitiesFor(requests, 'modern'),
  };
  const ask = (id: string): ReturnType<Channel['ask']> =>
    channel.ask({ jsonrpc: '2.0', id, method: 'server/discover', params: { _meta } }).catch((error: unknown) => {
      if (error instanceof HttpRefusal || (error instanceof PosternError && error.code === 'outcome_unknown')) {
        return undefined;
      }
      throw error;
    });
  let answer = await ask('discover');
  // A server may refuse a version and name it as supported in the same breath, as one behind a rolling upgrade does.
  if (answer && 'error' in answer && isObject(answer.error.data) && includesModern(answer.error.data.supported)) {
    answer = await ask('discover-again');
  }
  const result = answer && 'result' in answer ? answer.result : undefined;
  return includesModern(result?.supportedVersions) ? (result as DiscoverResult) : undefined;
}

function includesModern(versions: unknown): boolean {
  return Array.isArray(versions) && versions.includes(MODERN_REVISION);
}

function handshakeFailure(name: string, error: unknown): PosternError {
  if (error instanceof PosternError) {
    const harmless = error.code === 'outcome_unknown';
    return harmless ? new PosternError('server_unreachable', error.message, error.suggestion) : error;
  }
  const supported = error instanceof ProtocolError && isObject(error.data) ? error.data.supported : undefined;
  const speaks = Array.isArray(supported) ? ` It speaks ${oneLine(supported.join(', '))}.` : '';
  return new PosternError(
    'protocol_error',
    `The handshake with "${name}" failed: ${oneLine(messageOf(error), 2000).replace(/\.$/, '')}.${speaks}`,
    `Postern speaks the revisions from 2024-11-05 to ${MODERN_REVISION}. Look at the server's log, or update it.`,
  );
}
