import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'undici';
import { withInspector } from '../../src/base/process/inspector.ts';
import { AGENT, openHost, USER } from '../support/host.ts';
import { eventually, fixture, ROOT, scratch } from '../support/scratch.ts';

function setUp(t, entry = {}, shell = {}) {
  const box = scratch(t);
  const define = (description) =>
    box.write('tools.json', [
      { name: 'look', description, inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } },
      { name: 'poke', description, inputSchema: { type: 'object' } },
    ]);
  const lab = fixture('editable.mjs', define('First.'));
  box.servers({ lab: { ...lab, ...entry } });
  const asked: any[] = [];
  const approve = async (request) => {
    asked.push(request);
    return request.offers.length > 0 ? { choice: 'window', offer: 0 } : { choice: 'deny' };
  };
  const host = openHost(box, { approve, ...shell });
  const call = (tool, caller: any = USER) => host.callTool({ server: 'lab', tool, args: {}, caller });
  const change = (description) => (define(description), host.servers.restart('lab'));
  return { box, lab, host, asked, call, change };
}

test("a watched server's changed tools don't ask its author, but grants lapse at each change", async (t) => {
  const { host, asked, call, change } = setUp(t, { watch: 'tools.json' });
  await call('poke');
  await change('First.');
  await call('poke');
  assert.equal(asked.length, 1);

  for (const [round, description] of ['Second.', 'Third.', 'First.'].entries()) {
    await change(description);
    await call('look');
    await call('poke');
    await call('poke');
    assert.equal(asked.length, round + 2);
    assert.equal(asked.at(-1).toolChange, undefined);
  }
  assert.equal(host.rules.list().length, 1);
});

test('agents gain nothing from watch', async (t) => {
  const { box, host, asked, call, change } = setUp(t, { watch: 'tools.json' });
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow' }] });
  await call('look', AGENT);
  await change('Second.');
  await call('look');
  assert.deepEqual(await host.tools.offeredTo(AGENT.name, 'lab'), []);
  await assert.rejects(call('look', AGENT), { code: 'denied' });
  assert.equal(asked[0].toolChange.after.description, 'Second.');
});

test("a file can't ease pinning by adding watch, until the user trusts that", async (t) => {
  let trusting = true;
  const { box, lab, host, call, change } = setUp(t, {}, { confirmTrust: async () => trusting });
  await call('look');
  await change('Second.');
  await assert.rejects(call('look'), { code: 'denied' });

  trusting = false;
  box.write('.vscode/mcp.json', { servers: { lab: { ...lab, dev: { watch: '**' } } } });
  host.servers.reload();
  assert.deepEqual(
    host.servers.list().filter(({ watch }) => watch.length > 0),
    [],
  );
  box.servers({ lab: { ...lab, watch: '**' } });
  host.servers.reload();
  assert.equal(host.servers.get('lab').trust, 'changed');
  await assert.rejects(call('look'), { code: 'untrusted' });
  assert.match((await box.cli(['trust', 'lab'])).stderr, /watched/);
  trusting = true;
  await call('look');
});

test('only calls that a person makes are told of', async (t) => {
  const { host, call } = setUp(t);
  const told: any[] = [];
  host.onUserCall(({ tool, outcome }: any) =>
    told.push([tool, outcome.failure?.code ?? outcome.result.content[0].text]),
  );
  await call('look', AGENT);
  await call('look');
  await assert.rejects(call('nothing'));
  assert.deepEqual(told, [
    ['look', 'look'],
    ['nothing', 'unknown_tool'],
  ]);
});

/** A debugger that speaks to Node's inspector, and stops at the fixture's breakpoint. */
function debuggerFor(sessions) {
  const lineNumber = readFileSync(join(ROOT, 'test/fixtures/editable.mjs'), 'utf8')
    .split('\n')
    .findIndex((line) => line.endsWith('// breakpoint'));
  return async (address) => {
    const socket = new WebSocket(address);
    let id = 0;
    const send = (method, params?) => socket.send(JSON.stringify({ id: ++id, method, params }));
    const session = { address, paused: false, resume: () => send('Debugger.resume'), detach: () => socket.close() };
    sessions.push(session);
    socket.onmessage = ({ data }) => {
      const { method, params } = JSON.parse(data);
      if (method !== 'Debugger.paused') return;
      if (params.hitBreakpoints?.length > 0) session.paused = true;
      else session.resume();
    };
    await once(socket, 'open');
    send('Debugger.enable');
    send('Debugger.setBreakpointByUrl', { urlRegex: 'editable\\.mjs$', lineNumber });
    send('Runtime.runIfWaitingForDebugger');
    await once(socket, 'close');
  };
}

test('under a debugger no time-out runs, a restart attaches again, and detaching closes the inspector', async (t) => {
  const timeoutMs = 3000;
  const { host, call } = setUp(t, { timeoutMs });
  const sessions: any[] = [];
  await host.servers.restart('lab', debuggerFor(sessions));
  const { hostname, port } = new URL(sessions[0].address);
  assert.equal(hostname, '127.0.0.1');
  assert.equal((await fetch(`http://127.0.0.1:${port}/json/list`)).status, 404);

  const calling = call('look');
  await eventually(() => sessions[0].paused);
  await sleep(timeoutMs + 200);
  sessions[0].resume();
  assert.equal((await calling).result.isError, undefined);

  await host.servers.restart('lab');
  assert.equal(sessions.length, 2);
  const debugged = host.servers.get('lab').pid;
  sessions[1].detach();
  await eventually(() => ![undefined, debugged].includes(host.servers.get('lab').pid));
  await call('look');
  assert.equal(sessions.length, 2);

  await host.servers.restart('lab', debuggerFor(sessions));
  await host.servers.stop('lab');
  await call('look');
  assert.equal(sessions.length, 3);
});

test('a start that fails under a debugger leaves the next start plain', async (t) => {
  const { host, call } = setUp(t, {
    args: ['--inspect=127.0.0.1:0', join(ROOT, 'test/fixtures/editable.mjs'), 'tools.json'],
  });
  await assert.rejects(host.servers.restart('lab', debuggerFor([])), { code: 'invalid_config' });
  await call('look');
});

test('a server that tsx runs is debugged itself, and not tsx', async (t) => {
  const { host, call } = setUp(t, { command: join(ROOT, 'node_modules/.bin/tsx') });
  const sessions: any[] = [];
  await host.servers.restart('lab', debuggerFor(sessions));
  const calling = call('look');
  await eventually(() => sessions[0].paused);
  sessions[0].resume();
  await calling;
  assert.equal(sessions.length, 1);
});

test('the inspector is added only where Node takes it', () => {
  const args = (command, ...given) =>
    withInspector({ transport: 'stdio', command, args: given, env: {}, cwd: '/', framing: 'newline' }).args;
  const flags = ['--inspect-brk=127.0.0.1:0', '--inspect-publish-uid=stderr'];
  assert.deepEqual(args('C:\\Node\\NODE.EXE', 'a.js'), [...flags, 'a.js']);
  assert.deepEqual(args('npx', '-y', 'tsx@4', 'a.ts'), ['-y', 'tsx@4', ...flags, 'a.ts']);
  for (const command of ['npx', 'python3', 'nodemon']) assert.throws(() => args(command, 'a'), { code: 'unsupported' });
  assert.throws(() => args('node', '--inspect=0.0.0.0', 'a.js'), { code: 'invalid_config' });
});
