import { hurry } from '../../base/steps.ts';

export const FRAME_LIMIT = 128 * 1024 * 1024;

const LARGE_BYTES = 64 * 1024;
const HEAD_BYTES = 4096;
const TAIL_BYTES = 256;

export interface Boundary {
  before: string;
  after: string;
}

/** A stretch of a byte stream. A frame with no boundary ended in one `\n`. */
export type Piece =
  | { kind: 'frame'; bytes: Buffer; boundary?: Boundary }
  | { kind: 'junk' | 'partial'; bytes: Buffer }
  /** Only the two ends of a frame past the limit are kept: its id is at one of them. */
  | { kind: 'oversize'; bytes: Buffer; tail: Buffer };

/** Cuts a byte stream into pieces. Where the chunks begin and end makes no difference. */
export interface Decoder {
  write(chunk: Buffer): void;
  /** Gives up what is left as a partial frame. */
  end(): void;
}

export interface FrameFormat {
  decoder(emit: (piece: Piece) => void, limit?: number): Decoder;
  /** What goes around a body, where that is not one `\n` after it. */
  boundary(body: string): Boundary | undefined;
}

/** The bytes of one frame so far. They are joined once, and past the limit only their two ends are kept. */
export class ByteRun {
  size = 0;
  private chunks: Buffer[] = [];
  private ends?: { bytes: Buffer; tail: Buffer };

  constructor(private readonly limit: number) {}

  add(chunk: Buffer): void {
    if ((this.size += chunk.length) >= LARGE_BYTES) hurry();
    if (this.ends) {
      this.ends.tail = lastBytes([this.ends.tail, chunk]);
      return;
    }
    this.chunks.push(chunk);
    if (this.size <= this.limit) return;
    this.ends = { bytes: Buffer.concat(this.chunks, Math.min(HEAD_BYTES, this.limit)), tail: lastBytes(this.chunks) };
    this.chunks = [];
  }

  /** Empties the run. */
  take(kind: 'frame' | 'partial'): Piece {
    const { chunks, size, ends } = this;
    this.chunks = [];
    this.size = 0;
    this.ends = undefined;
    if (ends) return { kind: 'oversize', ...ends };
    return { kind, bytes: (chunks.length === 1 && chunks[0]) || Buffer.concat(chunks, size) };
  }
}

function lastBytes(chunks: Buffer[]): Buffer {
  return Buffer.concat(chunks.slice(-TAIL_BYTES).map((chunk) => chunk.subarray(-TAIL_BYTES))).subarray(-TAIL_BYTES);
}
