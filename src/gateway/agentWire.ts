import type { JSONRPCMessage, RequestId } from '@modelcontextprotocol/server';
import { PosternError } from '../base/errors.ts';
import { InFlight } from '../base/inFlight.ts';
import { isObject, jsonOrNothing } from '../base/json.ts';
import type { Tap } from '../base/wire.ts';
import type { Decoder } from '../mcp/framing/frames.ts';
import { failedAnswer } from '../mcp/framing/messages.ts';
import { newline } from '../mcp/framing/newline.ts';
import { StreamTransport, type StreamOptions } from '../mcp/transport/stream.ts';
import type { SendOptions } from '../mcp/transport/types.ts';
import { agentLines, LAST_ANSWERS_MS } from './agentLines.ts';

const NOT_A_MESSAGE = { code: -32700, message: 'Each line must be one JSON-RPC message, with "jsonrpc": "2.0".' };
const NOT_A_REQUEST = {
  code: -32600,
  message: 'A request needs UTF-8, "jsonrpc": "2.0", and a "method" that is a string.',
};
const MAX_COMPLAINTS = 100;
const ignore = (): undefined => undefined;

/** Requests that came in one array, and are answered in one. */
interface Batch {
  open: number;
  answers: JSONRPCMessage[];
}

/** The gateway's end of an agent's streams. It sees to it that every request gets an answer. */
export class AgentWire extends StreamTransport {
  /** The agent will send no more, but may still be reading. */
  onInputEnd?: () => void;
  private readonly lines: Decoder;
  private readonly unanswered = new InFlight<RequestId, Batch | undefined>();
  private complaints = 0;
  private deadline: NodeJS.Timeout | undefined;

  constructor(private readonly streams: Omit<StreamOptions, 'format'>) {
    let lines!: Decoder;
    super({
      ...streams,
      format: { ...newline, decoder: (emit) => (lines = agentLines(emit)) },
      tap(event) {
        streams.tap(event);
        notice(event);
      },
    });
    const notice: Tap = (event) => {
      if (event.kind === 'junk') this.complain(event.bytes.toString());
      else if (event.kind !== 'message' || event.dir !== 'in') return;
      else if (Array.isArray(event.parsed)) this.expect(event.parsed);
      else if (isInvalid(event.parsed)) this.refuse(invalidRequest(event.parsed));
    };
    this.lines = lines;
    // Such as an agent that left while the gateway was loading.
    if (streams.input.readableEnded || streams.input.destroyed) void this.close();
  }

  override async send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if ('method' in message || message.id === undefined) return super.send(message, options);
    return this.settle(message.id, message, options);
  }

  override close(): Promise<void> {
    clearTimeout(this.deadline);
    return super.close();
  }

  protected override deliver(message: JSONRPCMessage): void {
    if ('method' in message && isAnswered(message) && !this.unanswered.has(message.id)) {
      this.unanswered.set(message.id, undefined);
    }
    super.deliver(message);
    if ('method' in message && message.method === 'notifications/cancelled') {
      this.settle(message.params?.requestId as RequestId).catch(ignore);
    }
  }

  protected override inputEnded(): void {
    const { input, output } = this.streams;
    if (!input.readableEnded || !output.writable) return void this.close();
    if (this.deadline) return;
    this.lines.end();
    if (this.unanswered.size === 0) return void this.close();
    this.deadline = setTimeout(() => this.giveUp(), LAST_ANSWERS_MS);
    this.onInputEnd?.();
  }

  /** A cancelled request has no answer. */
  private async settle(id: RequestId, answer?: JSONRPCMessage, options?: SendOptions): Promise<void> {
    const batch = this.unanswered.get(id);
    this.unanswered.delete(id);
    if (batch && answer) batch.answers.push(answer);
    const whole = batch && --batch.open === 0 && batch.answers.length > 0 ? batch.answers : undefined;
    const due = batch ? (whole as JSONRPCMessage | undefined) : answer;
    const sent = due && super.send(due, batch ? undefined : options);
    if (this.deadline && this.unanswered.size === 0) void this.close();
    return sent;
  }

  private expect(members: unknown[]): void {
    const ids = new Set(members.filter(isAnswered).map(({ id }) => id));
    const fresh = [...ids].filter((id) => !this.unanswered.has(id));
    const batch = {
      open: fresh.length,
      answers: members.filter(isInvalid).slice(0, MAX_COMPLAINTS).map(invalidRequest),
    };
    if (batch.open === 0 && batch.answers.length > 0) this.refuse(batch.answers);
    for (const id of fresh) this.unanswered.set(id, batch);
  }

  private complain(junk: string): void {
    if (junk.trim() === '') return;
    // Junk can come in floods, and only what may have an id is worth a parse once the complaints are used up.
    const value = this.complaints < MAX_COMPLAINTS || junk.includes('"id"') ? jsonOrNothing(junk) : undefined;
    if (value === undefined) this.refuse({ jsonrpc: '2.0', error: NOT_A_MESSAGE });
    else
      this.refuse(
        Array.isArray(value) && value.length > 0
          ? value.slice(0, MAX_COMPLAINTS).map(invalidRequest)
          : invalidRequest(value),
      );
  }

  /** Settles nothing, since a sound request may have the same id. Someone may wait for an answer that has one. */
  private refuse(answer: JSONRPCMessage | JSONRPCMessage[]): void {
    const awaited = [answer].flat().some((one) => 'id' in one);
    if (awaited || this.complaints++ < MAX_COMPLAINTS) super.send(answer as JSONRPCMessage).catch(ignore);
  }

  private giveUp(): void {
    const error = new PosternError(
      'outcome_unknown',
      `There was no answer ${LAST_ANSWERS_MS / 1000} seconds after the gateway's input closed, so this was cancelled.`,
      'Keep the input open until the answer comes. Check whether it had its effect before you repeat it.',
    );
    for (const id of this.unanswered.keys()) this.settle(id, failedAnswer(id, error)).catch(ignore);
  }
}

/** A subscription is a request too, but is answered only when it ends. */
function isAnswered(message: unknown): message is { id: RequestId } {
  if (!isObject(message) || !('jsonrpc' in message) || typeof message.method !== 'string') return false;
  return (
    (typeof message.id === 'string' || typeof message.id === 'number') && message.method !== 'subscriptions/listen'
  );
}

/** Neither a request, a notification nor an answer. */
function isInvalid(message: unknown): boolean {
  if (!isObject(message)) return true;
  if ('result' in message || 'error' in message) return false;
  return !('jsonrpc' in message) || typeof message.method !== 'string';
}

function invalidRequest(message: unknown): JSONRPCMessage {
  const id = isObject(message) ? message.id : undefined;
  return { jsonrpc: '2.0', ...((typeof id === 'string' || typeof id === 'number') && { id }), error: NOT_A_REQUEST };
}
