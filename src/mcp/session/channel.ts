import type { JSONRPCMessage, JSONRPCRequest, JSONRPCResponse, Transport } from '@modelcontextprotocol/client';
import { isObject } from '../../base/json.ts';
import type { CallTag } from '../../base/wire.ts';
import type { ServerTransport } from '../transport/types.ts';

/** Lies between a transport and the SDK's client, so that the transport outlives a handshake that fails. */
export class Channel {
  closed = false;
  readonly whenClosed: Promise<void>;
  private client?: Transport;
  private call?: CallTag;
  private initializeId?: string;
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
      setProtocolVersion: (version) => transport.setProtocolVersion?.(version),
      send: (message, options) => {
        if ('id' in message && 'method' in message && message.method === 'initialize') {
          this.initializeId = String(message.id);
        }
        return transport.send(message, this.call ? { ...options, call: this.call } : options);
      },
    };
    return (this.client = client);
  }

  /** Ties what the client sends during `work` to a call. The SDK sends before it first awaits. */
  tagged<T>(call: CallTag | undefined, work: () => T): T {
    this.call = call;
    try {
      return work();
    } finally {
      this.call = undefined;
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
    try {
      const opens = this.initializeId !== undefined && 'result' in message && String(message.id) === this.initializeId;
      if (opens) this.initializeId = undefined;
      this.client?.onmessage?.(opens ? { ...message, result: withRequiredParts(message.result) } : message);
    } catch {
      // The SDK throws on a stray message that is nested too deeply to print. The tap has it.
    }
  }
}

/** The SDK refuses a server that gives no name or version. Nothing depends on them. */
function withRequiredParts(result: Record<string, unknown>): Record<string, unknown> {
  const { name, version, title } = isObject(result.serverInfo) ? result.serverInfo : ({} as Record<string, unknown>);
  const text = (value: unknown): string => (typeof value === 'string' ? value : '');
  // In some languages an empty map is written as `[]`, and an absent field as `null`.
  const json = JSON.stringify(result.capabilities ?? {}, (_key, value: unknown) =>
    Array.isArray(value) && value.length === 0 ? {} : (value ?? undefined),
  );
  return {
    protocolVersion: result.protocolVersion,
    capabilities: JSON.parse(json) as unknown,
    serverInfo: { name: text(name), version: text(version), title: text(title) || undefined },
    instructions: text(result.instructions) || undefined,
  };
}
