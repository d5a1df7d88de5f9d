import { isObject, type JsonObject } from './json.ts';

/** The keywords whose value has a schema under each name. */
export const SCHEMA_MAPS = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']);
const SUBSCHEMAS = new Set(
  `items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames
   allOf anyOf oneOf not if then else`.split(/\s+/),
);

/** A copy of a JSON Schema with `change` applied to each subschema. `change` may alter the copy that it gets. */
export function mapSchema(schema: unknown, change: (subschema: JsonObject) => JsonObject): unknown {
  if (Array.isArray(schema)) return schema.map((item) => mapSchema(item, change));
  if (!isObject(schema)) return schema;
  const copy = { ...schema };
  for (const [keyword, value] of Object.entries(schema)) {
    if (SUBSCHEMAS.has(keyword)) copy[keyword] = mapSchema(value, change);
    else if (SCHEMA_MAPS.has(keyword) && isObject(value)) {
      copy[keyword] = Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapSchema(item, change)]));
    }
  }
  return change(copy);
}
