import type { SampleParams } from '../../mcp/types.ts';

/** The first model that a hint names, trying the hints in order. */
export function hintedModel<Candidate extends { names: string[] }>(
  candidates: Candidate[],
  { modelPreferences }: SampleParams,
): Candidate | undefined {
  for (const { name: hint } of modelPreferences?.hints ?? []) {
    const found = hint && candidates.find(({ names }) => names.join('\n').toLowerCase().includes(hint.toLowerCase()));
    if (found) return found;
  }
  return undefined;
}
