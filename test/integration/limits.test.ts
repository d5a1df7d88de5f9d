// The limits that the docs state, where the tests of their own features don't reach them.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, truncateSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { layOut } from '../../src/agent/eval/copy.ts';
import { samplerOf } from '../../src/agent/sampling.ts';
import { findCommand } from '../../src/base/process/command.ts';
import { runHeadersHelper } from '../../src/config/headersHelper.ts';
import { loadConfig } from '../../src/config/load.ts';
import { Gateway } from '../../src/gateway/gateway.ts';
import { DEFAULT_LIMITS } from '../../src/gateway/types.ts';
import { savePlan } from '../../src/host/plans/store.ts';
import { readList } from '../../src/mcp/session/lists.ts';
import { AnswerShelf } from '../../src/records/delivery/endings.ts';
import { KeyStore } from '../../src/records/delivery/keyStore.ts';
import { OutboxStore } from '../../src/records/delivery/outboxStore.ts';
import { Redactor } from '../../src/records/redactor.ts';
import { RunQueue } from '../../src/workspace/checks/queue.ts';
import { runProgram } from '../../src/workspace/program.ts';
import { AGENT, openHost } from '../support/host.ts';
import { modelEndpoint } from '../support/modelEndpoint.ts';
import { eventually, scratch } from '../support/scratch.ts';
import { callTill, failureOf, till } from '../support/till.ts';
import { MODERN, open, socketPeer } from '../support/wire.ts';
import { connectWorkspace } from '../support/workspace.ts';

const MB = 1024 ** 2;
const DAY = 24 * 3_600_000;
const times = (length, make) => Array.from({ length }, (_, at) => make(at));

/** A file of that size which takes no room. */
function sized(box, path, bytes) {
  const file = box.write(path, '');
  truncateSync(file, bytes);
  return file;
}

test('config files: their sizes, their number of servers, and the length of a name', (t) => {
  const entry = { command: 'x' };
  const cases: Array<[(box) => unknown, RegExp]> = [
    [(box) => sized(box, '.postern/mcp.json', 256 * MB + 1), /mcp\.json.*larger than 256\.0 MB/],
    [(box) => sized(box, join(box.userHome, '.codex/config.toml'), 2 * MB + 1), /config\.toml.*larger than 2\.0 MB/],
    [(box) => box.servers({ a: { ...entry, args: ['x'.repeat(2 * MB)] } }), /"mcpServers" is larger than 2\.0 MB/],
    [(box) => box.servers({ a: { ...entry, envFile: sized(box, 'a.env', MB + 1) } }), /a\.env.*larger than 1\.0 MB/],
    [(box) => box.servers(Object.fromEntries(times(2001, (at) => [`s${at}`, entry]))), /first 2000 servers/],
    [(box) => box.servers({ ['n'.repeat(129)]: entry }), /128 characters/],
  ];
  for (const [write, expected] of cases) {
    const box = scratch(t);
    write(box);
    const { problems, servers } = loadConfig({ home: box.home, folders: [box.workspace], env: box.env });
    const all = [...problems, ...servers.flatMap((server) => server.problems)];
    assert.match(all.map(({ file, message }) => `${file}: ${message}`).join('\n'), expected);
  }
});

test('a call: its values, its text, its context, the rules that judge it, and the calls that wait', async (t) => {
  const box = scratch(t);
  const server = till(box);
  let asked = 0;
  const host = openHost(box, { approve: () => new Promise(() => asked++) });
  const refuses = (args, context, code, message) =>
    assert.rejects(callTill(host, 'charge', args, context), { code, message });
  await refuses({ all: Array(1_000_000).fill(0) }, undefined, 'limit_exceeded', /million values/);
  await refuses({ all: Array(65).fill('x'.repeat(MB)) }, undefined, 'limit_exceeded', /64 MiB/);
  const deep = times(101, () => 0).reduce((inner) => ({ inner }), {});
  await refuses(deep, undefined, 'limit_exceeded', /100 levels/);
  await refuses({}, { deadlineMs: 7 * DAY + 1 }, 'invalid_context', /7 days/);
  await refuses({}, { chain: ['x'.repeat(201)] }, 'invalid_context', /15 names, each of 1 to 200/);
  await refuses({}, { parentId: 'x'.repeat(129) }, 'invalid_context', /128/);
  await refuses({}, { reason: 'x'.repeat(20_001) }, 'invalid_context', /20000/);
  await refuses({}, { idempotencyKey: 'x'.repeat(257) }, 'invalid_context', /256/);
  await refuses({}, { data: { text: 'x'.repeat(64 * 1024) } }, 'invalid_context', /64 KiB/);
  await refuses({}, { chain: Array(16).fill('a') }, 'loop_detected', /16 times/);
  server.rules(Array(10_001).fill({ action: 'allow' }));
  await refuses({}, undefined, 'policy_unreadable', /policy\.json.*10000/);

  server.rules([{ action: 'ask' }]);
  for (let n = 0; n < 200; n++) callTill(host, 'charge', { n }).catch(() => undefined);
  await eventually(() => asked === 200);
  await refuses({}, undefined, 'limit_exceeded', /200 calls are already waiting/);
  assert.deepEqual(server.calls(), []);
});

test('a plan: its goal, tools, paths, globs and minutes', async (t) => {
  const box = scratch(t);
  till(box);
  const host = openHost(box, { approvePlan: () => assert.fail('The user was asked.') });
  await host.servers.start('till');
  const toolbox = new Gateway(host, () => DEFAULT_LIMITS).toolboxFor(AGENT.name);
  for (const [terms, expected] of [
    [{ goal: 'x'.repeat(2001) }, /2000/],
    [{ tools: times(51, (at) => `t${at}`) }, /50/],
    [{ paths: times(101, (at) => `p${at}`) }, /100/],
    [{ paths: times(11, (at) => `p${at}/*.ts`) }, /10 /],
    [{ minutes: 481 }, /480/],
  ] as const) {
    const { content }: any = await toolbox.call('propose_plan', { goal: 'Pay', tools: ['charge'], ...terms }, {});
    assert.match(JSON.parse(content[0].text).error.message, expected);
  }
});

test('a full outbox and a full store of keys refuse the call, and send nothing', async (t) => {
  const box = scratch(t);
  const server = till(box, { outbox: true });
  const host = openHost(box);
  await host.servers.start('till');
  const shard = dirname(new KeyStore(box.home, () => false).ledger(AGENT.name, 'key').folder);
  for (let at = 0; at < 1024; at++) mkdirSync(join(shard, `${at}`), { recursive: true });
  const keyed = callTill(host, 'charge', { n: 1 }, { idempotencyKey: 'key' });
  await assert.rejects(keyed, { code: 'limit_exceeded', message: /250,000/ });

  await host.servers.stop('till');
  server.down();
  assert.equal((await failureOf(callTill(host, 'charge', { n: 2 }))).code, 'queued');
  const [{ order, lane, id }] = new OutboxStore(box.home).slots('open');
  // Calls that are still being written count too.
  for (let at = 1; at < 1000; at++) mkdirSync(join(box.home, 'outbox/open', `${order + at}_${lane}_1_${id}`));
  await assert.rejects(callTill(host, 'charge', { n: 3 }), { code: 'limit_exceeded', message: /1,000 calls/ });
  assert.deepEqual(server.calls(), []);
});

test('ended calls, stored results and plans are kept within their bounds, the latest first', async (t) => {
  const box = scratch(t);
  const [closed, answers] = [join(box.home, 'outbox/closed'), join(box.home, 'answers')];
  const store = (agoMs, bytes) => {
    const time = new Date(Date.now() - agoMs);
    const call = join(closed, `${time.getTime()}000_${'0'.repeat(16)}_${bytes}_${randomUUID()}`);
    mkdirSync(call, { recursive: true });
    utimesSync(call, time, time);
    box.write(join(answers, `${time.getTime()}_${2 * bytes}_${randomUUID()}.json`), '');
  };
  const kept = async () => {
    await Promise.all([new OutboxStore(box.home).prune(), new AnswerShelf(box.home).prune()]);
    return [closed, answers].map((folder) => readdirSync(folder).length);
  };
  for (const days of [6.9, 7.1]) store(days * DAY, 1);
  assert.deepEqual(await kept(), [1, 1]);
  for (let at = 0; at < 33; at++) store(0, 8 * MB);
  assert.deepEqual(await kept(), [32, 32]);

  for (let at = 100; at < 300; at++) box.write(join(box.home, `plans/${at}.${randomUUID()}.json`), '');
  await savePlan(box.home, { view: { approvedAt: 300, id: randomUUID() } } as any);
  const plans = readdirSync(join(box.home, 'plans')).sort();
  assert.deepEqual([plans.length, parseInt(plans[0])], [200, 101]);
});

test('a program that never ends: the login shell, a headersHelper, and Git or ripgrep', async (t) => {
  const box = scratch(t);
  const file = box.write('bash', '#!/bin/sh\nexec sleep 100\n');
  chmodSync(file, 0o755);
  const env = { PATH: '/usr/bin:/bin', SHELL: file };
  const server: any = { name: 'a', source: { folder: box.workspace, path: ['a'] } };
  const cases: Array<[number, () => Promise<unknown>, RegExp]> = [
    [10, () => findCommand('absent', env, box.workspace, env), /login shell did not give its PATH within 10 s/],
    [50, () => runProgram({ file, env }, [], box.workspace), /took over 50 s/],
    [10, () => runHeadersHelper('exec sleep 1', server, '', { signal: t.signal, env }), /did not finish in 10 s/],
  ];
  for (const [seconds, start, message] of cases) {
    t.mock.timers.enable({ apis: ['setTimeout'] });
    const ended = start();
    t.mock.timers.tick(seconds * 1000);
    t.mock.timers.reset();
    await assert.rejects(ended, { message });
  }
});

test('undo says before a call that a path is past its limits', async (t) => {
  const box = scratch(t);
  const { undo } = openHost(box);
  for (let at = 0; at < 2000; at++) mkdirSync(join(box.workspace, 'many', `${at}`), { recursive: true });
  assert.match((await undo.limitsFor([join(box.workspace, 'many')]))!, /many can't be undone.*2,?000/);
  assert.match((await undo.limitsFor([sized(box, 'large', 64 * MB + 1)]))!, /large can't be undone.*64\.0 MB/);
});

test('a file of saved calls: its size and its number of calls', async (t) => {
  const box = scratch(t);
  const many = box.write('many.mcp-calls.jsonc', { calls: Array(10_001).fill({ server: 'a', tool: 'b' }) });
  for (const [file, expected] of [
    [many, /many\.mcp-calls.*10000/],
    [sized(box, 'large.mcp-calls.jsonc', 16 * MB + 1), /large\.mcp-calls.*16\.0 MB/],
  ] as const) {
    const { status, stderr } = await box.cli(['test', file]);
    assert.match(stderr, expected);
    assert.equal(status, 2);
  }
});

test('the coding tools: a file, a patch, and the checks that wait', async (t) => {
  const box = scratch(t);
  sized(box, 'large.txt', 32 * MB + 1);
  const { refused } = await connectWorkspace(box);
  const creating = (at, text = 'new') => `--- /dev/null\n+++ b/${at}\n@@ -0,0 +1 @@\n+${text}\n`;
  assert.match(await refused('read_file', { path: 'large.txt' }), /limit is 32\.0 MB/);
  assert.match(await refused('apply_patch', { patch: times(201, (at) => creating(at)).join('') }), /200 files/);
  assert.match(await refused('apply_patch', { patch: creating('a', 'x'.repeat(2 * MB)) }), /2097152 characters/);

  const queue = new RunQueue();
  const run = () =>
    queue.run(
      new AbortController().signal,
      () => undefined,
      () => new Promise(() => undefined),
    );
  void times(52, run);
  await assert.rejects(run(), { code: 'limit_exceeded', message: /50 runs/ });
});

test('a list without end is cut off, by its items or by its pages', async () => {
  for (const [pageSize, length] of [
    [30_000, 100_000],
    [1, 10_000],
  ]) {
    let last = 0;
    const ask = async () => ({ prompts: times(pageSize, () => ({ name: `p${last++}` })), nextCursor: `${last}` });
    const { items, problems } = await readList({ ask } as any, 'prompts', false);
    assert.equal(items.length, length);
    assert.deepEqual(problems, ['prompts/list was cut off at 100,000 prompts or 10,000 pages.']);
  }
});

test('a server that asks for input without end', async (t) => {
  const { call } = await open(t, await socketPeer(t, { revision: MODERN }), { requests: { roots: () => [] } });
  const result = { resultType: 'input_required', inputRequests: { only: { method: 'roots/list' } } };
  await assert.rejects(call('result', { result }), { code: 'protocol_error', message: /after 20 rounds/ });
});

test("a server's requests for a model: their size, and those that wait", async () => {
  const redactor = new Redactor();
  const sampler = samplerOf(
    () => new Promise(() => undefined),
    () => redactor,
  );
  const withdrawn = new AbortController();
  const params: any = { messages: [{ role: 'user', content: { type: 'text', text: 'Hello' } }], maxTokens: 1 };
  const ask = () => sampler('notes', params, withdrawn.signal);
  const large = { ...params, systemPrompt: 'word '.repeat(MB) };
  await assert.rejects(sampler('notes', large, withdrawn.signal), { code: 'limit_exceeded', message: /4\.0 MB/ });
  const waiting = Promise.allSettled(times(16, ask));
  await assert.rejects(ask(), { code: 'limit_exceeded', message: /16 requests/ });
  withdrawn.abort();
  await waiting;
});

test("an eval's copy", async (t) => {
  const box = scratch(t);
  sized(box, 'large', 2048 * MB + 1);
  const task: any = { source: { folder: box.workspace }, files: {} };
  await assert.rejects(layOut(task, join(box.root, 'copy')), {
    code: 'limit_exceeded',
    message: /200,000 files or 2048\.0 MB/,
  });
});

test("the agent's attachments", async (t) => {
  const box = scratch(t);
  const { options } = await modelEndpoint(t, []);
  const { json } = await box.cli(['agent', 'Read', '--json', ...options, ...times(21, (at) => `--attach=a:b:${at}`)]);
  assert.match(json.error.message, /up to 20 resources/);
});
