import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { plansOf, savePlan } from '../../src/host/plans/store.ts';
import { Audit } from '../../src/records/audit/audit.ts';
import { newOwner } from '../../src/records/owner.ts';
import { UndoStore } from '../../src/records/undo/store.ts';
import { scratch } from '../support/scratch.ts';

function setUp(t?) {
  const box = scratch(t);
  const audit = new Audit({ home: box.home });
  box.defer(() => audit.close());
  const undo = new UndoStore({ home: box.home, audit });
  const at = (path) => join(box.workspace, path);
  const tree = () =>
    readdirSync(box.workspace, { recursive: true, encoding: 'utf8' })
      .sort()
      .map((path) => (statSync(at(path)).isFile() ? `${path}=${box.read(path)}` : `${path}/`));
  return { box, undo, at, tree };
}

test('any run of writes, removals and moves is undone as one, and made again by undoing that', async () => {
  const file = fc.constantFrom('a', 'd/b', 'd/c', 'n/e/f');
  const step = fc.oneof(
    fc.tuple(fc.constant('write'), file, fc.constantFrom('x', 'y', 'a')),
    fc.tuple(fc.constant('remove'), fc.oneof(file, fc.constantFrom('d', 'n')), fc.constant('')),
    fc.tuple(fc.constant('move'), file, file),
  );
  const emptied: any = [
    ['write', 'n/e/f', 'x'],
    ['remove', 'n/e/f', ''],
  ];
  await fc.assert(
    fc.property(fc.array(step, { minLength: 2, maxLength: 6 }), async (steps) => {
      const { box, undo, at, tree } = setUp();
      try {
        for (const path of ['a', 'd/b']) box.write(path, path);
        const before = tree();
        for (const [index, [kind, path, other]] of steps.entries()) {
          const checkpoint = await undo.keep(`c${index}`, (kind === 'move' ? [path, other] : [path]).map(at), []);
          if (kind === 'write') box.write(path, other);
          else if (kind === 'remove') rmSync(at(path), { recursive: true, force: true });
          else if (existsSync(at(path))) {
            mkdirSync(dirname(at(other)), { recursive: true });
            renameSync(at(path), at(other));
          }
          await checkpoint.settle(true);
        }
        const [after, ids] = [tree(), steps.map((_, index) => `c${index}`)];
        if ((await undo.netChanges(ids)).length === 0) return assert.deepEqual(after, before);
        const { id } = await undo.undoTogether('plan', ids);
        assert.deepEqual(tree(), before);
        await undo.undo(id);
        assert.deepEqual(tree(), after);
      } finally {
        await box.remove();
      }
    }),
    { seed: 20270102, numRuns: 15, examples: [[emptied]] },
  );
});

test('calls that overlapped are no conflict, and an unanswered one counts for what was predicted', async (t) => {
  const { box, undo, at, tree } = setUp(t);
  for (const path of ['d/a', 'b', 'c']) box.write(path, 'old');
  const overlapping = [await undo.keep('one', [at('d')], []), await undo.keep('two', [at('d')], [])];
  box.write('d/a', 'new');
  for (const checkpoint of overlapping) await checkpoint.settle(true);
  const late = await undo.keep('late', [at('b'), at('c')], [{ path: at('b'), kind: 'modify', after: 'late' }]);
  await late.settle(undefined);
  box.write('b', 'late');
  box.write('c', 'mine');
  const next = await undo.keep('next', [at('b')], []);
  box.write('b', 'next');
  await next.settle(true);
  await undo.undoTogether('plan', ['one', 'two', 'late', 'next']);
  assert.deepEqual(tree(), ['b=old', 'c=mine', 'd/', 'd/a=old']);
});

test('a stored plan whose process is gone is not taken to be in force', async (t) => {
  const { home, workspace, userHome } = scratch(t);
  const save = (digit, owner, folder) => {
    const view = { id: String(digit).repeat(36), folders: [folder], approvedAt: Date.now() + digit, minutes: 30 };
    return savePlan(home, { view, owner, targets: [] } as any);
  };
  await save(1, newOwner().replace(/^\d+/, String(2 ** 31 - 1)), workspace);
  await save(2, newOwner(), workspace);
  await save(3, newOwner(), userHome);
  assert.deepEqual(
    plansOf({ home, folders: [workspace] }).map(({ view }) => view.end?.why),
    [undefined, 'interrupted'],
  );
});
