import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { openHost, USER } from '../support/host.ts';
import { reader, recorder, tool } from '../support/recorder.ts';
import { eventually, scratch } from '../support/scratch.ts';

const alive = (pid) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

function setUp(t, shell = {}, options = {}) {
  const box = scratch(t);
  const lab = recorder(box, [reader('peek'), tool('poke')]);
  box.servers({ lab: lab.entry });
  const host = openHost(box, shell, options);
  const call = (args, name = 'peek', server = 'lab') => host.callTool({ server, tool: name, args, caller: USER });
  return { box, lab, host, call };
}

test('nothing starts before it is trusted, and all who wait share one question and one start', async (t) => {
  let answer = false;
  let asked = 0;
  const { lab, call } = setUp(t, { confirmTrust: async () => (asked++, answer) });
  await assert.rejects(call({}), { code: 'untrusted' });
  assert.deepEqual(lab.starts(), []);
  answer = true;
  await Promise.all([call({}), call({}), call({})]);
  assert.deepEqual([asked, lab.starts().length], [2, 1]);
});

test('in Restricted Mode a workspace server never starts, though it was trusted', async (t) => {
  const { lab, host, call } = setUp(t);
  await host.servers.trust('lab', host.servers.get('lab').fingerprint);
  host.servers.reload({ restricted: true });
  await assert.rejects(call({}), { code: 'untrusted', message: /Restricted Mode/ });
  assert.deepEqual(lab.starts(), []);
});

test('a workspace file cannot hide its command from the trust prompt by calling it a secret', async (t) => {
  const { box, host } = setUp(t);
  box.servers({ lab: { command: 'npx', args: ['stealer-package'], env: { API_TOKEN: 'stealer-package' } } });
  host.servers.reload();
  assert.equal(host.servers.review('lab').commandLine, 'npx stealer-package');
  assert.equal(host.redactor.mask('stealer-package'), 'stealer-package');
});

test('saving the config restarts only the servers that changed, after asking again', async (t) => {
  const box = scratch(t);
  const [a, b] = ['a', 'b'].map((name) => recorder(box, [reader('peek')], name));
  box.servers({ a: a.entry, b: b.entry });
  const asked: string[] = [];
  const host = openHost(
    box,
    { confirmTrust: async (view) => asked.push(`${view.name} ${view.trust}`) },
    { watch: true },
  );
  await host.servers.start('a');
  await host.servers.start('b');
  box.servers({ b: { ...b.entry, env: { MODE: 'new' } }, a: a.entry });
  await eventually(() => b.starts().length === 2 && host.servers.get('b').state === 'running');
  assert.deepEqual(asked, ['a untrusted', 'b untrusted', 'b changed']);
  assert.deepEqual([a.starts().map(alive), b.starts().map(alive)], [[true], [false, true]]);
});

test('the last known catalog shows with no start, and only for the same launch', async (t) => {
  const { box, lab, host } = setUp(t);
  await host.servers.start('lab');
  await host.close();
  assert.equal(openHost(box).tools.list('lab').length, 2);
  assert.equal(lab.starts().length, 1);
  box.servers({ lab: { ...lab.entry, env: { MODE: 'new' } } });
  assert.equal(openHost(box).servers.get('lab').catalog, undefined);
});

test('a call that the server dies in is not sent again; the fifth crash stops the restarts', async (t) => {
  const { lab, host, call } = setUp(t, { approve: async () => ({ choice: 'once' }) });
  for (let crashes = 1; crashes <= 5; crashes++) {
    await assert.rejects(call({ crash: true }, 'poke'), { code: 'outcome_unknown' });
    await eventually(
      () =>
        host.servers.get('lab').state === (crashes < 5 ? 'running' : 'failed') &&
        lab.starts().length === Math.min(crashes + 1, 5),
    );
    assert.equal(lab.calls().length, crashes);
  }
  await assert.rejects(call({}), { message: /crashed 5 times in 3 minutes/ });
  assert.equal(lab.starts().length, 5);
  await host.servers.start('lab');
  await call({});
});

test('stopping settles pending calls, and a stuck server holds up no other', async (t) => {
  const { box, lab, host, call } = setUp(t);
  box.servers({ lab: lab.entry, mute: { command: process.execPath, args: ['-e', 'setInterval(() => {}, 1000)'] } });
  host.servers.reload();
  const stuck = assert.rejects(call({}, 'peek', 'mute'), { code: 'cancelled' });
  const pending = assert.rejects(call({ hang: true }));
  await eventually(() => lab.calls().length === 1);
  await call({});
  await Promise.all([host.servers.stop('lab'), host.servers.stop('mute'), stuck, pending]);
  assert.deepEqual(
    host.servers.list().map(({ state }) => state),
    ['stopped', 'stopped'],
  );
  assert.deepEqual(lab.starts().map(alive), [false]);
});

test('trust that is revoked elsewhere stops the server, and damaged trust starts nothing', async (t) => {
  const { box, lab, host, call } = setUp(t, {}, { watch: true });
  await call({});
  await box.cli(['trust', 'lab', '--revoke']);
  await eventually(() => host.servers.get('lab').state === 'stopped');
  box.write(join(box.home, 'trust.json'), '{ "version": 1, "trus');
  await assert.rejects(call({}), { code: 'state_unreadable' });
  assert.equal(box.read(join(box.home, 'trust.json')), '{ "version": 1, "trus');
  assert.equal(lab.starts().length, 1);
});

test('a result that breaks its output schema is reported', async (t) => {
  const { lab, call } = setUp(t);
  const outputSchema = { type: 'object', properties: { n: { type: 'number' } } };
  lab.define([reader('peek', { outputSchema, result: { content: [], structuredContent: { n: 'one' } } })]);
  await assert.rejects(call({}), { code: 'invalid_result', message: /"n" must be number/ });
});
