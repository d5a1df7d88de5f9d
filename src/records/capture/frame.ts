import { isUtf8 } from 'node:buffer';
import { jsonOrNothing } from '../../base/json.ts';
import type { Pace } from '../../base/pace.ts';
import { BODY_KEY, type FrameHead, isFrameHead } from './format.ts';
import { outlineOf } from './outline.ts';

/** A longer line is never parsed whole. */
export const LARGE_LINE_BYTES = 256 * 1024;

const SAMPLE_BYTES = 4096;

/** One line of a capture, read. */
export interface Frame {
  head: FrameHead;
  /** The body as text: JSON for a message and for events, and as it came for stderr and junk. */
  text: string;
  /** `text` parsed, where it is JSON. */
  value: unknown;
  /** The length of the body on the wire. */
  size: number;
  /** Set when the body is not UTF-8. */
  damaged?: Buffer;
  /** Whether `text` is only an outline or the start of a large body. */
  shortened?: boolean;
}

const BODY_KEY_BYTES = Buffer.from(BODY_KEY);

/** Nothing when the line is no frame. */
export function readFrame(line: Buffer): Frame | undefined {
  const whole = line.toString();
  const split = whole.indexOf(BODY_KEY);
  const head = tryParse(whole);
  if (split === -1 || !isFrameHead(head)) return undefined;
  const { body } = head as { body?: unknown };
  if (!head.encoding) {
    const text = whole.slice(split + BODY_KEY.length, -1);
    return { head, text, value: body, size: head.size ?? Buffer.byteLength(text) };
  }
  if (typeof body !== 'string') return undefined;
  const bytes = Buffer.from(body, head.encoding === 'text' ? 'utf8' : 'base64');
  return decodedFrame(head, bytes, bytes.toString());
}

export async function readLargeFrame(line: Buffer, pace: Pace): Promise<Frame | undefined> {
  const parts = splitLine(line);
  if (!parts) return undefined;
  const { head, bytes } = parts;
  const isMessage = (head.kind ?? 'message') === 'message';
  const text = isMessage ? await outlineOf(bytes, pace) : bytes.toString('utf8', 0, SAMPLE_BYTES);
  const frame = decodedFrame(head, bytes, text);
  return isMessage && !head.encoding && frame.value === undefined ? undefined : { ...frame, shortened: true };
}

/** A line's head, and the exact bytes of its body. */
export function splitLine(line: Buffer): { head: FrameHead; bytes: Buffer } | undefined {
  const split = line.indexOf(BODY_KEY_BYTES);
  const head = split === -1 ? undefined : tryParse(`${line.toString('utf8', 0, split)}}`);
  if (!isFrameHead(head) || line.at(-1) !== 0x7d) return undefined;
  const body = line.subarray(split + BODY_KEY.length, -1);
  if (!head.encoding) return { head, bytes: body };
  const text = tryParse(body.toString());
  if (typeof text !== 'string') return undefined;
  return { head, bytes: Buffer.from(text, head.encoding === 'text' ? 'utf8' : 'base64') };
}

function decodedFrame(head: FrameHead, bytes: Buffer, text: string): Frame {
  const value = (head.kind ?? 'message') === 'message' ? tryParse(text) : undefined;
  return { head, text, value, size: head.size ?? bytes.length, damaged: isUtf8(bytes) ? undefined : bytes };
}

export function tryParse(json: string): unknown {
  // An editor may have put a byte order mark before a file's first line, and a server before a message.
  return jsonOrNothing(json.charCodeAt(0) === 0xfeff ? json.slice(1) : json);
}
