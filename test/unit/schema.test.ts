import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { compileSchema } from '../../src/base/schema.ts';

const DRAFT_07 = 'http://json-schema.org/draft-07/schema#';
const errorsOf = async (schema, value) =>
  (await compileSchema(schema))(value).map(({ path, message }) => `${path} ${message}`);

test('each error names its field', async () => {
  const schema = {
    type: 'object',
    properties: { 'a/b': { type: 'string' }, mode: { enum: ['x', 'y'] }, to: { type: 'string', format: 'email' } },
    required: ['a/b', 'constructor'],
    additionalProperties: false,
  };
  assert.deepEqual((await errorsOf(schema, { mode: 'z', to: 'nobody', extra: 1 })).sort(), [
    '/a~1b is required',
    '/constructor is required',
    '/extra is not a known field',
    '/mode must be one of "x","y"',
    '/to must match format "email"',
  ]);
});

test('a schema is read by its own dialect', async () => {
  const prefix = { prefixItems: [{ type: 'number' }] };
  assert.deepEqual(await errorsOf(prefix, ['a']), ['/0 must be number']);
  assert.deepEqual(await errorsOf({ $schema: DRAFT_07, ...prefix }, ['a']), []);
  for (const declared of [{ $schema: DRAFT_07 }, {}]) {
    assert.deepEqual(await errorsOf({ ...declared, items: [{ type: 'number' }] }, ['a']), ['/0 must be number']);
  }
  const draft04 = {
    id: 'x',
    properties: { n: { required: true, nullable: true, minimum: 1, exclusiveMinimum: true } },
  };
  assert.deepEqual(await errorsOf(draft04, { n: 1 }), ['/n must be > 1']);
  assert.deepEqual(await errorsOf({ $async: true, type: 'string' }, 1), [' must be string']);
  assert.deepEqual(await errorsOf({ multipleOf: 0.01 }, 19.99), []);
});

test('patterns take linear time, stay apart, and one with look-around disables nothing', async () => {
  const schema = {
    properties: {
      a: { pattern: '^(a+)+$' },
      b: { pattern: '^\\p{L}\\u00e9$' },
      c: { pattern: '^(?!x)', minLength: 2 },
    },
  };
  assert.deepEqual(await errorsOf(schema, { a: 'aa', b: 'éé', c: 'yy' }), []);
  const errors = await errorsOf(schema, { a: `${'a'.repeat(5000)}!`, b: 'aa', c: 'y' });
  assert.deepEqual(
    errors.map((error) => error.slice(0, 2)),
    ['/a', '/b', '/c'],
  );
});

test('a $ref to a URL is not fetched, and the rest is still checked', async (t) => {
  let requests = 0;
  const server = createServer((_request, response) => response.end(`${++requests}`));
  await new Promise<void>((done) => server.listen(0, '127.0.0.1', done));
  t.after(() => server.close());
  const url = `http://127.0.0.1:${(server.address() as any).port}/s.json`;
  const properties = {
    a: { $ref: url },
    b: { $ref: `${url}#/$defs/b` },
    c: { $ref: `${url}x#/c` },
    n: { type: 'number' },
  };
  assert.deepEqual(await errorsOf({ properties }, { a: 1, b: 2, c: 3, n: 'x' }), ['/n must be number']);
  assert.equal(requests, 0);
});

test('a schema that explodes or never ends refuses the value', async () => {
  const $defs = { d0: { type: 'number' } };
  for (let i = 1; i <= 60; i++)
    $defs[`d${i}`] = { allOf: [{ $ref: `#/$defs/d${i - 1}` }, { $ref: `#/$defs/d${i - 1}` }] };
  assert.match((await errorsOf({ $defs, $ref: '#/$defs/d60' }, 1))[0], /takes too long/);
  assert.match((await errorsOf({ allOf: [{ $ref: '#' }] }, 1))[0], /never ends/);
});

test("a server's keyword that is null, or an empty enum, does not cost the tool", async () => {
  const name = { type: 'string', maxLength: null, enum: null, items: null, pattern: null };
  const schema = { type: 'object', properties: { name, project: { enum: [] }, none: { const: null } } };
  const validate = await compileSchema(schema);
  assert.deepEqual(validate({ name: 'a', none: null }), []);
  assert.deepEqual(
    validate({ name: 1, none: 0 }).map(({ path }) => path),
    ['/name', '/none'],
  );
  assert.equal(name.maxLength, null);
  await assert.rejects(compileSchema(schema, { exact: true }));
});
