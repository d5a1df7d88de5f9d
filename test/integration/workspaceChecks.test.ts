import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { commandsIn } from '../../src/base/workspaceServer.ts';
import { eventually, scratch } from '../support/scratch.ts';
import { connectWorkspace, writeFiles } from '../support/workspace.ts';

const own = (checks) => ['--checks', JSON.stringify({ '.': checks })];
const node = (code, ...args) => [process.execPath, '-e', code, ...args];
const isAlive = (pid) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

test("a project's npm scripts: shown, run, and refused once they have changed", async (t) => {
  const box = scratch(t);
  const scripts = { pretest: 'echo ready', test: 'npm run unit', unit: 'MODE=x node --test test/*.mjs', other: 'x' };
  writeFiles(box, {
    'package.json': { scripts },
    'test/a.mjs': `import { test } from 'node:test'; import assert from 'node:assert';
      test('adds (a; $(touch made))', () => assert.equal(process.env.MODE, 'x'));
      test('breaks', () => assert.equal(1, 2, 'one is not two'));`,
  });
  const { client, ok, refused } = await connectWorkspace(box);
  let changes = 0;
  client.setNotificationHandler('notifications/tools/list_changed', () => {
    changes++;
  });
  const shown = async (name) =>
    commandsIn((await client.listTools()).tools.find((tool) => tool.name === name)!.description);
  assert.deepEqual(await shown('run_tests'), [
    'Runs: npm run test',
    'From script pretest: echo ready',
    'From script test: npm run unit',
    'From script unit: MODE=x node --test test/*.mjs',
  ]);
  assert.match(
    await refused('run_tests'),
    /^Failed \(exit status 1\).*\n. pass 1\n. fail 1\n\nFailures:\n.*breaks[^]*one is not two[^]*[Oo]utput:/,
  );
  assert.match(await ok('run_test_case', { name: 'adds (a; $(touch made))' }), /^Passed/);
  assert.equal(existsSync(join(box.workspace, 'made')), false);
  assert.match(await refused('run_test_case', { name: 'breaks', path: 'test/a.mjs' }), /one is not two/);
  assert.match(await refused('run_test_case', { name: 'absent' }), /no test has that name/);
  for (const name of ['--require=x', '@file', 'a\nb']) assert.match(await refused('run_test_case', { name }), /option/);
  assert.match(await refused('run_linter'), /No such command/);

  box.write('package.json', { version: '2.0.0', scripts: { ...scripts, other: 'y' } });
  await ok('run_test_case', { name: 'adds' });
  assert.equal(changes, 0);
  box.write('package.json', { scripts: { ...scripts, lint: 'echo linted\n\u202e' } });
  assert.match(await refused('run_linter'), /^Nothing ran, because the command has changed/);
  await eventually(() => changes === 1);
  assert.deepEqual(await shown('run_linter'), ['Runs: npm run lint', 'From script lint: echo linted⟨U+000A⟩⟨U+202E⟩']);
});

test('two test runs go at once, the others hear their place, and cancel ends the whole tree', async (t) => {
  const box = scratch(t);
  const hold = `const { pid } = require('child_process').spawn('sleep', ['600']);
    require('fs').writeFileSync('pid-' + process.argv[1] + '-' + pid, '');`;
  const { client, call } = await connectWorkspace(box, { words: own({ testCase: node(hold, '{name}') }) });
  const started = () => Object.fromEntries(readdirSync(box.workspace).map((name) => name.split('-').slice(1)));
  const runs: Record<string, { stop: AbortController; heard: string[] }> = {};
  for (const name of 'abcd') {
    const { stop, heard } = (runs[name] = { stop: new AbortController(), heard: [] as string[] });
    call('run_test_case', { name }, { signal: stop.signal, onprogress: ({ message }) => heard.push(message) }).catch(
      () => undefined,
    );
    await eventually(() => heard.length > 0);
  }
  await eventually(() => started().a && started().b);
  assert.match(runs.c.heard[0], /place 1 in the queue/);
  assert.match(runs.d.heard[0], /place 2 in the queue/);
  runs.a.stop.abort();
  await eventually(() => started().c && /place 1/.test(runs.d.heard.at(-1)!));
  assert.deepEqual(Object.keys(started()), ['a', 'b', 'c']);
  await eventually(() => !isAlive(Number(started().a)));
  await client.close();
  await eventually(() => !Object.values(started()).map(Number).some(isAlive));
  assert.equal(started().d, undefined);
});

test('a run has a clean environment, an output limit and a time limit', async (t) => {
  const box = scratch(t);
  const checks = own({
    lint: node('console.log(JSON.stringify([process.env.API_TOKEN, process.env.CI, process.env.JAVA_HOME]))'),
    compile: node('setInterval(() => console.log("flood".repeat(20).concat("\\n").repeat(1e4)))'),
    test: node('setInterval(() => {}, 1e3)'),
  });
  const [roomy, hasty] = await Promise.all([
    connectWorkspace(box, { words: checks, env: { API_TOKEN: 'secret', JAVA_HOME: '/jdk' } }),
    connectWorkspace(box, { words: [...checks, '--time-limit-ms', '100'] }),
  ]);
  assert.match(await roomy.ok('run_linter'), /\[null,"true","\/jdk"\]$/);
  const flood = await roomy.refused('compile_check');
  assert.match(flood, /^Failed \(stopped at the output limit of 16.0 MB\)/);
  assert.ok(flood.length < 20_000);
  assert.match(await hasty.refused('run_tests'), /^Failed \(stopped at the time limit of 100 ms\)/);
  const { status, stderr } = await box.cli(['workspace', ...own({ test: 'make test' })]);
  assert.deepEqual([status, /must be a list/.test(stderr)], [2, true]);
});

test('each toolchain is found from its manifest, also one folder down', async (t) => {
  const box = scratch(t);
  writeFiles(box, {
    'api/go.mod': 'module a\n',
    'core/Cargo.toml': '[package]\nbuild = "gen.rs"\n',
    'jvm/pom.xml': '<project></project>',
    'ml/pyproject.toml': '[tool.pytest.ini_options]\naddopts = [\n  "-q",\n]\nother = 1\n',
    'web/package.json': '\ufeff{"scripts": {"test": "run-s unit:*", "unit:a": "vitest run --silent"}}',
    'web/pnpm-lock.yaml': '',
  });
  const { client } = await connectWorkspace(box);
  const { tools } = await client.listTools();
  const shown = (name) => commandsIn(tools.find((tool) => tool.name === name)!.description);
  assert.deepEqual(shown('run_tests'), [
    'Project "go:api" runs in api: go test ./...',
    'Project "cargo:core" runs in core: cargo test',
    'From Cargo.toml: build = "gen.rs"',
    'Project "maven:jvm" runs in jvm: mvn --batch-mode --no-transfer-progress test',
    'Project "python:ml" runs in ml: python3 -m pytest',
    'From pyproject.toml: addopts = [ "-q", ]',
    'Project "npm:web" runs in web: pnpm run test',
    'From script test: run-s unit:*',
    'From script unit:a: vitest run --silent',
  ]);
  assert.match(
    shown('run_test_case').at(-1)!,
    /: node_modules\/.bin\/vitest run --silent --testNamePattern=\{pattern\} \{path\}$/,
  );
});

test('the scripts of other packages are shown and pinned', async (t) => {
  const box = scratch(t);
  const scripts = { test: 'npm test --workspaces', lint: 'cd site && npm run style', build: 'turbo run build' };
  const many = Array.from({ length: 21 }, (_, at) => [`libs/x/${at + 10}/package.json`, { scripts: { build: 'b' } }]);
  writeFiles(box, {
    'package.json': { workspaces: ['apps/*'], scripts },
    'pnpm-workspace.yaml': "packages:\n  # all\n  - 'libs/**'\nother:\n  - site\n",
    'turbo.json': { tasks: { build: { dependsOn: ['^generate'] } } },
    'apps/a/package.json': { scripts: { pretest: 'echo a', test: 'jest', generate: 'gen', other: 'x' } },
    'site/package.json': { scripts: { style: 'eslint', test: 'not a member' } },
    ...Object.fromEntries(many),
  });
  const { client, refused } = await connectWorkspace(box);
  const { tools } = await client.listTools();
  const shown = (name) => commandsIn(tools.find((tool) => tool.name === name)!.description).slice(2);
  assert.deepEqual(shown('run_tests'), ['From script pretest of apps/a: echo a', 'From script test of apps/a: jest']);
  assert.deepEqual(shown('run_linter'), ['From script style of site: eslint']);
  assert.equal(shown('compile_check')[0], 'From script generate of apps/a: gen');
  assert.match(shown('compile_check').at(-1)!, /^From 3 more scripts \(digest \w+\)$/);
  box.write('libs/x/30/package.json', { scripts: { build: 'changed' } });
  assert.match(await refused('compile_check'), /^Nothing ran, because the command has changed/);
});

test('a cursor gives the rest of a run, and runs nothing', async (t) => {
  const box = scratch(t);
  const loud = `require('fs').writeFileSync('ran-' + process.pid, ''); process.exitCode = 1;
    for (let at = 1; at <= 3000; at++) console.log(at <= 25 ? 'not ok ' + at : 'ok ' + at + ' - a passing test');`;
  const { ok, refused } = await connectWorkspace(box, { words: own({ test: node(loud) }) });
  const pages = [await refused('run_tests')];
  for (let cursor; (cursor = /Next cursor: "(.+)"$/.exec(pages.at(-1)!)?.[1]);) {
    pages.push(await ok('run_tests', { cursor }));
  }
  assert.match(pages[0], /the first 20 of 25/);
  assert.match(pages[1], /The other failures:\nnot ok 21\n/);
  assert.equal(
    pages
      .slice(1)
      .join('\n')
      .match(/^ok \d+/gm)!.length,
    2975,
  );
  assert.match(await refused('run_tests', { cursor: 'gone:0' }), /not kept/);
  assert.equal(readdirSync(box.workspace).length, 1);
});
