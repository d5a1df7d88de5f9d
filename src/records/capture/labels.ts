import type { FrameSummary } from './summary.ts';

/** The upper bound of each bar of the latency chart. The last bar takes all that is slower. */
export const LATENCY_BOUNDS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 30_000];

/** The local time of day, to the millisecond. */
export function clockTime(time: number): string {
  const date = new Date(time);
  return `${date.toTimeString().slice(0, 8)}.${String(date.getMilliseconds()).padStart(3, '0')}`;
}

/** The tool, or else the method, or else the kind of frame. */
export function nameOf({ kind, method, tool }: Pick<FrameSummary, 'kind' | 'method' | 'tool'>): string {
  if (kind === 'notification') return method || 'message';
  if (kind === 'request' || kind === 'response') return tool || method || kind;
  return `${kind === 'http' ? 'HTTP' : kind === 'oauth' ? 'OAuth' : kind} ${tool || method}`.trim();
}

export function statusOf({ kind, status, code }: FrameSummary): string {
  return (kind === 'http' || kind === 'exit' ? code : status) ?? '';
}
