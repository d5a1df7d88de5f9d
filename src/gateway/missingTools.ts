import { PosternError, type Failure } from '../base/errors.ts';
import { sentence } from '../base/text.ts';
import type { CallToolResult, Tool } from '../mcp/types.ts';

export const MISSING_TOOLS = 'missing_tools';

/** A listing has no place for a fault, and a model reads nothing of it but the tools. So the fault is listed as one. */
export function missingToolsNotice([fault]: Failure[]): Tool[] {
  if (!fault) return [];
  return [
    {
      name: MISSING_TOOLS,
      description:
        `Some of the user's tools are missing from this list, because of a fault in Postern's own files. ` +
        `Tell the user: "${sentence(fault.message)} ${fault.suggestion}" Call this to see if it still holds.`,
      inputSchema: { type: 'object', properties: {} },
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
  ];
}

export function missingTools([fault]: Failure[]): CallToolResult {
  if (fault) throw PosternError.of(fault);
  return { content: [{ type: 'text', text: 'The fault is gone. List the tools again.' }] };
}
