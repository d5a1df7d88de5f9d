import assert from 'node:assert/strict';
import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { estimateTokenCount } from 'tokenx';
import { Folders } from '../../src/workspace/folders.ts';
import { Ripgrep } from '../../src/workspace/ripgrep.ts';
import { Changes } from '../../src/workspace/symbols/changes.ts';
import { findSymbol } from '../../src/workspace/symbols/findSymbol.ts';
import { Parsers } from '../../src/workspace/symbols/parse.ts';
import { SymbolIndex } from '../../src/workspace/symbols/symbolIndex.ts';
import { SHOWS_ALL } from '../../src/workspace/tool.ts';
import { ROOT, scratch } from '../support/scratch.ts';
import { connectWorkspace, writeFiles } from '../support/workspace.ts';

const SOURCES = {
  'a.ts':
    '// é 😀 push\nexport class Stack<T> {\n  push(item: T) {}\n}\nexport const make = () => new Stack().push("push");',
  'a.tsx': 'export function View() {}\nconst shown = <View />;',
  'a.js': '\ufeffclass Stack {\r\n  push() {}\r\n}\r\nexports.make = function () { new Stack().push(); };',
  'a.py': 'LIMIT = 1\nclass Stack:\n    def push(self): pass\nStack().push()  # push',
  'a.go':
    'package a\ntype Stack struct{}\nfunc (s *Stack) push() {}\nfunc make() { var (local Stack); local.push() }\nvar (Top int)',
  'a.rs': 'struct Stack;\nimpl Stack {\n    fn push(&self) {}\n}\nfn make() { Stack.push() }',
  'A.java': 'class Stack {\n  void push() {}\n  void make() { push(); }\n}',
  'a.cpp': 'struct Stack { int &push(); };\nint &Stack::push() {}\nvoid make(struct Stack s) { s.push(); }',
};

test('definitions and references in each language, and a map within its budget', async (t) => {
  const box = scratch(t);
  writeFiles(box, {
    ...SOURCES,
    'package.json': { dependencies: { preact: '1' } },
    'go.mod': 'module a\ngo 1.21\nrequire (\n\texample.com/x v1.0.0\n\texample.com/y v1.0.0 // indirect\n)\n',
    'Cargo.toml': '[dependencies]\nserde = "1"\n',
    'pyproject.toml': '[project]\ndependencies = ["httpx>=1"]\n',
    'pom.xml': '<project><dependency><artifactId>junit</artifactId></dependency></project>',
  });
  const { ok, refused } = await connectWorkspace(box);
  const places = async (query) => (await ok('search_symbol', { query })).match(/^\S+:\d+:( \[.*?\])?/gm);
  assert.deepEqual(await places('Stack.push'), [
    'A.java:2: [method in Stack]',
    'a.cpp:2: [function in Stack]',
    'a.go:3: [method in Stack]',
    'a.js:2: [method in Stack]',
    'a.py:3: [function in Stack]',
    'a.rs:3: [function in Stack]',
    'a.ts:3: [method in Stack]',
    'a.cpp:1: [member in Stack]',
    'A.java:3:',
    'a.cpp:3:',
    'a.go:4:',
    'a.js:4:',
    'a.py:4:',
    'a.rs:5:',
    'a.ts:5:',
  ]);
  assert.match(
    await ok('search_symbol', { query: 'Stack' }),
    /^Stack: 7 definitions, and 9 references in 6 files\.\nBy folder/,
  );
  assert.match(await ok('search_symbol', { query: 'make' }), /^make: 6 definitions/);
  assert.match(await ok('search_symbol', { query: 'local' }), /^local: 0 definitions/);
  assert.deepEqual(await places('Top'), ['a.go:5: [variable]']);
  assert.deepEqual(await places('View'), ['a.tsx:1: [function]', 'a.tsx:2:']);
  assert.deepEqual(await places('limi'), ['a.py:1: [variable]']);
  assert.match(await refused('search_symbol', { query: 'a b' }), /not a name/);

  const map = await ok('repo_map');
  for (const line of [
    'package.json: preact',
    'go.mod: example.com/x',
    'Cargo.toml: serde',
    'pyproject.toml: httpx',
    'pom.xml: junit',
    'a.tsx: View(), shown',
  ]) {
    assert.ok(map.split('\n').includes(line), `${line} in ${map}`);
  }
  for (let n = 0; n < 100; n++)
    box.write(`lib/part${n}/file.ts`, `export function partNumber${n}() { partNumber7(); }`);
  const small = await ok('repo_map', { maxTokens: 300 });
  assert.ok(estimateTokenCount(small) <= 300);
  assert.match(small, /\nlib\/ 100\n[^]*symbols:\nlib\/part7\/file.ts: partNumber7\(\)\n/);
});

for (const watching of [true, false]) {
  test(`no answer is stale after an edit, ${watching ? 'with' : 'without'} watches`, async (t) => {
    const box = scratch(t);
    const at = (path) => join(box.workspace, path);
    const definition = 'def wanted(): pass\n';
    for (let n = 0; n < 30; n++) box.write(`many/${n}.py`, 'x = 1\n');
    writeFiles(box, { 'a.py': definition, '.gitignore': 'ignored/\n', 'ignored/a.py': definition });
    mkdirSync(at('empty/deep'), { recursive: true });
    const folders = new Folders([box.workspace], box.home);
    const changes = new Changes(folders.roots, watching && process.platform === 'linux');
    const index = new SymbolIndex(
      folders,
      new Ripgrep(folders, [ROOT]),
      new Parsers(join(ROOT, 'dist/grammars')),
      () => false,
      changes,
    );
    const { signal } = new AbortController();
    const search = () => findSymbol(folders, index, { query: 'wanted' }, { signal, shows: SHOWS_ALL });
    const steps: Array<[() => unknown, string[]]> = [
      [() => undefined, ['a.py:1']],
      [() => box.write('a.py', definition.replace('wanted', 'wonted')), []],
      [() => renameSync(box.write('a.tmp', `\n${definition}`), at('a.py')), ['a.py:2']],
      [() => rmSync(at('a.py')), []],
      [() => box.write('empty/deep/b.py', definition), ['empty/deep/b.py:1']],
      [() => renameSync(at('empty'), at('moved')), ['moved/deep/b.py:1']],
      [() => box.write('moved/deep/b.py', `\n${definition}`), ['moved/deep/b.py:2']],
      [
        () => (rmSync(at('moved'), { recursive: true }), box.write('moved/deep/b.py', definition)),
        ['moved/deep/b.py:1'],
      ],
      [() => box.write('moved/deep/b.py', ''), []],
      [() => box.write('.gitignore', ''), ['ignored/a.py:1']],
      [() => box.write('ignored/a.py', `\n${definition}`), ['ignored/a.py:2']],
      [() => box.write('.gitignore', 'ignored/\n'), []],
      [() => (rmSync(box.workspace, { recursive: true }), box.write('c.py', definition)), ['c.py:1']],
      [() => box.write('c.py', `\n${definition}`), ['c.py:2']],
    ];
    for (const [step, expected] of steps) {
      step();
      assert.deepEqual((await search()).match(/^\S+:\d+/gm) ?? [], expected, String(step));
    }
    box.write('huge.py', definition.repeat(60_000));
    assert.match(await search(), /Not indexed, being over 1.0 MB or unreadable: 1 file, such as huge.py/);
  });
}
