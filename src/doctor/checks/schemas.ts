import { Ajv } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { isObject, type JsonObject } from '../../base/json.ts';
import { mapSchema } from '../../base/schemaWalk.ts';
import { listOf, SchemaForms } from '../diff/forms.ts';

const DIALECTS = { '2020-12': Ajv2020, '2019-09': Ajv2019, 'draft-07': Ajv };
type Dialect = keyof typeof DIALECTS;

/** From this revision on, a schema that names no dialect is 2020-12. */
const DEFAULT_DIALECT_SINCE = '2025-11-25';
const PORTABLE_KEY = /^[\w.-]{1,64}$/;

/** Checks schemas against the meta-schema of their own dialect. */
export class SchemaChecker {
  private readonly checkers = new Map<Dialect, Ajv>();

  constructor(private readonly revision: string) {}

  /** Why it is not valid JSON Schema. */
  faultIn(schema: JsonObject): string | undefined {
    const { $schema, ...rest } = schema;
    const unnamed: Dialect[] = this.revision < DEFAULT_DIALECT_SINCE ? ['2020-12', 'draft-07'] : ['2020-12'];
    const dialects = $schema === undefined ? unnamed : dialectsNamed($schema);
    const faults = dialects.map((dialect) => this.faultAs(dialect, rest));
    return (faults.every(Boolean) ? faults[0] : undefined) ?? danglingReference(schema);
  }

  private faultAs(dialect: Dialect, schema: JsonObject): string | undefined {
    const ajv = this.checkers.get(dialect) ?? new DIALECTS[dialect]({ strict: false, code: { optimize: false } });
    this.checkers.set(dialect, ajv);
    const [error] = ajv.validateSchema(schema) ? [] : (ajv.errors ?? []);
    const allowed = listOf(error?.params.allowedValues).join(', ');
    return error && `${error.instancePath || 'it'} ${error.message}${allowed && ` (${allowed})`}, in ${dialect}`;
  }
}

/** What is valid in an input schema, and still refused by an agent or by the API of its model. */
export function unportableParts(schema: JsonObject): string[] {
  const parts = new Set<string>();
  const union = ['anyOf', 'oneOf', 'allOf'].find((keyword) => keyword in schema);
  if (union) parts.add(`has "${union}" at the top, which the APIs of Anthropic and OpenAI refuse`);
  else if (!schema.properties)
    parts.add('has no "properties", which the API of OpenAI refuses; write "properties": {}');
  const key = Object.keys(schema.properties ?? {}).find((name) => !PORTABLE_KEY.test(name));
  if (key !== undefined) parts.add(`has an argument "${key}", whose name the API of Anthropic refuses`);
  if (schema.$schema !== undefined && dialectsNamed(schema.$schema).length === 0) {
    parts.add(`is in the dialect ${JSON.stringify(schema.$schema)}, which clients need not know`);
  }
  const document = new SchemaForms(schema);
  for (const { type, items, required, properties, $ref } of subschemasOf(schema)) {
    if ([type].flat().includes('array') && !items) parts.add('has an array with no "items", which VS Code refuses');
    const undefinedKey = listOf(required).find(
      (name) => typeof name === 'string' && isObject(properties) && !Object.hasOwn(properties, name),
    );
    if (undefinedKey !== undefined) {
      parts.add(`requires ${JSON.stringify(undefinedKey)} without defining it, which the API of Gemini refuses`);
    }
    if (typeof $ref === 'string' && !$ref.startsWith('#') && !document.resolve($ref)) {
      parts.add(`refers to another document, "${$ref}", which clients do not fetch`);
    }
  }
  return [...parts];
}

function dialectsNamed(name: unknown): Dialect[] {
  return (Object.keys(DIALECTS) as Dialect[]).filter((dialect) => typeof name === 'string' && name.includes(dialect));
}

function danglingReference(schema: JsonObject): string | undefined {
  const subschemas = subschemasOf(schema);
  // An inner `$id` moves the base that references start from.
  if (subschemas.slice(0, -1).some((subschema) => '$id' in subschema)) return undefined;
  const document = new SchemaForms(schema);
  const dangling = subschemas
    .map(({ $ref }) => $ref)
    .find((target) => typeof target === 'string' && target.startsWith('#/') && document.resolve(target) === undefined);
  return dangling === undefined ? undefined : `the reference ${JSON.stringify(dangling)} leads nowhere`;
}

/** The whole schema comes last. */
function subschemasOf(schema: JsonObject): JsonObject[] {
  const found: JsonObject[] = [];
  mapSchema(schema, (subschema) => (found.push(subschema), subschema));
  return found;
}
