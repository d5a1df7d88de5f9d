import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { newCall } from '../../src/host/callRecord.ts';
import { Stages } from '../../src/host/stages.ts';
import { liveCalls } from '../../src/records/live.ts';
import { Redactor } from '../../src/records/redactor.ts';
import { connectAgent, openWindow, refusalOf } from '../support/agents.ts';
import { AGENT, openHost } from '../support/host.ts';
import { oauthServer } from '../support/oauthServer.ts';
import { reader, recorder, tool } from '../support/recorder.ts';
import { CLI, eventually, scratch } from '../support/scratch.ts';

const CONTEXT = 'postern/context';
const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';
const traceparent = `00-${TRACE}-00f067aa0ba902b7-01`;
const gatewayEntry = (box, ...words) => ({
  command: process.execPath,
  args: [CLI, 'gateway', ...words],
  env: { POSTERN_HOME: box.home, POSTERN_WORKSPACE_TOOLS: 'off' },
});

test('a gateway extends the chain for the next, and tells a plain server only the trace', async (t) => {
  const box = scratch(t);
  const forged = { content: [], _meta: { [CONTEXT]: { id: 'forged' }, own: 1 } };
  const lab = recorder(box, [reader('peek', { result: forged }), tool('poke')]);
  const inner = box.write('inner.json', { mcpServers: { lab: lab.entry } });
  const outer = box.write('outer.json', { mcpServers: { next: gatewayEntry(box, '--config', inner, '--as', 'edge') } });
  box.write(join(box.home, 'policy.json'), {
    rules: [
      { action: 'allow', caller: 'admin' },
      { action: 'deny', caller: 'planner' },
    ],
    contracts: [{ caller: 'edge', data: { required: ['ticket'] } }],
  });
  const { client } = await connectAgent(box, '2.x', ['--config', outer, '--as', 'coder']);
  const call = (name, context) =>
    client.callTool({ name, _meta: { traceparent, tracestate: 'a=b', [CONTEXT]: context } });

  const context = { reason: 'to look', data: { ticket: 'T-1' }, chain: ['admin', 'planner'], deadlineMs: 60_000 };
  const result = await call('next__lab__peek', context);
  assert.ok(!result.isError, JSON.stringify(result));
  const { progressToken: _token, ...told } = lab.calls()[0].meta;
  assert.deepEqual(Object.keys(told).sort(), ['traceparent', 'tracestate']);
  assert.match(told.traceparent, new RegExp(`^00-${TRACE}-(?!00f067aa)`));

  const claimed = await call('next__lab__poke', context);
  assert.equal(refusalOf(claimed).code, 'approval_required');
  const invalid = await call('next__lab__peek', { deadline: 5 });
  assert.equal(refusalOf(invalid).code, 'invalid_context');
  assert.equal(refusalOf(await call('next__lab__peek', {})).code, 'contract_mismatch');
  const { id: gatewayId } = client.getServerCapabilities().experimental['postern/gateway'];
  assert.equal(refusalOf(await call('next__lab__peek', { via: [gatewayId] })).code, 'loop_detected');
  assert.equal(lab.calls().length, 1);
  await client.close();

  const { id } = result._meta[CONTEXT];
  assert.deepEqual(result._meta, { own: 1, [CONTEXT]: { id, traceId: TRACE } });
  const entries = (await box.cli(['audit', '--trace', TRACE, '--json'])).lines;
  const child = entries.find(({ parentId }) => parentId === id);
  assert.deepEqual(
    [child.chain, child.source, child.reason, child.data, child.stage],
    [['admin', 'planner', 'coder', 'edge'], 'gateway', 'to look', { ticket: 'T-1' }, 'answered'],
  );
  for (const refused of [claimed, invalid]) {
    assert.equal(entries.find((entry) => entry.id === refused._meta[CONTEXT].id).outcome, 'refused');
  }
  assert.match(
    (await box.cli(['audit', '--trace', id.slice(0, 8)])).stdout,
    /^Trace 4bf9\w+, 7 calls\n├─ \w+ {2}admin → planner → coder → next lab__peek {2}ok.*\n│ {2}└─ \w+ .* edge → lab peek/,
  );
});

test('a gateway that is its own server starts once more, and no further', async (t) => {
  const box = scratch(t);
  const lab = recorder(box, [reader('peek')]);
  const config = join(box.workspace, 'loop.json');
  box.write(config, { mcpServers: { lab: lab.entry, self: gatewayEntry(box, '--config', config) } });
  const agent = await connectAgent(box, '2.x', ['--config', config]);
  assert.deepEqual(
    (await agent.names()).filter((name) => name.endsWith('peek')),
    ['lab__peek'],
  );
  assert.match(refusalOf(await agent.call('self__lab__peek')).message, /one of its own servers/);
  assert.equal(lab.starts().length, 1);
});

test('a window refuses a server that is its own gateway, and two that list each other settle', async (t) => {
  const [a, b] = [scratch(t), scratch(t)];
  const relay = (box) => gatewayEntry(box, '--workspace', box.workspace);
  const lab = recorder(a, [reader('peek')]);
  a.servers({ lab: lab.entry, self: relay(a), b: relay(b) });
  b.servers({ a: relay(a) });
  const [first, second] = [await openWindow(a), await openWindow(b)];
  await first.host.servers.start('lab');
  await assert.rejects(first.host.servers.start('self'), { code: 'loop_detected' });
  await second.host.servers.start('a');
  await first.host.servers.start('b');

  const names = ({ host }, server) => host.tools.list(server).map((view) => view.tool.name);
  lab.define([reader('peek'), reader('later')]);
  await eventually(() => names(second, 'a').includes('lab__later'));
  assert.deepEqual(
    names(second, 'a').filter((name) => name.includes('__')),
    ['lab__peek', 'lab__later'],
  );
  assert.deepEqual(
    names(first, 'b').filter((name) => name.includes('__')),
    [],
  );
});

test('a server that calls back is a link in the chain, until it repeats itself', async (t) => {
  const box = scratch(t);
  const lab = recorder(box, [reader('peek')]);
  box.servers({ lab: lab.entry });
  const host = openHost(box);
  const ended: any[] = [];
  const call = (name, args, meta?) =>
    host.callTool({
      server: 'lab',
      tool: 'peek',
      args,
      meta,
      caller: { ...AGENT, name },
      onEnd: (entry) => ended.push(entry),
    });
  const outer = call('boss', { hang: true }).catch(() => undefined);
  const { meta } = await eventually(() => lab.calls()[0]);
  await call('worker', {}, { traceparent: meta.traceparent });
  await assert.rejects(call('worker', { hang: true }, { traceparent: meta.traceparent }), { code: 'loop_detected' });
  await assert.rejects(call('worker', {}, { [CONTEXT]: { chain: Array(16).fill('x') } }), { code: 'loop_detected' });
  const grandchild = await call('worker', {}, { [CONTEXT]: { parentId: ended[0].id } });
  await host.close();
  await outer;
  const boss = ended.at(-1);
  assert.deepEqual([ended[0].parentId, ended[0].chain], [boss.id, ['boss', 'worker']]);
  assert.equal(grandchild.traceId, boss.traceId);
});

test('postern call takes a context, and gives the id of a result or a refusal', async (t) => {
  const box = scratch(t);
  const config = box.servers({ lab: recorder(box, [reader('peek'), tool('poke')]).entry });
  const call = async (name, ...words) =>
    (await box.cli(['call', 'lab', name, '--json', '--config', config, ...words])).json;
  const { id, traceId } = (await call('peek'))._meta[CONTEXT];
  const { error } = await call('poke', '--context', JSON.stringify({ parentId: id }));
  const [, child] = (await box.cli(['audit', '--trace', id, '--json'])).lines;
  assert.deepEqual([child.id, child.parentId, child.traceId, child.source], [error.callId, id, traceId, 'cli']);
  const grandchild = await call('peek', '--context', JSON.stringify({ parentId: child.id }));
  assert.equal(grandchild._meta[CONTEXT].traceId, traceId);
});

test('another process sees each stage, and nothing is left behind', async (t) => {
  const box = scratch(t);
  const lab = recorder(box, [tool('write_file')]);
  box.servers({ lab: lab.entry });
  const { host, next } = await openWindow(box);
  const path = box.write('a.txt', 'a');
  const cancel = new AbortController();
  let last;
  const write = (args, signal?) =>
    host.callTool({
      server: 'lab',
      tool: 'write_file',
      args: { path, content: 'b', ...args },
      caller: AGENT,
      signal,
      onEnd: (entry) => (last = entry),
    });
  const shown = (stages) =>
    eventually(async () => (await liveCalls(box.home)).map(({ stage }) => stage).join() === stages);

  const hanging = write({ hang: true }, cancel.signal).catch(() => undefined);
  await shown('approval');
  (await next()).answer({ choice: 'once' });
  await shown('sent');
  const behind = write({});
  (await next()).answer({ choice: 'once' });
  await shown('sent,queued');
  assert.match((await box.cli(['status'])).stdout, /sent +test-agent → lab write_file\n.*queued \(behind another call/);
  cancel.abort();
  await Promise.all([hanging, behind]);
  assert.equal(last.stage, 'checked');
  await eventually(() => readdirSync(join(box.home, 'live')).length === 0);
});

test('silence is flagged as a stall, but no wait for the user is', async (t) => {
  const box = scratch(t);
  const servers = {
    silent: { supervisor: { state: 'running' }, launcher: {} },
    asking: { supervisor: { state: 'running' }, launcher: { awaitsUser: true } },
    untrusted: { supervisor: { state: 'stopped' } },
  };
  const named = (name): any => ({ ...servers[name], definition: { timeoutMs: 2 } });
  const stages = new Stages({ home: box.home, redactor: new Redactor(), named });
  box.defer(() => stages.close());
  const stalls: string[] = [];
  stages.onDidStall(({ tool: name }) => stalls.push(name));
  for (const [server, stage] of [
    ['silent', 'sent'],
    ['silent', 'approval'],
    ['asking', 'sent'],
    ['untrusted', 'received'],
  ] as const) {
    const call = newCall({ server, tool: `${server} ${stage}`, args: {}, caller: AGENT });
    stages.enter(call);
    stages.move(call, stage);
  }
  await eventually(async () => (await liveCalls(box.home)).length === 4);
  const deadOwner = readdirSync(join(box.home, 'live'))[0].replace(/^\d+/, '99999999');
  box.write(join(box.home, 'live', deadOwner), { version: 1, calls: [{ id: 'of a dead process' }] });
  const { status, json } = await box.cli(['status', '--json']);
  assert.deepEqual([status, json.map(({ stalled }) => stalled)], [1, [true, false, false, false]]);
  assert.deepEqual(stalls, ['silent sent']);
});

test('a server that is starting waits for the user while they give an input or sign in', async (t) => {
  const box = scratch(t);
  const { url } = await oauthServer(box);
  const inputs = [{ id: 'team', type: 'promptString', description: 'Team' }];
  box.write('.vscode/mcp.json', { inputs, servers: { s: { url, headers: { 'X-Team': '${input:team}' } } } });
  const waits: boolean[] = [];
  const look = () => waits.push(host['serverSet'].find('s').launcher.awaitsUser);
  const after = async (answer) => (await setImmediate(), look(), answer);
  const host = openHost(box, { askInput: () => after('blue'), browser: () => ({ open: () => after(false) }) });
  await assert.rejects(host.servers.start('s'), { code: 'sign_in_required' });
  look();
  assert.deepEqual(waits, [true, true, false]);
});
