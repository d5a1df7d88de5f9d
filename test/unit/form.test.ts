import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { z } from 'zod';
import { compileSchema } from '../../src/base/schema.ts';
import { branchErrors, ownErrors } from '../../webview/ui/form/errors.ts';
import { shapeReader } from '../../webview/ui/form/shape.ts';
import { readJson, readNumber, Unreadable, unreadableFields } from '../../webview/ui/form/typed.ts';
import { fits, initialValue, variantLabel, variantOf, withKey } from '../../webview/ui/form/values.ts';

const SEEDED = { seed: 7, numRuns: 300 };
const shape = (schema): any => shapeReader(schema)(schema);
const start = (schema) => {
  const shapeOf = shapeReader(schema);
  return initialValue(shapeOf(schema), true, shapeOf);
};
const string = { type: 'string' };
const object = (properties, required: string[] = []) => ({ type: 'object', properties, required });

test('each spelling of nullable gives the plain control, with its notes', () => {
  const spellings = [
    { type: ['string', 'null'] },
    { anyOf: [string, { type: 'null' }] },
    { type: 'string', nullable: true },
  ];
  for (const spelling of spellings) {
    assert.deepEqual(shape({ ...spelling, description: 'd' }), { kind: 'string', nullable: true, description: 'd' });
  }
});

test('each spelling of a choice gives its values and titles', () => {
  const options = [
    { value: 'a', label: 'First' },
    { value: 2, label: '2' },
  ];
  assert.deepEqual(shape({ enum: ['a', 2], enumNames: ['First'] }).options, options);
  assert.deepEqual(shape({ oneOf: [{ const: 'a', title: 'First' }, { const: 2 }] }).options, options);
});

test('allOf and $ref are folded in, and a pointer is unescaped', () => {
  const schema = {
    allOf: [{ $ref: '#/$defs/a~1b%20c' }, object({ id: { default: 'x' }, size: { type: 'integer' } }, ['size'])],
    $defs: { 'a/b c': object({ id: string }, ['id']) },
  };
  const shapeOf = shapeReader(schema);
  const fields = (shapeOf(schema) as any).fields.map((field) => [
    field.name,
    shapeOf(field.schema).kind,
    field.required,
  ]);
  assert.deepEqual(fields, [
    ['id', 'string', true],
    ['size', 'integer', true],
  ]);
  assert.deepEqual(start(schema), { id: 'x' });
});

test('branches that only list required fields leave one object', () => {
  assert.equal(
    shape({ ...object({ a: string, b: string }), oneOf: [{ required: ['a'] }, { required: ['b'] }] }).kind,
    'object',
  );
});

test('a form starts with defaults and required frames, and nothing optional', () => {
  const schema = object(
    {
      count: { type: 'integer', default: 0 },
      maybe: { anyOf: [string, { type: 'null' }], default: null },
      on: { type: 'boolean' },
      off: { type: 'boolean' },
      kind: { const: 'k' },
      list: { type: 'array' },
      optional: object({ inner: { default: 1 } }),
      text: string,
    },
    ['on', 'kind', 'list', 'text'],
  );
  assert.deepEqual(start(schema), { count: 0, on: false, kind: 'k', list: [] });
});

test('schemas that never end, or double at each level, unfold in bounded steps', () => {
  assert.deepEqual(start(object({ next: { $ref: '#' } }, ['next'])), { next: {} });
  assert.equal(shape({ $ref: '#' }).kind, 'json');
  assert.equal(shape({ anyOf: [{ $ref: '#' }, { $ref: '#' }] }).kind, 'json');
  assert.equal(shape({ $ref: 'https://example.invalid/schema' }).kind, 'json');
  const $defs = Array.from({ length: 60 }, (_, level) => {
    const next = { $ref: `#/$defs/${level + 1}` };
    return object({ a: next, b: { ...next } }, ['a', 'b']);
  });
  assert.ok(JSON.stringify(start({ $ref: '#/$defs/0', $defs })).length < 10_000);
});

test('any JSON as a schema gives a shape and a starting value', async () => {
  const keyword = fc.constantFrom(
    ...'type properties items prefixItems anyOf oneOf allOf $ref enum const required default additionalProperties patternProperties title'.split(
      ' ',
    ),
  );
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom<unknown>('object', 'array', 'string', 'null', '#', '#/properties', '#/%', true, false, null, 3),
      fc.array(tie('node'), { maxLength: 3 }),
      fc.dictionary(keyword, tie('node'), { maxKeys: 5 }),
    ),
  }));
  await fc.assert(
    fc.property(node, (schema) => {
      assert.equal(typeof shape(schema).kind, 'string');
      assert.deepEqual(unreadableFields(start(schema)), []);
    }),
    { ...SEEDED, numRuns: 2000 },
  );
});

test('a value is matched to the variant that ajv accepts it under', async () => {
  const variants = [
    z.string(),
    z.number(),
    z.array(z.string()),
    z.object({ kind: z.literal('a'), size: z.number(), extra: z.string().optional() }),
    z.object({ kind: z.literal('b'), size: z.number() }),
  ];
  const schema = z.toJSONSchema(z.union(variants));
  const checks = await Promise.all((schema.anyOf as object[]).map((variant) => compileSchema(variant)));
  const shapeOf = shapeReader(schema);
  const union: any = shapeOf(schema);
  assert.deepEqual(
    union.variants.map((variant) => variantLabel(variant, shapeOf)),
    ['string', 'number', 'array', 'a', 'b'],
  );
  const values = fc.oneof(
    fc.string(),
    fc.integer(),
    fc.array(fc.string()),
    fc.record({ kind: fc.constantFrom('a', 'b'), size: fc.integer() }),
  );
  await fc.assert(
    fc.property(values, (value) => assert.deepEqual(checks[variantOf(union, value, shapeOf)]!(value), [])),
    SEEDED,
  );
  assert.equal(fits(union, true), false);
});

test('any value survives the JSON view, and an edit to one key keeps all others', async () => {
  const key = fc.oneof(fc.string(), fc.constantFrom('__proto__', 'constructor'));
  await fc.assert(
    fc.property(fc.dictionary(key, fc.jsonValue()), key, (source, name) => {
      const text = JSON.stringify(source, undefined, 2);
      const value: any = readJson(text);
      assert.deepEqual(value, JSON.parse(text));
      const edited = withKey(value, name, 'new');
      assert.equal(Object.getOwnPropertyDescriptor(edited, name)?.value, 'new');
      assert.deepEqual(withKey(edited, name, undefined), withKey(value, name, undefined));
    }),
    SEEDED,
  );
});

test('JSON that would lose something is refused with its line', () => {
  const problem = (text) => (readJson(text) as Unreadable).problem;
  assert.match(
    problem('{\n"id": 9007199254740993}'),
    /^Line 2: 9007199254740993 can't be sent exactly: it would become 9007199254740992/,
  );
  assert.match(problem('[1e999]'), /can't be sent exactly/);
  assert.match(problem('{"a": 1, "b": {"a": 1},\n\n"a": 2}'), /^Line 3: the key "a" appears twice/);
  assert.match(problem('{a: 1}'), /double quotes/);
  assert.match(problem('{"a": 1,}'), /^Line 1/);
  assert.match(problem('['.repeat(100_000)), /levels of nesting/);
  assert.deepEqual(readJson('\uFEFF{"a": 1.50e2}\r\n'), { a: 150 });
});

test('a number is read as typed or not at all', async () => {
  const read = { ' 12 ': 12, '-0.50': -0.5, '+3': 3, '.5': 0.5, '5.': 5, '1e3': 1000, '007': 7, '': undefined };
  for (const [text, value] of Object.entries(read)) assert.equal(readNumber(text), value);
  for (const text of ['1,5', '0x10', '1e', '-', '.', 'Infinity', '1e-400', '12345678901234567890']) {
    assert.ok(readNumber(text) instanceof Unreadable, text);
  }
  const doubles = fc.double({ noNaN: true, noDefaultInfinity: true });
  await fc.assert(
    fc.property(doubles, (value) => readNumber(String(value)) === value),
    SEEDED,
  );
  assert.deepEqual(
    unreadableFields({ 'a/b': [1, readNumber('x')] }).map(({ path }) => path),
    ['/a~1b/1'],
  );
});

test('an error with no field of its own is shown by the nearest one above', () => {
  const errors = ['/a', '/a/b/0', '/a/bc'].map((path) => ({ path, message: 'wrong' }));
  assert.deepEqual(ownErrors(errors, '/a', ['/a/b']), ['wrong', 'bc: wrong']);
});

test('a union shows the errors of the branch in the form, not those of the others', async () => {
  const shown = async (type, value) => {
    const schema = z.toJSONSchema(type);
    const shapeOf = shapeReader(schema);
    const whole = shapeOf(schema);
    const branch = whole.kind === 'union' ? whole.variants[variantOf(whole, value, shapeOf)]! : whole;
    const errors = branchErrors(
      { shape: branch, value, path: '', errors: (await compileSchema(schema))(value) },
      shapeOf,
    );
    return errors.map(({ path, message }) => `${path} ${message}`.trim());
  };
  const figure = z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('circle'), radius: z.number() }),
    z.object({ kind: z.literal('box'), side: z.number().min(1) }),
  ]);
  assert.deepEqual(await shown(figure, { kind: 'box' }), ['/side is required']);
  assert.deepEqual(await shown(figure, { kind: 'box', side: 0 }), ['/side must be >= 1']);
  assert.deepEqual(await shown(z.int().nullable(), 1.5), ['must be integer']);
});
