import type { VNode } from 'preact';
import { formatDuration } from '../../src/base/text.ts';
import type { Row } from './messages.ts';

/** The stretch of time that the waterfall column shows: that of the rows in sight. */
export interface Span {
  start: number;
  length: number;
}

/** When a frame's wait for approval began, when its work began, and when that ended. */
function timesOf(
  { kind, side, time, status, durationMs = 0, waitMs = 0 }: Row,
  now?: number,
): [number, number, number] {
  if (kind === 'question') {
    const answered = status === 'pending' ? Math.max(time, now ?? time) : time + waitMs;
    return [time, answered, answered];
  }
  if (kind !== 'request') return [time, time, time];
  const begun = side === 'agent' ? time + waitMs : time;
  return [begun - waitMs, begun, status === 'pending' ? Math.max(begun, now ?? begun) : begun + durationMs];
}

export function spanOf(rows: Row[], now: number | undefined): Span {
  // A subscription stays open for hours, and would squeeze all else into a line.
  const times = rows.flatMap((row) => timesOf(row, row.method === 'subscriptions/listen' ? undefined : now));
  const start = Math.min(...times);
  return { start, length: Math.max(1, Math.max(...times) - start) };
}

export function Waterfall({ row, span, now }: { row: Row; span: Span; now: number | undefined }): VNode {
  const [asked, begun, ended] = timesOf(row, now);
  const percent = (time: number): number => Math.min(100, (100 * (time - span.start)) / span.length);
  const place = (from: number, to: number): Record<string, string> => ({
    left: `${percent(from)}%`,
    width: `${percent(to) - percent(from)}%`,
  });
  return (
    <div class="track">
      {begun > asked && (
        <div class="wait" style={place(asked, begun)} title={`Waited ${formatDuration(begun - asked)} for approval`} />
      )}
      <div class={row.kind === 'request' ? `bar bar-${row.status}` : 'tick'} style={place(begun, ended)} />
    </div>
  );
}
