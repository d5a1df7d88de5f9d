import { closeSync, fstatSync, openSync, read, readSync } from 'node:fs';
import { promisify } from 'node:util';

const BLOCK_BYTES = 128 * 1024;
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

  constructor(readonly path: string) {
    this.fd = openSync(path, 'r');
  }

  /** The next whole lines, or none at the end. With `final`, the last line needs no line feed. */
  async nextLines(final: boolean): Promise<Line[]> {
    const { size } = fstatSync(this.fd);
    let end = this.position;
    while (end === this.position && this.searched < size) {
      const from = this.searched;
      const block = await this.read(from, Math.min(size - from, Math.max(BLOCK_BYTES, (from - end) >> 2)));
      if (block.length === 0) break;
      const last = block.lastIndexOf(LINE_FEED);
      if (last !== -1) end = from + last + 1;
      this.searched += block.length;
    }
    if (end === this.position && final) end = size;
    const bytes = await this.read(this.position, end - this.position);
    const lines: Line[] = [];
    for (let start = 0; start < bytes.length;) {
      const feed = bytes.indexOf(LINE_FEED, start);
      const stop = feed === -1 ? bytes.length : feed;
      const length = stop - start - (bytes[stop - 1] === 0x0d ? 1 : 0);
      if (length > 0) lines.push({ offset: this.position + start, bytes: bytes.subarray(start, start + length) });
      start = stop + 1;
    }
    this.position = end;
    return lines;
  }

  /** For a large range, off the thread. */
  async read(offset: number, length: number): Promise<Buffer> {
    if (length <= BLOCK_BYTES * 4) return this.readBlock(offset, length);
    const { buffer, bytesRead } = await promisify(read)(this.fd, Buffer.allocUnsafe(length), 0, length, offset);
    return buffer.subarray(0, bytesRead);
  }

  /** For a small range. Reading ahead makes a walk over neighbouring lines cheap. */
  readNow(offset: number, length: number): Buffer {
    if (offset < this.block.offset || offset + length > this.block.offset + this.block.bytes.length) {
      this.block = { offset, bytes: this.readBlock(offset, Math.max(length, BLOCK_BYTES / 4)) };
    }
    return this.block.bytes.subarray(offset - this.block.offset, offset - this.block.offset + length);
  }

  close(): void {
    closeSync(this.fd);
  }

  private readBlock(offset: number, length: number): Buffer {
    const buffer = Buffer.allocUnsafe(length);
    return buffer.subarray(0, readSync(this.fd, buffer, 0, length, offset));
  }
}
