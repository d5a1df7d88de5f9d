import { isObject, type JsonObject } from '../../../src/base/json.ts';

interface Notes {
  title?: string;
  description?: string;
  default?: unknown;
  nullable?: boolean;
  secret?: boolean;
  /** The format and bounds, in a few words. */
  limits?: string;
}

export interface Option {
  value: unknown;
  label: string;
}

export type ObjectShape = Notes & {
  kind: 'object';
  fields: Array<{ name: string; schema: unknown; required: boolean }>;
  /** The schema of keys that the user names. Absent where the form offers none. */
  rest?: unknown;
};
export type ArrayShape = Notes & {
  kind: 'array';
  prefix: unknown[];
  item: unknown;
  minItems: number;
  maxItems: number;
};
export type ChoiceShape = Notes & { kind: 'choice'; options: Option[] };
export type UnionShape = Notes & { kind: 'union'; variants: Shape[] };

/** Which control suits a schema. Children stay schemas, so a recursive one unfolds only as far as it is drawn. */
export type Shape =
  | (Notes & { kind: 'string' | 'number' | 'integer' | 'boolean' | 'null' | 'json' })
  | ObjectShape
  | ArrayShape
  | ChoiceShape
  | UnionShape;

export type ShapeOf = (schema: unknown) => Shape;

/** A schema that takes more steps or levels than this to unfold is edited as JSON. */
const MAX_STEPS = 20_000;
const MAX_DEPTH = 32;

/** Reads the parts of one schema document. It never validates: that is the host's work. */
export function shapeReader(root: unknown): ShapeOf {
  const known = new Map<unknown, Shape>();
  return (schema) => {
    const shape = known.get(schema) ?? new Unfolding(root).read(schema);
    known.set(schema, shape);
    return shape;
  };
}

class Unfolding {
  private steps = 0;
  private gaveUp = false;

  constructor(private readonly root: unknown) {}

  read(schema: unknown): Shape {
    const shape = this.shape(schema, 0);
    return this.gaveUp ? { kind: 'json', title: shape.title, description: shape.description } : shape;
  }

  /** The schema with its `$ref` and `allOf` folded in. */
  private flatten(schema: unknown, depth: number): JsonObject {
    if (++this.steps > MAX_STEPS || depth > MAX_DEPTH) this.gaveUp = true;
    if (!isObject(schema) || this.gaveUp) return {};
    const { $ref, allOf, ...own } = schema;
    const parts = [...(typeof $ref === 'string' ? [follow(this.root, $ref)] : []), ...listOf(allOf)];
    return [...parts.map((part) => this.flatten(part, depth + 1)), own].reduce(merge);
  }

  private shape(source: unknown, depth: number): Shape {
    const schema = this.flatten(source, depth);
    const notes = notesOf(schema);
    const values = 'const' in schema ? [schema.const] : listOf(schema.enum);
    if (values.length > 0) {
      const label = (value: unknown, index: number): string =>
        textOf(listOf(schema.enumNames)[index]) ?? textOf(value) ?? JSON.stringify(value);
      return {
        ...notes,
        kind: 'choice',
        options: values.map((value, index) => ({ value, label: label(value, index) })),
      };
    }
    const { anyOf, oneOf, title: _title, description: _description, default: _default, ...shared } = schema;
    const branches =
      Array.isArray(schema.type) && !oneOf && !anyOf
        ? schema.type.map((type: unknown) => ({ type }))
        : listOf(oneOf ?? anyOf);
    // Branches that only say which fields are required leave one set of fields to fill in.
    const alike = branches.every(
      (branch) => isObject(branch) && Object.keys(branch).every((key) => key === 'required'),
    );
    if (alike) return plainShape(schema, notes);
    return unite(
      branches.map((branch) => this.shape({ allOf: [shared, branch] }, depth + 1)),
      notes,
    );
  }
}

function plainShape(schema: JsonObject, notes: Notes): Shape {
  const implied = schema.properties || schema.additionalProperties ? 'object' : schema.items ? 'array' : undefined;
  const type = schema.type ?? implied;
  if (type === 'object') {
    const properties = isObject(schema.properties) ? schema.properties : {};
    const required = new Set(listOf(schema.required).filter((name) => typeof name === 'string'));
    const patterns = isObject(schema.patternProperties) ? Object.values(schema.patternProperties) : [];
    const rest = patterns.length > 0 ? { anyOf: patterns } : (schema.additionalProperties ?? !schema.properties);
    const fields = [...new Set([...Object.keys(properties), ...required])]
      .map((name) => ({
        name,
        schema: Object.hasOwn(properties, name) ? properties[name] : rest || true,
        required: required.has(name),
      }))
      .filter((field) => field.schema !== false);
    return { ...notes, kind: 'object', fields, rest: rest || undefined };
  }
  if (type === 'array') {
    const olderTuple = Array.isArray(schema.items);
    const prefix = listOf(olderTuple ? schema.items : schema.prefixItems);
    const item = olderTuple ? schema.additionalItems : schema.items;
    const maxItems = item === false ? prefix.length : (numberOf(schema.maxItems) ?? Infinity);
    return { ...notes, kind: 'array', prefix, item, minItems: numberOf(schema.minItems) ?? 0, maxItems };
  }
  const simple = type === 'string' || type === 'number' || type === 'integer' || type === 'boolean' || type === 'null';
  return { ...notes, kind: simple ? type : 'json' };
}

function unite(branches: Shape[], notes: Notes): Shape {
  const all = branches.flatMap((branch) => (branch.kind === 'union' ? branch.variants : [branch]));
  const variants = all.filter(({ kind }) => kind !== 'null');
  const nullable = notes.nullable || variants.length < all.length || branches.some((branch) => branch.nullable);
  const [first] = variants;
  if (!first) return { ...notes, kind: 'null' };
  if (variants.length === 1) return { ...first, ...notes, nullable };
  if (!variants.every((variant) => variant.kind === 'choice')) return { ...notes, nullable, kind: 'union', variants };
  const options = variants.flatMap(({ options, title }) =>
    options.map((option) => (title && options.length === 1 ? { ...option, label: title } : option)),
  );
  return { ...notes, nullable, kind: 'choice', options };
}

/** Both schemas at once, as near as a form needs. */
function merge(first: JsonObject, second: JsonObject): JsonObject {
  const merged = { ...first, ...second };
  if (first.required && second.required)
    merged.required = [...new Set([...listOf(first.required), ...listOf(second.required)])];
  if (isObject(first.properties) && isObject(second.properties)) {
    const properties = new Map(Object.entries(first.properties));
    for (const [name, schema] of Object.entries(second.properties)) {
      properties.set(name, properties.has(name) ? { allOf: [properties.get(name), schema] } : schema);
    }
    merged.properties = Object.fromEntries(properties);
  }
  return merged;
}

/** The target of a reference within the document. Any other is never fetched. */
function follow(root: unknown, reference: string): unknown {
  if (reference !== '#' && !reference.startsWith('#/')) return undefined;
  try {
    const keys = decodeURIComponent(reference).split('/').slice(1);
    return keys.reduce((node, key) => childOf(node, key.replaceAll('~1', '/').replaceAll('~0', '~')), root);
  } catch {
    return undefined;
  }
}

function notesOf(schema: JsonObject): Notes {
  // Generators give every integer the bounds of a safe one, which tell the user nothing.
  const bound = (sign: string, value: unknown): string | false =>
    typeof value === 'number' && Math.abs(value) < Number.MAX_SAFE_INTEGER && `${sign} ${value}`;
  const limits = [
    textOf(schema.format),
    bound('≥', schema.minimum),
    bound('>', schema.exclusiveMinimum),
    bound('≤', schema.maximum),
    bound('<', schema.exclusiveMaximum),
    schema.deprecated === true && 'deprecated',
  ];
  const notes: Notes = {
    title: textOf(schema.title),
    description: textOf(schema.description),
    default: schema.default,
    nullable: schema.nullable === true || undefined,
    secret: schema.format === 'password' || schema.writeOnly === true || undefined,
    limits: textOf(limits.filter(Boolean).join(', ')),
  };
  return Object.fromEntries(Object.entries(notes).filter(([, note]) => note !== undefined));
}

/** An own property, so that a field named `constructor` starts empty. */
export function childOf(parent: unknown, key: string): unknown {
  return typeof parent === 'object' && parent && Object.hasOwn(parent, key) ? (parent as JsonObject)[key] : undefined;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);
const numberOf = (value: unknown): number | undefined => (typeof value === 'number' ? value : undefined);
