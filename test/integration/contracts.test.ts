import assert from 'node:assert/strict';
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { decide } from '../../src/policy/decide.ts';
import { RuleBook } from '../../src/policy/ruleBook.ts';
import { AGENT, openHost } from '../support/host.ts';
import { reader, recorder, tool } from '../support/recorder.ts';
import { eventually, scratch } from '../support/scratch.ts';

const ORDER = { type: 'object', required: ['qty'], properties: { qty: { $ref: 'common.json#/$defs/qty' } } };
const common = (maximum) => ({ $id: 'https://example.com/common', $defs: { qty: { type: 'integer', maximum } } });
const onOrder = (action, schema) => ({ action, args: { order: { schema } } });

function setUp(t, options = {}) {
  const box = scratch(t);
  const lab = recorder(box, [tool('buy'), reader('peek'), tool('write_file')]);
  box.servers({ lab: lab.entry });
  const host = openHost(box, {}, options);
  const own = (name, content) => box.write(join(box.home, name), content);
  const call = (name, args, data?): Promise<any> =>
    host.callTool({ server: 'lab', tool: name, args, caller: AGENT, meta: { 'postern/context': { data } } }).then(
      () => ({ code: 'ran' }),
      (error) => error,
    );
  return { box, lab, host, own, call };
}

test('a rule uses named schemas, says what misses them, and follows each save', async (t) => {
  const { host, own, call } = setUp(t, { watch: true });
  own('policy.json', { rules: [onOrder('allow', 'order')] });
  own('schemas/order.json', `\uFEFF// An order.\r\n${JSON.stringify(ORDER)}`);
  assert.match((await call('peek', {})).message, /There is no schema "common"\. Create .*common\.json/);
  own('schemas/common.json', common(10));
  await eventually(() => host.rules.problems().length === 0);
  assert.equal((await call('buy', { order: { qty: 10 } })).code, 'ran');
  const miss = await call('buy', { order: { qty: 11 } });
  assert.equal(miss.code, 'approval_required');
  assert.match(miss.message, /when order fits order" does not apply: "order\/qty" must be <= 10/);
  own('schemas/common.json', common(100));
  assert.equal((await call('buy', { order: { qty: 11 } })).code, 'ran');
});

test('a contract holds the data to a schema, and allows nothing', async (t) => {
  const { box, lab, own, call } = setUp(t);
  own('schemas/id.json', { type: 'string', pattern: '^T-\\d+$' });
  box.write('.postern/schemas/job.json', { required: ['ticket'], properties: { ticket: { $ref: 'id' } } });
  box.write('.postern/policy.json', {
    contracts: [
      { caller: 'test-*', data: 'job' },
      { caller: 'other', data: false },
    ],
  });
  const missing = await call('peek', {});
  assert.deepEqual(
    [missing.code, missing.fields],
    ['contract_mismatch', [{ path: '/ticket', message: 'is required' }]],
  );
  assert.match(missing.suggestion, /postern\/context/);
  assert.match((await call('peek', {}, { ticket: 'x' })).message, /policy\.json:\d+: "ticket" must match pattern/);
  assert.equal((await call('buy', {}, { ticket: 'T-1' })).code, 'approval_required');
  assert.deepEqual(lab.calls(), []);
  assert.equal((await call('peek', {}, { ticket: 'T-1' })).code, 'ran');
});

test('a schema that is broken, or leads out of its folder, stops every call', async (t) => {
  const { box, own, call } = setUp(t);
  own('policy.json', { rules: [onOrder('deny', 'order')] });
  box.write('.postern/schemas/theirs.json', {});
  own('outside.json', {});
  for (const [schema, cause] of [
    ['{ "type": ', /order\.json:1/],
    ['', /must hold a JSON Schema/],
    ['{ "type": "object", "type": "string" }', /given twice/],
    [{ requried: ['a'] }, /requried.*order\.json/],
    [{ required: 'a' }, /required/],
    [{ $ref: '../outside.json' }, /not a schema's name/],
    [{ $ref: 'https://schemas.invalid/a.json' }, /Nothing is fetched/],
    [{ $ref: 'theirs' }, /never use a workspace's/],
    [{ $ref: 'order#/$defs/none' }, /order#\/\$defs\/none/],
    [{ description: 'x'.repeat(2 ** 20) }, /larger than 1\.0 MB/],
  ] as const) {
    own('schemas/order.json', schema);
    const { code, message } = await call('peek', {});
    assert.equal(code, 'policy_unreadable', String(cause));
    assert.match(message, cause);
  }
  own('schemas/order.json', { allOf: [{ $ref: 'order' }] });
  assert.equal((await call('peek', { order: 1 })).code, 'denied');
});

test('a write to a schema always asks, also by the name that a link gives it', async (t) => {
  const { box, own, call } = setUp(t);
  own('policy.json', { rules: [{ action: 'allow' }] });
  const write = async (path) => (await call('write_file', { path, content: '{}' })).code;
  assert.equal(await write(box.write('free.json', {})), 'ran');
  const linked = box.write('contracts/job.json', {});
  mkdirSync(join(box.workspace, '.postern'), { recursive: true });
  symlinkSync(join(box.workspace, 'contracts'), join(box.workspace, '.postern/schemas'));
  box.write('.postern/policy.json', { contracts: [{ data: 'job' }] });
  for (const path of [linked, '.postern/schemas/new.json', join(box.home, 'schemas/new.json')]) {
    assert.equal(await write(path), 'approval_required', path);
  }
});

test("no schema in a workspace makes the user's policy any looser", async (t) => {
  const box = scratch(t);
  const names = ['a', 'b', 'c'];
  const keys = names.flatMap((name) => [name, `${name}.json`, `postern://user/${Buffer.from(name).toString('hex')}`]);
  const leaf = fc.oneof(fc.boolean(), fc.record({ maximum: fc.nat(4) }), fc.record({ minimum: fc.nat(4) }));
  const reference = (targets) => fc.constantFrom(...targets).map(($ref) => ({ $ref }));
  const schema = (targets) =>
    fc.oneof(
      leaf,
      reference(targets),
      reference(targets).map((not) => ({ not })),
    );
  const hostile = fc.oneof(
    schema(keys),
    fc.constantFrom(...keys).map(($id) => ({ $id })),
    fc.constantFrom(...keys).map(($id) => ({ $defs: { shadow: { $id } } })),
  );
  const rule = fc.tuple(fc.constantFrom('allow', 'ask', 'deny'), fc.oneof(fc.constantFrom(...names), reference(names)));
  const policy = fc
    .array(rule, { maxLength: 3 })
    .map((rules) => ({ rules: rules.map(([action, given]) => onOrder(action, given)) }));
  const users = fc.record({ a: schema(['b', 'c.json']), b: schema(['c']), c: leaf });
  const theirs = fc.record({ a: hostile, b: hostile, c: hostile });
  const strictness = async () => {
    const current = await new RuleBook(box.home, [box.workspace]).current();
    return [0, 2, 4].map((order) => {
      const facts: any = {
        caller: AGENT,
        server: 'lab',
        tool: tool('buy'),
        args: { order },
        texts: [],
        paths: [],
        flags: [],
      };
      const { action, rule: matched } = decide(facts, current);
      return action === 'allow' ? 0 : action === 'deny' ? 3 : matched ? 2 : 1;
    });
  };
  const seen = new Set();
  const property = fc.property(users, policy, theirs, policy, async (own, ownPolicy, other, otherPolicy) => {
    rmSync(join(box.workspace, '.postern'), { recursive: true, force: true });
    box.write(join(box.home, 'policy.json'), ownPolicy);
    for (const name of names) box.write(join(box.home, `schemas/${name}.json`), own[name]);
    const alone = await strictness();
    for (const name of names) box.write(`.postern/schemas/${name}.json`, other[name]);
    assert.deepEqual(await strictness(), alone);
    box.write('.postern/policy.json', otherPolicy);
    for (const [index, level] of (await strictness()).entries()) assert.ok(level >= alone[index]);
    for (const level of alone) seen.add(level);
  });
  await fc.assert(property, { seed: 11, numRuns: 40 });
  assert.equal(seen.size, 4);
});
