import type { ServerResponse } from 'node:http';

/** Of notifications that the client has not read. */
const MAX_BACKLOG_BYTES = 4 * 1024 * 1024;
const STREAM_HEADERS = { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' };

export interface ReplyOptions {
  /** How many answers it waits for. A stream that only carries notifications waits for one that never comes. */
  due: number;
  batch: boolean;
  stallMs: number;
  /** Nothing more is due, and the client has read it all or has gone. */
  onDone(): void;
}

export function acceptsStream({ req }: ServerResponse): boolean {
  return /text\/(?:event-stream|\*)|\*\/\*/i.test(req.headers.accept ?? '*/*');
}

/** One HTTP response. It is plain JSON unless something must be said before the answer, and then an event stream. */
export class Reply {
  /** The client hung up while an answer was due. */
  onAbandon?: () => void;
  private due: number;
  private answers: string[] = [];
  private streaming = false;
  private closed = false;
  private quiet = false;

  constructor(
    private readonly response: ServerResponse,
    private readonly options: ReplyOptions,
  ) {
    this.due = options.due;
    response.on('close', () => {
      this.closed = true;
      if (this.due === 0) options.onDone();
      else this.onAbandon?.();
    });
  }

  notify(json: string): void {
    if (this.stream()) this.write(event(json));
  }

  /** A cancelled request has no answer. */
  answer(json?: string, status = 200): void {
    const last = --this.due === 0;
    if (this.closed) return last ? this.options.onDone() : undefined;
    if (json !== undefined && this.streaming) this.response.write(event(json));
    else if (json !== undefined) this.answers.push(json);
    if (last) this.end(status);
  }

  /** Proxies and clients give up on a silent response, so one that was silent since the last time gets a comment. */
  keepAlive(): void {
    if (this.quiet && this.stream()) this.write(':\n\n');
    this.quiet = true;
  }

  /** Turns it into a stream, if the client takes one. */
  stream(): boolean {
    if (this.closed || this.due === 0) return false;
    if (this.streaming) return true;
    if (!acceptsStream(this.response)) return false;
    this.streaming = true;
    this.response.writeHead(200, STREAM_HEADERS).flushHeaders();
    for (const json of this.answers.splice(0)) this.response.write(event(json));
    return true;
  }

  private write(text: string): void {
    this.quiet = false;
    if (this.response.writableLength > MAX_BACKLOG_BYTES && !this.options.batch) this.response.destroy();
    else this.response.write(text);
  }

  private end(status: number): void {
    const { response, answers, options } = this;
    if (this.streaming) response.end();
    else if (answers.length === 0) response.writeHead(200, STREAM_HEADERS).end();
    else {
      const body = options.batch ? `[${answers.join(',')}]` : answers[0]!;
      response.writeHead(status, ['content-type', 'application/json', 'content-length', `${Buffer.byteLength(body)}`]);
      response.end(body);
    }
    if (response.writableLength > 0) response.setTimeout(options.stallMs, () => response.destroy());
  }
}

function event(json: string): string {
  return `event: message\ndata: ${json}\n\n`;
}
