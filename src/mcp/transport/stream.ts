import type { Readable, Writable } from 'node:stream';
import type { JSONRPCMessage, RequestId, Transport } from '@modelcontextprotocol/client';
import { stringifyExact } from '../../base/exactIntegers.ts';
import { PosternError } from '../../base/errors.ts';
import type { Tap } from '../../base/wire.ts';
import type { Decoder, FrameFormat, Piece } from '../framing/frames.ts';
import { failedAnswer, frameTooLarge, idOfOversize, readPiece } from '../framing/messages.ts';
import { readPaced } from './paced.ts';
import type { SendOptions } from './types.ts';

export interface StreamOptions {
  input: Readable;
  output: Writable;
  format: FrameFormat;
  tap: Tap;
}

/** Messages over a pair of byte streams, for either side of a connection. It closes when its input ends. */
export class StreamTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  onerror?: (error: Error) => void;
  protected closed = false;
  private readonly decoder: Decoder;
  private readonly stopReading: () => void;
  /** What came before `start()`. Reading begins at once, because Node drops the unread output of a process that exits. */
  private early: JSONRPCMessage[] | undefined = [];
  private corked = false;

  constructor(private readonly stream: StreamOptions) {
    this.decoder = stream.format.decoder((piece) => this.receive(piece));
    this.stopReading = readPaced(stream.input, (bytes) => this.decoder.write(bytes));
    for (const event of ['end', 'close', 'error']) stream.input.on(event, () => this.inputEnded());
    // A broken pipe shows as the end of the input, which can say why.
    stream.output.on('error', (error) => this.onerror?.(error));
  }

  async start(): Promise<void> {
    const { early = [] } = this;
    this.early = undefined;
    for (const message of early) this.deliver(message);
    if (this.closed) this.onclose?.();
  }

  send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    return this.sendFramed(this.stream.format, message, options);
  }

  protected async sendFramed(
    format: Pick<FrameFormat, 'boundary'>,
    message: JSONRPCMessage,
    options?: SendOptions,
  ): Promise<void> {
    const { output, tap } = this.stream;
    if (this.closed || !output.writable) {
      throw new PosternError('server_unreachable', 'The other side has stopped reading.', 'Restart it and try again.');
    }
    const bytes = stringifyExact(message);
    const boundary = format.boundary(bytes);
    output.write(boundary ? boundary.before + bytes + boundary.after : `${bytes}\n`);
    // The first frame of a tick leaves at once, and the rest share one system call.
    if (!this.corked) {
      this.corked = true;
      output.cork();
      process.nextTick(this.uncork);
    }
    tap({ kind: 'message', dir: 'out', bytes, boundary, parsed: message, call: options?.call });
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    this.stopReading();
    this.decoder.end();
    this.endOutput();
    if (!this.early) this.onclose?.();
  }

  protected endOutput(): void {
    this.stream.output.end();
  }

  protected inputEnded(): void {
    void this.close();
  }

  /** The side that serves is sent requests, so it tells the sender. */
  protected tooLarge(id: RequestId): void {
    this.send(failedAnswer(id, frameTooLarge())).catch((error: Error) => this.onerror?.(error));
  }

  protected deliver(message: JSONRPCMessage): void {
    if (this.early) this.early.push(message);
    else if (!this.closed) this.onmessage?.(message);
  }

  private readonly uncork = (): void => {
    this.corked = false;
    this.stream.output.uncork();
  };

  private receive(piece: Piece): void {
    for (const message of readPiece(piece, this.stream.tap)) this.deliver(message);
    const id = piece.kind === 'oversize' ? idOfOversize(piece) : undefined;
    if (id !== undefined) this.tooLarge(id);
  }
}
