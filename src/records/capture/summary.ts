import type { Finding } from '../findings/rules.ts';
import type { Shape } from './frameTable.ts';
import type { Glance } from './preview.ts';
import type { Status } from './query.ts';
import type { Timeline } from './timeline.ts';

/** One frame as the panel and the CLI list it. */
export interface FrameSummary extends Shape, Glance {
  frame: number;
  /** Epoch milliseconds. */
  time: number;
  status?: Status;
  size: number;
  /** Without the wait for approval. */
  durationMs?: number;
  waitMs?: number;
  /** A request's response, or the request that a response or a progress report belongs to. */
  partner?: number;
  findings: Finding[];
}

export function summarize(timeline: Timeline, frame: number): FrameSummary {
  const { table } = timeline;
  const partner = table.partner(frame);
  return {
    frame,
    time: table.columns.time.get(frame),
    ...table.shape(frame),
    status: table.status(frame),
    size: table.columns.size.get(frame),
    durationMs: table.durationMs(frame),
    waitMs: table.columns.wait.get(frame) || undefined,
    partner: partner !== undefined && timeline.has(partner) ? partner : undefined,
    ...timeline.glance(frame),
    findings: table.findings(frame),
  };
}
