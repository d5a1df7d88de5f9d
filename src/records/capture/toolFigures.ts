import { Pace } from '../../base/pace.ts';
import type { FrameTable } from './frameTable.ts';
import { LATENCY_BOUNDS_MS } from './labels.ts';

export interface ToolFigures {
  server: string;
  tool: string;
  calls: number;
  /** Calls that failed or were never answered. */
  errors: number;
  p50?: number;
  p99?: number;
  /** Requests and results together. */
  bytes: number;
  /** An estimate, of the results' text. */
  tokens: number;
  /** How many calls fall in each bar. */
  latencies: number[];
}

/** Figures for the calls that servers were sent, most called first. A call counts if either of its frames is given. */
export async function toolFigures(table: FrameTable, frames: Iterable<number>): Promise<ToolFigures[]> {
  const { size, tokens } = table.columns;
  const tools = new Map<string, ToolFigures & { durations: number[] }>();
  const counted = new Uint8Array(table.end);
  const pace = new Pace();
  let steps = 0;
  for (const frame of frames) {
    if (++steps % 4096 === 0 && pace.isDue) await pace.rest();
    const { kind, side, method, server, tool } = table.shape(frame);
    if (method !== 'tools/call' || side !== 'server') continue;
    const request = kind === 'request' ? frame : table.partner(frame);
    if (request === undefined || counted[request]) continue;
    counted[request] = 1;

    const key = `${server}\0${tool}`;
    let figures = tools.get(key);
    if (!figures) {
      const latencies = Array.from({ length: LATENCY_BOUNDS_MS.length + 1 }, () => 0);
      tools.set(key, (figures = { server, tool, calls: 0, errors: 0, bytes: 0, tokens: 0, latencies, durations: [] }));
    }
    const response = table.partner(request);
    const status = table.status(request);
    figures.calls++;
    figures.bytes += size.get(request);
    if (status === 'error' || status === 'unanswered') figures.errors++;
    if (response === undefined) continue;
    const duration = table.durationMs(response) ?? 0;
    const bar = LATENCY_BOUNDS_MS.findIndex((bound) => duration <= bound);
    figures.latencies[bar === -1 ? LATENCY_BOUNDS_MS.length : bar]!++;
    figures.durations.push(duration);
    figures.bytes += size.get(response);
    figures.tokens += tokens.get(response);
  }
  return [...tools.values()]
    .map(({ durations, ...figures }) => {
      const sorted = new Float32Array(durations).sort();
      const rank = (fraction: number): number | undefined => sorted[Math.ceil(sorted.length * fraction) - 1];
      return { ...figures, p50: rank(0.5), p99: rank(0.99) };
    })
    .sort((a, b) => b.calls - a.calls);
}
