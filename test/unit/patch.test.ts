import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTwoFilesPatch } from 'diff';
import * as fc from 'fast-check';
import { applyFilePatch } from '../../src/base/patch/apply.ts';
import { parsePatch, patchPaths } from '../../src/base/patch/parse.ts';
import { PatchMisfit } from '../../src/base/patch/place.ts';

const HEAD = '--- a/f\n+++ b/f\n';
const apply = (text, patch) => {
  const [file, ...others] = parsePatch(patch);
  assert.deepEqual(others, []);
  return applyFilePatch(text, file, () => undefined);
};

test('an exact patch gives the text that it was made from, with any amount of context', async () => {
  const text = fc.array(fc.constantFrom('a\n', 'b\n', 'a \n', '\n', '-- x\n', '++ y\n', '@@\n', 'end'), {
    size: 'medium',
  });
  const property = fc.property(text, text, fc.nat(3), (old, next, context) => {
    const [before, after] = [old.join(''), next.join('')];
    fc.pre(before !== after);
    assert.equal(apply(before, createTwoFilesPatch('a/f', 'b/f', before, after, '', '', { context })), after);
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
});

test('wrong numbers change nothing where the lines are distinct, and line ends are kept', async () => {
  const edits = fc.array(fc.constantFrom('keep', 'keep', 'keep', 'keep', 'drop', 'add'), {
    minLength: 8,
    size: 'medium',
  });
  const property = fc.property(
    edits,
    fc.array(fc.nat(60), { minLength: 4 }),
    fc.constantFrom('\n', '\r\n'),
    (list, n, end) => {
      const side = (without) =>
        ['first\n', ...list.flatMap((edit, at) => (edit === without ? [] : `${edit} ${at}\n`))].join('');
      const [before, after] = [side('add'), side('drop')];
      const patch = createTwoFilesPatch('a/f', 'b/f', before, after).replace(
        /^@@.*/gm,
        `@@ -${n[0]},${n[1]} +${n[2]},${n[3]} @@`,
      );
      assert.equal(apply(before.replaceAll('\n', end), patch), after.replaceAll('\n', end));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('patches as models write them', () => {
  const hunk = '@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n c\n';
  for (const patch of [
    HEAD + hunk,
    `Here it is:\n\n\`\`\`diff\n${HEAD}${hunk}\`\`\`\nThat should do.`,
    (HEAD + hunk).replaceAll('\n', '\r\n'),
    `${HEAD}@@\n-b\n+B`,
    `${HEAD}@@ ... @@\na\n\n-b\n+B\nc\n\n\n`,
    `${HEAD}-b\n+B\n`,
    `${HEAD}@@\n-b\n+B\n c\n \n`,
    `${HEAD}@@ -3 +3 @@\n-b  \n+B\n`,
    `${HEAD}@@ -4 +4 @@\n-c\n+c\n@@ -3 +3 @@\n-b\n+B\n`,
    `diff --git a/f b/f\nindex 123..456 100644\n${HEAD}@@ -3 +3 @@\n-b\n+B\n-- \n2.39.5\n`,
    `--- f.orig\t2026-01-01\n+++ f\t2026-01-02\n${hunk}`,
    '*** Begin Patch\n*** Update File: f\n@@ a\n-b\n+B\n*** End Patch',
  ]) {
    assert.equal(apply('a\n\nb\nc\n', patch), 'a\n\nB\nc\n', patch);
    assert.deepEqual(patchPaths(patch), ['f'], patch);
  }
});

test('what the patch does not speak of stays: a BOM, mixed line ends, a missing last line end', () => {
  assert.equal(apply('\ufeffa\r\nb\nc', `${HEAD}@@\n-a\n+A\n b\n+n\n c\n+d\n`), '\ufeffA\r\nb\nn\nc\nd');
  assert.equal(apply('a  \nb\n', `${HEAD}@@\n a\n-b\n+c\n`), 'a  \nc\n');
});

test('a hunk that fits twice needs an exact line number or a landmark', () => {
  const text = 'def f():\n  return 1\ndef g():\n  return 1\ndef h():\n  return 1\n';
  const change = '\n-  return 1\n+  return 2\n';
  for (const header of ['@@', '@@ -3 +3 @@', '@@ def nothing']) {
    assert.throws(() => apply(text, HEAD + header + change), /ambiguous: it fits at lines 2, 4, 6\. Add context/);
  }
  for (const header of ['@@ -4 +4 @@', '@@ def g():']) {
    assert.equal(apply(text, HEAD + header + change), text.replace('g():\n  return 1', 'g():\n  return 2'));
  }
});

test('a refusal says why', () => {
  for (const [patch, why] of [
    [
      `${HEAD}@@\n a\n-x\n+y\n c\n`,
      /Hunk 1 does not fit the file\. At line 2 the file has "b" where the patch has "x"/,
    ],
    [`${HEAD}@@\n-  b\n+  y\n`, /the file has "b" where the patch has " {2}b"/],
    [`${HEAD}@@\n-b\n+y\nlost its plus\n`, /the file has "c" where the patch has "lost its plus"/],
    [`${HEAD}@@\n+y\n`, /no context lines/],
    [`${HEAD}@@\n-b\n+x\n@@\n-b\n+y\n`, /Two hunks change line 2/],
    ['--- /dev/null\n+++ b/f\n@@\n+x\n', /already exists/],
    ['--- /dev/null\n+++ b/f\n@@ -0,0 +1,2 @@\n+x\ny\n', /must start with "\+"/],
    ['--- a/f\n+++ /dev/null\n@@\n-a\n', /more lines than the patch removes/],
    ['diff --git a/f b/f\nnew file mode 120000\n--- /dev/null\n+++ b/f\n@@\n+elsewhere\n', /Links/],
    ['diff --git a/f b/f\nBinary files a/f and b/f differ\n', /Binary/],
  ] as const) {
    assert.throws(() => apply('a\nb\nc\n', patch), why);
  }
});

test('any text parses, and policy is told of every file that a part would touch', async () => {
  const lines = [
    '--- a/f',
    '+++ b/g',
    '--- /dev/null',
    '+++ /dev/null',
    '+++ h',
    'diff --git a/i b/j',
    'rename to k',
    '@@',
    '@@ -1 +1 @@',
    '-a',
    '+b',
    ' a',
    '',
    '\\ x',
    '*** Begin Patch',
    '*** Add File: l',
    '*** Move to: m',
  ];
  const property = fc.property(
    fc.array(fc.constantFrom(...lines), { size: 'medium' }),
    fc.constantFrom('\n', '\r\n'),
    (list, end) => {
      const patch = list.join(end);
      for (const file of parsePatch(patch)) {
        for (const name of [file.from, file.to]) if (name) assert.ok(patchPaths(patch).includes(name));
        try {
          applyFilePatch('a\n', file, () => undefined);
        } catch (error) {
          assert.ok(error instanceof PatchMisfit);
        }
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 400 });
});

test('a lost trailing space does not move a hunk, and numbers known to be off place nothing', () => {
  assert.equal(apply('a \nb\nx\na\nb\n', `${HEAD}@@ -1,2 +1,2 @@\n a\n-b\n+B\n`), 'a \nB\nx\na\nb\n');
  assert.equal(apply('f:\n  a \ng:\n  a\n', `${HEAD}@@ f:\n-  a\n+  b\n`), 'f:\n  b\ng:\n  a\n');
  assert.throws(
    () => apply('a\nb\nc\nd\n', `${HEAD}@@ -1 +1 @@\n-b\n+B\n@@ -3,0 +4 @@\n+x\n`),
    /Hunk 2 has no context/,
  );
});
