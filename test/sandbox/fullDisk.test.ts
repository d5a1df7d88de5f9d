import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import {
  appendFileSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  statfsSync,
  statSync,
  truncateSync,
} from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { replaceFile } from '../../src/base/replaceFile.ts';
import { openWindowDoor } from '../../src/gateway/relay/windowDoor.ts';
import { Audit } from '../../src/records/audit/audit.ts';
import { verifyAudit } from '../../src/records/audit/verify.ts';
import { unlessMissing } from '../../src/records/missing.ts';
import { connectAgent, refusalOf } from '../support/agents.ts';
import { filesUnder } from '../support/files.ts';
import { inOwnNamespace } from '../support/namespace.ts';
import { recordOf } from '../support/records.ts';
import { CLI, eventually, scratch } from '../support/scratch.ts';
import { fillState } from '../support/stored.ts';
import { assertRecovery, assertRefusals } from '../support/unwritable.ts';

const PAGE = 4096;

/** Puts the state folder on a small disk of its own. */
function smallDisk(t) {
  const box = scratch(t);
  const filler = join(box.home, 'filler');
  mkdirSync(box.home);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=16m', 'tmpfs', box.home]);
  box.defer(() => execFileSync('umount', ['--lazy', box.home]));
  const room = () => statfsSync(box.home).bfree * PAGE;
  const fill = (leaving = 0) => {
    do {
      assert.throws(() => appendFileSync(filler, Buffer.alloc(17 * 1024 ** 2)), { code: 'ENOSPC' });
      // An open file keeps its pages, so a running host makes no room by removing or replacing one.
      for (const path of filesUnder(box.home)) {
        const held = unlessMissing(() => openSync(path, 'r'));
        if (held !== undefined) box.defer(() => closeSync(held));
      }
    } while (room() > 0);
    truncateSync(filler, statSync(filler).size - leaving);
  };
  return { box, fill, room, free: () => truncateSync(filler) };
}

inOwnNamespace(['--map-root-user', '--mount'], () => {
  test('when the disk fills, no write goes unrecorded, nothing is lost, and all works again afterwards', async (t) => {
    const { box, fill, free } = smallDisk(t);
    const state = await fillState(box);
    const agent = await connectAgent(box, '2.x', ['--headless'], { stderr: 'ignore' });
    // A call that lingers has a file, which goes a moment after its answer.
    const lingering = agent.call('till__charge', { n: 3, until: 'shown' });
    await eventually(() => state.find(/^.live.*json$/).length > 0);
    state.server.release('shown');
    await lingering;
    fill();

    // The audit's last page may still have room.
    let refusal;
    for (let n = 100; !refusal && n < 120; n++) refusal = refusalOf(await agent.call('till__charge', { n }));
    assert.equal(refusal.code, 'audit_failed');
    assert.match(refusal.message, /ENOSPC/);
    await assertRefusals(box, state, /ENOSPC/);

    free();
    await assertRecovery(box, state, agent);
  });

  test('a file that would only partly fit is left as it was', async (t) => {
    const { box, fill } = smallDisk(t);
    const servers = JSON.stringify({ mcpServers: { a: { command: 'a' }, b: { command: 'b' } } });
    const text = `// ${'note '.repeat(PAGE)}\n${servers}\n`;
    const file = box.write(join(box.home, 'mcp.json'), text);
    fill(PAGE);
    await assert.rejects(replaceFile(file, `${text}\n`, {}), { code: 'ENOSPC' });
    const { json } = await box.cli(['remove', 'a', '--json']);
    assert.match(json.error.message, /mcp\.json: ENOSPC/);
    assert.equal(readFileSync(file, 'utf8'), text);
    assert.deepEqual(
      readdirSync(box.home).filter((name) => name.startsWith('mcp')),
      ['mcp.json'],
    );
  });

  test('bytecode that would only partly fit leaves the last room to the audit', async (t) => {
    const { box, fill, room } = smallDisk(t);
    fill(PAGE);
    assert.deepEqual((await box.cli(['servers', '--json'])).json, []);
    assert.ok(existsSync(join(box.home, 'compiled')), 'it tried');
    assert.equal(room(), PAGE);
  });

  test('output that only partly fits is a failure', async (t) => {
    const { box, fill } = smallDisk(t);
    box.servers(Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`s${at}`, { command: 'a' }])));
    const output = openSync(join(box.home, 'servers.txt'), 'w');
    box.defer(() => closeSync(output));
    fill(PAGE);
    const { status, stderr } = spawnSync(process.execPath, [CLI, 'servers', '--json'], {
      cwd: box.workspace,
      env: { ...box.env, POSTERN_HOME: box.userHome },
      stdio: ['ignore', output, 'pipe'],
    });
    assert.match(String(stderr), /The output is incomplete: ENOSPC/);
    assert.equal(status, 2);
  });

  test('a window that cannot make itself known says why, and can do so later', async (t) => {
    const { box, fill, free } = smallDisk(t);
    const door = await openWindowDoor(box.home, async () => undefined);
    box.defer(() => door.close());
    fill();
    await assert.rejects(door.announce([]), { code: 'state_unwritable', message: /windows: ENOSPC/ });
    free();
    await door.announce([]);
  });

  test('an audit that could not begin leaves nothing behind', async (t) => {
    const { box, fill, free } = smallDisk(t);
    const audit = new Audit({ home: box.home });
    fill();
    for (const id of ['a', 'b', 'c']) assert.throws(() => audit.begin(recordOf(id)), { code: 'audit_failed' });
    assert.deepEqual(readdirSync(join(box.home, 'audit-heads')), []);
    free();
    audit.begin(recordOf('d'));
    await audit.close();
    assert.deepEqual(await verifyAudit(box.home), { files: 1, lines: 1, problems: [] });
  });
});
