import type { JSONRPCMessage, JSONRPCRequest, JSONRPCResponse, Transport } from '@modelcontextprotocol/client';
import type { JsonObject } from '../../base/json.ts';
import type { SendContext, ServerTransport } from '../transport/types.ts';

export const MODERN = '2026-07-28';

/** Lies between a transport and the SDK's client, so that the transport outlives a handshake that fails. */
export class Channel {
  closed = false;
  readonly whenClosed: Promise<void>;
  /** Takes log messages past the SDK, which fails three schemas on each notification. They come in floods. */
  onLogMessage?: (params: JsonObject) => void;
  private client?: Transport;
  private context?: SendContext;
  private modern = false;
  private probe?: { id: unknown; settle: (answer?: JSONRPCResponse) => void };

  constructor(readonly transport: ServerTransport) {
    transport.onmessage = (message) => this.receive(message);
    this.whenClosed = new Promise((resolve) => {
      transport.onclose = () => {
        this.closed = true;
        this.probe?.settle();
        this.client?.onclose?.();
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
        this.modern = version >= MODERN;
        transport.setProtocolVersion?.(version);
      },
      send: (message, options) => transport.send(message, { ...options, ...this.context }),
    };
    return (this.client = client);
  }

  /** Ties what the client sends during `work` to a call. The SDK sends before it first awaits. */
  tagged<T>(context: SendContext, work: () => T): T {
    this.context = context;
    try {
      return work();
    } finally {
      this.context = undefined;
    }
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
    if (this.probe && !('method' in message) && (message.id ?? this.probe.id) === this.probe.id) {
      this.probe.settle(message);
      this.probe = undefined;
      return;
    }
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
