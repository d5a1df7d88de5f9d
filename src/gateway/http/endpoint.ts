import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { Server as NetServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf, messageOf, PosternError } from '../../base/errors.ts';
import type { Account } from './account.ts';
import { Accounts, NO_TOKEN, type AccountsOptions } from './accounts.ts';
import { AddressGuard, inUrl } from './addresses.ts';
import { readBody } from './body.ts';
import { readPost } from './post.ts';
import { Refusal } from './refusal.ts';
import { RefusalLog } from './refusalLog.ts';

const MAX_CONNECTIONS = 10_000;
/** These are taken only to be refused. Node closes a further one without a word. */
const SPARE_CONNECTIONS = 100;
const CROWDED = new Refusal(503, 'The gateway has 10,000 connections, and did not act on this. Send it again.');
/** Longer than proxies keep an idle connection, so that it is not closed under a request that they just sent. */
const IDLE_CONNECTION_MS = 75_000;
const BODY_STALLS = 6;
const DRAIN_POLL_MS = 20;
const LAST_WRITES_MS = 1000;
/** A wildcard is no address to dial. */
const LOOPBACK_WITHIN: Record<string, string> = { '0.0.0.0': '127.0.0.1', '::': '::1' };
const STOPPING = new Refusal(503, 'The gateway is stopping, and did not act on this. Send it again.');

export interface EndpointOptions extends AccountsOptions {
  /** Further names that it goes by. */
  hosts: string[];
  /** For the operator: a line on requests that were refused. */
  onRefused: (line: string) => void;
}

/** The gateway over Streamable HTTP: `/mcp` for those with a token, `/health` for all, and nothing else. */
export class Endpoint {
  private readonly server: Server;
  private readonly guard: AddressGuard;
  private readonly accounts: Accounts;
  private readonly refusals: RefusalLog;
  private arrived: ServerResponse[] = [];
  private stopping = false;
  private connections = 0;

  constructor(private readonly options: EndpointOptions) {
    const { stallMs } = options.limits;
    this.guard = new AddressGuard(options.hosts);
    this.accounts = new Accounts(options);
    this.refusals = new RefusalLog(options.onRefused, options.limits.keepAliveMs);
    const handle = (_request: IncomingMessage, response: ServerResponse): void => this.enqueue(response);
    this.server = createServer(
      {
        headersTimeout: stallMs,
        requestTimeout: stallMs * BODY_STALLS,
        connectionsCheckingInterval: Math.ceil(stallMs / 4),
        keepAliveTimeout: IDLE_CONNECTION_MS,
      },
      handle,
    );
    // A client that asks before it sends a large body is refused before it sends it.
    this.server.on('checkContinue', handle);
    this.server.maxConnections = MAX_CONNECTIONS + SPARE_CONNECTIONS;
    this.server.on('connection', (socket) => {
      this.connections++;
      socket.once('close', () => this.connections--);
    });
    this.server.on('drop', (peer) => this.refusals.note(CROWDED, peer?.remoteAddress ?? 'a closed connection'));
  }

  /** Resolves to the URL for clients. */
  async listen(port: number, address: string): Promise<string> {
    await once(this.server.listen(port, address), 'listening').catch((error: unknown) => {
      this.accounts.close();
      this.refusals.close();
      throw cannotListen(error, `${inUrl(address)}:${port}`);
    });
    this.server.on('error', (error) => this.options.onProblem(cannotListen(error, `${inUrl(address)}:${port}`)));
    const bound = this.server.address() as AddressInfo;
    return `http://${inUrl(LOOPBACK_WITHIN[bound.address] ?? bound.address)}:${bound.port}/mcp`;
  }

  /** Stops listening, lets the requests under way finish for a while, and cancels the rest. */
  async drain(): Promise<void> {
    const { server, accounts } = this;
    this.stopping = true;
    // The HTTP server's own `close` would also cut off answers that are written but not yet read.
    const closed = new Promise((resolve) => NetServer.prototype.close.call(server, resolve));
    const until = async (deadline: number): Promise<void> => {
      while (accounts.busy && performance.now() < deadline) await sleep(DRAIN_POLL_MS);
    };
    await until(performance.now() + this.options.limits.drainMs);
    accounts.close();
    await until(performance.now() + LAST_WRITES_MS);
    server.closeAllConnections();
    await closed;
    server.close();
    this.refusals.close();
  }

  /**
   * Requests that arrive together are taken up together. They share one look at the tokens and the rules, made after
   * the last of them came, and one write to their server.
   */
  private enqueue(response: ServerResponse): void {
    // One that was pipelined waits for its turn. Until then, Node would not tell it that its client has gone.
    if (!response.socket) response.once('socket', () => this.enqueue(response));
    else if (this.arrived.push(response) === 1) setImmediate(this.takeUp);
  }

  private readonly takeUp = (): void => {
    const { arrived } = this;
    this.arrived = [];
    this.accounts.refresh();
    for (const response of arrived) {
      if (!response.req.socket.destroyed) this.attempt(response, () => this.route(response.req, response));
    }
  };

  private attempt(response: ServerResponse, work: () => Refusal | void): void {
    try {
      const refusal = work();
      if (refusal) this.refuse(response, refusal);
    } catch (error) {
      this.options.onProblem(PosternError.from(error));
      if (response.headersSent) response.destroy();
      else new Refusal(500, 'The gateway failed. Its log has the cause.').send(response);
    }
  }

  private refuse(response: ServerResponse, refusal: Refusal): void {
    const { headers, socket } = response.req;
    const caller = this.accounts.holderOf(headers.authorization)?.caller;
    this.refusals.note(refusal, caller ?? socket.remoteAddress ?? 'a closed connection');
    refusal.send(response);
  }

  private route(request: IncomingMessage, response: ServerResponse): Refusal | void {
    const { url = '', method, headers, socket } = request;
    const refusal = this.guard.check(headers, socket);
    if (refusal) return refusal;
    if (this.stopping) return STOPPING;
    if (this.connections > MAX_CONNECTIONS) return CROWDED;
    const path = url === '/mcp' ? url : url.replace(/\/?(?:\?.*)?$/, '');
    if (path === '/health' && (method === 'GET' || method === 'HEAD')) {
      if (!this.accounts.ready) return new Refusal(503, 'The gateway is not ready.');
      return void response.writeHead(200, { 'content-type': 'application/json' }).end('{"status":"ok"}');
    }
    if (path !== '/mcp') return new Refusal(404, 'The MCP endpoint is /mcp.');

    const account = this.accounts.of(headers.authorization);
    if (account instanceof Refusal) return account;
    const overRate = account.allowance.spend(1);
    if (overRate) return overRate;
    if (method === 'GET') return account.get(response);
    if (method === 'DELETE') return account.delete(response);
    if (method !== 'POST') return new Refusal(405, 'Use POST.');
    if (!/application\/(?:json|\*)|\*\/\*/i.test(headers.accept ?? '*/*')) {
      return new Refusal(406, 'Send "Accept: application/json, text/event-stream".');
    }
    readBody(request, response, account.allowance, (body) =>
      this.attempt(response, () => (body instanceof Refusal ? body : this.post(account, body, response))),
    );
  }

  private post(account: Account, body: Buffer, response: ServerResponse): Refusal | void {
    // Either may have happened while the body was on its way.
    if (this.stopping) return STOPPING;
    if (account.closed) return NO_TOKEN;
    const post = readPost(body, response.req.headers);
    return post instanceof Refusal ? post : account.post(post, response);
  }
}

function cannotListen(error: unknown, where: string): PosternError {
  const code = errnoOf(error);
  if (code === 'EADDRINUSE') {
    const suggestion = 'Stop the program that has it, or choose another port. --http 0 takes a free one.';
    return new PosternError('usage', `${where} is already in use.`, suggestion);
  }
  const suggestion =
    code === 'EACCES' ? 'Choose a port above 1023.' : 'Check the port, and that --bind is an address of this machine.';
  return new PosternError('usage', `Can't listen on ${where}: ${messageOf(error)}`, suggestion);
}
