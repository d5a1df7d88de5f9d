import type { JSONRPCMessage, JSONRPCResponse } from '@modelcontextprotocol/client';
import { abortError } from '../base/abort.ts';
import { PosternError } from '../base/errors.ts';
import type { JsonObject } from '../base/json.ts';
import type { Launch } from '../base/launch.ts';
import type { Tap } from '../base/wire.ts';
import { Clock } from '../base/clock.ts';
import { openTransport } from '../mcp/transport/open.ts';
import type { ServerTransport, TransportOptions } from '../mcp/transport/types.ts';
import type { Root } from '../mcp/types.ts';

/** All that a probe can ask. None of it runs a tool, so none of it needs the gate. */
const METHODS = [
  'server/discover',
  'initialize',
  'ping',
  'tools/list',
  'prompts/list',
  'resources/list',
  'resources/templates/list',
  'resources/subscribe',
  'logging/setLevel',
  'completion/complete',
  'postern/no-such-method',
] as const;

export type ProbeMethod = (typeof METHODS)[number];

export interface ProbeOptions {
  /** Sees the probe's traffic unmasked. The capture records it too. */
  tap: Tap;
  signal?: AbortSignal;
  /** For an HTTP server: use this transport, whatever its entry says. */
  transport?: 'http' | 'sse';
}

/** A connection of its own to a trusted server, with no handshake and no SDK, for checking how the server behaves. */
export interface Probe {
  /** Rejects when the connection ends or HTTP refuses. It has no time limit: see `within`. */
  ask(id: string | number, method: ProbeMethod, params?: JsonObject): Promise<JSONRPCResponse>;
  /** Ends the handshake of the first era. */
  initialized(revision: string): Promise<void>;
  /** Resolves to nothing if the work takes longer, not counting a sign-in. */
  within<T>(ms: number, work: Promise<T>): Promise<T | undefined>;
  explainSilence(): { cause: string; suggestion: string } | undefined;
  /** Why it ended, where nobody closed it. */
  failure(): PosternError | undefined;
  /** Ends a process, and tells whether the end of its input was enough. True where there is no process. */
  exitsWithin(ms: number): Promise<boolean>;
  close(): Promise<void>;
}

/** The probe closes when the signal fires. */
export async function openProbe(
  launch: Launch,
  options: Omit<TransportOptions, 'whileUserActs'>,
  roots: Root[],
): Promise<Probe> {
  const { signal, name } = options;
  const clock = new Clock();
  const transport = await openTransport(launch, { ...options, whileUserActs: clock.whileUserActs });
  const waiting = new Map<string, (answer: JSONRPCResponse) => void>();
  const close = (): Promise<void> => {
    signal.removeEventListener('abort', onAbort);
    return transport.close();
  };
  const onAbort = (): void => void close();
  const ended = new Promise<never>((_resolve, reject) => {
    const closed = new PosternError('cancelled', `The check of ${name} was stopped.`, 'Run it again.');
    transport.onclose = () => reject(signal.aborted ? abortError(signal) : (transport.failure ?? closed));
  });
  transport.onmessage = (message) => {
    if (!('method' in message)) waiting.get(String(message.id))?.(message);
    else if ('id' in message) transport.send(replyTo(message.id, message.method, roots)).catch(() => undefined);
  };
  const started = Promise.race([transport.start(), ended]);
  for (const outcome of [started, ended]) outcome.catch(() => undefined);
  signal.addEventListener('abort', onAbort);
  if (signal.aborted) onAbort();

  const send = async (message: JSONRPCMessage): Promise<void> => {
    await started;
    await transport.send(message).catch((error: unknown) => explained(error, transport, ended, clock));
  };
  return {
    async ask(id, method, params) {
      if (!METHODS.includes(method)) {
        throw new PosternError('denied', `A probe can't send ${method}.`, 'Call tools through the host.');
      }
      const answer = new Promise<JSONRPCResponse>((resolve) => waiting.set(String(id), resolve));
      const sent = send({ jsonrpc: '2.0', id, method, ...(params && { params }) });
      return Promise.race([answer, ended, sent.then(() => answer)]).finally(() => waiting.delete(String(id)));
    },
    initialized(revision) {
      transport.setProtocolVersion?.(revision);
      return Promise.race([ended, send({ jsonrpc: '2.0', method: 'notifications/initialized' })]);
    },
    within: (ms, work) => clock.within(ms, work),
    explainSilence: () => transport.explainSilence?.(),
    failure: () => transport.failure,
    exitsWithin: async (ms) => (await transport.exitsWithin?.(ms)) ?? true,
    close,
  };
}

const LAST_WORDS_MS = 2000;

/** A write to a process that is dying fails just before we learn why it died. */
async function explained(
  error: unknown,
  transport: ServerTransport,
  ended: Promise<never>,
  clock: Clock,
): Promise<never> {
  if (transport.explainSilence) await clock.within(LAST_WORDS_MS, ended);
  throw error;
}

function replyTo(id: string | number, method: string, roots: Root[]): JSONRPCMessage {
  if (method === 'ping') return { jsonrpc: '2.0', id, result: {} };
  if (method === 'roots/list') return { jsonrpc: '2.0', id, result: { roots } };
  return { jsonrpc: '2.0', id, error: { code: -32601, message: 'Method not found' } };
}
