import type { Tool } from '../mcp/types.ts';

const MAX_SERVERS_NAMED = 50;

export const SEARCH_TOOLS: Tool = {
  name: 'search_tools',
  description: 'Find tools by what you want to do. Returns names and input schemas to use with call_tool.',
  inputSchema: {
    type: 'object',
    properties: {
      query: { type: 'string', minLength: 1, maxLength: 1000, description: 'The task, in plain words.' },
      limit: { type: 'integer', minimum: 1, maximum: 25, default: 5 },
    },
    required: ['query'],
  },
  annotations: { readOnlyHint: true, openWorldHint: false },
};

// It has no annotations, because it can do whatever the inner tool can.
export const CALL_TOOL: Tool = {
  name: 'call_tool',
  description: 'Call a tool that search_tools found.',
  inputSchema: {
    type: 'object',
    properties: {
      name: { type: 'string' },
      arguments: { type: 'object', additionalProperties: true },
      reason: { type: 'string', description: 'Why, in a sentence. The user sees it when asked to approve.' },
    },
    required: ['name'],
  },
};

/** What is listed in place of too many tools. A model can only search for what it knows may be there. */
export function searchInPlaceOf(tools: Tool[]): Tool[] {
  const servers = [...new Set(tools.map(({ name }) => name.split('__')[0]))];
  const named =
    servers.slice(0, MAX_SERVERS_NAMED).join(', ') + (servers.length > MAX_SERVERS_NAMED ? ' and more' : '');
  return [
    { ...SEARCH_TOOLS, description: `${SEARCH_TOOLS.description} There are ${tools.length} tools, from: ${named}.` },
    CALL_TOOL,
  ];
}
