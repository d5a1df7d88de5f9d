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
  const other = table.partner(frame);
  const partner = other !== undefined && timeline.has(other) ? other : undefined;
  const glance = timeline.glance(frame);
  // Only one frame of a pair is recorded with its call.
  const { call, trace } =
    !glance.call && partner !== undefined && table.columns.call.get(frame) ? timeline.glance(partner) : glance;
  return {
    frame,
    time: table.columns.time.get(frame),
    ...table.shape(frame),
    status: table.status(frame),
    size: table.columns.size.get(frame),
    durationMs: table.durationMs(frame),
    waitMs: table.columns.wait.get(frame) || undefined,
    partner,
    ...glance,
    call,
    trace,
    findings: table.findings(frame),
  };
}
