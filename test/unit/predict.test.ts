import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { relative, resolve } from 'node:path';
import { test } from 'node:test';
import { applyFileEdits } from '@modelcontextprotocol/server-filesystem/dist/lib.js';
import { createTwoFilesPatch } from 'diff';
import * as fc from 'fast-check';
import { patchPaths } from '../../src/base/patch/parse.ts';
import { predictChanges } from '../../src/records/undo/predict.ts';
import { scratch } from '../support/scratch.ts';

function setUp(t) {
  const box = scratch(t);
  const predict = async (tool, args) =>
    (await predictChanges(tool, args, (path) => resolve(box.workspace, path))).map((change) => ({
      ...change,
      path: relative(box.workspace, change.path),
      ...(change.movedTo && { movedTo: relative(box.workspace, change.movedTo) }),
    }));
  return { ...box, predict };
}

const text = fc
  .array(fc.constantFrom('a', 'b', ' ', '  ', '\t', '\n', '\n', '\r\n', '$&', '\ufeff'), { maxLength: 10 })
  .map((parts) => parts.join(''));

test('edits come out as the official filesystem server applies them', async (t) => {
  const { predict, write, read } = setUp(t);
  const edits = fc.array(fc.record({ oldText: text, newText: text }), { minLength: 1, maxLength: 2 });
  let applied = 0;
  const property = fc.property(text, edits, fc.boolean(), async (start, list, reindented) => {
    const content = start + (reindented ? list[0].oldText.replaceAll('\n', '\n   ') : '');
    const file = write('f', content);
    const [change] = await predict('edit_file', { path: 'f', edits: list });
    const worked = await applyFileEdits(file, list).then(
      () => ++applied,
      () => false,
    );
    assert.deepEqual([change.before, change.after], [content, worked ? read('f') : undefined]);
    if (!worked) assert.match(change.note!, /is not in the file/);
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
  assert.ok(applied > 100);
});

test('the argument shapes of common file servers', async (t) => {
  const { predict, write } = setUp(t);
  write('f', 'a a\r\n');
  const modify = (after) => [{ path: 'f', kind: 'modify', before: 'a a\r\n', after }];
  for (const [tool, args, expected] of [
    ['write_file', { path: 'f', content: 'x' }, modify('x')],
    ['createFile', { filePath: 'n', contents: '' }, [{ path: 'n', kind: 'create', after: '' }]],
    ['editor', { command: 'create', path: 'f', file_text: 'x' }, modify('x')],
    ['write_file', { path: 'f', content: 'x', mode: 'append' }, modify('a a\r\nx')],
    ['write_files', { files: [{ path: 'f', content: 'x' }] }, modify('x')],
    ['Edit', { file_path: 'f', old_string: 'a', new_string: '$&' }, modify('$& a\r\n')],
    ['Edit', { file_path: 'f', old_string: 'a', new_string: 'b', replace_all: true }, modify('b b\r\n')],
    ['move_file', { source: 'f', destination: 'g' }, [{ ...modify('a a\r\n')[0], kind: 'move', movedTo: 'g' }]],
    ['copy_file', { source: 'f', destination: 'g' }, [{ path: 'g', kind: 'create', after: 'a a\r\n' }]],
    ['delete_file', { path: 'f' }, [{ path: 'f', kind: 'delete', before: 'a a\r\n' }]],
    ['create_directory', { path: 'd' }, [{ path: 'd', kind: 'create', note: 'A new folder.' }]],
    ['create_directory', { path: '.' }, []],
    ['delete_lines', { path: 'f', start: 1 }, []],
    ['write_file', { path: 'f', content: 'eA==', encoding: 'base64' }, []],
    ['search', { path: 'f', text: 'a' }, []],
    ['write_file', { path: 7, content: null, edits: [null], files: [1] }, []],
  ] as const) {
    assert.deepEqual(await predict(tool, args), expected, `${tool} ${JSON.stringify(args)}`);
  }
  const [dry] = await predict('edit_file', { path: 'f', edits: [{ oldText: 'a', newText: 'b' }], dryRun: true });
  assert.deepEqual([dry.dryRun, dry.after], [true, dry.before]);
});

test('what cannot be shown says why', async (t) => {
  const { predict, write } = setUp(t);
  write('binary', Buffer.from([0xff, 0]));
  write('large', 'x'.repeat(3e6));
  write('rows', 'a\n'.repeat(300_000));
  const noteOf = async (tool, args) => (await predict(tool, args))[0].note!;
  assert.match(await noteOf('write_file', { path: 'binary', content: 'x' }), /Not UTF-8/);
  assert.match(await noteOf('write_file', { path: 'large', content: 'x' }), /Too large/);
  assert.match(await noteOf('write_file', { path: 'new', content: 'x'.repeat(3e6) }), /Too large/);
  assert.match(await noteOf('delete_file', { path: 'missing' }), /no such file/);
  assert.match(await noteOf('move_file', { source: 'binary', destination: 'large' }), /already exists/);
  assert.match(await noteOf('edit', { path: 'rows', old: 'a', new: 'x'.repeat(1e5), replaceAll: true }), /Too large/);
  const endless = [{ oldText: `${' a\n'.repeat(100_000)}b`, newText: '' }];
  assert.match(await noteOf('edit_file', { path: 'rows', edits: endless }), /too much to preview/);
});

test('a unified patch gives the text that it was made from', async (t) => {
  const { predict, write } = setUp(t);
  const lines = fc.array(fc.constantFrom('a\n', 'b\n', '\n', '-- x\n', '++ y\n', 'end')).map((all) => all.join(''));
  const property = fc.property(lines, lines, async (before, after) => {
    fc.pre(before !== after);
    write('src/f', before);
    const patch = createTwoFilesPatch('a/src/f', 'b/src/f', before, after);
    assert.deepEqual(patchPaths(patch), ['src/f']);
    assert.deepEqual(await predict('apply_patch', { patch }), [{ path: 'src/f', kind: 'modify', before, after }]);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("Git's own patch: created, deleted, renamed and oddly named files", async (t) => {
  const { predict, write, workspace, env } = setUp(t);
  const git = (...args) => execFileSync('git', args, { cwd: workspace, env, encoding: 'utf8' });
  for (const name of ['gone', 'old name', 'é']) write(name, `${name}\n`);
  git('init', '-q', '-b', 'main');
  git('add', '.');
  const before = git('write-tree').trim();
  git('mv', 'old name', 'new name');
  git('rm', '-qf', 'gone');
  write('é', 'changed\n');
  write('made', 'fresh content\n');
  git('add', '.');
  const patch = git('diff', '--cached', '-M', before);
  git('read-tree', '--reset', '-u', before);
  assert.deepEqual(patchPaths(patch).sort(), ['gone', 'made', 'new name', 'old name', 'é']);
  assert.deepEqual(await predict('git_apply', { diff: patch }), [
    { path: 'gone', kind: 'delete', before: 'gone\n' },
    { path: 'made', kind: 'create', after: 'fresh content\n' },
    { path: 'old name', kind: 'move', movedTo: 'new name', before: 'old name\n', after: 'old name\n' },
    { path: 'é', kind: 'modify', before: 'é\n', after: 'changed\n' },
  ]);
});

test('patches without headers, with an envelope, or that do not fit', async (t) => {
  const { predict, write } = setUp(t);
  write('f', 'x\none\nx\n');
  const afterOf = async (args) => (await predict('patch', args)).map(({ path, after, note }) => [path, after ?? note]);
  assert.deepEqual(await afterOf({ path: 'f', diff: '@@ -2 +2 @@\n-one\n+two\n' }), [['f', 'x\ntwo\nx\n']]);
  const input = '*** Begin Patch\n*** Update File: f\n@@ one\n-x\n+y\n*** Add File: g\n+new\n*** End Patch\n';
  assert.deepEqual(patchPaths(input), ['f', 'g']);
  assert.deepEqual(await afterOf({ input }), [
    ['f', 'x\none\ny\n'],
    ['g', 'new\n'],
  ]);
  assert.match((await afterOf({ patch: '--- f\n+++ f\n@@ -1 +1 @@\n-no\n+y\n' }))[0][1]!, /does not fit/);
  assert.deepEqual(await afterOf({ patch: '--- f\n+++ f\n@@ -1,9 +1 @@\n-x\n+y\n' }), [['f', 'y\none\nx\n']]);
  assert.deepEqual(patchPaths('--- \ntitle: x\n---\n+++ b\nprose'), []);
});
