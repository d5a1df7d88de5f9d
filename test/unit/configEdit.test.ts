import assert from 'node:assert/strict';
import { chmodSync, lstatSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { editJsonc } from '../../src/config/edit.ts';
import { parseJsonc } from '../../src/config/jsonc.ts';
import { skim } from '../../src/config/skim.ts';
import { applyJsonEdits } from '../../src/config/textEdit.ts';
import { watchFiles } from '../../src/config/watch.ts';
import { eventually, scratch } from '../support/scratch.ts';

const plain = (value) => JSON.parse(JSON.stringify(value));
const key = fc.oneof(fc.constantFrom('a', 'b', 'wanted', '__proto__'), fc.string());
const { object } = fc.letrec<any>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(1, true, '', '"//,]}\\', '文/*'),
    tie('object'),
    fc.array(tie('value'), { maxLength: 3 }),
  ),
  object: fc.dictionary(key, tie('value'), { maxKeys: 3 }).map(plain),
}));
const gaps = fc.array(fc.constantFrom('', ' ', '\n  ', '\r\n\t', '/* kept, "} */', '// kept ,]\n'), { minLength: 1 });

/** JSONC for a value, with the given white space and comments between its tokens. */
function spell(value, between: string[], trailing: boolean) {
  let used = 0;
  const gap = () => between[used++ % between.length];
  const write = (item) => {
    if (typeof item !== 'object') return JSON.stringify(item);
    const list = Array.isArray(item);
    const members = Object.entries(item).map(
      ([name, inner]) => `${gap()}${list ? '' : `${JSON.stringify(name)}${gap()}:`}${write(inner)}${gap()}`,
    );
    return `${list ? '[' : '{'}${members.join(',')}${trailing && members.length > 0 ? ',' : ''}${gap()}${list ? ']' : '}'}`;
  };
  return write(value);
}

test('any edit of any file gives the right value and keeps the comments around it', async () => {
  const change = fc.record({
    choices: fc.array(fc.nat(), { minLength: 1, maxLength: 3 }),
    kind: fc.constantFrom('set', 'insert', 'remove'),
  });
  await fc.assert(
    fc.property(object, gaps, fc.boolean(), change, (value, between, trailing, { choices, kind }) => {
      const text = spell(value, between, trailing);
      assert.deepEqual(parseJsonc(text).value, value);
      const expected = plain(value);
      const path: any[] = [];
      let [parent, target] = [expected, expected];
      for (const choice of choices) {
        if (typeof target !== 'object') break;
        parent = target;
        const steps = Array.isArray(parent) ? [...parent.keys(), parent.length] : [...Object.keys(parent), 'new'];
        path.push(steps[choice % steps.length]);
        target = parent[path.at(-1)];
      }
      const added = kind === 'remove' ? undefined : { x: [1] };
      if (Array.isArray(parent)) parent.splice(path.at(-1), kind === 'insert' ? 0 : 1, ...(added ? [added] : []));
      else if (added) Object.defineProperty(parent, path.at(-1), { value: added, enumerable: true });
      else delete parent[path.at(-1)];

      const edited = applyJsonEdits(text, [{ path, value: added, insert: kind === 'insert' }]);
      assert.deepEqual([parseJsonc(edited).errors, parseJsonc(edited).value], [[], expected]);
      const mayHoldComments = typeof target === 'object' || (kind === 'remove' && !Array.isArray(parent));
      if (!mayHoldComments) assert.equal(edited.split('kept').length, text.split('kept').length);
    }),
    { seed: 11, numRuns: 800 },
  );
});

test('skimming finds what parsing finds', async () => {
  await fc.assert(
    fc.property(object, object, gaps, (inner, outer, between) => {
      const text = spell({ ...outer, wanted: inner }, between, true);
      const { sections, error } = skim(Buffer.from(text), (path) => path.at(-1) === 'wanted').next().value!;
      const section = sections.find(({ path }) => path.join() === 'wanted')!;
      assert.deepEqual([error, parseJsonc(section.bytes.toString()).value], [undefined, inner]);
    }),
    { seed: 12, numRuns: 300 },
  );
});

test('edits look hand-made', () => {
  const before =
    '{\n\t"servers": {\n\t\t// first\n\t\t"a": 1, // about a\n\t\t// second\n\t\t"b": 2 // about b\n\t}\n}\n';
  const edit = (name, value?) => applyJsonEdits(before, [{ path: ['servers', name], value }]);
  assert.equal(edit('c', { x: 1 }), before.replace('2 // about b', '2, // about b\n\t\t"c": {\n\t\t\t"x": 1\n\t\t}'));
  assert.equal(edit('b'), before.replace('1,', '1').replace('"b": 2 ', ''));
  assert.equal(applyJsonEdits(edit('c', 3), [{ path: ['servers', 'c'], value: undefined }]), before);
  assert.equal(applyJsonEdits('// mine', [{ path: ['a', -1], value: 1 }]), '// mine\n{\n  "a": [\n    1\n  ]\n}\n');
  assert.equal(applyJsonEdits('{"a": 1, "a": 2}', [{ path: ['a'], value: undefined }]).includes('a'), false);
  assert.throws(() => applyJsonEdits('{"a": 1}', [{ path: ['a', 'b'], value: 1 }]), /"a" must be an object/);
});

test('a file keeps its mark, line ends, mode and link', async (t) => {
  const box = scratch(t);
  const real = box.write('dotfiles/mcp.json', '\uFEFF{\r\n  "a": 1\r\n}\r\n');
  const link = join(box.workspace, 'mcp.json');
  chmodSync(real, 0o664);
  symlinkSync(real, link);
  await editJsonc(link, () => [{ path: ['b'], value: [2] }]);
  assert.equal(box.read(real), '\uFEFF{\r\n  "a": 1,\r\n  "b": [\r\n    2\r\n  ]\r\n}\r\n');
  assert.deepEqual([lstatSync(link).isSymbolicLink(), statSync(real).mode & 0o777], [true, 0o664]);
});

test('edits at the same time all land, in a new user-only file', async (t) => {
  const box = scratch(t);
  const file = join(box.home, 'new/mcp.json');
  await Promise.all([0, 1, 2, 3, 4].map((value) => editJsonc(file, () => [{ path: ['list', -1], value }])));
  assert.deepEqual(new Set(JSON.parse(box.read(file)).list), new Set([0, 1, 2, 3, 4]));
  assert.equal(statSync(file).mode & 0o777, 0o600);
});

test('a file that does not parse is left alone', async (t) => {
  const box = scratch(t);
  for (const [content, message] of [
    ['{\n"a": 1\n"b": 2}', /:3: A comma/],
    [Buffer.from('{"é": 1}', 'latin1'), /not UTF-8/],
  ] as const) {
    const file = box.write('mcp.json', content);
    await assert.rejects(
      editJsonc(file, () => [{ path: ['c'], value: 3 }]),
      { code: 'invalid_config', message },
    );
    assert.equal(box.read(file), content.toString());
  }
});

test('a watch follows a file through new folders, atomic saves, removal and links', async (t) => {
  const box = scratch(t);
  const file = join(box.workspace, 'a/b/mcp.json');
  const real = box.write(join(box.userHome, 'real.json'), '1');
  const link = join(box.workspace, 'link.json');
  symlinkSync(real, link);
  let changes = 0;
  const watcher = watchFiles([file, link], () => changes++);
  box.defer(() => watcher.dispose());
  for (const step of [
    () => box.write(file, '1'),
    () => renameSync(box.write('a/b/temp', '22'), file),
    () => box.write(file, '333'),
    () => rmSync(join(box.workspace, 'a'), { recursive: true }),
    () => (mkdirSync(join(box.workspace, 'a')), box.write(file, '4')),
    () => box.write(real, '22'),
  ]) {
    const before = changes;
    step();
    await eventually(() => changes > before);
  }
});
