import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { connectAgent, openWindow, refusalOf } from '../support/agents.ts';
import { reader, recorder, tool } from '../support/recorder.ts';
import { eventually, scratch } from '../support/scratch.ts';

async function setUp(t) {
  const box = scratch(t);
  const lab = recorder(box, [reader('peek'), tool('poke')]);
  box.servers({ lab: lab.entry });
  await box.cli(['trust', 'lab', '--yes']);
  return { box, lab };
}

test("agents share their window's server, and its user answers for them", async (t) => {
  const { box, lab } = await setUp(t);
  const elsewhere = await openWindow(box, [box.root]);
  const window = await openWindow(box);
  mkdirSync(join(box.workspace, 'src'));
  const one = await connectAgent(box, '1.x', ['--as', 'one'], { cwd: join(box.workspace, 'src') });
  const two = await connectAgent(box, '2.x', ['--as', 'two']);

  const progress: any[] = [];
  const allowed = one.call('lab__poke', {}, { onprogress: (step) => progress.push(step) });
  const question = await window.next();
  assert.equal(question.request.caller.name, 'one');
  await eventually(() => progress.length === 2);
  assert.ok(progress[1].progress > progress[0].progress && /approval/.test(progress[1].message));
  question.answer({ choice: 'once' });
  assert.ok(!(await allowed).isError);

  const denied = two.call('lab__poke');
  (await window.next()).answer({ choice: 'deny', message: 'not today' });
  assert.match(refusalOf(await denied).message, /not today/);
  assert.deepEqual([lab.starts().length, lab.calls().length, elsewhere.gateway.agents], [1, 1, []]);
  assert.deepEqual(
    window.gateway.agents.map(({ caller, client, calls }) => [caller, client, calls]),
    [
      ['one', 'sdk 1.x', 1],
      ['two', 'sdk 2.x', 1],
    ],
  );

  two.call('lab__poke').catch(() => undefined);
  const { signal } = await window.next();
  await two.client.close();
  await eventually(() => signal.aborted && window.gateway.agents.length === 1);
});

for (const kind of ['1.x', '2.x on 2026-07-28'] as const) {
  test(`the ${kind} client follows a window that opens and reloads, and nothing is sent twice`, async (t) => {
    const { box, lab } = await setUp(t);
    const { call, names, heard } = await connectAgent(box, kind);
    await names();
    assert.equal(refusalOf(await call('lab__poke')).code, 'approval_required');

    const first = await openWindow(box);
    await eventually(async () => (await call('lab__peek')) && first.gateway.agents.length === 1);
    await eventually(() => heard.length > 0);
    await names();
    const cut = call('lab__poke', { hang: true });
    (await first.next()).answer({ choice: 'once' });
    await eventually(() => lab.calls().some(({ args }) => args.hang));
    await first.close();
    assert.equal(refusalOf(await cut).code, 'outcome_unknown');

    heard.length = 0;
    const meanwhile = call('lab__poke');
    const second = await openWindow(box);
    (await second.next()).answer({ choice: 'once' });
    assert.ok(!(await meanwhile).isError);
    assert.deepEqual(
      lab
        .calls()
        .filter(({ call }) => call === 'poke')
        .map(({ args }) => args),
      [{ hang: true }, {}],
    );
    await eventually(() => heard.length > 0);
  });
}

test('an agent that runs elsewhere gets the window last used, and waits for that one through a reload', async (t) => {
  const { box } = await setUp(t);
  const other = await openWindow(box, [box.userHome]);
  const first = await openWindow(box);
  const { call } = await connectAgent(box, '2.x', ['--any-window'], { cwd: '/' });
  await call('lab__peek');
  assert.equal(first.gateway.agents.length, 1);

  const cut = call('lab__poke');
  await first.next();
  await first.close();
  await cut;
  const second = await openWindow(box);
  assert.ok(!(await call('lab__peek')).isError);
  assert.deepEqual([second.gateway.agents.length, other.gateway.agents.length], [1, 0]);
  assert.equal((await box.cli(['gateway', '--workspace', 'missing'])).status, 2);
});

test("a window's socket is user-only, and serves nobody who lacks its key", async (t) => {
  const box = scratch(t);
  const { gateway } = await openWindow(box);
  const folder = join(box.home, 'windows');
  const paths = [folder, ...readdirSync(folder).map((name) => join(folder, name))];
  assert.deepEqual(
    paths.map((path) => statSync(path).mode & 0o077),
    [0, 0, 0],
  );
  const { socket } = JSON.parse(
    readFileSync(
      paths.find((path) => path.endsWith('.json'))!,
      'utf8',
    ),
  );
  for (const hello of ['{"key":"guess","caller":"x"}\n', 'nonsense\n', 'x'.repeat(5000)]) {
    const attempt = connect(socket).resume();
    attempt.write(hello);
    await once(attempt, 'close');
  }
  assert.deepEqual(gateway.agents, []);
});
