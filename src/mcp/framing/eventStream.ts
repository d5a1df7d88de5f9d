import { ByteRun, FRAME_LIMIT, type Decoder, type Piece } from './frames.ts';

const LF = 10;
const CR = 13;
const COLON = 58;
const SPACE = 32;
const NEWLINE = Buffer.from('\n');

export interface ServerSentEvent {
  type: string;
  id?: string;
  retryMs?: number;
  /** The event's data, with the rest of the event as its boundary. Absent where there is none. */
  data?: Piece;
}

/** Cuts `text/event-stream` into events. It works on bytes, where the libraries work on text, so the tap gets them exactly. */
export class EventStreamDecoder implements Decoder {
  private readonly run: ByteRun;
  private atLineStart = true;
  private afterCr = false;

  constructor(
    private readonly emit: (event: ServerSentEvent) => void,
    limit = FRAME_LIMIT,
  ) {
    this.run = new ByteRun(limit);
  }

  write(chunk: Buffer): void {
    let eventStart = 0;
    for (const [start, end, next] of lines(chunk)) {
      const endsSplitCrlf = this.afterCr && end === 0 && chunk[0] === LF;
      const isBlank = this.atLineStart && start === end && !endsSplitCrlf;
      this.atLineStart = next > end;
      this.afterCr = chunk[next - 1] === CR;
      if (!isBlank) continue;
      this.run.add(chunk.subarray(eventStart, next));
      eventStart = next;
      this.emit(readEvent(this.run.take('frame')));
    }
    if (eventStart < chunk.length) this.run.add(chunk.subarray(eventStart));
  }

  end(): void {
    const rest = this.run.take('partial');
    if (rest.bytes.includes('data:')) this.emit({ type: 'message', data: rest });
  }
}

/** Each line's start, its end, and the next line's start. A line may end in `\n`, `\r\n` or `\r`. */
function* lines(bytes: Buffer): Generator<[number, number, number]> {
  const find = (byte: number, from: number): number => {
    const index = bytes.indexOf(byte, from);
    return index === -1 ? bytes.length : index;
  };
  for (let start = 0, lf = -1, cr = -1; start < bytes.length;) {
    if (lf < start) lf = find(LF, start);
    if (cr < start) cr = find(CR, start);
    const end = Math.min(lf, cr);
    const next = Math.min(bytes.length, end + (lf === cr + 1 ? 2 : 1));
    yield [start, end, next];
    start = next;
  }
}

function readEvent(piece: Piece): ServerSentEvent {
  const event: ServerSentEvent = { type: 'message' };
  if (piece.kind !== 'frame') return { ...event, data: piece };
  const { bytes } = piece;
  const data: Buffer[] = [];
  let first = 0;
  let last = 0;
  for (const [start, end] of lines(bytes)) {
    const colon = bytes.subarray(start, end).indexOf(COLON);
    if (colon < 1) continue;
    const field = bytes.toString('utf8', start, start + colon).replace(/^\uFEFF/, '');
    const from = start + colon + (bytes[start + colon + 1] === SPACE ? 2 : 1);
    const value = bytes.subarray(from, end);
    if (field === 'event') event.type = value.toString() || 'message';
    else if (field === 'id') event.id = value.toString();
    else if (field === 'retry' && /^\d+$/.test(value.toString())) event.retryMs = Number(value.toString());
    else if (field === 'data') {
      if (data.length === 0) first = from;
      else data.push(NEWLINE);
      data.push(value);
      last = end;
    }
  }
  const body = (data.length === 1 && data[0]) || Buffer.concat(data);
  const boundary = { before: bytes.toString('utf8', 0, first), after: bytes.toString('utf8', last) };
  return body.length > 0 ? { ...event, data: { kind: 'frame', bytes: body, boundary } } : event;
}
