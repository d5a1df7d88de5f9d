import { closeSync, fstatSync, openSync, read, readSync } from 'node:fs';
import { promisify } from 'node:util';

const BLOCK_BYTES = 128 * 1024;
const AHEAD_BYTES = 32 * 1024;
const LINE_FEED = 0x0a;

export interface Line {
  offset: number;
  bytes: Buffer;
}

/** Reads the lines of one file, which may still be growing. */
export class CaptureFile {
  /** The frames that were indexed from it, and the number of the first. */
  frames = 0;
  firstFrame = Infinity;
  private readonly fd: number;
  private position = 0;
  /** Up to here there is no line feed after `position`. */
  private searched = 0;
  private block: Line = { offset: 0, bytes: Buffer.alloc(0) };
  /** Reads go into these two again and again, since spent buffers are freed late and a process keeps their memory. */
  private forLines: Buffer | undefined;
  private forBlock: Buffer | undefined;

  constructor(readonly path: string) {
    this.fd = openSync(path, 'r');
  }

  /** The next whole lines, or nothing at the end. With `final`, the last line needs no line feed. They hold until the next call. */
  async nextLines(final: boolean): Promise<Iterable<Line> | undefined> {
    const { size } = fstatSync(this.fd);
    let end = this.position;
    let whole: Buffer | undefined;
    while (end === this.position && this.searched < size) {
      const from = this.searched;
      const length = Math.min(size - from, Math.max(BLOCK_BYTES, (from - end) >> 2));
      const block =
        length > BLOCK_BYTES
          ? await this.read(from, length)
          : this.readInto((this.forLines ??= Buffer.allocUnsafe(BLOCK_BYTES)), from, length);
      if (block.length === 0) break;
      const last = block.lastIndexOf(LINE_FEED);
      if (last !== -1) end = from + last + 1;
      if (last !== -1 && from === this.position) whole = block.subarray(0, last + 1);
      this.searched = last === -1 ? from + block.length : end;
    }
    if (end === this.position && final) end = size;
    const bytes = whole ?? (await this.read(this.position, end - this.position));
    const lines = linesOf(bytes, this.position);
    this.position = end;
    if (bytes.length > 0) return lines;
    return (this.forLines = undefined);
  }

  /** For a large range, off the thread. */
  async read(offset: number, length: number): Promise<Buffer> {
    if (length <= BLOCK_BYTES * 4) return this.readInto(Buffer.allocUnsafe(length), offset, length);
    const { buffer, bytesRead } = await promisify(read)(this.fd, Buffer.allocUnsafe(length), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  }

  /** For a small range, which holds until the next call. Reading ahead makes a walk over neighbouring lines cheap. */
  readNow(offset: number, length: number): Buffer {
    if (offset < this.block.offset || offset + length > this.block.offset + this.block.bytes.length) {
      const buffer =
        length > AHEAD_BYTES ? Buffer.allocUnsafe(length) : (this.forBlock ??= Buffer.allocUnsafe(AHEAD_BYTES));
      this.block = { offset, bytes: this.readInto(buffer, offset, buffer.length) };
    }
    return this.block.bytes.subarray(offset - this.block.offset, offset - this.block.offset + length);
  }

  close(): void {
    closeSync(this.fd);
  }

  private readInto(buffer: Buffer, offset: number, length: number): Buffer {
    return buffer.subarray(0, readSync(this.fd, buffer, 0, length, offset));
  }
}

/** One at a time: V8 takes a list of them for long-lived, and then fills the old heap with all that follow. */
function* linesOf(bytes: Buffer, offset: number): Generator<Line> {
  for (let start = 0; start < bytes.length;) {
    const feed = bytes.indexOf(LINE_FEED, start);
    const stop = feed === -1 ? bytes.length : feed;
    const length = stop - start - (bytes[stop - 1] === 0x0d ? 1 : 0);
    if (length > 0) yield { offset: offset + start, bytes: bytes.subarray(start, start + length) };
    start = stop + 1;
  }
}
