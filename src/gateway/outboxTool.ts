import type { Tool } from '../mcp/types.ts';

export const OUTBOX_RESULT: Tool = {
  name: 'outbox_result',
  description:
    'Get the outcome of a call of yours that was answered with "queued" because its server was down: ' +
    "the tool's result once it has run, or else an error that says how the call stands.",
  inputSchema: {
    type: 'object',
    properties: { id: { type: 'string', description: 'The outboxId that came with "queued".' } },
    required: ['id'],
    additionalProperties: false,
  },
  annotations: { readOnlyHint: true, openWorldHint: false },
};
