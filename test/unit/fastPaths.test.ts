import assert from 'node:assert/strict';
import { test } from 'node:test';
import { specTypeSchemas } from '@modelcontextprotocol/client';
import * as fc from 'fast-check';
import { canonicalJson, isSameJson } from '../../src/base/json.ts';
import { isOrdinaryTool } from '../../src/mcp/session/shapes.ts';

const RUNS = { seed: 12, numRuns: 2000 };
const odd = fc.constantFrom<unknown>(null, 1, true, 'text', [], [1], {}, { a: 1 });
const mostly = (right) => fc.oneof({ weight: 8, arbitrary: right }, { weight: 1, arbitrary: odd });
const fields = (shape, requiredKeys: string[] = []) =>
  mostly(
    fc.record(Object.fromEntries(Object.entries(shape).map(([key, right]) => [key, mostly(right)])), {
      requiredKeys,
      noNullPrototype: true,
    }),
  );

test("a tool that is spared the SDK's schema would have passed it", async () => {
  const text = fc.constant('text');
  const tool = fields(
    {
      name: text,
      title: text,
      description: text,
      inputSchema: fields(
        {
          type: fc.constant('object'),
          properties: fc.constant({ a: {} }),
          required: fc.array(mostly(text), { maxLength: 2 }),
        },
        ['type'],
      ),
      outputSchema: fields({ $schema: text }),
      annotations: fields({ title: text, readOnlyHint: fc.boolean(), other: fc.boolean() }),
    },
    ['name', 'inputSchema'],
  );
  let spared = 0;
  await fc.assert(
    fc.property(tool, (item) => {
      if (!isOrdinaryTool(item)) return;
      spared++;
      assert.equal(specTypeSchemas.Tool['~standard'].validate(item).issues, undefined);
    }),
    RUNS,
  );
  assert.ok(spared > 100);
  assert.ok(!isOrdinaryTool({ name: 'a', inputSchema: { type: 'object' }, icons: 1 }));
});

test('two values are the same JSON just when their canonical texts are equal', async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom<unknown>(null, 0, '0'),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('0', 'a', '__proto__'), tie('value'), { maxKeys: 2 }),
    ),
  }));
  await fc.assert(
    fc.property(value, value, (a, b) => {
      assert.equal(isSameJson(a, b), canonicalJson(a) === canonicalJson(b));
      assert.ok(isSameJson(a, JSON.parse(canonicalJson(a))));
    }),
    RUNS,
  );
});
