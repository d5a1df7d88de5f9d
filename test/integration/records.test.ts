import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Audit } from '../../src/records/audit/audit.ts';
import { OK, recordOf } from '../support/records.ts';
import { eventually, filesystem, fixture, scratch } from '../support/scratch.ts';

function setUp(t) {
  const box = scratch(t);
  const log = join(box.root, 'log');
  const tools = box.write(join(box.root, 'tools.json'), [{ name: 'write_file', inputSchema: { type: 'object' } }]);
  const config = box.write(join(box.root, 'servers.json'), {
    mcpServers: { files: filesystem(box.workspace), idle: fixture('recorder.mjs', tools, log) },
  });
  const words = (server, tool, args) => ['call', server, tool, '--config', config, '--args', JSON.stringify(args)];
  const call = (server, tool, args, ...more) => box.cli([...words(server, tool, args), ...more]);
  return { ...box, log, words, call };
}

test('calls to the real filesystem server are audited, undone and verified', async (t) => {
  const { call, cli, write, read, workspace, home } = setUp(t);
  const path = write('notes.txt', 'one\r\n  two\r\n');
  const destination = join(workspace, 'moved.txt');
  await call('files', 'edit_file', { path, edits: [{ oldText: 'one\ntwo', newText: 'three' }] }, '--yes');
  await call('files', 'move_file', { source: path, destination }, '--yes');
  await call('files', 'write_file', { path, content: 'DB_PASSWORD=swordfish\n' });
  assert.equal(read('moved.txt'), 'three\n');

  const { lines, stdout } = await cli(['audit']);
  assert.deepEqual(
    lines.map(({ tool, decision, outcome, effect }) => [tool, decision, outcome, effect]),
    [
      ['edit_file', 'allow', 'ok', { changed: [{ path, kind: 'modify' }], undoable: true }],
      ['move_file', 'allow', 'ok', { changed: [{ path, kind: 'move' }], undoable: true }],
      ['write_file', 'deny', 'refused', undefined],
    ],
  );
  assert.doesNotMatch(stdout, /swordfish/);

  const early = await cli(['undo', lines[0].id, '--json']);
  assert.deepEqual([early.status, early.json.error.code], [1, 'undo_conflict']);
  assert.match((await cli(['undo'])).stdout, /moved back +".*notes\.txt"/);
  assert.equal((await cli(['undo', '--json'])).json.callId, lines[0].id);
  assert.deepEqual([read('notes.txt'), fs.existsSync(destination)], ['one\r\n  two\r\n', false]);
  const after = await cli(['audit', '--json', '--changed']);
  assert.deepEqual(
    after.lines.map(({ tool, undone }) => `${tool} ${undone}`),
    ['edit_file true', 'move_file true', 'undo undefined', 'undo undefined'],
  );

  assert.equal((await cli(['audit', 'verify'])).status, 0);
  const file = join(home, 'audit', fs.readdirSync(join(home, 'audit'))[0]);
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"deny"', '"allow"'));
  const verdict = await cli(['audit', 'verify']);
  assert.equal(verdict.status, 1);
  assert.ok(verdict.stdout.startsWith(`${file}:5: This line was edited`), verdict.stdout);
});

test('after kill -9 in the middle of a write, the call is in the audit and can be undone', async (t) => {
  const { start, words, cli, write, read, log } = setUp(t);
  const path = write('notes.txt', 'old');
  const child = start([...words('idle', 'write_file', { path, content: 'new', hang: true }), '--yes']);
  const ended = once(child, 'exit');
  t.after(() => child.kill('SIGKILL'));
  await eventually(() => fs.existsSync(log) && read(log).includes('"call"'));
  write(path, 'new');
  child.kill('SIGKILL');
  await ended;
  assert.deepEqual(
    (await cli(['audit'])).lines.map(({ outcome }) => outcome),
    ['unknown'],
  );
  assert.equal((await cli(['audit', 'verify', '--json'])).json.ok, true);
  assert.equal((await cli(['undo'])).status, 0);
  assert.equal(read(path), 'old');
});

test('a write that cannot be recorded is not sent', async (t) => {
  const { call, write, read, home, log } = setUp(t);
  write(join(home, 'audit'), 'in the way');
  const { status, json } = await call('idle', 'write_file', { path: 'a', content: 'b' }, '--yes', '--json');
  assert.deepEqual([status, json.error.code], [3, 'audit_failed']);
  assert.doesNotMatch(read(log), /"call"/);
});

test('audit filters, streams to a slow reader, and explains a bad option', async (t) => {
  const { cli, home } = scratch(t);
  const audit = new Audit({ home });
  for (let index = 0; index < 6000; index++) {
    const time = new Date(Date.UTC(2020, 0, 1) + index * 60_000).toISOString();
    audit.finish(recordOf(`${index}`, { time, tool: index % 2 ? 'read_file' : 'write_file' }), OK);
  }
  await audit.close();
  const ids = async (...args) => (await cli(['audit', ...args], { TZ: 'UTC' })).lines.map(({ id }) => Number(id));
  assert.deepEqual(await ids(), [...Array(6000).keys()]);
  assert.deepEqual(await ids('--tool', 'write_*', '--last', '2'), [5996, 5998]);
  assert.deepEqual(
    await ids('--since', '2020-01-01T23:56', '--until', '2020-01-01', '--filter', 'read_'),
    [1437, 1439],
  );
  for (const args of [['--since', 'soon'], ['--outcome', 'good'], ['check']]) {
    const { status, json } = await cli(['audit', ...args, '--json']);
    assert.deepEqual([status, json.error.code], [2, 'usage']);
  }
});
