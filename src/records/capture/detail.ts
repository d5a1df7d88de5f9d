import { isObject } from '../../base/json.ts';
import { callRequestOf } from './replay.ts';
import { type FrameSummary, summarize } from './summary.ts';
import type { Timeline } from './timeline.ts';

const HEAD_BYTES = 16 * 1024;
const TAIL_BYTES = 256;
/** How many frames from a message its HTTP exchange is looked for. */
const NEARBY = 200;

/** All that the panel shows of one frame. Its size is bounded, however large the frame. */
export interface FrameDetail {
  summary: FrameSummary;
  text: string;
  isJson: boolean;
  /** Whether `text` is only an outline or the start of the body. */
  shortened: boolean;
  masked: boolean;
  /** For a frame that had bytes on the wire. `head` and `tail` are base64, with `skipped` bytes between them. */
  wire?: { before: string; head: string; skipped: number; tail: string; after: string };
  /** Of an HTTP frame, or of the one nearest to a message. */
  http?: { frame: number; line: string; headers: Array<[string, string]> };
  isCall: boolean;
}

export async function detailOf(timeline: Timeline, frame: number): Promise<FrameDetail> {
  const summary = summarize(timeline, frame);
  const { head, text, value, shortened = false } = await timeline.frame(frame);
  const isMessage = (head.kind ?? 'message') === 'message';
  const detail: FrameDetail = {
    summary,
    text,
    isJson: value !== undefined,
    shortened,
    masked: head.size !== undefined,
    isCall: callRequestOf(timeline, frame) !== undefined,
  };
  if (isMessage || head.encoding) {
    const bytes = await timeline.bytes(frame);
    const skipped = Math.max(0, bytes.length - HEAD_BYTES - TAIL_BYTES);
    const split = skipped > 0 ? HEAD_BYTES : bytes.length;
    detail.wire = {
      before: head.before ?? '',
      head: bytes.toString('base64', 0, split),
      skipped,
      tail: bytes.toString('base64', split + skipped),
      after: head.after ?? (isMessage ? '\n' : ''),
    };
  }
  if (isMessage || head.kind === 'http') detail.http = await httpNear(timeline, summary, head.conn);
  return detail;
}

async function httpNear(
  timeline: Timeline,
  { frame, dir, server }: FrameSummary,
  conn: string,
): Promise<FrameDetail['http']> {
  // A message is tapped before the request that carries it out, and after the response that carries it in.
  const step = dir === 'out' ? 1 : -1;
  for (let other = frame; Math.abs(other - frame) < NEARBY && timeline.has(other); other += step) {
    const shape = timeline.table.shape(other);
    if (shape.kind !== 'http' || shape.dir !== dir || shape.server !== server) continue;
    const { head, value } = await timeline.frame(other);
    if (head.conn !== conn || !isObject(value) || !isObject(value.headers)) continue;
    const line = `${shape.method} ${String(value.url)}${shape.code && ` → ${shape.code}`}`;
    return { frame: other, line, headers: Object.entries(value.headers).map(([name, text]) => [name, String(text)]) };
  }
  return undefined;
}
