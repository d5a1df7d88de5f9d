import { PosternError } from '../../base/errors.ts';
import type { CallToolResult, Tool } from '../../mcp/types.ts';
import { chunkOf, searchIn, type Stored } from './store.ts';

export const READ_RESULT: Tool = {
  name: 'read_result',
  description: 'Page through or search a tool result that was too large to return whole. Offsets count UTF-8 bytes.',
  inputSchema: {
    type: 'object',
    properties: {
      handle: { type: 'string' },
      offset: { type: 'integer', minimum: 0, description: 'Where to start: the last nextOffset.' },
      length: { type: 'integer', minimum: 1 },
      query: { type: 'string', minLength: 1, maxLength: 500, description: 'Text to find, in place of paging.' },
    },
    required: ['handle'],
    additionalProperties: false,
  },
  annotations: { readOnlyHint: true, openWorldHint: false },
};

export interface ReadResultArguments {
  handle: string;
  offset?: number;
  length?: number;
  query?: string;
}

/** A page is two blocks: its offset, length and hash as JSON, then its text as it is. */
export function readResult(
  { bytes, pageBytes }: Stored,
  { offset = 0, length, query }: ReadResultArguments,
): CallToolResult {
  const totalBytes = bytes.length;
  if (offset > totalBytes) {
    throw new PosternError('invalid_arguments', `The result has only ${totalBytes} bytes.`, 'Use a smaller offset.');
  }
  if (query !== undefined) {
    return { content: [{ type: 'text', text: JSON.stringify({ totalBytes, ...searchIn(bytes, query, offset) }) }] };
  }
  const { text, ...chunk } = chunkOf(bytes, offset, Math.min(length ?? pageBytes, pageBytes));
  const end = chunk.offset + chunk.length;
  const facts = { ...chunk, totalBytes, nextOffset: end < totalBytes ? end : undefined };
  return { content: [JSON.stringify(facts), text].map((part) => ({ type: 'text', text: part })) };
}
