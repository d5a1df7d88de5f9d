import { canonicalJson } from '../../src/base/json.ts';
import type { ToolChange } from '../../src/host/types.ts';

/** Both definitions with their keys in one order, so that a diff shows only what changed. */
export function definitionTexts({ before, after }: ToolChange): { before: string; after: string } {
  const print = (tool: unknown): string => `${JSON.stringify(JSON.parse(canonicalJson(tool)), undefined, 2)}\n`;
  return { before: before ? print(before) : '', after: print(after) };
}
