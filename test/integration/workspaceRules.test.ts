// A rule on a path also binds the built-in searches that start above it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { AGENT, openHost } from '../support/host.ts';
import { CLI, scratch } from '../support/scratch.ts';

const FILES = {
  alpha: 'src/alpha.ts',
  bravo: 'private/bravo.ts',
  charlie: 'private/deep/charlie.py',
  delta: 'privateer/delta.py',
};
const NAMES = Object.keys(FILES);
const SEARCHES = {
  grep_text: { query: 'shared' },
  list_files: {},
  search_symbol: { query: 'shared' },
  repo_map: {},
  git_status: {},
  git_diff: {},
};

function setUp(t, others: string[] = []) {
  const box = scratch(t);
  delete box.env.POSTERN_WORKSPACE_TOOLS;
  const git = (...words) => execFileSync('git', words, { cwd: box.workspace, env: box.env, stdio: 'pipe' });
  for (const [name, file] of Object.entries(FILES)) {
    box.write(file, file.endsWith('.py') ? `def ${name}():\n  shared()\n` : `function ${name}() { shared(); }\n`);
  }
  git('init');
  git('add', '.');
  symlinkSync('private', join(box.workspace, 'alias'));
  const asked: string[] = [];
  const approve = async () => (asked.push('asked'), { choice: 'once' });
  for (const file of others) box.write(join(box.root, 'second', file), 'shared\n');
  const folders = [box.workspace, ...(others.length > 0 ? [join(box.root, 'second')] : [])];
  const host = openHost(box, { approve }, { builtIn: { cli: CLI }, folders });
  const call = async (tool, args, meta?) =>
    (await host.callTool({ server: 'workspace', tool, args, caller: AGENT, meta })).result.content[0].text as string;
  const rules = (...list) => box.write(join(box.home, 'policy.json'), { rules: list });
  return { box, git, asked, call, rules };
}

const namesIn = (text: string) => NAMES.filter((name) => text.includes(name));
const deny = (args, more = {}) => ({ action: 'deny', args, ...more });

test('a search tells of just the files that the same call could name', async (t) => {
  const { call, rules } = setUp(t);
  for (const [rule, shown] of [
    [deny({ '*': { within: 'private' } }), ['alpha', 'delta']],
    [deny({ path: { within: 'alias' } }), ['alpha', 'delta']],
    [deny({ path: { glob: '*.py' } }), ['alpha', 'bravo']],
    [deny({ path: { glob: '*deep*' } }), ['alpha', 'bravo', 'delta']],
    [deny({ path: { within: 'private', glob: '**/*.ts' } }), ['alpha', 'charlie', 'delta']],
    [deny({ path: { equals: '${workspaceFolder}/src/alpha.ts' } }), ['bravo', 'charlie', 'delta']],
    [deny({ '*': { within: 'private' } }, { caller: 'another' }), NAMES],
    [deny({ '*': { within: 'private' } }, { tool: 'apply_patch' }), NAMES],
    [deny({ '*': { within: 'private' }, cursor: { equals: '20' } }), NAMES],
    [{ action: 'allow', args: { '*': { within: 'private' } } }, NAMES],
  ] as const) {
    rules(rule);
    for (const [tool, args] of Object.entries(SEARCHES)) {
      assert.deepEqual(namesIn(await call(tool, args)), shown, `${tool} under ${JSON.stringify(rule)}`);
    }
    for (const [name, path] of Object.entries(FILES)) {
      const outcome = await call('grep_text', { query: 'shared', path }).then(namesIn, ({ code }) => code);
      assert.deepEqual(outcome, shown.includes(name) ? [name] : 'denied', `${path} under ${JSON.stringify(rule)}`);
    }
  }
});

test('the answer is the same whatever a withheld file holds, and a caller has no say', async (t) => {
  const { box, call, rules } = setUp(t);
  rules(deny({ '*': { within: 'private' } }));
  const meta = { 'postern/withheld': { places: { folders: [], userHome: '/' }, rules: [] } };
  const answers = async () => [
    await call('grep_text', { query: 'guess' }, meta),
    await call('search_symbol', { query: 'guess' }, meta),
    await call('search_symbol', { query: 'gues' }, meta),
    await call('git_diff', {}, meta),
  ];
  const before = await answers();
  box.write(FILES.bravo, 'function guess() {}\n');
  box.write('private/untracked.ts', 'guess();\n');
  assert.deepEqual(await answers(), before);
  assert.match(before[0], /^No matches\.[^]*the user's rules/);
  assert.doesNotMatch(await call('read_file', { path: FILES.alpha }), /rules/);
});

test('an ask rule keeps a folder out until a search of it is approved, and a deny within it still holds', async (t) => {
  const { asked, call, rules } = setUp(t);
  rules({ action: 'ask', args: { '*': { within: 'private' } } }, deny({ '*': { within: 'private/deep' } }));
  assert.deepEqual([namesIn(await call('grep_text', { query: 'shared' })), asked.length], [['alpha', 'delta'], 0]);
  const approved = await call('grep_text', { query: 'shared', path: 'private' });
  assert.deepEqual([namesIn(approved), asked.length], [['bravo'], 1]);
});

test('in a second folder, a rule reads a path from that folder', async (t) => {
  const { call, rules } = setUp(t, ['private/deep/echo.txt', 'foxtrot.txt']);
  rules(deny({ path: { glob: 'private/*' } }), deny({ path: { glob: '*second*' } }));
  assert.deepEqual((await call('list_files', {})).match(/\w+\.txt/g), ['foxtrot.txt']);
});

test('a diff leaves out a withheld or secret file whose name is not UTF-8, and shows a rename', async (t) => {
  const { box, git, call, rules } = setUp(t);
  git('-c', 'user.name=a', '-c', 'user.email=a@example.com', 'commit', '--message=first');
  git('mv', FILES.alpha, 'src/moved.ts');
  git('mv', FILES.bravo, 'src/public.ts');
  // macOS refuses such names.
  const odd = process.platform === 'linux' ? 'latin1' : 'utf8';
  for (const name of ['private/café [1].txt', 'café.pem']) {
    writeFileSync(Buffer.concat([Buffer.from(`${box.workspace}/`), Buffer.from(name, odd)]), 'unseen\n');
  }
  git('add', '--', '.', ':!alias');
  rules(deny({ '*': { within: 'private' } }));
  const diff = await call('git_diff', {});
  assert.match(diff, /\n\ndiff --git [^]*rename to src\/moved\.ts[^]*\+\+\+ b\/src\/public\.ts/);
  assert.doesNotMatch(diff, /unseen|private/);
});
