import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JSONRPCMessage } from '@modelcontextprotocol/server';
import type { Piece } from '../../mcp/framing/frames.ts';
import { failedAnswer, frameTooLarge, idOfOversize, readPiece } from '../../mcp/framing/messages.ts';
import { newline } from '../../mcp/framing/newline.ts';
import { agentLines, LAST_ANSWERS_MS } from '../agentLines.ts';
import { Conversation } from './conversation.ts';

const RELOAD_PATIENCE_MS = 15_000;
const REDIAL_MS = 200;
const LINE_END = Buffer.from('\n');

/** A connection to a host. */
export interface Link {
  input: Readable;
  output: Writable;
  /** Ends the connection, and the host too if it is the relay's own. */
  close(): Promise<void>;
}

export interface RelayOptions {
  input: Readable;
  output: Writable;
  /** With `reloading`, only the window that was lost will do. */
  dialWindow: (resumed: boolean, reloading: boolean) => Promise<Link | undefined>;
  hostHere: (resumed: boolean) => Promise<Link>;
  signal: AbortSignal;
}

/**
 * Carries an agent's bytes to the window for its folder. While there is none it hosts the servers itself, and it moves
 * over as windows come and go, so that the agent never has to reconnect.
 */
export class Relay {
  private readonly conversation = new Conversation();
  private link: Link | undefined;
  private ownHost = false;
  private resumed = false;
  private lostAt = -Infinity;
  private dialedAt = -Infinity;
  /** What the agent sent while a host was being found. */
  private held: Piece[] | undefined;
  private readonly closing: Array<Promise<void>> = [];
  private finish: (error?: unknown) => void = () => undefined;
  private inputEnded = false;
  private finished = false;

  constructor(private readonly options: RelayOptions) {}

  /** Runs until the agent goes away, or has closed its input and got its answers. */
  async run(): Promise<void> {
    const { input, signal } = this.options;
    const decoder = agentLines((piece) => this.fromAgent(piece));
    try {
      await new Promise<void>((resolve, reject) => {
        this.finish = (error) => (error ? reject(error) : resolve());
        signal.addEventListener('abort', () => resolve());
        input
          .on('data', (chunk: Buffer) => decoder.write(chunk))
          .on('close', () => input.readableEnded || resolve())
          .on('end', () => {
            decoder.end();
            this.inputEnded = true;
            this.passEnd();
          });
        this.findHost();
      });
    } finally {
      this.finished = true;
      for (const message of this.conversation.cancellations()) this.tell(lineOf(message));
      this.drop();
      await Promise.all(this.closing);
    }
  }

  private fromAgent(piece: Piece): void {
    // A window may have opened since, and only a window can ask the user.
    if (this.ownHost && this.conversation.idle && performance.now() - this.dialedAt > REDIAL_MS) this.findHost();
    if (this.held) this.held.push(piece);
    else this.forward(piece);
  }

  private forward(piece: Piece): void {
    if (piece.kind === 'oversize') {
      const id = idOfOversize(piece);
      if (id !== undefined) this.options.output.write(lineOf(failedAnswer(id, frameTooLarge())));
      return;
    }
    for (const message of messagesIn(piece)) this.conversation.fromAgent(message);
    this.tell(Buffer.concat([piece.bytes, LINE_END]));
  }

  private tell(line: Buffer | string): void {
    if (this.link?.output.writable) this.link.output.write(line);
  }

  /** The host answers what it still can, and then closes the link. */
  private passEnd(): void {
    if (!this.inputEnded || this.held?.length) return;
    if (!this.link) return this.finish();
    this.link.output.end();
    // A window that hangs would never close it.
    setTimeout(() => this.lose(), 2 * LAST_ANSWERS_MS).unref();
  }

  private lose(): void {
    this.drop();
    this.lostAt = performance.now();
    for (const answer of this.conversation.abandon()) this.options.output.write(lineOf(answer));
    if (this.inputEnded && !this.held?.length) this.finish();
    else this.findHost();
  }

  private findHost(): void {
    if (this.held || this.finished) return;
    const held: Piece[] = (this.held = []);
    this.connect().then(() => {
      this.held = undefined;
      for (const piece of held) this.forward(piece);
      this.passEnd();
    }, this.finish);
  }

  private async connect(): Promise<void> {
    const { dialWindow, hostHere } = this.options;
    let window: Link | undefined;
    while (!this.finished) {
      const reloading = performance.now() - this.lostAt < RELOAD_PATIENCE_MS;
      window = await dialWindow(this.resumed, reloading);
      if (window || !reloading) break;
      await sleep(REDIAL_MS);
    }
    this.dialedAt = performance.now();
    if (window) this.use(window, false);
    else if (!this.link && !this.finished) this.use(await hostHere(this.resumed), true);
  }

  private use(link: Link, ownHost: boolean): void {
    this.drop();
    this.link = link;
    this.ownHost = ownHost;
    this.resumed = true;
    if (this.finished) return this.drop();
    const { output } = this.options;
    const decoder = newline.decoder((piece) => {
      if (this.link === link && messagesIn(piece).every((message) => this.conversation.fromHost(message))) {
        output.write(Buffer.concat([piece.bytes, LINE_END]));
      }
    }, Infinity);
    link.input.on('data', (chunk: Buffer) => decoder.write(chunk));
    link.input.on('close', () => this.link === link && this.lose());
    for (const message of this.conversation.replay()) link.output.write(lineOf(message));
  }

  private drop(): void {
    const { link } = this;
    this.link = undefined;
    this.ownHost = false;
    if (link) this.closing.push(link.close());
  }
}

function messagesIn(piece: Piece): JSONRPCMessage[] {
  return readPiece(piece, () => undefined);
}

function lineOf(message: JSONRPCMessage): string {
  return `${JSON.stringify(message)}\n`;
}
