import type { FetchLike } from '@modelcontextprotocol/client';
import { PosternError } from '../../base/errors.ts';
import { InFlight } from '../../base/inFlight.ts';
import type { HttpLaunch } from '../../base/launch.ts';
import { oneLine } from '../../base/text.ts';
import { authorizedFetch } from '../oauth/authorize.ts';
import { networkFailure } from '../transport/network.ts';
import type { TransportOptions } from '../transport/types.ts';
import { patient } from './patience.ts';
import { proxiedFetch } from './proxy.ts';

const MAX_REDIRECTS = 5;
const FAREWELL_MS = 1000;

export interface HttpRequest {
  method: 'GET' | 'POST';
  headers: Record<string, string | undefined>;
  body?: string;
  signal: AbortSignal;
}

/** One server's origin, with its configured headers and its sign-in. Nothing is sent to any other. */
export class Endpoint {
  readonly url: URL;
  /** The URL for messages. Its query is left out, as it may hold a key. */
  readonly address: string;
  private readonly headers = new Headers();
  private readonly tapped: FetchLike;
  private readonly authorized: FetchLike;
  private readonly lifetime = new AbortController();
  private readonly requests = new InFlight<AbortController, true>();
  private credentials: string | null = null;

  constructor(launch: HttpLaunch, options: TransportOptions, onCredentials: () => void) {
    const { name, tap, auth, whileUserActs } = options;
    this.url = new URL(launch.url);
    this.address = this.url.origin + this.url.pathname;
    this.configureHeaders(launch.headers);
    const fetch = patient(proxiedFetch(options.env));
    this.tapped = async (target, init) => {
      const [method, url, headers] = [init?.method ?? 'GET', String(target), new Headers(init?.headers)];
      if (url === this.url.href && headers.get('authorization') !== this.credentials) {
        this.credentials = headers.get('authorization');
        onCredentials();
      }
      tap({ kind: 'http', dir: 'out', method, url, headers: Object.fromEntries(headers) });
      const response = await fetch(target, init);
      const { status } = response;
      tap({ kind: 'http', dir: 'in', method, url, status, headers: Object.fromEntries(response.headers) });
      return response;
    };
    const { signal } = this.lifetime;
    this.authorized = authorizedFetch({ name, launch, auth, tap, fetch: this.tapped, signal, whileUserActs });
  }

  get closed(): boolean {
    return this.lifetime.signal.aborted;
  }

  /** Runs work that `close()` aborts. */
  async whileOpen<T>(abort: AbortController, work: () => Promise<T>): Promise<T> {
    if (this.closed) throw new PosternError('server_unreachable', 'The connection is closed.', 'Start the server.');
    this.requests.set(abort, true);
    try {
      return await work();
    } finally {
      this.requests.delete(abort);
    }
  }

  async request(request: HttpRequest, target: URL = this.url): Promise<Response> {
    const init = { ...request, headers: this.withConfigured(request.headers), redirect: 'manual' } as const;
    for (let url = target, redirects = 0; ; redirects++) {
      const response = await this.authorized(url, init).catch((error: unknown) => {
        throw networkFailure(this.address, error);
      });
      const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
      if (!location || !URL.canParse(location, url.href)) return response;
      await response.body?.cancel();
      url = new URL(location, url);
      // Only 307 and 308 say that a POST was not acted on and is to be sent again.
      const repeatable = request.method === 'GET' || response.status === 307 || response.status === 308;
      if (repeatable && url.origin === this.url.origin && redirects < MAX_REDIRECTS) continue;
      throw new PosternError(
        [302, 303].includes(response.status) && !repeatable ? 'outcome_unknown' : 'server_unreachable',
        `${this.address} redirects to ${oneLine(url.origin + url.pathname, 300)} (HTTP ${response.status}).`,
        'Postern did not follow it. If you trust that address, put it in the server\'s "url".',
      );
    }
  }

  /** Ends a session as a courtesy: with the credentials at hand, and without waiting long. */
  async delete(own: HttpRequest['headers']): Promise<void> {
    const headers = this.withConfigured({ ...own, authorization: this.credentials ?? undefined });
    const signal = AbortSignal.timeout(FAREWELL_MS);
    await this.tapped(this.url, { method: 'DELETE', headers, signal, redirect: 'manual' })
      .then((response) => response.body?.cancel())
      .catch(() => undefined);
  }

  close(): void {
    this.lifetime.abort();
    for (const request of this.requests.keys()) request.abort();
  }

  private configureHeaders(configured: Record<string, string>): void {
    if (this.url.username || this.url.password) {
      const suggestion = 'Move them to an "Authorization" header.';
      throw new PosternError('invalid_config', 'The "url" holds a user name or a password.', suggestion);
    }
    for (const [name, value] of Object.entries(configured)) {
      try {
        this.headers.set(name, value);
      } catch {
        // The platform's own message quotes the value, which may be a secret.
        const message = `The header "${oneLine(name)}" has a character that HTTP does not allow.`;
        throw new PosternError('invalid_config', message, 'Look for a line break or a curly quote in it.');
      }
    }
  }

  private withConfigured(own: HttpRequest['headers']): Headers {
    const headers = new Headers(this.headers);
    for (const [name, value] of Object.entries(own)) if (value !== undefined) headers.set(name, value);
    return headers;
  }
}
