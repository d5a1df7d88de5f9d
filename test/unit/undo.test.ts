import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { Audit } from '../../src/records/audit/audit.ts';
import { predictChanges } from '../../src/records/undo/predict.ts';
import { checkpointStates } from '../../src/records/undo/shelf.ts';
import { UndoStore } from '../../src/records/undo/store.ts';
import { auditEntries } from '../support/records.ts';
import { eventually, scratch } from '../support/scratch.ts';

function setUp(t, maxBytes?) {
  const box = scratch(t);
  const audit = new Audit({ home: box.home });
  box.defer(() => audit.close());
  const storeIn = (folder) => new UndoStore({ home: box.home, maxBytes, audit, folders: () => [folder] });
  const store = storeIn(box.workspace);
  const at = (path) => resolve(box.workspace, path);
  const keep = async (id, paths, tool = '', args = {}) =>
    store.keep(id, paths.map(at), await predictChanges(tool, args, at));
  const call = async (id, paths, act, tool?, args?) => {
    const checkpoint = await keep(id, paths, tool, args);
    act();
    return checkpoint.settle(true);
  };
  return { ...box, store, storeIn, at, keep, call };
}

function picture(folder) {
  return Object.fromEntries(
    fs.readdirSync(folder).map((name) => {
      const path = join(folder, name);
      const stats = fs.lstatSync(path);
      if (stats.isSymbolicLink()) return [name, fs.readlinkSync(path)];
      return [name, [stats.mode, stats.isDirectory() ? picture(path) : fs.readFileSync(path, 'hex')]];
    }),
  );
}

test('any change to a folder is undone exactly, and undoing the undo makes it again', async (t) => {
  const { store, at, call } = setUp(t);
  const { tree } = fc.letrec((tie) => ({
    tree: fc.dictionary(fc.constantFrom('a', 'a b', 'é', '.c'), tie('node')),
    node: fc.oneof(
      { maxDepth: 2 },
      fc.record({ bytes: fc.uint8Array({ maxLength: 3 }), mode: fc.constantFrom(0o644, 0o755, 0o400) }),
      fc.record({ link: fc.constantFrom('a', '..', 'nowhere') }),
      fc.record({ inside: tie('tree'), mode: fc.constantFrom(0o755, 0o700) }),
    ),
  }));
  const plant = (folder, nodes) => {
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(folder);
    for (const [name, { bytes, link, inside, mode }] of Object.entries<any>(nodes)) {
      const path = join(folder, name);
      if (link) fs.symlinkSync(link, path);
      else if (bytes) fs.writeFileSync(path, bytes);
      else plant(path, inside);
      if (mode) fs.chmodSync(path, mode);
    }
  };
  let run = 0;
  const property = fc.property(tree, tree, async (from, to) => {
    const id = `call-${run++}-`;
    plant(at('root'), from);
    const before = picture(at('root'));
    const effect = await call(id, ['root'], () => plant(at('root'), to));
    const after = picture(at('root'));
    if (!effect.undoable) return assert.deepEqual(after, before);
    const undone = await store.undo(id);
    assert.deepEqual(picture(at('root')), before);
    await store.undo(undone.id);
    assert.deepEqual(picture(at('root')), after);
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test('created, moved and linked files, latest first, each undo in the audit', async (t) => {
  const { store, at, call, write, read, workspace, home } = setUp(t);
  write('real.txt', 'one');
  write('dir/inner.txt', 'inner');
  fs.symlinkSync('real.txt', at('link.txt'));
  const before = picture(workspace);
  assert.deepEqual(await call('1', ['link.txt'], () => write('link.txt', 'two')), {
    changed: [{ path: at('real.txt'), kind: 'modify' }],
    undoable: true,
  });
  await call('2', ['new/deep/file.txt'], () => write('new/deep/file.txt', 'new'));
  const moved = await call('3', ['real.txt', 'moved.txt'], () => fs.renameSync(at('real.txt'), at('moved.txt')));
  assert.deepEqual(moved.changed, [{ path: at('real.txt'), kind: 'move' }]);
  await call('4', ['dir', 'other'], () => fs.renameSync(at('dir'), at('other')));
  await call('5', ['moved.txt'], () => undefined);
  const [change] = await store.changes('1');
  const { before: old, after: next } = await change.load();
  assert.deepEqual([old, next], ['one', 'two']);

  for (const id of ['4', '3', '2', '1']) assert.equal((await store.undo()).callId, id);
  assert.deepEqual(picture(workspace), before);
  assert.equal(read('link.txt'), 'one');
  await assert.rejects(store.undo(), { code: 'not_found' });
  await assert.rejects(store.undo('1'), /already undone/);
  const audited = (await auditEntries(home)).map(({ tool, undoes, outcome }) => `${tool} ${undoes} ${outcome}`);
  assert.deepEqual(audited, ['undo 4 ok', 'undo 3 ok', 'undo 2 ok', 'undo 1 ok']);
});

test('a later change to any file refuses the whole undo, and force keeps what it replaces', async (t) => {
  const { store, call, write, read, workspace } = setUp(t);
  write('a', 'a1');
  write('b', 'b1');
  await call('x', ['a', 'b'], () => [write('a', 'a2'), write('b', 'b2')]);
  write('b', 'mine');
  const before = picture(workspace);
  await assert.rejects(store.undo('x'), { code: 'undo_conflict', message: /\/b changed after the call/ });
  assert.deepEqual(picture(workspace), before);
  const forced = await store.undo('x', { force: true });
  assert.deepEqual([read('a'), read('b')], ['a1', 'b1']);
  await store.undo(forced.id);
  assert.deepEqual(picture(workspace), before);
});

test('a call counts as undone only while its undo stands', async (t) => {
  const { store, call, write, read, home } = setUp(t);
  write('f', 'old');
  await call('x', ['f'], () => write('f', 'new'));
  let id = 'x';
  for (const expected of ['old undone', 'new changed', 'old undone', 'new changed']) {
    ({ id } = await store.undo(id));
    assert.equal(`${read('f')} ${checkpointStates(home).get('x')}`, expected);
  }
  assert.equal((await store.undo()).callId, 'x');
});

test('what was put in a created folder since is never removed', async (t) => {
  const { store, at, call, write, read } = setUp(t);
  await call('folder', ['made'], () => fs.mkdirSync(at('made')));
  write('made/mine', 'mine');
  await assert.rejects(store.undo('folder'), { code: 'undo_conflict' });
  await call('parent', ['up/file'], () => write('up/file', 'x'));
  write('up/mine', 'mine');
  await store.undo('parent');
  assert.deepEqual([read('made/mine'), fs.readdirSync(at('up'))], ['mine', ['mine']]);
});

test('undo does not write through a folder that has become a link', async (t) => {
  const { store, at, call, write } = setUp(t);
  write('dir/file', 'x');
  await call('x', ['dir/file'], () => fs.rmSync(at('dir/file')));
  fs.renameSync(at('dir'), at('elsewhere'));
  fs.symlinkSync('elsewhere', at('dir'));
  await assert.rejects(store.undo('x', { force: true }), /has become a link/);
  assert.deepEqual(fs.readdirSync(at('elsewhere')), []);
});

test('an undo that fails part of the way is rolled back', async (t) => {
  const { store, call, write, workspace, home } = setUp(t);
  write('a', 'a1');
  write('z', 'z1');
  await call('x', ['a', 'z', 'new'], () => [write('a', 'a2'), write('z', 'z2'), write('new', 'n')]);
  const folder = join(home, 'undo', fs.readdirSync(join(home, 'undo'))[0]);
  for (const name of fs.readdirSync(folder)) {
    assert.equal(fs.statSync(join(folder, name)).mode & 0o777, 0o600);
    if (fs.readFileSync(join(folder, name), 'utf8') === 'z1') fs.writeFileSync(join(folder, name), 'damaged');
  }
  const before = picture(workspace);
  await assert.rejects(store.undo('x'), /Nothing was undone\. The kept copy .*undo.* is damaged/);
  assert.deepEqual(picture(workspace), before);
  assert.equal((await auditEntries(home))[0].outcome, 'failed');
});

test('a success that changed nothing, or not what was predicted, is flagged', async (t) => {
  const { at, call, keep, write } = setUp(t);
  const flagOf = async (paths, act, tool, args) => (write('f', 'old'), (await call('x', paths, act, tool, args)).flag);
  const args = { path: 'f', content: 'new' };
  const idle = () => undefined;
  assert.equal(await flagOf(['f'], () => write('f', 'new'), 'write_file', args), undefined);
  assert.equal(await flagOf(['f'], idle, 'write_file', args), 'no-change');
  assert.equal(await flagOf(['f'], () => write('f', 'other'), 'write_file', args), 'differs');
  assert.equal(await flagOf(['f', 'g'], () => [write('f', 'new'), write('g', '')], 'write_file', args), 'differs');
  assert.equal(await flagOf(['f'], () => write('f', ''), 'delete_file', { path: 'f' }), 'differs');
  assert.equal(await flagOf(['f'], () => write('f', 'any'), 'format', { path: 'f' }), undefined);
  assert.equal(await flagOf(['.'], idle, 'run', { cwd: '.' }), undefined);
  assert.equal(await flagOf(['f'], idle, 'write_file', { ...args, dryRun: true }), undefined);
  assert.equal(await flagOf(['f'], () => write('f', 'new'), 'write_file', { ...args, dryRun: true }), 'differs');
  const move = { source: 'f', destination: 'a/b' };
  assert.equal(
    await flagOf(['f', 'a/b'], () => [fs.rmSync(at('f')), write('a/b', 'old')], 'move_file', move),
    undefined,
  );
  assert.equal((await (await keep('y', ['f'], 'write_file', args)).settle(false)).flag, undefined);
});

test('the copy of a call that was never answered is kept', async (t) => {
  const { store, keep, write, read } = setUp(t);
  write('f', 'old');
  const checkpoint = await keep('x', ['f'], 'write_file', { path: 'f', content: 'new' });
  await assert.rejects(store.undo('x'), /still running/);
  await checkpoint.settle(undefined);
  await assert.rejects(store.undo(), { code: 'not_found' });
  write('f', 'perhaps by the user');
  await assert.rejects(store.undo(), { code: 'not_found' });
  await assert.rejects(store.undo('x'), { code: 'undo_conflict', message: /never finished/ });
  write('f', 'new');
  await store.undo();
  assert.equal(read('f'), 'old');
});

test('a write that keeps the size and time of an old file is still seen', async (t) => {
  const { call, write } = setUp(t);
  const files = ['dir/touched', 'dir/untouched'].map((name) => write(name, 'old'));
  for (const file of files) fs.utimesSync(file, 1, 1);
  await eventually(() => Date.now() - fs.statSync(files[1]).ctimeMs > 2600);
  const { changed } = await call('x', ['dir'], () => fs.utimesSync(write(files[0], 'new'), 1, 1));
  assert.deepEqual(changed, [{ path: files[0], kind: 'modify' }]);
});

test('the default is the latest call of this workspace', async (t) => {
  const { store, storeIn, call, write, userHome } = setUp(t);
  await call('here', ['f'], () => write('f', 'x'));
  const theirs = await storeIn(userHome).keep('there', [join(userHome, 'g')], []);
  write(join(userHome, 'g'), 'x');
  await theirs.settle(true);
  assert.deepEqual([await store.latest(), await storeIn(userHome).latest()], ['here', 'there']);
  assert.equal((await store.undo('the')).callId, 'there');
});

test('limits are told beforehand, and a call past them is not undone in part', async (t) => {
  const { store, at, call, write, read } = setUp(t, 100_000);
  write('big/file', 'x'.repeat(60_000));
  write('big/small', 'old');
  execFileSync('mkfifo', [at('pipe')]);
  assert.equal(await store.limitsFor([at('big/small'), at('missing')]), undefined);
  assert.match((await store.limitsFor([at('big')]))!, /big can't be undone: undo keeps at most 48.8 KB/);
  assert.match((await store.limitsFor([at('pipe')]))!, /not an ordinary file/);

  assert.ok((await call('inside', ['big', 'big/small', 'pipe'], () => write('big/small', 'new'))).undoable);
  await store.undo();
  assert.equal(read('big/small'), 'old');
  const moved = await call('move', ['big', 'moved'], () => fs.renameSync(at('big'), at('moved')));
  assert.deepEqual([moved.undoable, moved.changed.map(({ kind }) => kind).sort()], [false, ['create', 'delete']]);
  await assert.rejects(store.undo(), { code: 'limit_exceeded' });
});

test('the oldest checkpoints go when the store is full, but not one whose call is running', async (t) => {
  const { call, keep, write, home } = setUp(t, 100_000);
  await keep('running', ['other']);
  for (let index = 0; index < 10; index++) await call(`${index}`, ['f'], () => write('f', `${index}`.repeat(10_000)));
  assert.deepEqual([...checkpointStates(home).keys()], ['running', '7', '8', '9']);
});
