import { Script } from 'node:vm';
import type { Ajv, ErrorObject, Options, ValidateFunction } from 'ajv';
import { errnoOf, type FieldError } from './errors.ts';
import { isObject, type JsonObject } from './json.ts';
import { mapSchema } from './schemaWalk.ts';

/** Returns what is wrong with a value: nothing when it is valid. */
export type Validator = (value: unknown) => FieldError[];

type PatternEngine = NonNullable<NonNullable<Options['code']>['regExp']>;

const MAX_ERRORS = 50;
const MAX_UNRESOLVED_REFS = 100;
const TIME_LIMIT_MS = 1000;
const UNCHECKED = "can't be checked";

interface SchemaOptions {
  formats?: boolean;
  exact?: boolean;
  /** Other schemas, by the URI that a `$ref` knows them by. */
  referenced?: Map<string, unknown>;
}

/**
 * Compiles a schema from anywhere, by its own dialect, to a check that takes bounded time and fetches nothing.
 * What can't be checked that way (a remote `$ref`, a pattern with look-around) accepts any value, or with `exact`
 * is refused. Throws when the schema is not one.
 */
export async function compileSchema(
  schema: unknown,
  { formats = true, exact = false, referenced }: SchemaOptions = {},
): Promise<Validator> {
  const seen = new Set<string>();
  const prepare = (document: unknown): unknown =>
    mapSchema(document, (subschema) => {
      for (const keyword of Object.keys(subschema)) seen.add(keyword);
      if (Array.isArray(subschema.items)) seen.add('tuple');
      return modernize(subschema, exact);
    });
  const plain = prepare(schema);
  const others = Array.from(referenced ?? [], ([uri, document]) => [uri, prepare(document)] as const);
  const declared = isObject(schema) && typeof schema.$schema === 'string' ? schema.$schema : '';
  const [Dialect, regExp, addFormats] = await Promise.all([
    dialect(declared, seen.has('tuple')),
    // A `$ref` can reach a pattern in a place that the walk does not visit.
    seen.has('pattern') || seen.has('patternProperties') || seen.has('$ref') ? linearPatterns(exact) : undefined,
    formats && seen.has('format') ? import('ajv-formats').then((module) => module.default) : undefined,
  ]);
  const ajv = new Dialect({
    strict: false,
    strictSchema: exact,
    meta: false,
    validateSchema: false,
    allErrors: true,
    logger: false,
    ownProperties: true,
    multipleOfPrecision: 9,
    code: { optimize: false, ...(regExp && { regExp }) },
  });
  ajv.removeKeyword('id');
  addFormats?.(ajv, { keywords: false });
  for (const [uri, document] of others) ajv.addSchema(document as JsonObject, uri);
  const validate = exact ? ajv.compile(plain as JsonObject) : compileOffline(ajv, plain as JsonObject);
  const check: Validator = (value) => (validate(value) ? [] : explain(validate.errors ?? []));
  const mayExplode = ['$ref', '$dynamicRef', '$recursiveRef', 'uniqueItems'].some((keyword) => seen.has(keyword));
  return mayExplode ? timeLimited(check) : check;
}

/** MCP's default dialect is 2020-12, but an `items` list only means something in the drafts before it. */
async function dialect(declared: string, hasTuples: boolean): Promise<new (options: Options) => Ajv> {
  if (declared.includes('2019-09')) return (await import('ajv/dist/2019.js')).Ajv2019;
  if (declared.includes('draft-0') || hasTuples) return (await import('ajv')).Ajv;
  return (await import('ajv/dist/2020.js')).Ajv2020;
}

/** Restates the draft-03, draft-04 and OpenAPI forms that generators still emit and ajv refuses. */
function modernize(schema: JsonObject, exact: boolean): JsonObject {
  delete schema.$schema;
  delete schema.$async;
  if (!exact && !Array.isArray(schema.required)) delete schema.required;
  if (!exact) {
    // Serializers write `null` for a keyword that is not set, and a list of choices that is made at run time may be empty.
    for (const keyword in schema) if (schema[keyword] === null && keyword !== 'const') delete schema[keyword];
    if (Array.isArray(schema.enum) && schema.enum.length === 0) delete schema.enum;
  }
  if (schema.type === undefined) delete schema.nullable;
  for (const [exclusive, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (schema[exclusive] === true) schema[exclusive] = schema[bound];
    else if (schema[exclusive] === false) delete schema[exclusive];
  }
  return schema;
}

async function linearPatterns(exact: boolean): Promise<PatternEngine> {
  const { RE2JS } = await import('re2js');
  const engine = (pattern: string): { test(text: string): boolean; toString(): string } => {
    // ajv tells patterns apart by `toString`.
    const toString = (): string => pattern;
    try {
      const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern));
      return { test: (text) => compiled.matcher(text).find(), toString };
    } catch (error) {
      if (exact) throw error;
      return { test: () => true, toString };
    }
  };
  return Object.assign(engine, { code: 're2js' });
}

function compileOffline(ajv: Ajv, schema: JsonObject): ValidateFunction {
  for (let unresolved = 0; ; unresolved++) {
    try {
      return ajv.compile(schema);
    } catch (error) {
      const { missingRef, missingSchema } = error as { missingRef?: string; missingSchema?: string };
      if (!missingRef || !missingSchema || unresolved === MAX_UNRESOLVED_REFS) throw error;
      ajv.addSchema({}, missingRef);
    }
  }
}

function timeLimited(check: Validator): Validator {
  const slot = Symbol.for('postern.check');
  const scope = globalThis as { [slot]?: () => FieldError[] };
  const script = new Script('globalThis[Symbol.for("postern.check")]()');
  return (value) => {
    scope[slot] = () => check(value);
    try {
      return script.runInThisContext({ timeout: TIME_LIMIT_MS }) as FieldError[];
    } catch (error) {
      const slow = errnoOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
      if (!slow && !(error instanceof RangeError)) throw error;
      return [{ path: '', message: `${UNCHECKED}: the schema ${slow ? 'takes too long' : 'never ends'}` }];
    } finally {
      delete scope[slot];
    }
  };
}

/** Whether a check was given up, so that the value is not known to break the schema. */
export function wasUnchecked(fields: FieldError[]): boolean {
  return fields[0]?.message.startsWith(UNCHECKED) ?? false;
}

function explain(errors: ErrorObject[]): FieldError[] {
  const distinct = new Map<string, FieldError>();
  for (const error of errors) {
    if (distinct.size === MAX_ERRORS) break;
    const field = explainOne(error);
    distinct.set(`${field.path} ${field.message}`, field);
  }
  return [...distinct.values()];
}

function explainOne({ keyword, instancePath: path, params, message }: ErrorObject): FieldError {
  const child = (name: unknown): string => `${path}/${String(name).replaceAll('~', '~0').replaceAll('/', '~1')}`;
  switch (keyword) {
    case 'required':
      return { path: child(params.missingProperty), message: 'is required' };
    case 'additionalProperties':
    case 'unevaluatedProperties':
      return { path: child(params.additionalProperty ?? params.unevaluatedProperty), message: 'is not a known field' };
    case 'enum':
      return { path, message: `must be one of ${JSON.stringify(params.allowedValues).slice(1, -1).slice(0, 400)}` };
    case 'const':
      return { path, message: `must be ${JSON.stringify(params.allowedValue)}` };
    default:
      return { path, message: message ?? `breaks "${keyword}"` };
  }
}

/** Field errors as one sentence. */
export function describeFields(fields: FieldError[], whole: string): string {
  return fields.map(({ path, message }) => `${path ? `"${path.slice(1)}"` : whole} ${message}`).join('; ');
}
