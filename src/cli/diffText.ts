import { structuredPatch } from 'diff';
import { changeLine, diffTool } from '../doctor/diff/tool.ts';
import type { ToolChange } from '../host/types.ts';

const TIME_LIMIT_MS = 2000;

/** The hunks of a unified diff. */
export function diffText(before: string, after: string): string {
  const patch = structuredPatch('', '', before, after, '', '', { timeout: TIME_LIMIT_MS });
  if (!patch) return '(too different to compare: the whole content is replaced)';
  const hunks = patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
  return hunks.join('\n') || '(no change)';
}

/** What the change means, and then every line of it. */
export function toolChangeText({ before, after }: ToolChange): string {
  if (!before) return JSON.stringify(after, undefined, 2);
  const lines = diffText(`${JSON.stringify(before, undefined, 2)}\n`, `${JSON.stringify(after, undefined, 2)}\n`);
  return [...diffTool(before, after).map(changeLine), lines].join('\n');
}
