import { statSync } from 'node:fs';
import { errnoOf, messageOf, PosternError } from '../../base/errors.ts';
import { Pace } from '../../base/pace.ts';
import { CaptureFile, type Line } from './captureFile.ts';
import { isHeader } from './format.ts';
import { type Frame, LARGE_LINE_BYTES, readFrame, readLargeFrame, splitLine, tryParse } from './frame.ts';
import { FrameTable } from './frameTable.ts';
import { Indexer } from './indexer.ts';
import { type Glance, glanceAt } from './preview.ts';
import type { Segments } from './segments.ts';

/** A longer line has its preview kept in memory, so that scrolling never parses it. */
const GLANCE_BYTES = 16 * 1024;

/** The frames of a workspace or of a saved capture, indexed. Frames are numbered from 0 in the order read. */
export class Timeline {
  readonly table = new FrameTable();
  /** The lowest number that a frame may still have. */
  first = 0;
  /** Grows whenever frames are removed. */
  removals = 0;
  /** Lines that were cut off or are no frames. */
  unreadable = 0;

  private readonly indexer = new Indexer(this.table);
  private readonly files = new Map<number, CaptureFile>();
  private readonly glances = new Map<number, Glance>();
  private opened = 0;
  private sawHeader = false;

  /** `source` is the state folder's recording, or the path of a saved capture. */
  constructor(readonly source: Segments | string) {
    if (typeof source === 'string') this.files.set(this.opened++, openSaved(source));
  }

  get total(): number {
    let total = 0;
    for (const { frames } of this.files.values()) total += frames;
    return total;
  }

  get dropped(): number {
    return this.indexer.dropped + (typeof this.source === 'string' ? 0 : this.source.dropped);
  }

  has(frame: number): boolean {
    return frame >= this.first && frame < this.table.end && this.files.has(this.table.columns.file.get(frame));
  }

  /** Indexes what is new on disk, for about `budgetMs` at most. Resolves to whether it reached the end. */
  async catchUp(budgetMs = Infinity): Promise<boolean> {
    const deadline = performance.now() + budgetMs;
    const pace = new Pace();
    const saved = typeof this.source === 'string';
    if (!saved) this.followFolder(this.source);
    for (const [number, file] of this.files) {
      for (let lines: Iterable<Line> | undefined; (lines = await file.nextLines(saved));) {
        for (const line of lines) {
          const large = line.bytes.length > LARGE_LINE_BYTES;
          this.add(number, file, line, large ? await readLargeFrame(line.bytes, pace) : readFrame(line.bytes));
          if (pace.isDue) await pace.rest();
        }
        if (performance.now() > deadline) return false;
      }
    }
    if (saved && !this.sawHeader) throw notACapture(this.source);
    if (!saved) this.indexer.settleOrphans();
    return true;
  }

  glance(frame: number): Glance {
    return this.glances.get(frame) ?? glanceAt(this.required(readFrame(this.lineNow(frame))));
  }

  async frame(frame: number): Promise<Frame> {
    const line = await this.line(frame);
    return this.required(line.length > LARGE_LINE_BYTES ? await readLargeFrame(line, new Pace()) : readFrame(line));
  }

  /** The body's exact bytes. */
  async bytes(frame: number): Promise<Buffer> {
    return this.required(splitLine(await this.line(frame))).bytes;
  }

  line(frame: number): Promise<Buffer> {
    const { offset, length } = this.table.columns;
    if (length.get(frame) <= LARGE_LINE_BYTES) return Promise.resolve(Buffer.from(this.lineNow(frame)));
    return this.fileOf(frame).read(offset.get(frame), length.get(frame));
  }

  /** For a line that is not large. It holds until the next one is read. */
  lineNow(frame: number): Buffer {
    const { offset, length } = this.table.columns;
    return this.fileOf(frame).readNow(offset.get(frame), length.get(frame));
  }

  close(): void {
    for (const file of this.files.values()) file.close();
    this.files.clear();
  }

  private add(number: number, file: CaptureFile, { offset, bytes }: Line, frame: Frame | undefined): void {
    if (!frame && bytes.length < GLANCE_BYTES && isHeader(tryParse(bytes.toString()), file.path)) {
      this.sawHeader = true;
      return;
    }
    if (!this.sawHeader && typeof this.source === 'string') throw notACapture(file.path);
    if (!frame) {
      this.unreadable++;
      return;
    }
    const { columns } = this.table;
    const index = this.table.end++;
    columns.file.set(index, number);
    columns.offset.set(index, offset);
    columns.length.set(index, bytes.length);
    file.frames++;
    file.firstFrame = Math.min(file.firstFrame, index);
    this.indexer.add(index, frame);
    // A copy, because a slice of a string keeps the whole of it alive.
    if (bytes.length > GLANCE_BYTES) this.glances.set(index, structuredClone(glanceAt(frame)));
  }

  private followFolder(segments: Segments): void {
    const paths = new Set(segments.list().map(({ path }) => path));
    const before = this.files.size;
    for (const [number, file] of this.files) {
      if (paths.delete(file.path)) continue;
      file.close();
      this.files.delete(number);
    }
    if (this.files.size < before) this.forgetRemoved();
    for (const path of paths) {
      try {
        this.files.set(this.opened++, new CaptureFile(path));
      } catch (error) {
        if (errnoOf(error) !== 'ENOENT') throw error;
      }
    }
  }

  private forgetRemoved(): void {
    const { table } = this;
    const first = Math.min(table.end, ...[...this.files.values()].map((file) => file.firstFrame));
    for (let frame = this.first; frame < first; frame++) if (table.columns.findings.get(frame) > 0) table.flagged--;
    this.first = first;
    this.removals++;
    table.forgetBefore(first);
    for (const frame of this.glances.keys()) if (frame < first) this.glances.delete(frame);
    this.indexer.forgetBefore(first);
    if (first === table.end) this.indexer.dropped = this.unreadable = 0;
  }

  private fileOf(frame: number): CaptureFile {
    return this.required(this.has(frame) ? this.files.get(this.table.columns.file.get(frame)) : undefined);
  }

  private required<T>(part: T | undefined): T {
    if (part) return part;
    throw new PosternError('not_found', 'That frame is no longer in the capture.', 'Choose another, or open it again.');
  }
}

function openSaved(path: string): CaptureFile {
  try {
    if (!statSync(path).isFile()) throw new Error('it is not a file');
    return new CaptureFile(path);
  } catch (error) {
    const cause = errnoOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw new PosternError('not_found', `Can't read ${path}: ${cause}.`, 'Check the path of the capture.');
  }
}

function notACapture(path: string): PosternError {
  return new PosternError(
    'usage',
    `${path} is not a Postern capture: it does not begin with a capture's header line in UTF-8.`,
    'Make one with --capture FILE, or with Export Capture in the inspector.',
  );
}
