import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client';
import { PosternError } from '../../base/errors.ts';
import type { HttpLaunch } from '../../base/launch.ts';
import type { ServerSentEvent } from '../framing/eventStream.ts';
import { failedAnswer, frameTooLarge, idOfOversize, readPiece } from '../framing/messages.ts';
import { HttpRefusal, networkFailure } from '../transport/network.ts';
import type { SendOptions, ServerTransport, TransportOptions } from '../transport/types.ts';
import { Endpoint } from './endpoint.ts';
import { isEventStream, readBody, readEvents, refusal } from './responses.ts';

/** The HTTP+SSE transport of 2024-11-05: one event stream carries every answer, and names where requests are posted. */
export class SseTransport implements ServerTransport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  oncredentials?: () => void;
  failure?: PosternError;
  private readonly endpoint: Endpoint;
  private postUrl?: URL;
  private version?: string;

  constructor(
    launch: HttpLaunch,
    private readonly options: TransportOptions,
  ) {
    this.endpoint = new Endpoint(launch, options, () => this.oncredentials?.());
  }

  start(): Promise<void> {
    const { endpoint } = this;
    const abort = new AbortController();
    this.options.tap({ kind: 'start', description: endpoint.address });
    return new Promise((ready, failed) => {
      endpoint
        .whileOpen(abort, () => this.read(abort.signal, ready))
        .catch((error: unknown) => {
          const failure = networkFailure(endpoint.address, error);
          failed(failure);
          if (!endpoint.closed) this.failure = failure;
          return this.close();
        });
    });
  }

  setProtocolVersion(version: string): void {
    this.version = version;
  }

  async send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    try {
      await this.post(message, options);
    } catch (error) {
      const failure = networkFailure(this.endpoint.address, error);
      if ('method' in message && 'id' in message) {
        this.options.tap({ kind: 'abandoned', id: message.id, reason: failure.message });
      }
      throw failure;
    }
  }

  private post(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    const { endpoint } = this;
    const abort = new AbortController();
    return endpoint.whileOpen(abort, async () => {
      const body = JSON.stringify(message);
      const boundary = { before: '', after: '' };
      this.options.tap({ kind: 'message', dir: 'out', bytes: body, boundary, parsed: message, call: options?.call });
      const headers = { 'content-type': 'application/json', 'mcp-protocol-version': this.version };
      const response = await endpoint.request({ method: 'POST', headers, body, signal: abort.signal }, this.postUrl);
      if (response.ok) return response.body?.cancel();
      throw refusal(endpoint.address, response, (await readBody(response, this.options.tap)).detail);
    });
  }

  async close(): Promise<void> {
    if (this.endpoint.closed) return;
    this.endpoint.close();
    this.options.tap({ kind: 'exit', description: this.failure ? 'the event stream ended' : 'closed' });
    this.onclose?.();
  }

  private async read(signal: AbortSignal, ready: () => void): Promise<never> {
    const { endpoint } = this;
    const response = await endpoint.request({ method: 'GET', headers: { accept: 'text/event-stream' }, signal });
    if (!isEventStream(response)) {
      throw refusal(endpoint.address, response, (await readBody(response, this.options.tap)).detail);
    }
    await readEvents(response, (event) => {
      this.receive(event);
      if (this.postUrl) ready();
    });
    const message = `${endpoint.address} closed its event stream.`;
    throw new HttpRefusal('server_unreachable', message, 'Check that the server is still running.', response.status);
  }

  private receive({ type, data }: ServerSentEvent): void {
    if (!data || this.endpoint.closed) return;
    if (type === 'endpoint') this.postUrl = this.ownUrl(data.bytes.toString());
    if (type !== 'message') return;
    for (const message of readPiece(data, this.options.tap)) this.onmessage?.(message);
    const id = data.kind === 'oversize' ? idOfOversize(data) : undefined;
    if (id !== undefined) this.onmessage?.(failedAnswer(id, frameTooLarge()));
  }

  private ownUrl(text: string): URL {
    const { url, address } = this.endpoint;
    const named = URL.canParse(text, url.href) ? new URL(text, url) : undefined;
    if (named?.origin === url.origin) return named;
    throw new PosternError(
      'protocol_error',
      `${address} asks for requests to be sent to another origin, ${named?.origin ?? 'which is not a URL'}.`,
      'If you trust that origin, use it in the server\'s "url".',
    );
  }
}
