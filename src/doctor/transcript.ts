import { isObject } from '../base/json.ts';
import { Pace } from '../base/pace.ts';
import type { Direction, Tap, WireEvent } from '../base/wire.ts';
import { FrameEncoder, isLarge, sizeOf, type CapturedEvent } from '../records/capture/encode.ts';
import { readFrame, readLargeFrame, type Frame } from '../records/capture/frame.ts';
import { FrameTable } from '../records/capture/frameTable.ts';
import { Indexer } from '../records/capture/indexer.ts';
import type { Redactor } from '../records/redactor.ts';
import type { Observation } from './types.ts';

const MAX_EVENTS = 50_000;
const MAX_BYTES = 256 * 1024 * 1024;
const MAX_JUNK = 100;
const STRAY_BYTES = 64 * 1024;

/** The frames of one connection, kept in memory to be judged as the inspector judges them. */
export class Transcript {
  /** The latest of each kind. */
  readonly last: { [Kind in WireEvent['kind']]?: WireEvent & { kind: Kind } } = {};
  private readonly events: WireEvent[] = [];
  private readonly byId = new Map<string, WireEvent>();
  private bytes = 0;
  private junk = 0;
  private overflowed = false;

  readonly tap: Tap = (event) => {
    Object.assign(this.last, { [event.kind]: event });
    if (event.kind === 'stderr' || (event.kind === 'junk' && ++this.junk > MAX_JUNK)) return;
    // Stray bytes are judged by their start, and masking a flood of them would take long.
    const stray = event.kind === 'junk' || event.kind === 'partial';
    if (stray && event.bytes.length > STRAY_BYTES) return this.tap({ ...event, bytes: wholeCharacters(event.bytes) });
    this.overflowed ||= this.events.length >= MAX_EVENTS || (this.bytes += sizeOf(event)) > MAX_BYTES;
    if (this.overflowed) return;
    this.events.push(event);
    const message = event.kind === 'message' && isObject(event.parsed) ? event.parsed : {};
    // The server numbers its own requests, and those are not answers to ours.
    if ('dir' in event && 'id' in message && 'method' in message === (event.dir === 'out')) {
      this.byId.set(keyOf(event.dir, message.id), event);
    }
  };

  /** One of our requests, and its answer if there was one. */
  exchange(id: string | number): WireEvent[] {
    return (['out', 'in'] as const).flatMap((dir) => this.byId.get(keyOf(dir, id)) ?? []);
  }

  /** What the inspector's rules find in what the server sent or left unanswered. */
  async observations(server: string, redactor: Redactor): Promise<Observation[]> {
    const encoder = new FrameEncoder('0.0', { side: 'server', server }, redactor);
    const table = new FrameTable();
    const indexer = new Indexer(table);
    const pace = new Pace();
    for (const [number, event] of this.events.entries()) {
      const frame = await frameOf(event, encoder, pace);
      if (frame) indexer.add(number, frame);
      if (pace.isDue) await pace.rest();
    }
    return this.events.flatMap((event, number) =>
      table
        .findings(number)
        .filter(({ rule }) => rule === 'unanswered-request' || ('dir' in event && event.dir === 'in'))
        // Over HTTP a request may be turned down before its id is read.
        .filter(({ rule }) => !(rule === 'unmatched-response' && this.last.http && isError(event)))
        .map(({ rule, message }) => ({ rule, message, frames: [event] })),
    );
  }
}

async function frameOf(event: CapturedEvent, encoder: FrameEncoder, pace: Pace): Promise<Frame | undefined> {
  if (!isLarge(event)) return readFrame(Buffer.from(encoder.line(Date.now(), event)).subarray(0, -1));
  const work = encoder.largeLine(Date.now(), event);
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return readLargeFrame(Buffer.concat(step.value).subarray(0, -1), pace);
    if (pace.isDue) await pace.rest();
  }
}

/** The start of some bytes, not cut inside a UTF-8 character. */
function wholeCharacters(bytes: Buffer): Buffer {
  let end = STRAY_BYTES;
  while (end > STRAY_BYTES - 3 && (bytes[end]! & 0xc0) === 0x80) end--;
  return bytes.subarray(0, end);
}

function keyOf(dir: Direction, id: unknown): string {
  return `${dir} ${typeof id === 'object' ? '' : String(id as string)}`;
}

function isError(event: WireEvent): boolean {
  return event.kind === 'message' && isObject(event.parsed) && 'error' in event.parsed;
}
