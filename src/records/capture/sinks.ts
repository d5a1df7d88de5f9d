import { closeSync, fchmodSync, fstatSync, ftruncateSync, openSync, readSync, statSync, writevSync } from 'node:fs';
import { makePrivateFolder, PRIVATE_FILE } from '../../base/home.ts';
import { HEADER } from './format.ts';
import type { Segments } from './segments.ts';

/** Where whole lines go. Writing is synchronous, so that it can finish while the process exits. */
export interface Sink {
  readonly path: string;
  write(lines: Buffer[]): void;
  close(): void;
}

/** Whether a file holds something other than a capture. A pipe or a terminal holds nothing. */
export function holdsOtherData(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0) return false;
  const start = Buffer.alloc(HEADER.length * 2);
  const fd = openSync(path, 'r');
  try {
    readSync(fd, start);
  } finally {
    closeSync(fd);
  }
  return !/"postern": *"capture"/.test(start.toString());
}

/** A capture file that the user named. It is replaced. */
export class FileSink implements Sink {
  private fd: number | undefined;
  private begun = false;

  constructor(readonly path: string) {}

  write(lines: Buffer[]): void {
    this.fd ??= openSync(this.path, 'a', PRIVATE_FILE);
    if (!this.begun) {
      if (fstatSync(this.fd).isFile()) {
        fchmodSync(this.fd, PRIVATE_FILE);
        ftruncateSync(this.fd);
      }
      writeAll(this.fd, [Buffer.from(HEADER)]);
      this.begun = true;
    }
    writeAll(this.fd, lines);
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }
}

/** Appends to the workspace's newest file. One write of whole lines is atomic, so processes can share it. */
export class SegmentSink implements Sink {
  private fd: number | undefined;
  private limit = 0;
  private sincePrune = Infinity;

  constructor(
    private readonly segments: Segments,
    private readonly prune: () => void,
  ) {}

  get path(): string {
    return this.segments.folder;
  }

  write(lines: Buffer[]): void {
    if (this.fd !== undefined) {
      const { size, nlink } = fstatSync(this.fd);
      if (size >= this.limit || nlink === 0) this.close();
    }
    this.sincePrune += writeAll((this.fd ??= this.open()), lines);
    if (this.sincePrune < this.limit / 4) return;
    this.sincePrune = 0;
    this.prune();
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  private open(): number {
    makePrivateFolder(this.segments.folder);
    this.limit = this.segments.segmentBytes;
    const fd = openSync(this.segments.current(), 'a+', PRIVATE_FILE);
    try {
      // A process that was killed may have left half a line.
      const { size } = fstatSync(fd);
      const last = Buffer.from('\n');
      if (size > 0) readSync(fd, last, 0, 1, size - 1);
      writeAll(fd, [Buffer.from(last[0] === 0x0a ? HEADER : `\n${HEADER}`)]);
      return fd;
    } catch (error) {
      closeSync(fd);
      throw error;
    }
  }
}

function writeAll(fd: number, parts: Buffer[]): number {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  if (length > 0 && writevSync(fd, parts) < length) throw new Error('there is no room left on the disk');
  return length;
}
