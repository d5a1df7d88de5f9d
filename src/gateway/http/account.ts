import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { MODERN_REVISION } from '../../base/revisions.ts';
import type { Gateway } from '../gateway.ts';
import type { Session } from '../session.ts';
import type { Toolbox } from '../toolbox.ts';
import type { Allowance } from './limits.ts';
import type { Post } from './post.ts';
import { Refusal } from './refusal.ts';
import { acceptsStream, Reply } from './reply.ts';
import { HttpWire } from './wire.ts';

const IDLE_SESSION_MS = 24 * 60 * 60_000;
const IDLE_STATELESS_MS = 5 * 60_000;
const NEEDS_STREAM = new Refusal(406, 'This is answered with a stream. Send "Accept: text/event-stream".');
const ignore = (): undefined => undefined;

/** All that was opened with one token. No other token can reach it, and it ends when that token is revoked. */
export class Account {
  closed = false;
  private readonly sessions = new Map<string, HttpWire>();
  private readonly subscriptions = new Set<HttpWire>();
  /** For requests that belong to no session. Clients that share a token use the same ids, so there may be several. */
  private readonly pool = new Set<HttpWire>();
  private toolbox: Toolbox | undefined;

  constructor(
    private readonly gateway: Gateway,
    readonly caller: string,
    private readonly tokenId: string,
    readonly allowance: Allowance,
  ) {}

  post(post: Post, response: ServerResponse): Refusal | void {
    const { requests, stateless } = post;
    const [first] = requests;
    if (stateless && first?.method === 'subscriptions/listen') return this.subscribe(post, response);
    if (!first) {
      // Outside a session, a notification can't say which client it is from.
      const wire = stateless ? undefined : this.sessionOf(response);
      if (wire instanceof Refusal) return wire;
      wire?.receive(post);
      return void response.writeHead(202, { 'content-length': 0 }).end();
    }
    const { allowance } = this;
    const due = requests.length;
    const refusal = (due > 1 ? allowance.spend(due - 1) : undefined) ?? allowance.beginRequests(due);
    if (refusal) return refusal;
    const onDone = (): void => void (allowance.requests -= due);
    const wire = stateless ? this.pooled(post) : this.wireInSession(post, response);
    if (wire instanceof Refusal) {
      onDone();
      return wire;
    }
    const { stallMs } = allowance.limits;
    wire.receive(post, new Reply(response, { due, batch: Array.isArray(post.parsed), stallMs, onDone }));
  }

  get(response: ServerResponse): Refusal | void {
    const wire = acceptsStream(response) ? this.sessionOf(response) : NEEDS_STREAM;
    if (wire instanceof Refusal) return wire;
    wire.listen(this.stream(response, ignore));
  }

  delete(response: ServerResponse): Refusal | void {
    const wire = this.sessionOf(response);
    if (wire instanceof Refusal) return wire;
    this.end(wire);
    response.writeHead(200, { 'content-length': 0 }).end();
  }

  /** Keeps quiet responses alive, and ends what has long been idle. */
  tend(): void {
    const now = performance.now();
    for (const wire of this.wires) {
      if (wire.idle && now - wire.usedAt > (this.pool.has(wire) ? IDLE_STATELESS_MS : IDLE_SESSION_MS)) this.end(wire);
      else wire.keepAlive();
    }
  }

  close(cause: string): void {
    this.closed = true;
    this.toolbox?.close();
    for (const wire of this.wires) this.end(wire, cause);
  }

  private get wires(): HttpWire[] {
    return [...this.sessions.values(), ...this.subscriptions, ...this.pool];
  }

  private sessionOf({ req }: ServerResponse): HttpWire | Refusal {
    const id = req.headers['mcp-session-id'] as string | undefined;
    if (id !== undefined) return this.sessions.get(id) ?? new Refusal(404, 'No such session. Send initialize again.');
    return new Refusal(
      req.method === 'POST' ? 400 : 405,
      `There is no Mcp-Session-Id header. Send initialize first, or POST a request of revision ${MODERN_REVISION}.`,
    );
  }

  private wireInSession({ requests }: Post, response: ServerResponse): HttpWire | Refusal {
    if (requests[0]!.method === 'initialize') {
      const refusal = this.beginSession();
      if (refusal) return refusal;
      const [id, { wire }] = [randomUUID(), this.open(false)];
      this.sessions.set(id, wire);
      response.setHeader('mcp-session-id', id);
      return wire;
    }
    const wire = this.sessionOf(response);
    if (wire instanceof Refusal) return wire;
    const repeats = requests.length > 1 && new Set(requests.map(({ id }) => id)).size < requests.length;
    if (!repeats && !requests.some((request) => wire.clashes(request))) return wire;
    return new Refusal(400, 'A request with this id or progress token is still under way. Use a new one.');
  }

  private pooled({ requests }: Post): HttpWire {
    for (const wire of this.pool) if (!wire.clashes(requests[0]!)) return wire;
    const { wire } = this.open(true);
    this.pool.add(wire);
    return wire;
  }

  private subscribe(post: Post, response: ServerResponse): Refusal | void {
    const refusal = acceptsStream(response) ? this.beginSession() : NEEDS_STREAM;
    if (refusal) return refusal;
    const { wire, session } = this.open(true);
    this.subscriptions.add(wire);
    const reply = this.stream(response, () => this.end(wire));
    // Its client lists by other requests, so changes are told from the lists as they stand before it is acknowledged.
    wire.listen(reply);
    void session.noteLists().then(() => wire.subscribe(post));
  }

  private stream(response: ServerResponse, onDone: () => void): Reply {
    return new Reply(response, { due: 1, batch: false, stallMs: this.allowance.limits.stallMs, onDone });
  }

  /** Few clients end their sessions, so the one that has been idle the longest makes room. */
  private beginSession(): Refusal | undefined {
    const { allowance } = this;
    if (allowance.sessions >= allowance.limits.sessions) {
      const [oldest] = [...this.sessions.values()].filter(({ idle }) => idle).sort((a, b) => a.usedAt - b.usedAt);
      if (!oldest) {
        return new Refusal(429, `This caller has ${allowance.sessions} sessions and subscriptions in use. End one.`);
      }
      this.end(oldest);
    }
    allowance.sessions++;
    return undefined;
  }

  private open(stateless: boolean): { wire: HttpWire; session: Session } {
    const { gateway, caller, tokenId } = this;
    const toolbox = stateless ? (this.toolbox ??= gateway.toolboxFor(caller, tokenId)) : undefined;
    return gateway.attach(caller, (tap) => new HttpWire(tap, stateless), { toolbox, tokenId });
  }

  private end(wire: HttpWire, cause?: string): void {
    const [id] = [...this.sessions].find(([, other]) => other === wire) ?? [];
    if (id === undefined ? this.subscriptions.delete(wire) : this.sessions.delete(id)) this.allowance.sessions--;
    this.pool.delete(wire);
    void wire.close(cause);
  }
}
