import { canonicalJson, isObject, type JsonObject } from '../../base/json.ts';

export const TYPES = ['string', 'number', 'boolean', 'null', 'array', 'object'] as const;
export type JsonType = (typeof TYPES)[number];

/** One way to satisfy a schema: all of these parts, read without their `$ref`, `allOf`, `anyOf` and `oneOf`. */
export type Form = JsonObject[];

const MAX_FORMS = 2000;
const MAX_STEPS = 100_000;

/** A form's place in a `oneOf`, which a value fails if it also fits another of the choices. */
export interface Choice {
  all: Array<{ schema: unknown; forms: Form[] }>;
  index: number;
  /** The field that OpenAPI's `discriminator` names, which every value must have. */
  discriminator?: unknown;
}

export class TooIntricate extends Error {}

/** A schema document, which turns any of its subschemas into plain alternatives. */
export class SchemaForms {
  private readonly ids = new Map<unknown, number>();
  private anchors: Map<string, JsonObject> | undefined;
  private readonly choices = new Map<JsonObject, Choice>();
  private steps = 0;

  constructor(private readonly root: unknown) {}

  /** The ways to satisfy all of `schemas`. `within` holds the schemas that led here, so that a cycle ends. */
  formsOf(schemas: unknown[], within: unknown[] = []): Form[] {
    return schemas.reduce<Form[]>((forms, schema) => this.both(forms, this.expand(schema, within)), [[]]);
  }

  /** Equal for the same parts of this document. */
  keyOf(form: Form): string {
    const idOf = (part: JsonObject): number => this.ids.get(part) ?? this.ids.set(part, this.ids.size).size - 1;
    return [...new Set(form.map(idOf))].sort((a, b) => a - b).join();
  }

  choicesIn(form: Form): Choice[] {
    return form.flatMap((part) => this.choices.get(part) ?? []);
  }

  /** A keyword's value as text, with all that it refers to. */
  textOf(value: unknown, shown = (part: unknown): unknown => part): string {
    const reached = new Set([value]);
    for (const item of reached) {
      for (const { $ref } of objectsIn(item)) if (typeof $ref === 'string') reached.add(this.resolve($ref) ?? null);
    }
    return canonicalJson(reached.size === 1 ? shown(value) : [...reached].map(shown));
  }

  /** Nothing for a reference to another document, which is never fetched. */
  resolve(reference: string): unknown {
    if (!/^#(\/|$)/.test(reference)) return (this.anchors ??= anchorsIn(this.root)).get(reference);
    let target = this.root;
    for (const step of reference.split('/').slice(1)) {
      const key = decode(step).replaceAll('~1', '/').replaceAll('~0', '~');
      if (typeof target !== 'object' || target === null || !Object.hasOwn(target, key)) return undefined;
      target = (target as JsonObject)[key];
    }
    return target;
  }

  spend(steps = 1): void {
    if ((this.steps += steps) > MAX_STEPS) throw new TooIntricate();
  }

  private expand(schema: unknown, within: unknown[]): Form[] {
    this.spend();
    if (schema === false || within.includes(schema)) return [];
    if (!isObject(schema)) return [[]];
    const { $ref, allOf, anyOf, oneOf } = schema;
    const inside = [...within, schema];
    const all = [typeof $ref === 'string' ? this.resolve($ref) : undefined, ...listOf(allOf)];
    let forms = this.both([[schema]], this.formsOf(all, inside));
    if (Array.isArray(anyOf))
      forms = this.both(
        forms,
        anyOf.flatMap((choice) => this.expand(choice, inside)),
      );
    return Array.isArray(oneOf) ? this.both(forms, this.exclusive(oneOf, schema.discriminator, inside)) : forms;
  }

  /** Each form gets an empty part that stands for its choice. */
  private exclusive(schemas: unknown[], discriminator: unknown, within: unknown[]): Form[] {
    const all = schemas.map((schema) => ({ schema, forms: this.expand(schema, within) }));
    return all.flatMap(({ forms }, index) => {
      const mark = {};
      this.choices.set(mark, { all, index, discriminator: isObject(discriminator) && discriminator.propertyName });
      return forms.map((form) => [...form, mark]);
    });
  }

  private both(left: Form[], right: Form[]): Form[] {
    if (left.length * right.length > MAX_FORMS) throw new TooIntricate();
    this.spend(left.length * right.length);
    return left.flatMap((one) => right.map((other) => [...one, ...other]));
  }
}

export function admits(form: Form, type: JsonType): boolean {
  const typed = form.every((part) => {
    const named: unknown[] = [part.type ?? type, part.nullable === true ? 'null' : []].flat();
    return named.includes(type) || (type === 'number' && named.includes('integer'));
  });
  return typed && valuesOf(form, type)?.size !== 0;
}

/** Whether each number that it takes is whole, by its type or by the values that it lists. */
export function isWhole(form: Form): boolean {
  const values = valuesOf(form, 'number');
  if (values && [...values].every((value) => Number.isInteger(Number(value)))) return true;
  return form.some(({ type }) => [type].flat().includes('integer') && ![type].flat().includes('number'));
}

/** The only values of this type that the form takes, as JSON. Nothing where it lists none. */
export function valuesOf(form: Form, type: JsonType): Set<string> | undefined {
  const lists = form
    .flatMap((part) => ['const' in part ? [part.const] : undefined, part.enum].filter(Array.isArray))
    .map((values) => new Set(values.filter((value) => typeOf(value) === type).map((value) => canonicalJson(value))));
  if (type === 'boolean') lists.push(new Set(['true', 'false']));
  if (type === 'null') lists.push(new Set(['null']));
  return lists[0] && new Set([...lists[0]].filter((value) => lists.every((list) => list.has(value))));
}

/** Each named field, with every schema that it must fit. */
export function fieldsOf(form: Form): Map<string, unknown[]> {
  const fields = new Map<string, unknown[]>();
  for (const { properties } of form) {
    for (const [name, schema] of Object.entries(isObject(properties) ? properties : {})) {
      fields.set(name, [...(fields.get(name) ?? []), schema]);
    }
  }
  return fields;
}

export function requiredOf(form: Form): Set<string> {
  return new Set(form.flatMap(({ required }) => listOf(required).filter((name) => typeof name === 'string')));
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function typeOf(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}

function anchorsIn(root: unknown): Map<string, JsonObject> {
  const anchors = new Map<string, JsonObject>();
  for (const schema of objectsIn(root)) {
    if (typeof schema.$anchor === 'string') anchors.set(`#${schema.$anchor}`, schema);
    if (typeof schema.$id === 'string') anchors.set(schema.$id, schema);
  }
  return anchors;
}

function objectsIn(root: unknown): JsonObject[] {
  const found = [root];
  for (const value of found) {
    if (typeof value === 'object' && value !== null) for (const item of Object.values(value)) found.push(item);
  }
  return found.filter(isObject);
}

function decode(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
}
