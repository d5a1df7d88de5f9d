import { isObject, type JsonObject } from '../../base/json.ts';
import { LAST_HANDSHAKE_REVISION } from '../../base/revisions.ts';
import { oneLine } from '../../base/text.ts';
import { checkEnvelope } from '../findings/envelope.ts';
import { finding } from '../findings/rules.ts';
import type { RevisionSchema } from '../findings/schema.ts';
import { SpreadJson } from '../findings/spread.ts';
import { type FrameTable, idKey, type Shape } from './frameTable.ts';
import type { Status } from './query.ts';
import { estimateResultTokens } from './tokens.ts';

const REVISION_KEY = 'io.modelcontextprotocol/protocolVersion';
const TIMED_OUT = /time[d -]*out/i;
const NO_ANSWER_IN_TIME = 'No answer came before the time-out.';
const REMEMBERED_REQUESTS = 2000;

interface Request {
  frame: number;
  method: string;
  revision: string | undefined;
  progressKey: string | undefined;
}

/** Follows the messages of one connection: pairs them, settles their status, and notes what breaks the protocol. */
export class Conversation {
  revision: string | undefined;
  /** Whether no frame is missing since the connection began, so that a response with no request is a fault. */
  whole = false;
  /** The status of the latest response, on a connection over HTTP. */
  httpStatus: number | undefined;
  readonly spread = new SpreadJson();
  private readonly pending = new Map<string, Request>();
  private readonly progressing = new Map<string, number>();
  /** Two generations of settled requests, since forgetting a whole map at once is cheap. */
  private settled = [new Map<string, Request>(), new Map<string, Request>()] as const;

  constructor(
    private readonly table: FrameTable,
    private readonly schemaOf: (revision: string) => RevisionSchema,
  ) {}

  get isWaiting(): boolean {
    return this.pending.size > 0;
  }

  /** Fills in the frame's `shape` and columns. `id` is the message's id as text. */
  read(frame: number, shape: Shape, message: unknown, id: string | undefined): void {
    const fault = checkEnvelope(message);
    this.table.addFinding(frame, fault);
    if (!isObject(message)) return;
    if (id !== undefined) this.table.columns.id.set(frame, idKey(id));
    if (typeof message.method !== 'string') {
      if ('result' in message || 'error' in message) this.readResponse(frame, shape, message, id);
      return;
    }
    const params = isObject(message.params) ? message.params : {};
    const meta = isObject(params._meta) ? params._meta : {};
    const stated = meta[REVISION_KEY];
    const revision = typeof stated === 'string' ? stated : this.revision;
    shape.method = message.method;
    if (revision && !fault) this.table.addFinding(frame, this.schemaOf(revision).checkMessage(shape.method, message));
    if (id === undefined) return this.readNotification(frame, shape, params);

    shape.kind = 'request';
    if (shape.method === 'tools/call' && typeof params.name === 'string') shape.tool = params.name;
    if (shape.method === 'initialize') this.whole = true;
    const key = keyOf(shape.dir, message.id, id);
    const progressKey = meta.progressToken === undefined ? undefined : keyOf(shape.dir, meta.progressToken);
    // The same id again means that the request is being sent once more.
    this.giveUp(key, undefined);
    this.pending.set(key, { frame, method: shape.method, revision, progressKey });
    if (progressKey) this.progressing.set(progressKey, frame);
    this.table.setStatus(frame, 'pending');
  }

  /** No pending request will be answered now. Without `why`, that is nobody's fault. */
  end(why?: string): void {
    for (const key of this.pending.keys()) this.giveUp(key, why);
  }

  /** The frames below `first` were removed. An answer to one of them is then no fault, and has no duration. */
  forgetBefore(first: number): void {
    for (const requests of [this.pending, ...this.settled]) {
      for (const [key, { frame, progressKey }] of requests) {
        if (frame >= first) continue;
        requests.delete(key);
        if (requests !== this.pending) continue;
        this.whole = false;
        if (progressKey) this.progressing.delete(progressKey);
      }
    }
  }

  /** We stopped waiting for one of our requests. */
  abandon(frame: number, shape: Shape, id: unknown, reason: string): void {
    const why = TIMED_OUT.test(reason) ? NO_ANSWER_IN_TIME : oneLine(reason, 300);
    this.withdraw(frame, shape, keyOf('out', id), reason === 'Cancelled' ? undefined : why);
  }

  /** HTTP turned down a message. Only when one request is on its way is it certain which. */
  refuse(dir: Shape['dir']): void {
    const candidates = [...this.pending].filter(
      ([key, { method }]) => key.startsWith(opposite(dir)) && method !== 'subscriptions/listen',
    );
    if (candidates.length === 1 && candidates[0]) this.settle(candidates[0][0], 'error');
  }

  private readNotification(frame: number, shape: Shape, params: JsonObject): void {
    if (shape.method === 'notifications/progress') {
      const request = this.progressing.get(keyOf(opposite(shape.dir), params.progressToken));
      if (request === undefined) return;
      this.attach(frame, shape, request);
      this.table.columns.repeat.set(frame, request + 1);
    } else if (shape.method === 'notifications/cancelled') {
      const timedOut = typeof params.reason === 'string' && TIMED_OUT.test(params.reason);
      this.withdraw(frame, shape, keyOf(shape.dir, params.requestId), timedOut ? NO_ANSWER_IN_TIME : undefined);
    }
  }

  private withdraw(frame: number, shape: Shape, key: string, why: string | undefined): void {
    const request = this.pending.get(key);
    if (!request) return;
    this.giveUp(key, why);
    this.attach(frame, shape, request.frame);
    this.table.setDuration(request.frame, this.elapsed(request.frame, frame));
  }

  private readResponse(frame: number, shape: Shape, message: JsonObject, id: string | undefined): void {
    const { table } = this;
    const result = isObject(message.result) ? message.result : undefined;
    const status = !result || result.isError === true ? 'error' : 'ok';
    shape.kind = 'response';
    if (isObject(message.error) && typeof message.error.code === 'number') shape.code = String(message.error.code);
    table.setStatus(frame, status);
    if (id === undefined) return;

    const key = keyOf(opposite(shape.dir), message.id, id);
    const request = this.settle(key, status) ?? this.settled[0].get(key) ?? this.settled[1].get(key);
    if (!request) return this.readStray(frame, shape, message.id, id);
    shape.method = request.method;
    this.attach(frame, shape, request.frame);
    if (table.partner(request.frame) !== undefined) {
      return table.addFinding(frame, finding('duplicate-response', 'This request had already been answered.'));
    }
    this.pair(request.frame, frame);
    // HTTP turned it down, and took it after a sign-in.
    if (table.status(request.frame) === 'error') table.setStatus(request.frame, status);
    if (request.method === 'initialize') this.dropProbe();
    if (!result) return;

    if (request.method === 'initialize' && typeof result.protocolVersion === 'string') {
      request.revision = result.protocolVersion;
    }
    this.revision = request.revision ?? (request.method === 'initialize' ? LAST_HANDSHAKE_REVISION : this.revision);
    if (request.method === 'tools/call') table.columns.tokens.set(frame, estimateResultTokens(result));
    if (this.revision) table.addFinding(frame, this.schemaOf(this.revision).checkResult(request.method, result));
  }

  private dropProbe(): void {
    for (const [key, { method }] of this.pending) {
      if (method === 'server/discover')
        this.giveUp(key, 'An unknown method needs the error -32601. Silence delays the start.');
    }
  }

  private readStray(frame: number, shape: Shape, value: unknown, id: string): void {
    const dir = opposite(shape.dir);
    const retyped = keyOf(dir, typeof value === 'string' ? 0 : '', id);
    // The transport forgives an id of the wrong type, so the call did get its answer.
    const request = this.settle(retyped, this.table.status(frame) ?? 'ok');
    if (request) {
      shape.method = request.method;
      this.attach(frame, shape, request.frame);
      this.pair(request.frame, frame);
    }
    const message = request
      ? `The id came back as a ${typeof value}, which is not the type that was sent.`
      : `No request with the id ${oneLine(id, 40)} is waiting for an answer.`;
    if (request || this.whole) this.table.addFinding(frame, finding('unmatched-response', message));
  }

  private pair(request: number, response: number): void {
    const { columns } = this.table;
    columns.partner.set(request, response + 1);
    for (const column of [columns.call, columns.trace, columns.wait]) {
      const known = column.get(request) || column.get(response);
      column.set(request, known);
      column.set(response, known);
    }
    // An agent's request spans the wait for approval. Ours is sent after it.
    const wait = this.table.shape(request).side === 'agent' ? columns.wait.get(request) : 0;
    for (const frame of [request, response]) this.table.setDuration(frame, this.elapsed(request, response) - wait);
    this.table.changedFrom = Math.min(this.table.changedFrom, request);
  }

  private attach(frame: number, shape: Shape, request: number): void {
    const { columns } = this.table;
    const { tool, caller } = this.table.shape(request);
    shape.tool = tool;
    shape.caller ||= caller;
    columns.partner.set(frame, request + 1);
    for (const column of [columns.id, columns.call, columns.trace]) {
      column.set(frame, column.get(request) || column.get(frame));
    }
  }

  private giveUp(key: string, why: string | undefined): void {
    const request = this.pending.get(key);
    if (!request) return;
    // A subscription is meant to stay open.
    const fault = request.method !== 'subscriptions/listen' && why;
    this.settle(key, fault ? 'unanswered' : 'cancelled');
    if (fault) this.table.addFinding(request.frame, finding('unanswered-request', fault));
  }

  private settle(key: string, status: Status): Request | undefined {
    const request = this.pending.get(key);
    if (!request) return undefined;
    this.pending.delete(key);
    if (request.progressKey) this.progressing.delete(request.progressKey);
    if (this.settled[0].size >= REMEMBERED_REQUESTS) this.settled = [new Map(), this.settled[0]];
    this.settled[0].set(key, request);
    this.table.setStatus(request.frame, status);
    return request;
  }

  private elapsed(from: number, to: number): number {
    return this.table.columns.time.get(to) - this.table.columns.time.get(from);
  }
}

/** Each side numbers its own requests, and 1 is not "1". */
function keyOf(dir: Shape['dir'], id: unknown, text = typeof id === 'object' ? '' : String(id as string)): string {
  return `${dir}${typeof id === 'string' ? '"' : ' '}${text}`;
}

function opposite(dir: Shape['dir']): 'in' | 'out' {
  return dir === 'in' ? 'out' : 'in';
}
