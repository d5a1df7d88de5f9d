import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { diffCatalogs, diffReport } from '../../src/doctor/diff/catalog.ts';
import { breaks, diffSchemas } from '../../src/doctor/diff/schema.ts';
import { changeLine, diffTool } from '../../src/doctor/diff/tool.ts';

const [STRING, NUMBER, NULL] = ['string', 'number', 'null'].map((type) => ({ type }));
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const list = (items) => ({ type: 'array', items });
const tool = (more = {}) => ({ name: 't', inputSchema: object({}), ...more });
const linesOf = (before, after) => diffTool(tool(before), tool(after)).map(changeLine);
const isBreaking = (flow, before, after) => diffSchemas(before, after, flow).some((change) => breaks(flow, change));
const tagged = (kind, more = {}) => object({ kind: { const: kind }, ...more });
const [TAGGED_X, TAGGED_Y] = ['x', 'y'].map((kind) => ({ ...tagged(kind), required: ['kind'] }));
const constants = (length) => Array.from({ length }, (_, index) => ({ const: `c${index}` }));
const only = (name) => object({ [name]: STRING }, { required: [name], additionalProperties: false });

/** Each pair is a schema, and one that takes less. */
const NARROWINGS = [
  [{}, STRING],
  [true, false],
  [{ type: ['string', 'null'] }, STRING],
  [{ anyOf: [STRING, NULL] }, STRING],
  [{ ...STRING, nullable: true }, STRING],
  [NUMBER, { type: 'integer' }],
  [STRING, { enum: ['a'] }],
  [{ enum: ['a', 'b', 1] }, { enum: ['b', 1] }],
  [{ oneOf: [{ const: 'a' }, { const: 'b' }] }, { const: 'a' }],
  [{ anyOf: [NUMBER, { type: 'integer' }] }, { oneOf: [NUMBER, { type: 'integer' }] }],
  [{ anyOf: [{ enum: ['a', 'b'] }, { const: 'b' }] }, { oneOf: [{ enum: ['a', 'b'] }, { const: 'b' }] }],
  [{ oneOf: [TAGGED_X, TAGGED_Y] }, { oneOf: [TAGGED_Y] }],
  [{ oneOf: constants(300) }, { oneOf: constants(299) }],
  [{ type: 'boolean' }, { const: true }],
  [{ minimum: 0 }, { exclusiveMinimum: 0 }],
  [
    { type: 'integer', maximum: 5 },
    { type: 'integer', exclusiveMaximum: 5 },
  ],
  [{ type: 'integer' }, { type: 'integer', minimum: 0 }],
  [{ maximum: 5 }, { maximum: 5, exclusiveMaximum: true }],
  [{ maxLength: 9 }, { maxLength: 8 }],
  [STRING, { ...STRING, pattern: '^a' }],
  [STRING, { allOf: [STRING, { format: 'uri' }] }],
  [list(NUMBER), list({ type: 'integer' })],
  [list(NUMBER), { ...list(NUMBER), uniqueItems: true }],
  [{ prefixItems: [{}, {}] }, { prefixItems: [{}, STRING] }],
  [object({ b: STRING }), object({ b: STRING }, { required: ['b'] })],
  [{ additionalProperties: { type: ['string', 'null'] } }, { additionalProperties: STRING }],
  [{ anyOf: [tagged('x'), tagged('y')] }, tagged('y')],
  [{ anyOf: [tagged('x'), tagged('y', { n: NUMBER })] }, { anyOf: [tagged('y', { n: { const: 1 } }), tagged('x')] }],
];

test('input breaks by narrowing, and output by widening', () => {
  for (const pair of NARROWINGS) {
    const [wide, narrow] = pair.map((schema) => object({ a: schema }));
    const verdicts = ['input', 'output'].flatMap((flow) => [
      isBreaking(flow, wide, narrow),
      isBreaking(flow, narrow, wide),
    ]);
    assert.deepEqual(verdicts, [true, false, false, true], JSON.stringify(pair));
  }
});

test('another spelling of the same thing breaks nothing', () => {
  const whole = (more) => ({ type: 'integer', ...more });
  for (const [one, other] of [
    [{ enum: [1, 2] }, whole({ enum: [1, 2] })],
    ...[
      [STRING, NULL],
      [TAGGED_X, TAGGED_Y],
      [only('a'), only('b')],
    ].map((choices) => [{ anyOf: choices }, { oneOf: choices }]),
    [
      { anyOf: [tagged('x'), tagged('y')] },
      { oneOf: [tagged('x'), tagged('y')], discriminator: { propertyName: 'kind' } },
    ],
    [{ oneOf: [NUMBER, whole()] }, { oneOf: [NUMBER, whole({ description: 'A count.' })] }],
    [whole({ exclusiveMinimum: 0 }), whole({ minimum: 1 })],
    [whole({ exclusiveMaximum: 10 }), whole({ maximum: 9.5 })],
  ]) {
    for (const flow of ['input', 'output']) assert.ok(!isBreaking(flow, one, other) && !isBreaking(flow, other, one));
  }
  const offering = (capabilities) => ({ capabilities, tools: [], prompts: [], resources: [], resourceTemplates: [] });
  const losses = (experimental) => diffCatalogs(offering({ experimental }), offering({})).breaking.length;
  assert.deepEqual([losses({}), losses({ fast: {} })], [0, 1]);
});

test('each change is told in words, what breaks first', () => {
  const before = {
    annotations: { readOnlyHint: true },
    inputSchema: object({ mode: { enum: ['a', 'b'] }, old: STRING, path: STRING, code: { pattern: 'a' } }),
    outputSchema: object({ rows: list(object({ id: NUMBER, name: STRING })) }),
  };
  const after = {
    description: 'New words.',
    inputSchema: object(
      { mode: { enum: ['a', 'c'] }, path: STRING, code: { pattern: 'b' }, key: STRING, hint: STRING },
      { required: ['path', 'key'] },
    ),
    outputSchema: object({ rows: list(object({ id: { type: ['number', 'null'] }, age: NUMBER })) }),
  };
  assert.deepEqual(linesOf(before, after), [
    'Breaking: It is no longer read-only.',
    'Breaking: The argument "mode" can no longer be "b".',
    'Breaking: The argument "old" is gone.',
    'Breaking: The argument "path" is now required.',
    'Breaking: The argument "code" has its "pattern" changed from "a" to "b".',
    'Breaking: The argument "key" is new and required.',
    'Breaking: The output field "rows[].id" can now be null.',
    'Breaking: The output field "rows[].name" is gone.',
    'Compatible: The argument "mode" can now be "c".',
    'Compatible: The argument "hint" is new.',
    'Compatible: The output field "rows[].age" is new.',
    'Compatible: Its "description" changed.',
  ]);
  assert.deepEqual(linesOf({ outputSchema: object({}) }, {}), ['Breaking: Its output schema is gone.']);
  assert.deepEqual(linesOf({ annotations: { destructiveHint: false } }, {}), ['Breaking: It may now destroy data.']);
  assert.deepEqual(linesOf({ annotations: { destructiveHint: false } }, { annotations: { readOnlyHint: true } }), [
    'Compatible: It is now read-only.',
  ]);
});

test('references are followed, through cycles and under other names', () => {
  const tree = (name, leaf) => {
    const self = { $ref: `#/$defs/${name.replace('/', '~1')}` };
    const node = object({ children: list(self), next: { anyOf: [self, NULL] }, root: { $ref: '#' }, value: leaf });
    return { inputSchema: object({ top: self }, { $defs: { [name]: node } }) };
  };
  assert.deepEqual(linesOf(tree('Node', NUMBER), tree('a/b', { type: 'integer' })), [
    'Breaking: The argument "top.value" must now be a whole number.',
  ]);
  assert.deepEqual(linesOf(tree('Node', NUMBER), tree('Other', NUMBER)), [
    'Compatible: The input has another layout or other notes in its schema.',
  ]);
  const behind = (keyword, target) => ({ [keyword]: { $ref: '#it' }, $defs: { x: { $anchor: 'it', ...target } } });
  assert.ok(isBreaking('input', behind('not', STRING), behind('not', NUMBER)));
  assert.ok(isBreaking('input', { $ref: 'https://example.com/1' }, { $ref: 'https://example.com/2' }));
  assert.ok(isBreaking('input', {}, { $ref: '#' }));
});

test('a schema that explodes is refused, and counts as breaking', () => {
  const bomb = (leaf) => {
    const level = (n) => ({ allOf: [1, 2].map(() => ({ $ref: `#/$defs/${n + 1}` })) });
    return {
      $ref: '#/$defs/0',
      $defs: { ...Object.fromEntries(Array.from({ length: 40 }, (_, n) => [n, level(n)])), 40: leaf },
    };
  };
  assert.deepEqual(linesOf({ inputSchema: bomb(STRING) }, { inputSchema: bomb(NUMBER) }), [
    'Breaking: The input has a changed schema that is too intricate to compare.',
  ]);
});

test('a catalog is compared part by part, in any order', () => {
  const empty = {
    protocolVersion: '1',
    capabilities: {},
    tools: [],
    prompts: [],
    resources: [],
    resourceTemplates: [],
  };
  const prompt = (required) => ({ name: 'p', arguments: [{ name: 'who', required }] });
  const before = {
    ...empty,
    capabilities: { resources: { subscribe: true } },
    tools: [tool({ name: 'kept' }), tool({ name: 'old\n\u001b' })],
    prompts: [prompt(false)],
    resourceTemplates: [{ name: 'r', uriTemplate: 'a:{b}' }],
  };
  const tools = [tool({ name: 'new' }), tool({ name: 'kept' })];
  const after = { ...empty, capabilities: { resources: {} }, tools, prompts: [prompt(true)] };
  assert.deepEqual(diffReport(diffCatalogs(before, after)).split('\n'), [
    'Breaking',
    '  tool old ⟨U+001B⟩: It was removed.',
    '  prompt p: The argument "who" is now required.',
    '  resource template a:{b}: It was removed.',
    '  server: It has lost the capability "resources.subscribe".',
    '',
    'Compatible',
    '  tool new: It was added.',
    '',
    '4 breaking changes, 1 compatible change.',
  ]);
  assert.equal(diffReport(diffCatalogs(after, { ...after, tools: tools.toReversed() })), 'No changes.');
});

// Every object names both keys, since a new optional field is compatible by convention and not by logic.
const SCALARS = [null, true, false, 0, 1, 1.5, 2, '', 'a', 'bb'];
const pick = fc.constantFrom;
const { schema: anySchema } = fc.letrec((tie) => ({
  schema: fc.oneof(
    { maxDepth: 2, depthSize: 'medium' },
    fc.record(
      {
        type: pick('string', 'number', 'integer', 'boolean', ['string', 'null']),
        minimum: pick(0, 1),
        maxLength: pick(0, 1),
      },
      { requiredKeys: ['type'] },
    ),
    fc.record({ enum: fc.subarray(SCALARS, { minLength: 1 }) }),
    fc.record({ anyOf: fc.array(tie('schema'), { minLength: 1, maxLength: 3 }) }),
    fc.record({ oneOf: fc.array(tie('schema'), { minLength: 1, maxLength: 3 }) }),
    fc.record({ allOf: fc.array(tie('schema'), { minLength: 1, maxLength: 2 }) }),
    fc.record({ type: pick('array'), items: fc.oneof(tie('schema'), pick({ $ref: '#' })), minItems: pick(0, 1) }),
    fc.record({
      type: pick('object'),
      properties: fc.record({ a: tie('schema'), b: fc.oneof(tie('schema'), pick({ $ref: '#' })) }),
      required: fc.subarray(['a', 'b']),
    }),
  ),
}));
const grown = (values) => values.flatMap((a) => [[a], { a }, { b: a }, ...SCALARS.map((b) => ({ a, b }))]);
const VALUES = [...SCALARS, [], {}, ...grown([...SCALARS, [], {}, [1], ['a'], { a: 1 }, { b: 'a' }])];

/** The schema with one of its subschemas replaced. */
function mutated(schema, replacement, choice) {
  const copy = JSON.parse(JSON.stringify({ schema }));
  const slots = [[copy, 'schema']];
  for (const [holder, key] of slots) {
    const { anyOf, oneOf, allOf, properties, items } = holder[key];
    for (const group of [anyOf, oneOf, allOf, properties])
      slots.push(...Object.keys(group ?? {}).map((at) => [group, at]));
    if (items) slots.push([holder[key], 'items']);
  }
  const [holder, key] = slots[choice % slots.length];
  holder[key] = JSON.stringify(replacement).includes('$ref') ? STRING : replacement;
  return copy.schema;
}

test('what is called compatible is so by a validator', async () => {
  const takes = (schema) => {
    const validate = new Ajv2020({ strict: false, meta: false, validateSchema: false }).compile(schema);
    return VALUES.map((value) => validate(value));
  };
  let compatible = 0;
  const property = fc.property(anySchema, anySchema, fc.nat(), (before, replacement, choice) => {
    const after = mutated(before, replacement, choice);
    const [was, is] = [takes(before), takes(after)];
    for (const [flow, from, to] of [
      ['input', was, is],
      ['output', is, was],
    ] as const) {
      if (isBreaking(flow, before, after)) continue;
      compatible++;
      assert.deepEqual(
        VALUES.filter((_, index) => from[index] && !to[index]),
        [],
        `${flow} ${JSON.stringify(after)}`,
      );
    }
  });
  await fc.assert(property, { seed: 8, numRuns: 250 });
  assert.ok(compatible > 50, `Only ${compatible} verdicts were checked.`);
});

test('moving a schema behind a reference, or reordering a union, breaks nothing', async () => {
  const property = fc.property(anySchema, anySchema, (one, other) => {
    fc.pre(!JSON.stringify([one, other]).includes('$ref'));
    const before = object({ x: { anyOf: [one, other] } });
    const after = object({ x: { anyOf: [other, { $ref: '#/$defs/one' }] } }, { $defs: { one } });
    assert.deepEqual([isBreaking('input', before, after), isBreaking('output', before, after)], [false, false]);
  });
  await fc.assert(property, { seed: 8, numRuns: 250 });
});

test('any two values can be compared', async () => {
  const key = pick(
    ...'type enum const $ref anyOf oneOf allOf properties items required minimum not __proto__'.split(' '),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      pick('#', '#/items', '#/%', 'object', 1, null, false),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value'), { maxKeys: 4 }),
    ),
  }));
  const property = fc.property(value, value, (before, after) => {
    const same = JSON.stringify(before) === JSON.stringify(after);
    assert.ok(!same || diffSchemas(before, after, 'input').length === 0);
    for (const { phrase } of diffSchemas(before, after, 'output')) assert.doesNotMatch(phrase, /undefined|NaN|\n/);
  });
  await fc.assert(property, { seed: 8, numRuns: 250 });
});
