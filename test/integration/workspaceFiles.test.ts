import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { predictChanges } from '../../src/records/undo/predict.ts';
import { scratch } from '../support/scratch.ts';
import { connectWorkspace, writeFiles } from '../support/workspace.ts';

const create = (path, line = 'x') => `--- /dev/null\n+++ ${path}\n@@ -0,0 +1 @@\n+${line}\n`;
const edit = (path, from, to) => `--- a/${path}\n+++ b/${path}\n@@ -7,2 +7,9 @@\n-${from}\n+${to}\n`;
const rowsOf = (text) => text.split('\n\n')[1].split('\n');

test('files: reading, searching and patching', async (t) => {
  const box = scratch(t);
  const at = (path) => join(box.workspace, path);
  const outside = box.write('../outside/private.txt', 'needle outside\n');
  writeFiles(box, {
    '.gitignore': '*.log\n/src/deep/made/\n',
    '.env': 'needle=1\n',
    'keys/id_rsa': 'needle\n',
    'run.log': 'needle\n',
    'src/deep/made/x.ts': 'needle\n',
    'src/a.ts': 'use(needle);\nfunction needle() {}\n',
    'test/a.test.ts': 'needle\n'.repeat(30),
    '.github/ci.yml': 'needle\n',
    'image.bin': Buffer.from('needle\0'),
    'state/mcp.json': 'needle',
  });
  fs.symlinkSync(outside, at('link.txt'));
  fs.symlinkSync(join(box.root, 'outside'), at('door'));
  fs.symlinkSync(join(box.root, 'outside/new.txt'), at('dangling'));
  const { ok, refused } = await connectWorkspace(box, { env: { POSTERN_HOME: at('state') } });

  await t.test('no path leaves the workspace', async () => {
    const paths = [
      '../outside/private.txt',
      outside,
      'link.txt',
      'door/private.txt',
      'dangling',
      'door/../user',
      '~/x',
      `file://${outside}`,
      '.git/config',
      'state/mcp.json',
    ];
    for (const path of paths) {
      const why = /outside the workspace|not a workspace path|up from a link|own (data|state)/;
      for (const tool of ['read_file', 'list_files', 'repo_map', 'git_diff', 'git_status']) {
        assert.match(await refused(tool, { path }), why);
      }
      assert.match(await refused('grep_text', { query: 'needle', path }), why);
      assert.match(await refused('apply_patch', { patch: create(path) }), why);
      assert.match(
        await refused('apply_patch', { patch: `diff --git a/x b/y\nrename from src/a.ts\nrename to ${path}\n` }),
        why,
      );
    }
    assert.deepEqual(fs.readdirSync(join(box.root, 'outside')), ['private.txt']);
    for (const path of [at('src/a.ts'), 'test/../src/a.ts'])
      assert.match(await ok('read_file', { path }), /^src\/a.ts, lines 1-2 of 2\n1\tuse/);
  });

  await t.test(
    'a search gives totals, the best lines and a cursor, and leaves out what is ignored or secret',
    async () => {
      const first = await ok('grep_text', { query: 'needle' });
      assert.match(
        first,
        /^33 matching lines in 3 files\.\nBy folder: test\/ 30, src\/ 2, \.github\/ 1\n\nsrc\/a.ts:2: function/,
      );
      assert.match(first, /13 more\. Next cursor: "20"$/);
      const second = await ok('grep_text', { query: 'needle', cursor: '20' });
      assert.equal(new Set([...rowsOf(first), ...rowsOf(second)]).size, 33);
      for (const filter of [
        { glob: '*.log' },
        { path: '.env' },
        { path: 'keys' },
        { path: 'src/deep' },
        { path: 'image.bin' },
      ]) {
        assert.match(await ok('grep_text', { query: 'needle', ...filter }), /^No matches/);
      }
      assert.match(await ok('grep_text', { query: 'use(', path: 'src/a.ts' }), /\nsrc\/a.ts:1: use/);
      assert.match(await ok('grep_text', { query: '--version' }), /^No matches/);
      assert.match(await ok('grep_text', { query: '^f.*\\}$', regex: true }), /^1 matching line /);
      assert.match(await refused('grep_text', { query: '(', regex: true }), /unclosed group/);
      assert.match(await refused('grep_text', { query: 'needle', cursor: 'x' }), /cursor/);
      assert.match(await refused('grep_text', {}), /"query" is required/);
      assert.deepEqual(rowsOf(await ok('list_files')), [
        '.gitignore',
        'image.bin',
        '.github/ci.yml',
        'src/a.ts',
        'test/a.test.ts',
      ]);
      assert.deepEqual(rowsOf(await ok('list_files', { glob: '*.ts' })), ['src/a.ts', 'test/a.test.ts']);
    },
  );

  await t.test('a read is cut to size, and says what it cannot read', async () => {
    box.write('long.txt', `\ufeff${'a line of text\r\n'.repeat(5000)}`);
    const text = await ok('read_file', { path: 'long.txt' });
    assert.match(text, /^long.txt, lines 1-\d+ of 5000\n1\ta line of text\n[^]*call read_range with start \d+\.$/);
    assert.ok(text.length < 25_000);
    assert.equal(
      await ok('read_range', { path: 'long.txt', start: 5000, end: 6000 }),
      'long.txt, lines 5000-5000 of 5000\n5000\ta line of text',
    );
    assert.match(await refused('read_range', { path: 'long.txt', start: 5001 }), /has 5,000 lines/);
    assert.match(await refused('read_file', { path: 'image.bin' }), /binary/);
    assert.match(await refused('read_file', { path: 'src' }), /a folder/);
    assert.match(await refused('read_file', { path: 'nothing' }), /does not exist/);
  });

  await t.test('a patch writes what the approval predicts, and keeps modes', async () => {
    writeFiles(box, { 'p/run.sh': 'one\r\ntwo\r\n', 'p/gone': 'x\n', 'p/old': 'keep\nthis\n', 'p/tool': 'x\n' });
    fs.chmodSync(at('p/run.sh'), 0o750);
    fs.chmodSync(at('p/tool'), 0o640);
    const patch = [
      edit('p/run.sh', 'two', '2'),
      create('b/p/new/file'),
      '--- a/p/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n',
      'diff --git a/p/old b/p/moved\nrename from p/old\nrename to p/moved\n--- a/p/old\n+++ b/p/moved\n@@\n-this\n+that\n',
      'diff --git a/p/tool b/p/tool\nold mode 100644\nnew mode 100755\n',
      edit('p/run.sh', 'one', '1'),
    ].join('');
    const predicted = await predictChanges('apply_patch', { patch }, (path) => resolve(box.workspace, path));
    assert.match(await ok('apply_patch', { patch }), /^Changed 5 files/);
    assert.equal(predicted.length, 5);
    for (const { path, movedTo, after } of predicted) {
      assert.equal(fs.existsSync(movedTo ?? path) ? box.read(movedTo ?? path) : undefined, after);
    }
    assert.equal(box.read('p/run.sh'), '1\r\n2\r\n');
    assert.deepEqual(
      ['p/run.sh', 'p/tool'].map((path) => fs.statSync(at(path)).mode & 0o777),
      [0o750, 0o750],
    );
    assert.deepEqual(fs.readdirSync(at('p')), ['moved', 'new', 'run.sh', 'tool']);
  });

  await t.test('a patch applies all files or none', async () => {
    writeFiles(box, { 'q/a': 'a\n', 'q/twice': 'x\nx\n', 'q/latin': Buffer.from('caf\xe9\na\n', 'latin1') });
    const start = edit('q/a', 'a', 'b') + create('q/new/deep/file');
    for (const [rest, why] of [
      [edit('q/twice', 'x', 'y'), /q\/twice: Hunk 1 is ambiguous: it fits at lines 1, 2/],
      [edit('q/latin', 'a', 'b'), /not UTF-8/],
      [edit('q/none', 'a', 'b'), /no such file/],
      [create('q/twice'), /already exists/],
      [create('q/twice/below'), /EEXIST|ENOTDIR/],
      // This one fails only when the earlier files have been replaced.
      [create('q/new'), /EISDIR/],
    ] as const) {
      const text = await refused('apply_patch', { patch: start + rest });
      assert.match(text, /^No file was changed/);
      assert.match(text, why);
      assert.deepEqual([fs.readdirSync(at('q')), box.read('q/a')], [['a', 'latin', 'twice'], 'a\n']);
    }
  });
});

test("Git, resources and prompts, with none of the repository's own programs run", async (t) => {
  const box = scratch(t);
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  const git = (...args) =>
    execFileSync('git', [...identity, ...args], { cwd: box.workspace, env: box.env, stdio: 'pipe' });
  writeFiles(box, {
    'above.txt': '1\n',
    'app/a.txt': 'one\n',
    'app/.env': 'KEY=1\n',
    'app/same.txt': 'x\n',
    'app/README.md': '# App\n',
    'app/AGENTS.md': 'Be brief.\n',
  });
  const { ok, refused, client } = await connectWorkspace(box, { words: ['app'], modern: true });
  assert.match(await refused('git_status'), /not a git repository/);
  git('init', '-q', '-b', 'main');
  git('add', '.');
  assert.match(await ok('git_diff'), /^4 changed files, \+4 -0/);
  git('commit', '-qm', 'First');

  const mark = join(box.root, 'ran');
  const script = `#!/bin/sh\ntouch ${mark}\nexit 1\n`;
  const [program] = [
    '.git/marker',
    '.git/hooks/post-checkout',
    '.git/hooks/reference-transaction',
    '.git/hooks/post-index-change',
  ].map((path) => {
    fs.chmodSync(box.write(path, script), 0o755);
    return join(box.workspace, path);
  });
  for (const key of [
    'core.fsmonitor',
    'diff.external',
    'diff.x.textconv',
    'diff.x.command',
    'filter.x.y.clean',
    'filter.x.y.smudge',
  ])
    git('config', key, program);
  git('config', 'filter.x.y.required', 'true');
  writeFiles(box, {
    '.gitattributes': '* diff=x filter=x.y\n',
    'above.txt': '2\n',
    'app/.env': 'KEY=2\n',
    'app/a.txt': 'two\n',
    'app/same.txt': 'x\n',
    'app/new.txt': '',
  });

  assert.equal(
    await ok('git_status'),
    'Branch: main\n3 changed files.\nBy folder: ./ 3\n\n.env: modified\na.txt: modified\nnew.txt: untracked',
  );
  const diff = await ok('git_diff', { base: 'main' });
  assert.match(
    diff,
    /^1 changed file, \+1 -1\.\n.*\nLeft out.*: \.env\nUntracked.*: new.txt\n\ndiff --git a\/a.txt[^]*-one\n\+two$/,
  );
  assert.match(await ok('git_diff', { staged: true }), /^No changes/);
  for (const base of [`--output=${mark}`, 'HEAD:above.txt'])
    assert.match(await refused('git_diff', { base }), /not a commit/);
  for (const name of ['-f', 'a b', '@{-1}']) assert.match(await refused('create_branch', { name }), /not a valid/);
  assert.match(await refused('create_branch', { name: 'main' }), /already exists/);
  await ok('create_branch', { name: 'fix/it' });
  assert.match(await ok('git_status'), /^Branch: fix\/it/);

  const prompt = async (name, args = {}) =>
    ((await client.getPrompt({ name, arguments: args })).messages[0].content as any).text;
  assert.match(await prompt('review_change'), /conventions are in AGENTS.md[^]*\+two/);
  assert.match(await prompt('write_tests', { path: 'a.txt' }), /1\ttwo/);
  await assert.rejects(prompt('write_tests', { path: '.env' }), /source file/);
  fs.symlinkSync('../above.txt', join(box.workspace, 'app/CONTRIBUTING.md'));
  assert.deepEqual(
    (await client.listResources()).resources.map(({ uri }) => uri),
    ['workspace:///AGENTS.md', 'workspace:///README.md'],
  );
  assert.equal(((await client.readResource({ uri: 'workspace:///README.md' })).contents[0] as any).text, '# App\n');
  await assert.rejects(client.readResource({ uri: 'workspace:///.env' }));

  assert.equal(fs.existsSync(mark), false);
  assert.throws(() => git('diff'));
  assert.equal(fs.existsSync(mark), true, 'plain Git does run them');
});

test('with several folders, a relative path is in the first that has it', async (t) => {
  const box = scratch(t);
  writeFiles(box, { 'one/a.txt': 'word\n', 'two/a.txt': 'word\n', 'two/b.txt': 'old\n', 'three/c.txt': 'word\n' });
  const { ok, refused } = await connectWorkspace(box, { words: ['one', 'two'] });
  const second = join(box.workspace, 'two');
  assert.deepEqual(rowsOf(await ok('grep_text', { query: 'word' })).sort(), [
    `${second}/a.txt:1: word`,
    'a.txt:1: word',
  ]);
  await ok('apply_patch', { patch: edit('b.txt', 'old', 'new') + create('b/n.txt') });
  assert.deepEqual([box.read('two/b.txt'), box.read('one/n.txt')], ['new\n', 'x\n']);
  assert.match(await refused('read_file', { path: '../three/c.txt' }), /outside the workspace/);
});

test('a glob may start at the path, a folder is not a file, and other encodings are named', async (t) => {
  const box = scratch(t);
  writeFiles(box, { 'src/lib/a.ts': 'word\n', 'src/b.ts': 'word\n', 'odd\nname': 'rare\n' });
  fs.writeFileSync(join(box.workspace, 'old.txt'), Buffer.from('café\n', 'latin1'));
  const { ok, refused } = await connectWorkspace(box);
  for (const glob of ['lib/*.ts', 'src/lib/*.ts', './lib/', '!b.ts']) {
    assert.match(await ok('list_files', { path: 'src', glob }), /^1 file\.[^]*\nsrc\/lib\/a\.ts$/);
  }
  assert.match(await ok('grep_text', { query: 'word', path: 'src', glob: '!lib/**' }), /\n\nsrc\/b\.ts:1: word$/);
  assert.match(await ok('grep_text', { query: 'rare' }), /\n\nodd\\nname:1: rare$/);
  assert.match(await ok('read_file', { path: 'old.txt' }), /not UTF-8/);
  assert.match(await refused('apply_patch', { patch: '--- /dev/null\n+++ b/new/\n@@\n+x\n' }), /names a folder/);
});
