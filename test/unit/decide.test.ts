import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { atOnce } from '../../src/base/steps.ts';
import { namedPaths, textsOf } from '../../src/policy/arguments.ts';
import { decide } from '../../src/policy/decide.ts';
import { literalGlob, textGlob } from '../../src/policy/globs.ts';
import { offersFor } from '../../src/policy/offers.ts';
import { compileRule } from '../../src/policy/rule.ts';

const RUNS = { seed: 20270102, numRuns: 400 };
const STRICTNESS = { allow: 0, ask: 1, deny: 2 };

const locate = (text) => {
  const paths = [resolve('/w', text)];
  return { real: paths, written: paths, existing: [] };
};

function factsOf({ caller, name, readOnly, args, changed }): any {
  const texts = textsOf(args);
  return {
    caller: { name: caller, kind: 'agent' },
    server: 'files',
    tool: { name, inputSchema: { type: 'object' }, annotations: { readOnlyHint: readOnly } },
    args,
    texts,
    paths: atOnce(namedPaths(texts, locate)),
    locate,
    places: { folders: ['/w'], userHome: '/u', home: '/u/state', hooks: [], controlFiles: [] },
    changed,
    masked: false,
    flags: [],
  };
}

const path = fc
  .array(fc.constantFrom('src', 'lib', '..', '.', 'a.ts', '.env', '.git', 'hooks', 'a b', '[x]'), {
    minLength: 1,
    maxLength: 4,
  })
  .map((parts) => parts.join('/'));
const calls = fc
  .record({
    caller: fc.constantFrom('bot', 'ci', 'b*t'),
    name: fc.constantFrom('read_file', 'write_file', 'delete_file', 'a/b'),
    readOnly: fc.boolean(),
    changed: fc.constantFrom(false, false, false, true),
    args: fc.record(
      { path: fc.oneof(path, fc.array(path, { maxLength: 3 }), fc.integer(), fc.constant(null)) },
      { requiredKeys: [] },
    ),
  })
  .map(factsOf);
const condition = fc.oneof(
  fc.record({ within: fc.constantFrom('${workspaceFolder}', 'src', '/w/lib', '/') }),
  fc.record({ glob: fc.constantFrom('**/*.ts', 'src/**', '*', '${workspaceFolder}/lib/*') }),
  fc.record({ equals: path }),
  fc.constant({ schema: { type: 'array' } }),
);
const ruleOf = (action) =>
  fc.record(
    {
      action,
      server: fc.constantFrom('files', 'f*', 'other'),
      tool: fc.constantFrom('*', '*_file', 'write_*', 'read_file'),
      caller: fc.constantFrom('bot', '?i'),
      args: fc.record({ path: condition }),
    },
    { requiredKeys: ['action'] },
  );
const rules = fc.array(ruleOf(fc.constantFrom('allow', 'allow', 'ask', 'deny')), { maxLength: 5 });

async function actionFor(call, list) {
  const compiled = await Promise.all(list.map((rule) => compileRule({ id: '', rule, summary: '', origin: 'user' })));
  return decide(call, { rules: compiled }).action;
}

test('adding a deny or an ask never allows more', async () =>
  await fc.assert(
    fc.property(calls, rules, ruleOf(fc.constantFrom('ask', 'deny')), async (call, list, added) => {
      assert.ok(STRICTNESS[await actionFor(call, [...list, added])] >= STRICTNESS[await actionFor(call, list)]);
    }),
    RUNS,
  ));

test('the order of rules never matters', async () =>
  await fc.assert(
    fc.property(
      calls,
      rules.chain((list) => fc.tuple(fc.constant(list), fc.shuffledSubarray(list, { minLength: list.length }))),
      async (call, [list, shuffled]) => assert.equal(await actionFor(call, shuffled), await actionFor(call, list)),
    ),
    RUNS,
  ));

test('no rule allows a changed tool, and an unreadable policy allows nothing', async () =>
  await fc.assert(
    fc.property(calls, rules, async (call, list) => {
      assert.notEqual(await actionFor({ ...call, changed: true }, list), 'allow');
      assert.equal(decide(call, { rules: [], unreadable: 'broken' }).action, 'deny');
    }),
    RUNS,
  ));

test('whatever an allow rule matches, the same rule as a deny matches too', async () =>
  await fc.assert(
    fc.property(calls, ruleOf(fc.constant('allow')), async (call, rule) => {
      const allowing = await compileRule({ id: '', rule, summary: '', origin: 'user' } as any);
      if (allowing.matches(call)) assert.equal(await actionFor(call, [{ ...rule, action: 'deny' }]), 'deny');
    }),
    RUNS,
  ));

test('each offered rule allows the call, for that caller alone', async () =>
  await fc.assert(
    fc.property(calls, async (call) => {
      if (!decide(call, { rules: [] }).avoidable) return;
      const offers = await offersFor(call);
      assert.ok(offers.length > 0);
      for (const { rule } of offers) {
        assert.equal(await actionFor(call, [rule]), 'allow');
        assert.equal(await actionFor({ ...call, caller: { name: 'bat', kind: 'agent' } }, [rule]), 'ask');
      }
    }),
    RUNS,
  ));

test('a literal glob matches its text and no other, and * matches any text', async () =>
  await fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'ab*?{},[]!\\/.\n($'.split('')) }), fc.string(), (text, other) => {
      const matches = textGlob(literalGlob(text));
      assert.ok(matches(text) && textGlob('*')(text));
      assert.equal(matches(other), other === text);
    }),
    RUNS,
  ));

test('a glob matches what the regular expression of the same meaning does', async () => {
  const parts = { a: 'a', b: 'b', '*': '.*', '?': '.', '[!a]': '[^a]', '{a,b*,}': '(a|b.*|)', '\\*': '\\*' };
  const glob = fc.array(fc.constantFrom(...Object.keys(parts)), { maxLength: 6 });
  await fc.assert(
    fc.property(glob, fc.string({ unit: fc.constantFrom(...'aab*\n'.split('')), maxLength: 6 }), (chosen, text) => {
      const same = new RegExp(`^${chosen.map((part) => parts[part]).join('')}$`, 's');
      assert.equal(textGlob(chosen.join(''))(text), same.test(text));
    }),
    { ...RUNS, numRuns: 5000 },
  );
});

test('long texts and long lists are decided, and too many paths refused', async () => {
  const write = (args) => factsOf({ caller: 'bot', name: 'write_file', readOnly: false, changed: false, args });
  const sql = write({ sql: 'drop table '.repeat(100_000) });
  assert.equal(await actionFor(sql, [{ action: 'deny', args: { sql: { glob: '*drop*table*users*' } } }]), 'ask');
  const files = Array.from({ length: 10_000 }, (_, index) => ({ path: `src/${index}.ts` }));
  for (const args of [{ files: { within: 'src' } }, { 'files.path': { glob: 'src/*.ts' } }]) {
    assert.equal(await actionFor(write({ files }), [{ action: 'allow', args }]), 'allow');
  }
  assert.throws(() => write({ files, path: 'one more' }), { code: 'limit_exceeded' });
});

test('the narrowest offer for a command holds all of its words', async () => {
  const run = (args) => factsOf({ caller: 'bot', name: 'run', readOnly: false, changed: false, args });
  for (const line of [(words) => ({ command: 'git', args: words }), (words) => ({ command: ['git', ...words] })]) {
    const [{ rule }] = (await offersFor(run(line(['status', '-s'])))) as any;
    assert.equal(await actionFor(run(line(['status', '-s'])), [rule]), 'allow');
    assert.equal(await actionFor(run(line(['push'])), [rule]), 'ask');
  }
});

test('a deny holds under the name that agents see, and an allow does not stretch to it', async () => {
  const call = factsOf({ caller: 'bot', name: 'write_file', readOnly: false, args: {}, changed: false });
  assert.equal(await actionFor(call, [{ action: 'deny', tool: 'files__write_*' }]), 'deny');
  assert.equal(await actionFor(call, [{ action: 'deny', tool: 'other__write_*' }]), 'ask');
  assert.equal(await actionFor(call, [{ action: 'deny', tool: 'files*' }]), 'ask');
  assert.equal(await actionFor(call, [{ action: 'allow', tool: 'files__write_*' }]), 'ask');
});

async function holdsFor(action, args, given) {
  const rule = await compileRule({ rule: { action, args } } as any);
  return rule.matches(factsOf({ caller: 'bot', name: 'read_file', readOnly: true, args: given, changed: false }));
}

test("a deny's glob that names a folder covers what is in it, and an allow's does not", async () => {
  for (const glob of [
    'secrets',
    'secrets/',
    './secrets/',
    '**/secrets',
    '*/keys/',
    'secrets\\**',
    'secrets\\keys\\*',
  ]) {
    assert.equal(await holdsFor('deny', { path: { glob } }, { path: 'secrets/keys/a' }), true, glob);
    assert.equal(await holdsFor('deny', { path: { glob } }, { path: 'secrets2/a' }), false, glob);
    assert.equal(await holdsFor('allow', { path: { glob } }, { path: 'secrets/keys/a' }), false, glob);
  }
  assert.equal(await holdsFor('deny', { path: { glob: '**/!(*.md)' } }, { path: 'docs/a.md' }), false);
});

test('* stands for any path of a call in a deny, and for every one in an allow', async () => {
  for (const [given, denied, allowed] of [
    [{ path: 'src/a', content: 'x' }, true, true],
    [{ paths: ['src/a', 'lib/b'] }, true, false],
    [{ source: 'lib/a', destination: 'lib/../src/a' }, true, false],
    [{ files: [{ path: 'src/a' }, { path: 'src/b' }] }, true, true],
    [{ path: 'lib/a' }, false, false],
    [{ query: 'src' }, false, false],
  ] as const) {
    const verdicts = ['deny', 'allow'].map((action) => holdsFor(action, { '*': { within: 'src' } }, given));
    assert.deepEqual(await Promise.all(verdicts), [denied, allowed], JSON.stringify(given));
  }
});
