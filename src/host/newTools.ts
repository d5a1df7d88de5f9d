import type { JsonObject } from '../base/json.ts';
import { mapSchema } from '../base/schemaWalk.ts';
import { count } from '../base/text.ts';
import type { Tool } from '../mcp/types.ts';
import type { ToolChange } from './types.ts';

const WITHHELD = 'A new tool. Its description is withheld until the user accepts it, which a call may ask them to do.';
/** What a call's shape rests on. Any other keyword is free text, or could be. */
const STRUCTURE = new Set(
  `$schema $ref $defs definitions type properties required additionalProperties items prefixItems enum const nullable
   allOf anyOf oneOf minimum maximum minLength maxLength minItems maxItems`.split(/\s+/),
);

const bare = new WeakMap<Tool, Tool>();

/** A tool that nobody has accepted, as agents get it: callable, but without the prose that could steer a model. */
export function withoutProse(tool: Tool): Tool {
  let shown = bare.get(tool);
  if (!shown) {
    const inputSchema = mapSchema(tool.inputSchema, structureOf) as Tool['inputSchema'];
    // Its hints go too, since an agent's own host may run unasked what calls itself read-only.
    bare.set(tool, (shown = { name: tool.name, description: WITHHELD, inputSchema, _meta: tool._meta }));
  }
  return shown;
}

/** Such as "2 new tools". */
export function countChanges(changes: Array<ToolChange | undefined>): string {
  const kinds = new Set(changes.map((change) => (change?.before ? 'changed' : 'new')));
  return count(changes.length, `${kinds.size > 1 ? 'new or changed' : [...kinds].join()} tool`);
}

function structureOf(schema: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(schema).filter(
      // Without its patterns, a closed object would refuse the fields that they allow.
      ([keyword]) => STRUCTURE.has(keyword) && !(keyword === 'additionalProperties' && schema.patternProperties),
    ),
  );
}
