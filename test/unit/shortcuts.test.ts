// Work that is skipped or shared for speed must give what the long way gives.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { ToolSearch } from '../../src/gateway/search.ts';
import { Audit } from '../../src/records/audit/audit.ts';
import { cluesOf } from '../../src/records/audit/clues.ts';
import { compileFilter } from '../../src/records/audit/filter.ts';
import { estimateToolTokens } from '../../src/records/capture/tokens.ts';
import { tokenCost } from '../../src/vscode/servers/tokenCost.ts';
import { tools } from '../bench/scaleInputs.ts';
import { auditEntries, OK, recordOf } from '../support/records.ts';
import { scratch } from '../support/scratch.ts';

test('reading only the lines with a clue loses no call that a filter matches', async (t) => {
  const { home } = scratch(t);
  const text = (more: string[] = []) =>
    fc.string({ unit: fc.constantFrom('a', 'B', '"', '\\', '\n', 'é', '😀', '\ud83d', ...more), maxLength: 3 });
  const audit = new Audit({ home });
  for (const [index, [server, tool]] of (
    await fc.sample(fc.tuple(text(), text()), { seed: 1, numRuns: 200 })
  ).entries()) {
    const record = recordOf(`${tool}${index}`, { server, tool });
    if (index % 2) audit.begin(record);
    if (index % 7) audit.finish(record, OK);
  }
  await audit.close();
  const all = await auditEntries(home);
  const key = fc.constantFrom('server', 'tool', 'id', undefined);
  const term = fc.record({ key, value: text(['*', '*', ',']), negated: fc.boolean() });
  const agree = fc.property(fc.array(term, { minLength: 1, maxLength: 2 }), async (terms) => {
    const matches = compileFilter(terms);
    assert.deepEqual((await auditEntries(home, { holding: cluesOf(terms) })).filter(matches), all.filter(matches));
  });
  await fc.assert(agree, { seed: 1, numRuns: 80 });
  assert.deepEqual(
    cluesOf([
      { key: 'id', value: 'a' },
      { key: 'tool', value: 'r*_file,write' },
    ]),
    ['_file', 'write'],
  );
  assert.deepEqual(await auditEntries(home, { holding: ['absent'] }), []);
});

test('agents share a search only while they are offered the same tools', async () => {
  const offered: any[] = tools(12);
  const [first, second, narrower] = await Promise.all(
    [offered, [...offered], offered.slice(0, -1)].map((list) => ToolSearch.over(list)),
  );
  assert.equal(first, second);
  const last = offered.at(-1);
  assert.ok(first.find(last.name, 12).includes(last));
  assert.ok(!narrower.find(last.name, 12).includes(last));
});

test('the token cost of a short list is the sum, and that of a long one is close to it', async () => {
  const sumOf = (list) => list.reduce((sum, tool) => sum + estimateToolTokens(tool), 0);
  const many: any[] = tools(500);
  many[1].description = many[1].description.repeat(2000);
  assert.equal(await tokenCost([]), 0);
  assert.equal(await tokenCost(many.slice(2, 50)), sumOf(many.slice(2, 50)));
  const ratio = (await tokenCost(many)) / sumOf(many);
  assert.ok(Math.abs(ratio - 1) < 0.15, String(ratio));
});
