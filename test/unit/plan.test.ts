import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { atOnce } from '../../src/base/steps.ts';
import { RunningPlan } from '../../src/host/plans/running.ts';
import { narrowed } from '../../src/host/plans/terms.ts';
import { namedPaths, textsOf } from '../../src/policy/arguments.ts';
import { decide } from '../../src/policy/decide.ts';
import { locator } from '../../src/policy/locate.ts';
import { compilePath, plainPath } from '../../src/policy/planPaths.ts';
import { compileRule } from '../../src/policy/rule.ts';
import { scratch } from '../support/scratch.ts';

const RUNS = { seed: 20270102, numRuns: 300 };
const PLACES = { folders: ['/w'], userHome: '/u', home: '/u/state', hooks: [], controlFiles: [] };
const NO_RULES = { rules: [] };

const toolOf = (name, readOnlyHint = false) => ({
  name,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint },
});
const TOOLS = { write: toolOf('write'), drop: toolOf('drop'), build: toolOf('build'), look: toolOf('look', true) };
const REACH = { write: 'paths', drop: 'paths', build: 'open', look: 'read' };

function lexical(text) {
  const paths = [resolve('/w', text)];
  return { real: paths, written: paths, existing: [] };
}

function factsOf(name, args, more = {}, locate: any = lexical): any {
  const texts = textsOf(args);
  const paths = atOnce(namedPaths(texts, locate));
  const caller = { name: 'bot', kind: 'agent' };
  return {
    caller,
    server: 's',
    launch: 'a',
    tool: TOOLS[name],
    args,
    texts,
    paths,
    locate,
    places: PLACES,
    flags: [],
    ...more,
  };
}

async function scopeOf(tools, paths, places = PLACES): Promise<any> {
  return {
    id: 'p',
    tools: tools.map((name) => ({ server: 's', launch: 'a', tool: TOOLS[name], reach: REACH[name] })),
    paths: await Promise.all(paths.map((path) => compilePath(plainPath(path, places), places))),
  };
}

const policyOf = async (rules) => ({
  rules: await Promise.all(rules.map((rule) => compileRule({ id: '', rule, summary: 'r', origin: 'user' }))),
});

const pathOf = (...names) =>
  fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/'));
const plain = pathOf('src', 'src', 'lib', '..', '.', 'a.ts', 'srcs', '[x]');
const any = fc.oneof(plain, pathOf('src', '.env', '.git', 'hooks', '.postern', '..'));
const patchOf = (files) => files.map((file) => `--- a/${file}\n+++ b/${file}\n@@ -1 +1 @@\n-a\n+b\n`).join('');
const callsOf = (path) =>
  fc
    .tuple(fc.constantFrom(...Object.keys(TOOLS)), fc.array(path, { maxLength: 2 }), fc.nat(2))
    .map(([name, files, shape]) => {
      const shapes = [{ paths: files }, { edits: files.map((one) => ({ path: one })) }, { patch: patchOf(files) }];
      return { name, files, args: shapes[shape] };
    });
const plans = fc.record({
  tools: fc.subarray(Object.keys(TOOLS), { minLength: 1 }),
  paths: fc.subarray(['src', 'lib/a.ts', '/w/[x]', '.', '/lib', 'src/../srcs'], { maxLength: 3 }),
});
const rules = (...actions) =>
  fc.array(
    fc.record(
      {
        action: fc.constantFrom(...actions),
        tool: fc.constantFrom('write', 'drop', '*'),
        args: fc.constantFrom({ paths: { within: 'src' } }, { patch: { glob: '**/*.ts' } }),
      },
      { requiredKeys: ['action'] },
    ),
    { maxLength: 3 },
  );
const under = (file, folder) => `${resolve('/w', file)}/`.startsWith(`${resolve('/w', folder)}/`);

test('inside runs, and one step outside asks and says how, whatever allow rules there are', async () => {
  const seen = { free: 0, inside: 0, tool: 0, path: 0, unnamed: 0 };
  await fc.assert(
    fc.property(plans, callsOf(plain), rules('allow'), async (plan, { name, files, args }, allows) => {
      const scope = await scopeOf(plan.tools, plan.paths);
      const { action, planned, why, avoidable } = decide(factsOf(name, args), await policyOf(allows), scope);
      const stray = files.find((file) => !plan.paths.some((path) => under(file, path)));
      const expect = (kind, how) => {
        seen[kind]++;
        assert.deepEqual([action, planned, avoidable], ['ask', undefined, false]);
        assert.ok(why.startsWith('Outside the plan: ') && why.includes(how), why);
      };
      if (name === 'look' && files.every((file) => under(file, '.'))) {
        seen.free++;
        assert.deepEqual([action, planned], ['allow', undefined]);
      } else if (!plan.tools.includes(name)) expect('tool', `${name} on s is not one of its tools`);
      else if (stray !== undefined) expect('path', 'is not in its paths');
      else if (files.length === 0 && REACH[name] === 'paths') expect('unnamed', 'names no file');
      else {
        seen.inside++;
        assert.deepEqual([action, planned, why], ['allow', true, 'Plan p.']);
      }
    }),
    { ...RUNS, numRuns: 600 },
  );
  assert.ok(Math.min(...Object.values(seen)) >= 10, JSON.stringify(seen));
});

test('no plan gets past a deny rule, an ask rule, an always-ask case or a secret', async () => {
  const oddities = fc.constantFrom({}, {}, { changed: true }, { masked: true }, { secret: 'token' });
  await fc.assert(
    fc.property(callsOf(any), rules('deny', 'ask'), oddities, async ({ name, args }, given, more) => {
      const [call, policy] = [factsOf(name, args, more), await policyOf(given)];
      const without = decide(call, policy);
      const within = decide(call, policy, await scopeOf(Object.keys(TOOLS), ['/']));
      if (without.action !== 'ask' || !without.avoidable) assert.deepEqual(within, without);
      else if (without.risks.some((risk) => risk.includes('secret'))) assert.equal(within.action, 'ask');
    }),
    RUNS,
  );
  const scope = await scopeOf(['build'], []);
  assert.equal(decide(factsOf('build', {}), { rules: [], unreadable: 'no' }, scope).action, 'deny');
  const sending = factsOf('build', { url: 'https://example.com/x' });
  assert.match(decide(sending, NO_RULES, scope).why, /outside address: example.com. No plan covers that/);
  assert.equal(decide(sending, await policyOf([{ action: 'allow' }]), scope).planned, true);
});

test('a plan that is over allows nothing, and changes no decision', async () => {
  await fc.assert(
    fc.property(plans, callsOf(any), rules('allow', 'ask', 'deny'), async (plan, { name, args }, given) => {
      const [call, policy] = [factsOf(name, args), await policyOf(given)];
      const after = decide(call, policy, { ...(await scopeOf(plan.tools, plan.paths)), over: 'Over.' });
      assert.deepEqual([after.action, after.planned], [decide(call, policy).action, undefined]);
    }),
    RUNS,
  );
});

test('a plan holds for the launch and the definition that were shown', async () => {
  const scope = await scopeOf(['build'], []);
  const why = (more) => decide(factsOf('build', {}, more), NO_RULES, scope).why;
  assert.equal(why({ tool: structuredClone(TOOLS.build) }), 'Plan p.');
  assert.match(why({ tool: { ...TOOLS.build, description: 'New' } }), /definition of build has changed/);
  assert.match(why({ launch: 'b' }), /started differently/);
  assert.match(why({ server: 't' }), /not one of its tools/);
});

test('terms that pass for narrower allow no call that the proposal did not', async () => {
  const path = fc.oneof(plain, pathOf('src', '*', '**', '*.ts', '[x]', '{src,lib}', '..', 'x', '~'));
  const files = fc.array(pathOf('src', 'lib', 'x', '[x]', 'a.ts', '..', '~'), { minLength: 15, maxLength: 15 });
  let accepted = 0;
  await fc.assert(
    fc.property(path, path, fc.boolean(), files, async (outer, tail, nested, tried) => {
      const inner = nested ? `${outer}/${tail}` : tail;
      const terms = (one) => ({ tools: ['write'], paths: [one], calls: 1, minutes: 1 });
      try {
        narrowed(terms(plainPath(outer, PLACES)), terms(inner), PLACES);
      } catch (error: any) {
        return assert.equal(error.code, 'invalid_arguments');
      }
      const [wide, narrow] = [await scopeOf(['write'], [outer]), await scopeOf(['write'], [inner])];
      assert.equal(plainPath(plainPath(inner, PLACES), PLACES), plainPath(inner, PLACES));
      for (const call of tried.map((file) => factsOf('write', { path: file }))) {
        if (decide(call, NO_RULES, narrow).planned && ++accepted) assert.ok(decide(call, NO_RULES, wide).planned);
      }
    }),
    RUNS,
  );
  assert.ok(accepted > 100);
  const proposed = { tools: ['a', 'b'], paths: ['src'], calls: 5, minutes: 5 };
  for (const more of [
    { tools: ['c'] },
    { tools: [] },
    { paths: ['src/..'] },
    { calls: 6 },
    { calls: 0 },
    { minutes: 6 },
  ]) {
    assert.throws(() => narrowed(proposed, { ...proposed, ...more }, PLACES), { code: 'invalid_arguments' });
  }
});

test('paths are shown as they are meant, and links lead out of a plan as they do out of a rule', async (t) => {
  const box = scratch(t);
  const places = { ...PLACES, folders: [box.workspace], userHome: box.userHome };
  box.write('src/a.ts', '');
  box.write('lib/b.ts', '');
  symlinkSync(box.userHome, join(box.workspace, 'src/out'));
  symlinkSync('../lib', join(box.workspace, 'src/lib'));
  symlinkSync(box.userHome, join(box.root, 'elsewhere'));
  const shown = {
    ' ./src/ ': 'src',
    'src/**': 'src',
    '**': '.',
    '${workspaceFolder}/src': 'src',
    [join(box.workspace, 'src/*.ts')]: 'src/*.ts',
    'src/../..': box.root,
    '../elsewhere/x': join(box.userHome, 'x'),
    '~/x': join(box.userHome, 'x'),
    './~': './~',
  };
  for (const [typed, plainly] of Object.entries(shown)) assert.equal(plainPath(typed, places), plainly);
  for (const typed of ['', '!src/*', 'a\nb', 'src/*/../..']) {
    assert.throws(() => plainPath(typed, places), { code: 'invalid_arguments' });
  }

  const locate = locator(() => [box.workspace], box.userHome);
  const why = async (paths, path) =>
    decide(factsOf('write', { path }, { places }, locate), NO_RULES, await scopeOf(['write'], paths, places)).why;
  assert.equal(await why(['src'], 'src/new/c.ts'), 'Plan p.');
  assert.equal(await why(['app/[id]/*.{ts,tsx}'], 'app/[id]/page.tsx'), 'Plan p.');
  assert.equal(await why(['*.md'], 'README.md'), 'Plan p.');
  assert.match(await why(['app/[id]/*.ts'], 'app/i/page.ts'), /^Outside/);
  assert.match(await why(['src'], 'src/lib/b.ts'), /src\/lib\/b.ts \(which leads to .*workspace\/lib\/b.ts\) is not/);
  assert.match(await why(['src', 'src/out'], 'src/out/x'), /which leads to .*user\/x/);
  assert.match(await why(['src'], 'src/out/../a.ts'), /^Outside/);
  assert.match(
    await why(
      ['src'],
      Array.from({ length: 201 }, (_, n) => `src/${n}`),
    ),
    /at most 200 files/,
  );
});

test('a plan whose time is up gives no call, though its timer has not fired', () => {
  let ends = 0;
  const view: any = { approvedAt: Date.now() - 60_001, minutes: 1, calls: 5 };
  const plan = new RunningPlan(view, { id: 'p', tools: [], paths: [] }, () => ends++);
  assert.deepEqual([plan.spend(), plan.spend(), view.end.why, ends], [false, false, 'time', 1]);
  assert.match(plan.scope.over!, /1 minute, and that time is up/);
});
