import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { compileSchema } from '../../src/base/schema.ts';
import { listedTool } from '../../src/gateway/listedTool.ts';
import { mayBelongTo, publicName } from '../../src/gateway/names.ts';
import { resultFor } from '../../src/gateway/revisions.ts';

const name = fc.string({
  unit: fc.constantFrom('a', 'b', '_', '__', '-', '.', ' ', '9', '服', 'x'.repeat(20)),
  minLength: 1,
  maxLength: 5,
});

test('public names are safe, short, distinct and lead back to their server', async () =>
  await fc.assert(
    fc.property(fc.uniqueArray(fc.tuple(name, name), { selector: String, maxLength: 40, size: 'max' }), (pairs) => {
      const names = pairs.map(([server, tool]) => publicName(server, tool));
      assert.equal(new Set(names).size, pairs.length);
      names.forEach((made, index) =>
        assert.ok(/^[A-Za-z][\w-]{0,49}$/.test(made) && mayBelongTo(made, pairs[index][0]), made),
      );
    }),
    { seed: 5, numRuns: 300 },
  ));

test("a plain name stays plain, and no server can take another's hashed name", () => {
  assert.equal(publicName('files', 'read_file'), 'files__read_file');
  const hashed = publicName('my files', 'read');
  assert.notEqual(publicName('my_files', hashed.slice('my_files__'.length)), hashed);
});

test('a listed output schema still holds results to the original, references included', async () => {
  const outputSchema = {
    type: 'object',
    properties: { n: { $ref: '#/$defs/n' }, next: { $ref: '#' } },
    required: ['n'],
    $defs: { n: { type: 'number' } },
  };
  const validate = await compileSchema(
    listedTool('s', { name: 't', inputSchema: { type: 'object' }, outputSchema }).outputSchema,
  );
  const verdicts = [{ n: 1, next: { n: 2 } }, { storedResult: {} }, { n: 1, next: { n: 'x' } }].map(
    (value) => validate(value).length === 0,
  );
  assert.deepEqual(verdicts, [true, true, false]);
});

test('a result is put in the terms of the revision that reads it', () => {
  const link = { type: 'resource_link', uri: 'a://b', name: 'b' };
  const result: any = {
    content: [link, { type: 'audio', mimeType: 'audio/wav', data: 'AA==' }],
    structuredContent: [1],
  };
  const seenBy = (revision) => {
    const { content, structuredContent, resultType }: any = resultFor(revision, result);
    return [content.map(({ type }) => type), structuredContent, resultType];
  };
  assert.deepEqual(seenBy('2024-11-05'), [['text', 'resource'], { result: [1] }, undefined]);
  assert.deepEqual(seenBy('2026-07-28'), [['resource_link', 'audio'], [1], 'complete']);
});
