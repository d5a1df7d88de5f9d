import { canonicalJson, isObject, type JsonObject } from '../../../src/base/json.ts';
import { childOf, type Shape, type ShapeOf, type UnionShape } from './shape.ts';
import { Unreadable } from './typed.ts';

/** How much is filled in ahead of the user. The rest of a schema that requires more waits behind its Add button. */
const MAX_FILLED = 500;

export function sameJson(first: unknown, second: unknown): boolean {
  return first === second || (typeof first === 'object' && canonicalJson(first) === canonicalJson(second));
}

/** What a control starts with: its default, or the frame of what is required. Otherwise nothing. */
export function initialValue(shape: Shape, required: boolean, shapeOf: ShapeOf): unknown {
  let filled = 0;
  const fill = (shape: Shape, required: boolean, above: Shape[]): unknown => {
    // `null` as the default of an optional field is how generators say "may be left out".
    if (shape.default !== undefined && (required || shape.default !== null)) return shape.default;
    if (!required) return undefined;
    if (shape.kind === 'boolean') return false;
    if (shape.kind === 'null') return null;
    if (shape.kind === 'choice' && shape.options.length === 1) return shape.options[0]?.value;
    if (above.includes(shape) || ++filled > MAX_FILLED) return undefined;
    const inner = (child: Shape, needed = true): unknown => fill(child, needed, [...above, shape]);
    if (shape.kind === 'union') return shape.variants[0] && inner(shape.variants[0]);
    if (shape.kind === 'array') return [];
    if (shape.kind !== 'object') return undefined;
    const entries = shape.fields.map((field) => [field.name, inner(shapeOf(field.schema), field.required)]);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  };
  return fill(shape, required, []);
}

/** What stands in a list or a map for an entry with nothing in it, since an entry can't be left out. */
export function blankValue(shape: Shape): unknown {
  return shape.kind === 'string' ? '' : new Unreadable('', 'Give this a value, or remove it.');
}

/** Whether the shape's control can show the value whole. What it can't show is edited as JSON. */
export function fits(shape: Shape, value: unknown): boolean {
  if (value === undefined || shape.kind === 'json' || (value === null && shape.nullable)) return true;
  if (shape.kind === 'union') return shape.variants.some((variant) => fits(variant, value));
  if (value instanceof Unreadable) return value.text === '' || shape.kind === 'number' || shape.kind === 'integer';
  switch (shape.kind) {
    case 'choice':
      return shape.options.some((option) => sameJson(option.value, value));
    case 'object':
      return isObject(value);
    case 'array':
      return Array.isArray(value);
    case 'null':
      return value === null;
    case 'integer':
      return typeof value === 'number';
    default:
      return typeof value === shape.kind;
  }
}

/** The variant that the value is most like. */
export function variantOf({ variants }: UnionShape, value: unknown, shapeOf: ShapeOf): number {
  const likeness = (variant: Shape): number => {
    if (!fits(variant, value)) return -Infinity;
    if (variant.kind !== 'object') return variant.kind === 'choice' && value !== undefined ? 1 : 0;
    return variant.fields.reduce((sum, { name, schema }) => {
      const child = childOf(value, name);
      // A field that contradicts the variant, as the tag of a tagged union does, outweighs those that agree.
      return child === undefined ? sum : sum + (fits(shapeOf(schema), child) ? 1 : -1000);
    }, 0);
  };
  const scores = variants.map(likeness);
  return scores.indexOf(scores.reduce((best, score) => Math.max(best, score)));
}

export function variantLabel(variant: Shape, shapeOf: ShapeOf): string {
  if (variant.title) return variant.title;
  if (variant.kind === 'choice') return variant.options.map(({ label }) => label).join(' | ');
  if (variant.kind !== 'object' || variant.fields.length === 0) return variant.kind;
  const tag = variant.fields
    .map(({ schema }) => shapeOf(schema))
    .find((shape) => shape.kind === 'choice' && shape.options.length === 1);
  return tag?.kind === 'choice'
    ? (tag.options[0]?.label ?? '')
    : `{ ${variant.fields.map(({ name }) => name).join(', ')} }`;
}

/** The object with one key set in its place, or without it where the value is `undefined`. */
export function withKey(object: JsonObject, key: string, value: unknown): JsonObject {
  if (value !== undefined) return { ...object, [key]: value };
  return Object.fromEntries(Object.entries(object).filter(([name]) => name !== key));
}
