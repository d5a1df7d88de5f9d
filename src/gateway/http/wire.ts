import type { JSONRPCMessage, JSONRPCRequest, RequestId } from '@modelcontextprotocol/server';
import { PosternError } from '../../base/errors.ts';
import { stringifyExact } from '../../base/exactIntegers.ts';
import { InFlight } from '../../base/inFlight.ts';
import type { Tap } from '../../base/wire.ts';
import { failedAnswer } from '../../mcp/framing/messages.ts';
import type { SendOptions } from '../../mcp/transport/types.ts';
import type { Wire } from '../session.ts';
import { isRequest, type Post } from './post.ts';
import type { Reply } from './reply.ts';

const METHOD_NOT_FOUND = -32601;
const NO_BOUNDARY = { before: '', after: '' };

/** A session's end of HTTP. It gives each message to the response that it belongs to. */
export class HttpWire implements Wire {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  usedAt = performance.now();
  private readonly pending = new InFlight<RequestId, { reply: Reply; progressToken: unknown }>();
  private readonly byProgressToken = new InFlight<unknown, Reply>();
  /** The stream for what belongs to no request. */
  private standing: Reply | undefined;
  /** The list changes that came while there was no such stream. */
  private readonly missed = new Map<string, JSONRPCMessage>();
  private subscribed = false;
  private closed = false;

  constructor(
    private readonly tap: Tap,
    private readonly stateless: boolean,
  ) {}

  get idle(): boolean {
    return this.pending.size === 0 && !this.standing;
  }

  async start(): Promise<void> {}

  /** Whether its answer or its progress could be taken for those of a request that is under way. */
  clashes({ id, params }: JSONRPCRequest): boolean {
    return this.pending.has(id) || this.byProgressToken.has(params?._meta?.progressToken);
  }

  /** `reply` is for the post's requests, where it has any. */
  receive({ bytes, parsed, messages }: Post, reply?: Reply): void {
    this.usedAt = performance.now();
    this.tap({ kind: 'message', dir: 'in', bytes, boundary: NO_BOUNDARY, parsed });
    for (const message of messages) {
      if (reply && isRequest(message)) this.expect(message, reply);
      this.deliver(message);
    }
  }

  /** The newer stream takes the place of the older, whose client may be gone without a word. */
  listen(reply: Reply): void {
    this.stopListening();
    this.standing = reply;
    reply.onAbandon = () => this.stopListening();
    reply.stream();
    for (const message of this.missed.values()) void this.send(message);
    this.missed.clear();
  }

  /** A subscription has a wire to itself, and all that is said there goes to its stream, its answer too. */
  subscribe(post: Post): void {
    this.subscribed = true;
    if (!this.closed) this.receive(post);
  }

  async send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (this.closed) return;
    const bytes = stringifyExact(message);
    if ('method' in message) {
      const isProgress = message.method === 'notifications/progress';
      const reply = isProgress ? this.byProgressToken.get(message.params?.progressToken) : this.standing;
      if (!reply && message.method.endsWith('/list_changed')) this.missed.set(message.method, message);
      if (!reply) return;
      reply.notify(bytes);
    } else {
      const unknown = this.stateless && 'error' in message && message.error.code === METHOD_NOT_FOUND;
      if (this.subscribed) this.stopListening(bytes);
      else this.settle(message.id!)?.answer(bytes, unknown ? 404 : 200);
    }
    this.tap({ kind: 'message', dir: 'out', bytes, boundary: NO_BOUNDARY, parsed: message, call: options?.call });
  }

  keepAlive(): void {
    this.standing?.keepAlive();
    for (const reply of new Set([...this.pending.values()].map((request) => request.reply))) reply.keepAlive();
  }

  /** Cancels what is under way, and tells each client so. */
  async close(cause = 'The session was ended'): Promise<void> {
    if (this.closed) return;
    const error = new PosternError(
      'outcome_unknown',
      `${cause} before this was answered, so it was cancelled.`,
      'Check whether it had its effect before you repeat it.',
    );
    for (const id of this.pending.keys()) void this.send(failedAnswer(id, error));
    this.closed = true;
    this.stopListening();
    this.onclose?.();
  }

  private expect({ id, params }: JSONRPCRequest, reply: Reply): void {
    const progressToken = params?._meta?.progressToken;
    this.pending.set(id, { reply, progressToken });
    if (progressToken !== undefined) this.byProgressToken.set(progressToken, reply);
    // In a session a lost connection cancels nothing. Without one, hanging up is the only way to cancel.
    if (this.stateless) reply.onAbandon = () => this.abandon(id);
  }

  private stopListening(answer?: string): void {
    const { standing } = this;
    this.standing = undefined;
    this.usedAt = performance.now();
    standing?.answer(answer);
  }

  private abandon(requestId: RequestId): void {
    this.tap({ kind: 'abandoned', id: requestId, reason: 'The agent closed the response.' });
    this.deliver({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } });
  }

  private deliver(message: JSONRPCMessage): void {
    this.onmessage?.(message);
    if ('method' in message && message.method === 'notifications/cancelled') {
      this.settle(message.params?.requestId as RequestId)?.answer();
    }
  }

  private settle(id: RequestId): Reply | undefined {
    const request = this.pending.get(id);
    this.pending.delete(id);
    this.byProgressToken.delete(request?.progressToken);
    return request?.reply;
  }
}
