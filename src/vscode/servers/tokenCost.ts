import type { Tool } from '../../mcp/types.ts';
import { mapInSlices } from './slices.ts';

const known = new WeakMap<Tool, number>();

/** About how many tokens a model is sent to learn of these tools. */
export async function tokenCost(tools: Tool[]): Promise<number> {
  const { estimateToolTokens } = await import('../../records/capture/tokens.ts');
  const costs = await mapInSlices(tools, (tool) => {
    const cost = known.get(tool) ?? estimateToolTokens(tool);
    known.set(tool, cost);
    return cost;
  });
  return costs.reduce((sum, cost) => sum + cost, 0);
}

export function formatTokens(tokens: number): string {
  if (tokens < 1000) return `~${tokens} tokens`;
  return `~${(tokens / 1000).toFixed(tokens < 10_000 ? 1 : 0)}k tokens`;
}
