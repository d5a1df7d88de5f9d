import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { Audit } from '../../src/records/audit/audit.ts';
import { compileFilter, parseFilter } from '../../src/records/audit/filter.ts';
import { verifyAudit } from '../../src/records/audit/verify.ts';
import { shareBounds } from '../../src/records/bounds.ts';
import { auditEntries, OK, recordOf } from '../support/records.ts';
import { eventually, ROOT, scratch } from '../support/scratch.ts';

const filesOf = (home) => fs.readdirSync(join(home, 'audit')).map((name) => join(home, 'audit', name));
const sizeOf = (home) => filesOf(home).reduce((total, file) => total + fs.statSync(file).size, 0);
const problemsOf = async (home) => (await verifyAudit(home)).problems;
const idsOf = async (home, options?) => (await auditEntries(home, options)).map(({ id }) => id);

async function write(home, ids, maxBytes?) {
  const audit = new Audit({ home, maxBytes });
  for (const id of ids) audit.finish(recordOf(String(id)), OK);
  await audit.close();
}

function writer(box, name, count, maxBytes, ending) {
  const script = join(ROOT, 'test/fixtures/auditWriter.ts');
  const args = ['--import', 'tsx', script, box.home, name, String(count), String(maxBytes), ending];
  const child = spawn(process.execPath, args, { cwd: ROOT, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(child, 'close');
  const kill = () => (child.kill('SIGKILL'), ended);
  box.defer(kill);
  return { child, ended, kill };
}

/** Leaves the lane as a killed process would. */
function orphan(home) {
  const heads = join(home, 'audit-heads');
  const audit = new Audit({ home: join(home, 'probe') });
  audit.begin(recordOf('probe'));
  const [, machine] = fs.readdirSync(join(home, 'probe/audit-heads')).at(-1)!.split('-');
  void audit.close();
  fs.renameSync(join(heads, '1.owner.free'), join(heads, `1.owner.${2 ** 30}-${machine}-dead`));
}

test('a begun call is on disk at once, is pending, and becomes one finished call', async (t) => {
  const { home } = scratch(t);
  assert.deepEqual(await verifyAudit(home), { files: 0, lines: 0, problems: [] });
  const audit = new Audit({ home });
  const record = recordOf('a', { addedLater: true });
  audit.begin(record);
  assert.match(fs.readFileSync(filesOf(home)[0], 'utf8'), /^\{"v":1,"kind":"begin","id":"a",.*"hash":"\w{64}"\}\n$/);
  assert.equal((await auditEntries(home))[0].outcome, 'pending');
  audit.finish(record, OK);
  assert.deepEqual(await auditEntries(home), [{ ...record, ...OK }]);
  audit.finish(recordOf('batched'), OK);
  await eventually(async () => (await idsOf(home)).includes('batched'));
  await audit.close();
  audit.finish(recordOf('late'), OK);
  assert.deepEqual(await idsOf(home), ['a', 'batched', 'late']);
  assert.equal(fs.statSync(filesOf(home)[0]).mode & 0o777, 0o600);
  assert.deepEqual(await problemsOf(home), []);
});

test('a call that cannot be recorded is refused, and finished calls wait for the disk', async (t) => {
  const box = scratch(t);
  const blocker = box.write(join(box.home, 'audit'), 'a file');
  const audit = new Audit({ home: box.home });
  const failures: string[] = [];
  audit.onDidFail(({ code }) => failures.push(code));
  assert.throws(() => audit.begin(recordOf('unsent')), { code: 'audit_failed' });
  audit.finish(recordOf('read'), OK);
  await eventually(() => failures.length);
  fs.rmSync(blocker);
  await audit.close();
  assert.deepEqual([failures, await idsOf(box.home)], [['audit_failed'], ['read']]);
});

test('short runs share one file', async (t) => {
  const { home } = scratch(t);
  for (let run = 0; run < 300; run++) await write(home, [run]);
  assert.deepEqual(await verifyAudit(home), { files: 1, lines: 300, problems: [] });
  assert.equal(fs.readdirSync(join(home, 'audit-heads')).length, 2);
});

test('verify names the file and line of any edit, removal, swap or insertion, also after later calls', async (t) => {
  const box = scratch(t);
  await write(box.home, Array(13).keys(), 32 * 1500);
  assert.ok(filesOf(box.home).length >= 3);
  const changes = {
    edit: (lines, at) => lines.with(at, lines[at].replace('"v":1', '"v":1 ')),
    garble: (lines, at) => lines.with(at, 'junk'),
    remove: (lines, at) => lines.toSpliced(at, 1),
    cut: (lines, at) => lines.slice(0, at),
    swap: (lines, at) => at + 1 < lines.length && lines.toSpliced(at, 2, lines[at + 1], lines[at]),
    insert: (lines, at) => lines.toSpliced(at, 0, lines[at - 1] ?? '{}'),
  };
  const home = join(box.root, 'copy');
  for (const index of [0, -1]) {
    const lines = fs.readFileSync(filesOf(box.home).at(index)!, 'utf8').trimEnd().split('\n');
    for (const [name, change] of Object.entries(changes)) {
      for (let at = 0; at < lines.length + Number(name === 'insert'); at++) {
        const changed = change(lines, at);
        if (!changed) continue;
        fs.rmSync(home, { recursive: true, force: true });
        fs.cpSync(box.home, home, { recursive: true });
        const file = filesOf(home).at(index)!;
        fs.writeFileSync(file, changed.map((line) => `${line}\n`).join(''));
        for (const when of ['at once', 'later']) {
          const [first] = await problemsOf(home);
          assert.deepEqual([first?.file, first?.line], [file, at + 1], `${name} at ${at} of file ${index}, ${when}`);
          await write(home, ['later']);
        }
      }
    }
  }
});

test('verify finds a removed, added or renamed file, and a removed head', async (t) => {
  const box = scratch(t);
  await write(box.home, Array(13).keys(), 32 * 1500);
  const home = join(box.root, 'copy');
  for (const tamper of [
    ...[0, 1, -1].map((index) => (files) => fs.rmSync(files.at(index))),
    (files) => fs.copyFileSync(files[0], files[1]),
    (files) => fs.copyFileSync(files[0], join(home, 'audit/009-000001.jsonl')),
    (files) => fs.appendFileSync(files.at(-1), '{"unfinished'),
    () => fs.rmSync(join(home, 'audit'), { recursive: true }),
    () => fs.rmSync(join(home, 'audit-heads'), { recursive: true }),
    () => fs.writeFileSync(join(home, 'audit-heads/1.json'), '{'),
  ]) {
    fs.rmSync(home, { recursive: true, force: true });
    fs.cpSync(box.home, home, { recursive: true });
    tamper(filesOf(home));
    assert.notDeepEqual(await problemsOf(home), [], String(tamper));
    await write(home, ['later']);
    assert.ok((await idsOf(home)).includes('later'), String(tamper));
    assert.notDeepEqual(await problemsOf(home), [], String(tamper));
  }
});

test('a writer whose file is replaced under it loses no later call', async (t) => {
  const { home } = scratch(t);
  const audit = new Audit({ home });
  audit.begin(recordOf('first'));
  fs.rmSync(join(home, 'audit'), { recursive: true });
  audit.begin(recordOf('second'));
  await audit.close();
  assert.deepEqual(await idsOf(home), ['second']);
  assert.equal((await problemsOf(home)).length, 1);
});

test('a kill at any byte of a write raises no alarm, then or after the next run', async (t) => {
  const box = scratch(t);
  const bound = 32 * 900;
  await write(box.home, ['a'], bound);
  const head = fs.readFileSync(join(box.home, 'audit-heads/1.json'));
  const { size } = fs.statSync(filesOf(box.home)[0]);
  await write(box.home, ['b', 'c', 'd', 'e'], bound);
  const [first, ...rest] = filesOf(box.home);
  const whole = fs.readFileSync(first);
  assert.match(whole.toString(), /"kind":"seal"/);
  for (const file of rest) fs.rmSync(file);
  const lineEnds = [...whole.keys()].filter((at) => whole[at] === 0x0a && at >= size - 1);
  for (const length of lineEnds.flatMap((at) => [at, at + 1, at + 40]).filter((at) => at >= size)) {
    const home = join(box.root, `killed-${length}`);
    fs.cpSync(box.home, home, { recursive: true });
    fs.writeFileSync(join(home, 'audit-heads/1.json'), head);
    fs.writeFileSync(filesOf(home)[0], whole.subarray(0, length));
    orphan(home);
    assert.deepEqual(await problemsOf(home), [], `${length}`);
    await write(home, ['next'], bound);
    assert.deepEqual(await problemsOf(home), [], `${length}, after the next run`);
    assert.equal((await idsOf(home)).at(-1), 'next');
  }
});

test('processes write at once, and one that is killed leaves its call as unknown', async (t) => {
  const box = scratch(t);
  const hung = writer(box, 'hung', 600, 4e6, 'hang');
  const others = [writer(box, 'closed', 600, 4e6, 'close'), writer(box, 'exited', 599, 4e6, 'exit')];
  await Promise.all([once(hung.child.stdout!, 'data'), ...others.map(({ ended }) => ended)]);
  const last = async () => (await auditEntries(box.home)).find(({ id }) => id === 'hung-last')?.outcome;
  assert.equal(await last(), 'pending');
  await hung.kill();
  assert.equal(await last(), 'unknown');
  await write(box.home, ['after']);
  assert.equal(await last(), 'unknown');
  assert.equal(new Set(await idsOf(box.home)).size, 601 + 600 + 599 + 1);
  assert.deepEqual(await problemsOf(box.home), []);
});

test('pruning keeps the bound and raises no alarm, while others write and are killed', async (t) => {
  const box = scratch(t);
  const bound = 300_000;
  const writers = ['a', 'b'].map((name) => writer(box, name, 1e9, bound, 'close'));
  const pruned = () => fs.readdirSync(join(box.home, 'audit-heads')).filter((name) => name.includes('.first.'));
  await eventually(
    () => fs.existsSync(join(box.home, 'audit-heads')) && new Set(pruned().map((name) => name[0])).size > 1,
    60_000,
  );
  for (let look = 0; look < 5; look++) assert.deepEqual(await problemsOf(box.home), []);
  await Promise.all(writers.map(({ kill }) => kill()));
  assert.deepEqual(await problemsOf(box.home), []);
  await write(box.home, Array(2000).keys(), bound);
  assert.deepEqual(await problemsOf(box.home), []);
  assert.ok(sizeOf(box.home) <= bound && sizeOf(box.home) > bound / 2, `${sizeOf(box.home)}`);
  const ids = await idsOf(box.home);
  assert.deepEqual(
    ids,
    Array.from(ids, (_, index) => String(2000 - ids.length + index)),
  );
});

test("a process without settings keeps to the editor's bound", async (t) => {
  const { home } = scratch(t);
  await shareBounds(home, { auditBytes: 50_000 });
  await write(home, Array(500).keys());
  assert.ok(sizeOf(home) <= 50_000);
});

test('calls are read in order of time, whichever writer ended them and when', async (t) => {
  const box = scratch(t);
  let run = 0;
  const calls = fc.array(fc.record({ second: fc.nat(40), writer: fc.nat(2), begun: fc.boolean() }), { maxLength: 40 });
  const property = fc.property(calls, async (plan) => {
    const home = join(box.root, `run-${run++}`);
    const audits = [0, 1, 2].map(() => new Audit({ home, maxBytes: 32 * 2000 }));
    const records = plan.map(({ second }, index) =>
      recordOf(`${index}`, { time: new Date(second * 1000).toISOString() }),
    );
    plan.forEach(({ writer: which, begun }, index) => begun && audits[which].begin(records[index]));
    plan.forEach(({ writer: which }, index) => audits[which].finish(records[index], OK));
    for (const audit of audits) await audit.close();
    const entries = await auditEntries(home);
    const times = records.map(({ time }) => time).sort();
    assert.deepEqual(
      entries.map(({ time, outcome }) => [time, outcome]),
      times.map((time) => [time, 'ok']),
    );
    assert.deepEqual(await auditEntries(home, { newestFirst: true }), entries.toReversed());
    const [since, until] = [10_000, 20_000].map((ms) => new Date(ms).toISOString());
    assert.deepEqual(
      await auditEntries(home, { since, until }),
      entries.filter(({ time }) => time >= since && time <= until),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('filters', () => {
  const entry = { ...recordOf('abc123', { args: { path: 'My "Notes".txt' } }), ...OK };
  const matches = (query) => compileFilter(parseFilter(query))(entry);
  assert.throws(() => matches('-status:error'), { code: 'usage', message: 'status: filters frames, not calls.' });
  assert.equal(matches('"status:error"'), false);
  for (const query of [
    '',
    'server:files',
    'tool:write_*',
    'tool:*_*e,x',
    '-outcome:error,refused',
    'id:abc',
    '"my "',
    'notes',
  ]) {
    assert.ok(matches(query), query);
  }
  for (const query of [
    'server:file',
    'tool:write_file*e',
    'is:changed',
    '-caller:user',
    'decision:deny',
    'notes other',
  ]) {
    assert.ok(!matches(query), query);
  }
  assert.throws(() => matches('outcome:good'), { code: 'usage' });
});
