import { isUtf8 } from 'node:buffer';
import type { CallTag, TapSource, WireEvent } from '../../base/wire.ts';
import type { Redactor } from '../redactor.ts';
import { BODY_KEY } from './format.ts';
import { OPEN_LIST, OPEN_OBJECT } from './jsonBytes.ts';
import { maskBytes, maskCutEnd, maskSlice, StreamMask } from './masking.ts';
import { jsonSlices, SLICE_BYTES, textSlices } from './slices.ts';

export type CapturedEvent = WireEvent | { kind: 'dropped'; frames: number };
type BytesEvent = Extract<WireEvent, { bytes: unknown }>;

export function sizeOf(event: CapturedEvent): number {
  return 'bytes' in event ? event.bytes.length : 0;
}

export function isLarge(event: CapturedEvent): event is BytesEvent {
  return sizeOf(event) > SLICE_BYTES;
}

/** Turns the events of one connection into the lines of a capture, with their secrets masked. */
export class FrameEncoder {
  private readonly origin: string;
  /** For the frames of an agent's connection that belong to no call. */
  private readonly caller: string;
  private readonly streams: { stderr?: StreamMask; junk?: StreamMask } = {};

  constructor(
    conn: string,
    source: TapSource,
    private readonly redactor: Redactor,
  ) {
    this.origin = `,"conn":"${conn}"${source.side === 'server' ? this.field('server', source.server) : ''}`;
    this.caller = source.side === 'agent' ? this.field('caller', source.caller) : '';
  }

  line(time: number, event: CapturedEvent): string {
    const head = this.head(time, event);
    if (!('bytes' in event)) return `${head}${BODY_KEY}${JSON.stringify(this.details(event))}}\n`;

    if (event.kind === 'message') {
      const text = event.bytes.toString();
      if (isEmbeddable(text) && !text.includes('\uFFFD')) {
        const masked = this.redactor.mask(text);
        const size = masked === text ? '' : `,"size":${Buffer.byteLength(event.bytes)}`;
        return `${head}${size}${BODY_KEY}${masked}}\n`;
      }
    }
    const bytes = bufferOf(event);
    let masked =
      event.kind === 'stderr' || event.kind === 'junk'
        ? (this.streams[event.kind] ??= new StreamMask(this.redactor)).next(bytes)
        : maskBytes(bytes, this.redactor);
    if (isCutOff(event)) masked = maskCutEnd(masked);
    const encoding = encodingOf(event, bytes);
    const opening = head + openBody(encoding, masked.equals(bytes) ? undefined : bytes.length);
    return `${opening}${encodeBody(masked, encoding).toString()}${closeBody(encoding)}`;
  }

  /** The same line for a large body, yielding after each slice of work. */
  *largeLine(time: number, event: BytesEvent): Generator<void, Buffer[]> {
    const bytes = bufferOf(event);
    const encoding = encodingOf(event, bytes);
    const parts: Buffer[] = [];
    let changed = false;
    let left = bytes.length;
    let carried: Buffer = Buffer.alloc(0);
    for (const slice of (event.kind === 'message' ? jsonSlices : textSlices)(bytes, this.redactor)) {
      let masked = maskSlice(slice, this.redactor);
      left -= slice.bytes.length;
      if (left === 0 && isCutOff(event)) masked = maskCutEnd(masked);
      changed ||= masked !== slice.bytes;
      if (encoding === 'base64') {
        // Base64 pieces join up only at multiples of three bytes.
        const joined = Buffer.concat([carried, masked]);
        masked = joined.subarray(0, joined.length - (joined.length % 3));
        carried = joined.subarray(masked.length);
      }
      parts.push(bufferOf({ bytes: encodeBody(masked, encoding) }));
      yield;
    }
    const opening = this.head(time, event) + openBody(encoding, changed ? bytes.length : undefined);
    return [Buffer.from(opening), ...parts, Buffer.from(carried.toString('base64') + closeBody(encoding))];
  }

  private head(time: number, event: CapturedEvent): string {
    let head = `{"time":${formatTime(time)}${this.origin}`;
    if (event.kind !== 'message') head += `,"kind":"${event.kind}"`;
    if ('dir' in event) head += event.dir === 'in' ? ',"dir":"in"' : ',"dir":"out"';
    head += 'call' in event && event.call ? callFields(event.call) : this.caller;
    if (event.kind === 'message' && event.boundary) {
      head += this.field('before', event.boundary.before) + this.field('after', event.boundary.after);
    }
    return head;
  }

  private field(name: string, value: string): string {
    return `,"${name}":${JSON.stringify(this.redactor.mask(value))}`;
  }

  private details(event: Exclude<CapturedEvent, BytesEvent>): object {
    const details: Record<string, unknown> = {};
    for (const [key, value] of Object.entries(event)) {
      if (key === 'kind' || key === 'dir' || key === 'call') continue;
      details[key] = typeof value === 'string' ? this.redactor.mask(value) : value;
    }
    if (event.kind === 'http') details.headers = this.redactor.maskHeaders(event.headers);
    return details;
  }
}

function callFields({ caller, callId, traceId }: CallTag): string {
  return `,"caller":${quoted(caller)},"call":${quoted(callId)},"trace":${quoted(traceId)}`;
}

/** Several times quicker than `JSON.stringify` for the plain names and ids of every call. */
function quoted(text: string): string {
  return /^[\w.-]*$/.test(text) ? `"${text}"` : JSON.stringify(text);
}

/** To the microsecond. Printing a double would cost more than the rest of a small frame. */
function formatTime(time: number): string {
  const seconds = Math.floor(time / 1000);
  const micros = Math.floor((time - seconds * 1000) * 1000);
  return `${seconds}${threeDigits(Math.floor(micros / 1000))}.${threeDigits(micros % 1000)}`;
}

/** V8 keeps each newly printed number in the old heap. */
const DIGITS: string[] = [];

function threeDigits(value: number): string {
  return (DIGITS[value] ??= String(value).padStart(3, '0'));
}

function isCutOff({ kind }: BytesEvent): boolean {
  return kind === 'partial' || kind === 'oversize';
}

function bufferOf({ bytes }: { bytes: Buffer | string }): Buffer {
  return typeof bytes === 'string' ? Buffer.from(bytes) : bytes;
}

/** A JSON message goes into its line as it is, unless it would break the line. */
function isEmbeddable(json: string | Buffer): boolean {
  const first = typeof json === 'string' ? json.charCodeAt(0) : json[0];
  return (first === OPEN_OBJECT || first === OPEN_LIST) && !json.includes('\n') && !json.includes('\r');
}

type Encoding = 'text' | 'base64' | undefined;

function encodingOf(event: BytesEvent, bytes: Buffer): Encoding {
  if (!isUtf8(bytes)) return 'base64';
  return event.kind === 'message' && isEmbeddable(bytes) ? undefined : 'text';
}

function openBody(encoding: Encoding, wireSize: number | undefined): string {
  const size = wireSize === undefined ? '' : `,"size":${wireSize}`;
  return encoding ? `${size},"encoding":"${encoding}"${BODY_KEY}"` : size + BODY_KEY;
}

function encodeBody(bytes: Buffer, encoding: Encoding): Buffer | string {
  if (!encoding) return bytes;
  return encoding === 'text' ? JSON.stringify(bytes.toString()).slice(1, -1) : bytes.toString('base64');
}

function closeBody(encoding: Encoding): string {
  return encoding ? '"}\n' : '}\n';
}
