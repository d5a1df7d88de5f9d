import type { JsonObject } from '../base/json.ts';
import { mapSchema } from '../base/schemaWalk.ts';
import { VIA_META } from '../host/loops.ts';
import type { Tool } from '../mcp/types.ts';
import { publicName } from './names.ts';
import { STORED_RESULT_SCHEMA } from './results/budget.ts';

/** A server's tool as agents see it. Its annotations are the server's own, untouched. */
export function listedTool(server: string, tool: Tool): Tool {
  const { title, description, inputSchema, outputSchema, annotations, icons } = tool;
  const via = tool._meta?.[VIA_META];
  return {
    name: publicName(server, tool.name),
    title,
    description,
    inputSchema: { properties: {}, ...(mapSchema(inputSchema, forAgents) as Tool['inputSchema']) },
    outputSchema: outputSchema?.type === 'object' ? orStoredResult(outputSchema) : undefined,
    annotations,
    icons,
    _meta: via ? { [VIA_META]: via } : undefined,
  };
}

function forAgents(schema: JsonObject): JsonObject {
  // Headers are for the hop to the server, where the host sets them. The gateway asks for none of its own.
  delete schema['x-mcp-header'];
  // VS Code and some model APIs refuse an array without `items`.
  if ([schema.type].flat().includes('array')) schema.items ??= {};
  return schema;
}

/** Clients hold a result to the schema, and a result over the budget has another shape. */
function orStoredResult({ $schema, ...schema }: JsonObject): Tool['outputSchema'] {
  const moved = mapSchema(schema, (subschema) => {
    const { $ref } = subschema;
    if (!schema.$id && typeof $ref === 'string' && /^#(\/|$)/.test($ref)) subschema.$ref = `#/anyOf/0${$ref.slice(1)}`;
    return subschema;
  });
  return { $schema: $schema as string | undefined, type: 'object', anyOf: [moved, STORED_RESULT_SCHEMA] };
}
