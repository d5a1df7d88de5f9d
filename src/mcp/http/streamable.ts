import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JSONRPCMessage, JSONRPCRequest, Transport } from '@modelcontextprotocol/client';
import { abortable, abortError } from '../../base/abort.ts';
import { messageOf, PosternError } from '../../base/errors.ts';
import { InFlight } from '../../base/inFlight.ts';
import type { HttpLaunch } from '../../base/launch.ts';
import { Underway } from '../../base/underway.ts';
import { Backoff } from '../backoff.ts';
import { frameTooLarge, readPiece } from '../framing/messages.ts';
import { HttpRefusal, networkFailure } from '../transport/network.ts';
import type { SendOptions, ServerTransport, TransportOptions } from '../transport/types.ts';
import { Endpoint } from './endpoint.ts';
import { standardHeaders } from './mirroredHeaders.ts';
import { isEventStream, readBody, readEvents, refusal } from './responses.ts';

const RENEWAL_MS = 60_000;
const LAST_NOTICES_MS = 500;
const LINGER_MS = 1000;
const INITIALIZED = { jsonrpc: '2.0', method: 'notifications/initialized' } as const;

/** One message on its way, or the standing event stream. */
interface Exchange {
  abort: AbortController;
  /** True from the start where no answer is due. */
  answered: boolean;
  lastEventId?: string;
  retryMs?: number;
  linger?: NodeJS.Timeout;
}

class SessionForgotten extends HttpRefusal {}

/** Streamable HTTP in both eras. For a request, `send` lasts until the answer, and fails where none can come. */
export class StreamableTransport implements ServerTransport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  onsession?: () => void;
  oncredentials?: () => void;
  readonly hasPerRequestStream = true;
  private readonly endpoint: Endpoint;
  private readonly pending = new InFlight<string, Exchange>();
  private readonly notices = new Underway();
  private readonly standingBackoff = new Backoff();
  private standing?: AbortController;
  private initialize?: JSONRPCRequest;
  private session?: string;
  private version?: string;
  private renewal?: Promise<void>;
  private closing?: Promise<void>;

  constructor(
    launch: HttpLaunch,
    private readonly options: TransportOptions,
  ) {
    this.endpoint = new Endpoint(launch, options, () => this.oncredentials?.());
  }

  async start(): Promise<void> {
    this.options.tap({ kind: 'start', description: this.endpoint.address });
  }

  setProtocolVersion(version: string): void {
    this.version = version;
  }

  async send(message: JSONRPCMessage, options: SendOptions = {}): Promise<void> {
    const exchange: Exchange = { abort: new AbortController(), answered: true };
    if ('method' in message && 'id' in message) return this.ask(message, exchange, options);
    if ('method' in message && message.method === 'notifications/cancelled') {
      this.pending.get(String(message.params?.requestId))?.abort.abort();
      // From 2026-07-28, closing the request's stream is the whole cancellation.
      if (standardHeaders(message)) return;
    }
    await this.notices.track(this.post(message, exchange, options));
    if ('method' in message && message.method === INITIALIZED.method && !this.closing) this.listen();
  }

  close(): Promise<void> {
    return (this.closing ??= Promise.resolve().then(() => this.end()));
  }

  private async end(): Promise<void> {
    this.onclose?.();
    await Promise.race([this.notices.settled(), sleep(LAST_NOTICES_MS, undefined, { ref: false })]);
    this.endpoint.close();
    if (this.session) await this.endpoint.delete(this.sessionHeaders());
    this.options.tap({ kind: 'exit', description: 'closed' });
  }

  private async ask(request: JSONRPCRequest, exchange: Exchange, options: SendOptions): Promise<void> {
    const { signal } = exchange.abort;
    if (request.method === 'initialize') this.initialize = request;
    exchange.answered = false;
    this.pending.set(String(request.id), exchange);
    options.requestSignal?.addEventListener('abort', () => exchange.abort.abort(), { once: true });
    try {
      if (this.renewal && request !== this.initialize) await abortable(this.renewal, signal);
      const { session } = this;
      await this.post(request, exchange, options).catch(async (error: unknown) => {
        if (!(error instanceof SessionForgotten)) throw error;
        // The server refused it unread, so this is the one case in which a request is sent twice.
        await abortable(this.renew(session), signal);
        await this.post(request, exchange, options);
      });
    } catch (error) {
      // Nothing on the wire says that such a request is over.
      const reason = signal.aborted ? messageOf(options.waiting?.reason ?? 'Cancelled') : messageOf(error);
      if (!exchange.answered) this.options.tap({ kind: 'abandoned', id: request.id, reason });
      throw error;
    } finally {
      this.pending.delete(String(request.id));
      clearTimeout(exchange.linger);
    }
    options.onRequestStreamEnd?.();
  }

  private post(message: JSONRPCMessage, exchange: Exchange, options: SendOptions): Promise<void> {
    const { endpoint } = this;
    return endpoint.whileOpen(exchange.abort, async () => {
      const body = JSON.stringify(message);
      const opening = message === this.initialize;
      const headers = {
        ...options.headers,
        ...(opening ? {} : this.sessionHeaders()),
        ...('method' in message && standardHeaders(message)),
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
      };
      const boundary = { before: '', after: '' };
      this.options.tap({ kind: 'message', dir: 'out', bytes: body, boundary, parsed: message, call: options.call });
      const response = await endpoint.request({ method: 'POST', headers, body, signal: exchange.abort.signal });
      if (opening && response.ok) this.session = response.headers.get('mcp-session-id') ?? undefined;
      if (exchange.answered && response.ok) return response.body?.cancel();
      if (isEventStream(response)) return this.follow(response, exchange);
      await this.readAnswer(response, exchange, !opening && this.session !== undefined).catch((error: unknown) => {
        throw networkFailure(endpoint.address, error);
      });
    });
  }

  private async readAnswer(response: Response, exchange: Exchange, inSession: boolean): Promise<void> {
    const { status } = response;
    if (status === 202) {
      // Against the rules, some servers answer on the standing stream.
      await response.body?.cancel();
      const { signal } = exchange.abort;
      if (!exchange.answered && !signal.aborted) await once(signal, 'abort');
      if (!exchange.answered) throw abortError(signal);
      return;
    }
    const { messages, detail } = await readBody(response, this.options.tap);
    const failure = (): PosternError => refusal(this.endpoint.address, response, detail);
    // The specification says 404. Servers that follow the SDK's examples say 400.
    if (inSession && (status === 404 || (status === 400 && /\bsession/i.test(detail)))) {
      const { code, message, suggestion } = failure();
      throw new SessionForgotten(code, message, suggestion, status);
    }
    const answersUs = (message: JSONRPCMessage): boolean =>
      'id' in message && this.pending.get(String(message.id)) === exchange;
    if (!messages.some(answersUs)) throw failure();
    for (const message of messages) this.deliver(message);
  }

  /** Reads a request's stream, and resumes it for as long as the server lets us. */
  private async follow(first: Response, exchange: Exchange): Promise<void> {
    const { signal } = exchange.abort;
    const backoff = new Backoff();
    for (let response: Response | undefined = first; response && isEventStream(response);) {
      const before = exchange.lastEventId;
      await this.readStream(response, exchange);
      if (exchange.answered) return;
      if (exchange.lastEventId !== before) backoff.reset();
      if (!exchange.lastEventId || !this.initialize || !(await backoff.wait(signal, exchange.retryMs))) break;
      response = await this.openStream(exchange).catch(() => undefined);
    }
    if (exchange.answered) return;
    const message = `${this.endpoint.address} ended its stream before the answer came.`;
    throw new HttpRefusal('outcome_unknown', message, 'Check the server, and any proxy in front of it.', first.status);
  }

  /** Keeps open the stream on which a server of the first era sends what belongs to no request. */
  private listen(): void {
    this.standing?.abort();
    const exchange: Exchange = { abort: new AbortController(), answered: true };
    this.standing = exchange.abort;
    const keepOpen = async (): Promise<void> => {
      let everOpen = false;
      do {
        const { session } = this;
        const response = await this.openStream(exchange).catch(() => undefined);
        if (response && isEventStream(response)) {
          everOpen = true;
          await this.readStream(response, exchange).catch(() => undefined);
        } else if (response && response.status < 500 && response.status !== 409 && response.status !== 429) {
          return everOpen && session && [400, 404].includes(response.status) ? this.renew(session) : undefined;
        }
      } while (await this.standingBackoff.wait(exchange.abort.signal, exchange.retryMs));
    };
    // Calls work without this stream, and report any failure that matters.
    this.endpoint.whileOpen(exchange.abort, keepOpen).catch(() => undefined);
  }

  private async openStream({ lastEventId, abort }: Exchange): Promise<Response> {
    const headers = {
      ...this.sessionHeaders(),
      accept: 'text/event-stream',
      'last-event-id': lastEventId || undefined,
    };
    const response = await this.endpoint.request({ method: 'GET', headers, signal: abort.signal });
    if (!isEventStream(response)) await response.body?.cancel();
    return response;
  }

  /** A stream that breaks is one that ended: only a frame past the limit is a failure here. */
  private async readStream(response: Response, exchange: Exchange): Promise<void> {
    await readEvents(response, ({ type, id, retryMs, data }) => {
      exchange.lastEventId = id ?? exchange.lastEventId;
      exchange.retryMs = retryMs ?? exchange.retryMs;
      if (!data || type !== 'message') return;
      for (const message of readPiece(data, this.options.tap)) this.deliver(message);
      if (data.kind === 'oversize') throw frameTooLarge();
    }).catch((error: unknown) => {
      if (error instanceof PosternError) throw error;
    });
  }

  private deliver(message: JSONRPCMessage): void {
    const exchange = 'method' in message ? undefined : this.pending.get(String(message.id));
    if (!this.closing) this.onmessage?.(message);
    if (!exchange) return;
    exchange.answered = true;
    // A stream that the server ends now leaves its socket fit for the next request. One that it keeps open is cut.
    exchange.linger ??= setTimeout(() => exchange.abort.abort(), LINGER_MS);
  }

  private renew(forgotten: string | undefined): Promise<void> {
    const { initialize } = this;
    if (this.renewal || this.session !== forgotten || !initialize) return this.renewal ?? Promise.resolve();
    const begin = async (): Promise<void> => {
      await this.send(initialize, { requestSignal: AbortSignal.timeout(RENEWAL_MS) });
      await this.send(INITIALIZED);
    };
    return (this.renewal = begin()
      .finally(() => (this.renewal = undefined))
      .then(
        () => this.onsession?.(),
        (error: unknown) => {
          const { code, message, suggestion } = PosternError.from(error);
          throw new PosternError(code === 'sign_in_required' ? code : 'server_unreachable', message, suggestion);
        },
      ));
  }

  private sessionHeaders(): Record<string, string | undefined> {
    return { 'mcp-session-id': this.session, 'mcp-protocol-version': this.version };
  }
}
