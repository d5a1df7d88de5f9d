import type { JSONRPCMessage, JSONRPCRequest, JSONRPCResponse, Transport } from '@modelcontextprotocol/client';
import { InFlight } from '../../base/inFlight.ts';
import type { JsonObject } from '../../base/json.ts';
import { MODERN_REVISION } from '../../base/revisions.ts';
import type { SendOptions, ServerTransport } from '../transport/types.ts';

/** Told how a request ended: with the server's answer, or with why there will be none. */
export type Settle = (outcome: JSONRPCResponse | Error) => void;

/**
 * Lies between a transport and the SDK's client, so that the transport outlives a handshake that fails. The client has
 * the handshake, subscriptions and all that the server sends unasked. Our requests pass it by, since it would spend more
 * on each than the whole gate does.
 */
export class Channel {
  closed = false;
  readonly whenClosed: Promise<void>;
  /** Takes log messages past the SDK, which fails three schemas on each notification. They come in floods. */
  onLogMessage?: (params: JsonObject) => void;
  /** The latest error that named no request. It may be why one is never answered. */
  strayError?: { message: string };
  private client?: Transport;
  private readonly asked = new InFlight<number, Settle>();
  /** The client's `initialize` has 0, and its subscriptions have names. */
  private nextId = 1;
  private modern = false;
  private probe?: { id: unknown; settle: (answer?: JSONRPCResponse) => void };

  constructor(readonly transport: ServerTransport) {
    transport.onmessage = (message) => this.receive(message);
    this.whenClosed = new Promise((resolve) => {
      transport.onclose = () => {
        this.closed = true;
        this.probe?.settle();
        this.client?.onclose?.();
        for (const id of this.asked.keys()) this.settle(id, new Error('Connection closed'));
        resolve();
      };
    });
  }

  /** A transport for a new client, which takes the place of any earlier one. */
  forClient(): Transport {
    const { transport } = this;
    const client: Transport = {
      hasPerRequestStream: transport.hasPerRequestStream,
      start: async () => undefined,
      close: async () => client.onclose?.(),
      setProtocolVersion: (version) => {
        this.modern = version >= MODERN_REVISION;
        transport.setProtocolVersion?.(version);
      },
      send: (message, options) => transport.send(message, options),
    };
    return (this.client = client);
  }

  /** Sends a request of an open connection, and gives its id. */
  request(method: string, params: JsonObject | undefined, options: SendOptions, settle: Settle): number {
    const id = this.nextId++;
    this.asked.set(id, settle);
    this.transport
      .send(params ? { method, params, jsonrpc: '2.0', id } : { method, jsonrpc: '2.0', id }, options)
      .catch((error: Error) => this.settle(id, error));
    return id;
  }

  /** False where the request has already ended. */
  settle(id: number, outcome: JSONRPCResponse | Error): boolean {
    const settle = this.asked.get(id);
    this.asked.delete(id);
    settle?.(outcome);
    return settle !== undefined;
  }

  /** Sends a request with no client. Resolves to nothing if the transport closes. */
  ask(request: JSONRPCRequest): Promise<JSONRPCResponse | undefined> {
    if (this.closed) return Promise.resolve(undefined);
    return new Promise((settle, fail) => {
      this.probe = { id: request.id, settle };
      this.transport.send(request).catch(fail);
    });
  }

  private receive(message: JSONRPCMessage): void {
    if (!('method' in message) && this.settle(Number(message.id), message)) return;
    if (this.probe && !('method' in message) && (message.id ?? this.probe.id) === this.probe.id) {
      this.probe.settle(message);
      this.probe = undefined;
      return;
    }
    if ('error' in message && message.id === undefined) this.strayError = message.error;
    if (this.onLogMessage && 'method' in message && message.method === 'notifications/message' && !('id' in message)) {
      return this.onLogMessage(message.params ?? {});
    }
    // The specification says that an absent type means `complete`. The SDK refuses it.
    const untyped = this.modern && 'result' in message && !message.result.resultType;
    try {
      this.client?.onmessage?.(
        untyped ? { ...message, result: { ...message.result, resultType: 'complete' } } : message,
      );
    } catch {
      // The SDK throws on a stray message that is nested too deeply to print. The tap has it.
    }
  }
}
