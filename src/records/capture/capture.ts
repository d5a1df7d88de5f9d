import { PosternError } from '../../base/errors.ts';
import { Emitter } from '../../base/events.ts';
import { unwritable } from '../../base/lock.ts';
import { isHurried } from '../../base/steps.ts';
import type { Tap, TapSource } from '../../base/wire.ts';
import type { Redactor } from '../redactor.ts';
import { type CapturedEvent, FrameEncoder, isLarge, sizeOf } from './encode.ts';
import { Segments } from './segments.ts';
import { FileSink, holdsOtherData, SegmentSink, type Sink } from './sinks.ts';
import { StderrLines } from './stderrLines.ts';

export interface CaptureOptions {
  home: string;
  folders: readonly string[];
  redactor: Redactor;
  /** Whether frames are kept in the state folder. */
  recording: boolean;
  /** Also write them to this file. The constructor throws if it can't be written, before any call is made. */
  file?: string;
  maxBytes?: number;
  maxQueuedBytes?: number;
}

interface Queued {
  time: number;
  encoder: FrameEncoder;
  event: CapturedEvent;
}

const DELAY_MS = 5;
const SLICE_MS = 8;
/** Recording gives way to the reading and masking of a large result, for this long and with this much queued. */
const GIVE_WAY_MS = 100;
const GIVE_WAY_BYTES = 32 * 1024 * 1024;
const BATCH_CHARACTERS = 64 * 1024;
/** A burst is written as it comes, this many frames at a time. Queued for longer, they would grow the old heap. */
const BURST_FRAMES = 256;
/** Room for two of the largest frames. Past it frames are counted and dropped, so that memory is bounded. */
const MAX_QUEUED_BYTES = 320 * 1024 * 1024;
const FRAME_OVERHEAD_BYTES = 1024;

/** Records every connection of one host. A tap queues; masking and writing happen later, in short slices. */
export class Capture {
  readonly segments: Segments;
  /** Why frames could not be kept in the state folder, until they can again. */
  failure: PosternError | undefined;

  private readonly written = new Emitter();
  /** Fires after frames reach the disk, or fail to. */
  readonly onDidWrite = this.written.event;

  private readonly id = `${process.pid}-${Math.random().toString(36).slice(2, 6)}`;
  private readonly store: SegmentSink;
  private readonly file: FileSink | undefined;
  private fileFailure: PosternError | undefined;
  private readonly holding = new Set<StderrLines>();
  private readonly overflow = new Map<FrameEncoder, number>();
  private connections = 0;
  private queue: Queued[] = [];
  private queuedBytes = 0;
  private work: Generator<void> | undefined;
  private clockOffset = performance.timeOrigin;
  private pruning: Promise<void> = Promise.resolve();
  private pruneWaiting = false;
  private watchingExit = false;
  private closed = false;

  constructor(private readonly options: CaptureOptions) {
    this.segments = new Segments(options.home, options.folders, options.maxBytes);
    this.store = new SegmentSink(this.segments, () => this.prune());
    this.file = options.file === undefined ? undefined : beginFile(options.file);
  }

  get recording(): boolean {
    return this.options.recording;
  }

  configure({ recording, maxBytes }: Pick<CaptureOptions, 'recording' | 'maxBytes'>): void {
    this.flush();
    this.options.recording = recording;
    this.segments.configuredBytes = maxBytes;
    this.store.close();
    this.prune();
  }

  tap(source: TapSource): Tap {
    const encoder = new FrameEncoder(`${this.id}.${++this.connections}`, source, this.options.redactor);
    const stderr = new StderrLines((bytes) => this.enqueue(encoder, { kind: 'stderr', bytes }));
    return (event) => {
      if (event.kind === 'stderr') {
        stderr.push(event.bytes);
        if (stderr.isHolding) this.holding.add(stderr);
        return;
      }
      if (event.kind === 'exit' && this.holding.delete(stderr)) stderr.release();
      this.enqueue(encoder, event);
    };
  }

  /** Writes all that is queued, now. */
  flush(): void {
    while (this.work) if (this.work.next().done) this.work = undefined;
  }

  /** Throws if the file that the user named could not be written. */
  async close(): Promise<void> {
    if (this.closed) return this.pruning;
    this.finish();
    this.closed = true;
    process.off('exit', this.finish);
    this.store.close();
    this.file?.close();
    await this.pruning;
    if (this.fileFailure) throw this.fileFailure;
  }

  private readonly finish = (): void => {
    for (const stderr of this.holding) stderr.release();
    this.flush();
  };

  private enqueue(encoder: FrameEncoder, event: CapturedEvent): void {
    if (this.closed || !(this.options.recording || this.file)) return;
    if (!this.work) this.begin();
    // Once one frame is dropped so are those after it, until the gap has been written down in its place.
    if (this.queuedBytes <= (this.options.maxQueuedBytes ?? MAX_QUEUED_BYTES) && this.overflow.size === 0)
      this.push(encoder, event);
    else this.overflow.set(encoder, (this.overflow.get(encoder) ?? 0) + 1);
    if (this.queue.length % BURST_FRAMES === 0 && this.queue.length > 0) this.work?.next();
  }

  private push(encoder: FrameEncoder, event: CapturedEvent): void {
    this.queuedBytes += sizeOf(event) + FRAME_OVERHEAD_BYTES;
    this.queue.push({ time: this.clockOffset + performance.now(), encoder, event });
  }

  private begin(): void {
    // The precise clock stands still while the machine sleeps.
    const drift = Date.now() - (this.clockOffset + performance.now());
    if (Math.abs(drift) > 1000) this.clockOffset += drift;
    if (!this.watchingExit) process.on('exit', this.finish);
    this.watchingExit = true;
    const work = (this.work = this.drain());
    let ran = performance.now();
    const slice = (): void => {
      const mayWait = performance.now() - ran < GIVE_WAY_MS && this.queuedBytes < GIVE_WAY_BYTES;
      if (mayWait && isHurried()) return void setTimeout(slice, DELAY_MS).unref();
      const deadline = (ran = performance.now()) + SLICE_MS;
      while (this.work === work && performance.now() < deadline) if (work.next().done) this.work = undefined;
      if (this.work === work) setImmediate(slice);
    };
    setTimeout(slice, DELAY_MS).unref();
  }

  private *drain(): Generator<void> {
    while (this.queue.length > 0) {
      const { queue } = this;
      this.queue = [];
      let batch = '';
      for (const { time, encoder, event } of queue) {
        if (batch.length > (isLarge(event) ? 0 : BATCH_CHARACTERS)) {
          this.write([Buffer.from(batch)]);
          batch = '';
          yield;
        }
        try {
          if (isLarge(event)) this.write(yield* encoder.largeLine(time, event));
          else batch += encoder.line(time, event);
        } catch {
          // A frame that can't be masked must not be kept, and must not end the host.
          batch += encoder.line(time, { kind: 'dropped', frames: 1 });
        }
        this.queuedBytes -= sizeOf(event) + FRAME_OVERHEAD_BYTES;
      }
      if (batch) this.write([Buffer.from(batch)]);
      for (const [encoder, frames] of this.overflow) this.push(encoder, { kind: 'dropped', frames });
      this.overflow.clear();
      if (queue.length >= BURST_FRAMES) yield;
    }
  }

  private write(lines: Buffer[]): void {
    if (this.file) this.fileFailure ??= attempt(this.file, lines);
    if (!this.options.recording) return;
    this.failure = attempt(this.store, lines);
    this.written.fire();
  }

  private prune(): void {
    if (this.pruneWaiting) return;
    this.pruneWaiting = true;
    this.pruning = this.pruning
      .then(() => {
        this.pruneWaiting = false;
        return this.segments.prune();
      })
      .catch((error: unknown) => void (this.failure = failureOf(this.store, error)));
  }
}

function beginFile(path: string): FileSink {
  const sink = new FileSink(path);
  try {
    if (holdsOtherData(path)) {
      throw new PosternError(
        'usage',
        `${path} exists, and is not a capture.`,
        'Name another file, or delete that one.',
      );
    }
    sink.write([]);
    return sink;
  } catch (error) {
    sink.close();
    throw failureOf(sink, error);
  }
}

function attempt(sink: Sink, lines: Buffer[]): PosternError | undefined {
  try {
    sink.write(lines);
    return undefined;
  } catch (error) {
    sink.close();
    return failureOf(sink, error);
  }
}

function failureOf(sink: Sink, error: unknown): PosternError {
  return error instanceof PosternError ? error : unwritable(sink.path, error);
}
