import { mapInSlices } from '../../base/pace.ts';
import type { Tool } from '../../mcp/types.ts';

const MAX_COUNTED = 100;

const known = new WeakMap<Tool, number>();

/** About how many tokens a model is sent to learn of these tools. A long list is judged by a sample, and by its size. */
export async function tokenCost(tools: Tool[]): Promise<number> {
  const { estimateToolTokens } = await import('../../records/capture/tokens.ts');
  const step = Math.ceil(tools.length / MAX_COUNTED);
  const sample = tools.filter((_, index) => index % step === 0);
  const costs = await mapInSlices(sample, (tool) => {
    const cost = known.get(tool) ?? estimateToolTokens(tool);
    known.set(tool, cost);
    return cost;
  });
  return step <= 1 ? sum(costs) : Math.round((sum(costs) * (await sizeOf(tools))) / (await sizeOf(sample)));
}

async function sizeOf(tools: Tool[]): Promise<number> {
  return sum(
    await mapInSlices(tools, (tool) => JSON.stringify([tool.name, tool.description, tool.inputSchema]).length),
  );
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

export function formatTokens(tokens: number): string {
  if (tokens < 1000) return `~${tokens} tokens`;
  return `~${(tokens / 1000).toFixed(tokens < 10_000 ? 1 : 0)}k tokens`;
}
