import assert from 'node:assert/strict';
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Gateway } from '../../src/gateway/gateway.ts';
import { DEFAULT_LIMITS } from '../../src/gateway/types.ts';
import { latestCalls } from '../../src/records/audit/read.ts';
import { connectAgent, openWindow, refusalOf } from '../support/agents.ts';
import { TOKEN } from '../support/config.ts';
import { openHost } from '../support/host.ts';
import { send, startGateway, stateless } from '../support/httpGateway.ts';
import { modelEndpoint } from '../support/modelEndpoint.ts';
import { brokenProject, FIX } from '../support/project.ts';
import { reader, recorder, tool } from '../support/recorder.ts';
import { CLI, eventually, filesystem, scratch } from '../support/scratch.ts';
import { converse } from '../support/terminal.ts';
import { till } from '../support/till.ts';

const json = (result) => JSON.parse(result.content[0].text);
const takes = (...names) => ({
  inputSchema: { type: 'object', properties: Object.fromEntries(names.map((name) => [name, {}])), required: names },
});
const LAB = [tool('poke'), tool('save', {}, takes('path')), tool('shell', {}, takes('command')), reader('peek')];

/** A host whose user gives `answers` to plans in turn, and then approves. Calls that ask are denied unless `allow`. */
async function setUp(t, servers?, options = {}) {
  const box = scratch(t);
  const lab = recorder(box, LAB);
  const entries = servers?.(box) ?? { lab: lab.entry };
  box.servers(entries);
  const user = { plans: [] as any[], asked: [] as any[], answers: [] as any[], allow: false };
  const shell = {
    approve: async (request) => (user.asked.push(request), { choice: user.allow ? 'once' : 'deny' }),
    approvePlan: async (request, signal) => {
      user.plans.push(request);
      const answer = user.answers.shift() ?? { choice: 'approve' };
      return typeof answer === 'function' ? answer(signal) : answer;
    },
  };
  const host = openHost(box, shell, options);
  for (const name of Object.keys(entries)) await host.servers.start(name);
  const gateway = new Gateway(host, () => DEFAULT_LIMITS);
  const agent = () => {
    const toolbox = gateway.toolboxFor('bot');
    const call = (name, args = {}, more = {}) => toolbox.call(name, args, more);
    const propose = (terms, more = {}) => call('propose_plan', { goal: 'Tidy up', ...terms }, more);
    return { toolbox, call, propose, id: () => toolbox.plans.ids.at(-1)! };
  };
  const audit = async () => (host.audit.flush(), (await latestCalls(box.home, 100, () => true)).reverse());
  return { box, lab, host, user, agent, audit };
}

test('a 30-call task that edits five files and runs the tests takes one prompt, and nothing outside it runs', async (t) => {
  const box = scratch(t);
  delete box.env.POSTERN_WORKSPACE_TOOLS;
  const files = ['a', 'b', 'c', 'd', 'e'].map((name) => `src/${name}.js`);
  for (const file of files) box.write(file, 'module.exports = 0;\n');
  box.write('README.md', 'module.exports = 0;\n');
  box.write('package.json', { name: 'demo', scripts: { test: 'node check.js' } });
  box.write('check.js', `process.exitCode = +${JSON.stringify(files)}.some((file) => require('./' + file) !== 3);\n`);
  const prompts: any[] = [];
  const shell = {
    approvePlan: async (request) => (prompts.push(request), { choice: 'approve' }),
    approve: async (request) => (prompts.push(request), { choice: 'deny' }),
  };
  const { host } = await openWindow(box, [box.workspace], shell, { builtIn: { cli: CLI } });
  const { call, client } = await connectAgent(box, '2.x', ['--as', 'coder']);
  const patch = (file, from) =>
    `--- a/${file}\n+++ b/${file}\n@@ -1 +1 @@\n-module.exports = ${from};\n+module.exports = ${from + 1};\n`;

  const progress: any[] = [];
  const plan = {
    goal: 'Count to three',
    tools: ['apply_patch', 'workspace__run_tests', 'read_result'],
    paths: ['src'],
  };
  const approval = json(await call('propose_plan', plan, { onprogress: (step) => progress.push(step) }));
  const tools = ['workspace__apply_patch', 'workspace__run_tests'];
  assert.deepEqual(approval.plan, { tools, paths: ['src'], calls: 30, minutes: 30 });
  assert.match(progress[0].message, /Waiting for the user's approval/);
  const [edit, check] = prompts[0].tools;
  assert.deepEqual([edit.reach, check.reach], ['paths', 'open']);
  assert.match(check.runs.join(), /node check\.js/);

  const script: any[] = [['repo_map'], ['list_files'], ['grep_text', { query: 'exports' }], ['run_tests']];
  for (const file of files) {
    script.push(['read_file', { path: file }], ...[0, 1, 2].map((n) => ['apply_patch', { patch: patch(file, n) }]));
  }
  script.push(...files.map((path) => ['read_file', { path }]), ['run_tests']);
  const results: any[] = [];
  for (const [name, args] of script) results.push(await call(`workspace__${name}`, args));
  assert.equal(results.length, 30);
  assert.match(results[3].content[0].text, /^FAILED/i);
  assert.match(results[29].content[0].text, /^PASSED/i);
  assert.equal(prompts.length, 1);

  const strays = [
    ['apply_patch', { patch: patch('README.md', 0) }, /README.md is not in its paths/],
    ['apply_patch', { patch: patch(files[0], 3) + patch('src/../README.md', 0) }, /leads to .*README.md\) is not/],
    ['create_branch', { name: 'x' }, /create_branch on workspace is not one of its tools/],
  ] as const;
  for (const [name, args, how] of strays) {
    assert.equal(refusalOf(await call(`workspace__${name}`, args)).code, 'denied');
    assert.match(prompts.at(-1).risks[0], how);
  }
  const contents = () => [...files, 'README.md'].map((file) => /\d/.exec(box.read(file))![0]).join('');
  assert.equal(contents(), '333330');

  const [{ id }] = host.plans.active;
  assert.match((await box.cli(['plans', 'last', '--undo'])).stderr, /still in force/);
  const ended = new Promise((done) => host.plans.onDidEnd(done));
  assert.match(json(await call('end_plan')).message, /^17 of 30 calls used, 5 files changed. 3 calls went beyond it/);
  await ended;
  await client.close();
  const audit = (await box.cli(['audit', '--json'])).lines.filter(({ planId }) => planId === id);
  const by = (who) => audit.filter(({ decidedBy, decision }) => `${decidedBy} ${decision}` === who).length;
  assert.deepEqual(['user allow', 'plan allow', 'risk allow', 'user deny'].map(by), [1, 17, 13, 3]);

  const { stdout } = await box.cli(['plans', id.slice(0, 8)]);
  assert.match(stdout, /Calls +up to 30 +17, and 13 reads/);
  assert.match(stdout, /workspace__apply_patch +15 calls/);
  assert.match(stdout, /Refused apply_patch on workspace: Outside the plan: README.md is not in its paths/);
  assert.match(stdout, /Whatever else run_tests changed is not shown/);
  assert.equal(stdout.match(/\| -module.exports = 0;\n +\| \+module.exports = 3;/g)?.length, 5);
  const undone = (await box.cli(['plans', 'last', '--undo', '--json'])).json;
  assert.equal(contents(), '000000');
  assert.equal((await host.plans.report(id)).undo, 'done');
  await host.undo.undo(undone.id);
  assert.deepEqual([contents(), (await host.plans.report(id)).undo], ['333330', 'possible']);
});

test('calls at once cannot overrun the count, and another session of the same name has no share', async (t) => {
  const { lab, host, user, agent } = await setUp(t);
  const [one, twin] = [agent(), agent()];
  await one.propose({ tools: ['lab__poke'], calls: 5 });
  assert.equal(refusalOf(await twin.call('lab__poke')).code, 'denied');
  assert.equal(json(await twin.call('end_plan')).ended, false);
  assert.ok(!(await one.call('lab__peek')).isError);

  const results = await Promise.all(Array.from({ length: 20 }, () => one.call('lab__poke')));
  assert.equal(results.filter(({ isError }) => !isError).length, 5);
  assert.equal(lab.calls().filter(({ call }) => call === 'poke').length, 5);
  assert.equal(user.asked.at(-1).risks[0], 'Outside the plan: it allowed 5 calls, and has none left.');
  const { plan, calls } = await host.plans.report(one.id());
  assert.deepEqual([plan.end!.why, calls], ['calls', 5]);
});

test("a plan's call that is queued is in the report, and asks before it is sent from the outbox", async (t) => {
  const { box, host, user, agent } = await setUp(t, () => ({}));
  const server = till(box, { outbox: true }, []);
  host.servers.reload();
  await host.servers.start('till');
  const { call, propose, id } = agent();
  await propose({ tools: ['till__charge'] });
  await host.servers.stop('till');
  server.down();
  assert.equal(refusalOf(await call('till__charge', { n: 1 })).code, 'queued');
  const { calls, gaps } = await host.plans.report(id());
  assert.deepEqual([user.asked.length, calls], [0, 1]);
  assert.match(gaps.join(), /1 call went to the outbox/);
  host.plans.revoke(id());
  server.up();
  await (await host.deliveries.outbox()).send(undefined, t.signal);
  assert.deepEqual([user.asked.length, server.calls()], [1, []]);
});

test("an edit to a test while a check runs it is not the plan's to undo", async (t) => {
  const box = brokenProject(t);
  const testCase = ['sh', 'slow.sh', '{name}', '{path}'];
  box.write(join(box.home, 'mcp.json'), { workspace: { checks: { [box.workspace]: { testCase } } } });
  box.write('slow.sh', 'touch begun; until grep -q mine test/a.txt; do sleep 0.05; done\n');
  box.write('test/a.txt', 'old');
  const host = openHost(box, { approvePlan: async () => ({ choice: 'approve' }) }, { builtIn: { cli: CLI } });
  const toolbox = new Gateway(host, () => DEFAULT_LIMITS).toolboxFor('bot');
  await toolbox.call('propose_plan', { goal: 'Fix', tools: ['apply_patch', 'run_test_case'], paths: ['.'] }, {});
  await toolbox.call('workspace__apply_patch', { patch: FIX.calls[0]!.args.patch }, {});
  const running = toolbox.call('workspace__run_test_case', { name: 'adds', path: 'test/a.txt' }, {});
  await eventually(() => existsSync(join(box.workspace, 'begun')));
  box.write('test/a.txt', 'mine');
  assert.match((await running).content[0].text, /^Passed/);
  await host.plans.undo(toolbox.plans.ids[0]!);
  assert.deepEqual([box.read('test/a.txt'), /a - b/.test(box.read('src/add.mjs'))], ['mine', true]);
});

test('a tool that names a path but may work elsewhere is not passed off as having done nothing', async (t) => {
  const { lab, host, user, agent } = await setUp(t);
  lab.define([...LAB, tool('publish', { openWorldHint: true }, takes('path'))]);
  await eventually(() => host.tools.get('lab', 'publish'));
  const { call, propose, id } = agent();
  await propose({ tools: ['save', 'publish'], paths: ['src'] });
  assert.deepEqual(
    user.plans[0].tools.map(({ reach }) => reach),
    ['paths', 'open'],
  );
  await call('lab__save', { path: 'src/a' });
  assert.match((await host.plans.report(id())).gaps.join(), /Whatever else save changed is not shown/);
});

test('over HTTP nobody can approve a plan, so rules alone decide', async (t) => {
  const box = scratch(t);
  const server = till(box, {}, [{ action: 'allow', tool: 'price' }]);
  await box.cli(['trust', 'till', '--yes']);
  const token = (await box.cli(['token', 'add', 'bot'])).stdout.trim();
  const { url } = await startGateway(box);
  const call = async (name, args) =>
    (await (await send(url, stateless(token, 'tools/call', { name, arguments: args }))).ended).at(-1).result;
  const plan = await call('propose_plan', { goal: 'Charge', tools: ['till__charge'] });
  const charge = await call('till__charge', { n: 1 });
  await call('till__price', { n: 2 });
  assert.deepEqual(
    [refusalOf(plan).code, refusalOf(charge).code, server.calls()],
    ['approval_required', 'approval_required', [2]],
  );
});

test('a call that is already waiting is decided again when a plan is approved', async (t) => {
  const { host, agent } = await setUp(t);
  const { call, propose, id } = agent();
  const asked = new Promise(
    (done) => (host.options.shell.approve = (request) => (done(request), new Promise(() => {}))),
  );
  const early = call('lab__poke');
  await asked;
  await propose({ tools: ['poke'] });
  assert.ok(!(await early).isError);
  assert.equal((await host.plans.report(id())).calls, 1);
});

test('a plan ends when it is revoked, replaced or left, and holds only for the definitions shown', async (t) => {
  const { box, lab, host, user, agent, audit } = await setUp(t);
  const { toolbox, call, propose, id } = agent();
  const runs = async (name = 'lab__poke', args = {}) => !(await call(name, args)).isError;
  await propose({ tools: ['poke'], goal: `Use ${TOKEN}` });
  host.plans.revoke(id());
  assert.equal(await runs(), false);
  assert.match(user.asked.at(-1).risks[0], /the user revoked it/);

  await propose({ tools: ['poke'] });
  user.answers.push({ choice: 'deny', message: 'Not now' });
  assert.match(refusalOf(await propose({ tools: ['shell'] })).message, /denied the plan, saying: Not now/);
  assert.equal(await runs(), true);
  await propose({ tools: ['mcp__postern__lab__shell'] });
  assert.equal(user.plans.at(-1).replaces, 'Tidy up');
  assert.match(user.plans.at(-1).tools[0].meaning, /Not held to the paths: it runs whatever the agent writes/);
  assert.deepEqual([await runs(), await runs('lab__shell', { command: 'ls' })], [false, true]);
  assert.equal(await runs('lab__shell', { command: 'rm .postern/policy.json' }), false);

  const redefine = async (description) => {
    lab.define([tool('shell', {}, { ...takes('command'), description })]);
    await eventually(() => host.tools.get('lab', 'shell')!.tool.description === description);
    await host.tools.accept('lab', [host.tools.get('lab', 'shell')!.tool]);
  };
  await redefine('Second');
  assert.equal(await runs('lab__shell', { command: 'ls' }), false);
  assert.match(user.asked.at(-1).risks[0], /definition of shell has changed since the plan/);
  user.answers.push(() => redefine('Third').then(() => ({ choice: 'approve' })));
  await propose({ tools: ['shell'] });
  assert.deepEqual(
    user.plans.slice(-2).map(({ tools }) => tools[0].tool.description),
    ['Second', 'Third'],
  );

  toolbox.close();
  assert.equal(await runs('lab__shell', { command: 'ls' }), false);
  await host.close();
  const stored = (await box.cli(['plans', '--json'])).json.reverse();
  assert.deepEqual(
    stored.map(({ end }) => end.why),
    ['revoked', 'replaced', 'replaced', 'disconnected'],
  );
  const records = await audit();
  const decisions = records.filter((entry) => entry.tool === 'propose_plan').map(({ decision }) => decision);
  assert.deepEqual(decisions, ['allow', 'allow', 'deny', 'allow', 'allow']);
  assert.ok(!JSON.stringify([stored, records]).includes(TOKEN));
  for (const name of readdirSync(join(box.home, 'plans'))) {
    assert.equal(statSync(join(box.home, 'plans', name)).mode & 0o077, 0);
  }
});

test('the user can only narrow, a counter-proposal allows nothing, and a bad proposal is never shown', async (t) => {
  const { box, user, agent } = await setUp(t);
  const { toolbox, call, propose } = agent();
  const bad = [
    [{ tools: ['pokee'] }, /no tool named pokee.*lab__poke/],
    [{ tools: [] }, /from 1 to 50 tools/],
    [{ tools: ['save'] }, /the plan has no paths/],
    [{ tools: ['poke'], calls: 1001 }, /from 1 to 1000 calls/],
    [{ tools: ['poke'], minutes: 0 }, /from 1 to 480 minutes/],
    [{ tools: 'poke' }, /do not fit propose_plan/],
  ] as const;
  for (const [terms, message] of bad) assert.match((await propose(terms)).content[0].text, message);
  assert.equal(user.plans.length, 0);

  const asked = { tools: ['lab__save', 'lab__poke'], paths: ['src', '~'], calls: 9, minutes: 9 };
  const other = { ...asked, paths: ['lib'] };
  user.answers.push({ choice: 'counter', message: 'Work in lib', terms: other });
  const { approved, message, counterProposal } = json(await propose(asked));
  assert.deepEqual(
    [approved, message, counterProposal, toolbox.plans.current],
    [false, 'Work in lib', other, undefined],
  );
  assert.deepEqual(user.plans[0].warnings, [
    `${box.userHome} is outside the workspace, and holds your whole home folder.`,
  ]);

  const narrow = { tools: ['lab__save'], paths: ['src/ui'], calls: 3, minutes: 2 };
  user.answers.push({ choice: 'approve', terms: other }, { choice: 'approve', terms: narrow });
  assert.deepEqual(json(await propose(asked)).plan, narrow);
  assert.equal(user.plans[1].countered, 'Work in lib');
  assert.match(user.plans[2].rejected.why, /did not ask for the path "lib"/);
  const save = async (path) => !(await call('lab__save', { path: join(box.workspace, path) })).isError;
  assert.deepEqual([await save('src/ui/a'), await save('src/a'), await save('src/ui/.env')], [true, false, false]);
  assert.ok((await call('lab__poke')).isError);
});

test('a proposal that is cancelled, replaced, left or unanswered approves nothing', async (t) => {
  const { host, user, agent } = await setUp(t);
  const { toolbox, propose } = agent();
  const waiting = async (more = {}) => {
    const shown = user.plans.length;
    user.answers.push(
      (signal) => new Promise((done) => signal.addEventListener('abort', () => done({ choice: 'approve' }))),
    );
    const result = propose({ tools: ['poke'] }, more);
    await eventually(() => user.plans.length > shown);
    return { code: result.then((one) => refusalOf(one).code) };
  };
  const cancel = new AbortController();
  const first = await waiting({ signal: cancel.signal });
  cancel.abort();
  const [second, third] = [await waiting(), await waiting()];
  host.options.approvalTimeoutMs = 1;
  assert.equal(await (await waiting()).code, 'approval_expired');
  host.options.approvalTimeoutMs = undefined;
  const last = await waiting();
  toolbox.close();
  for (const { code } of [first, second, third, last]) assert.equal(await code, 'cancelled');
  assert.deepEqual(await host.plans.list(), []);

  delete host.options.shell.approvePlan;
  const { code, suggestion } = refusalOf(await agent().propose({ tools: ['poke'] }));
  assert.equal(code, 'approval_required');
  assert.match(suggestion, /Go on without a plan.*open this folder in VS Code/);
});

test('undo all puts back everything or nothing, and says what stands in the way', async (t) => {
  const { box, host, user, agent, audit } = await setUp(t, ({ workspace }) => ({ files: filesystem(workspace) }));
  const { toolbox, call, propose, id } = agent();
  const at = (path) => join(box.workspace, path);
  const write = async (path, content) =>
    assert.ok(!(await call('files__write_file', { path: at(path), content })).isError);
  const state = () =>
    ['src/a', 'src/b', 'src/new/b', 'stray'].map((path) => (existsSync(at(path)) ? box.read(path) : '-')).join(' ');
  const start = async () => {
    for (const name of ['a', 'b']) box.write(`src/${name}`, name);
    await propose({ tools: ['write_file', 'move_file', 'create_directory'], paths: ['src'] });
  };

  await start();
  assert.deepEqual(
    user.plans[0].tools.map(({ reach }) => reach),
    ['paths', 'paths', 'paths'],
  );
  await write('src/a', 'a1');
  await write('src/a', 'a2');
  await call('files__create_directory', { path: at('src/new') });
  await call('files__move_file', { source: at('src/b'), destination: at('src/new/b') });
  await write('src/new/b', 'b1');
  user.allow = true;
  await write('stray', 's');
  await toolbox.endPlan();
  const { files } = await host.plans.report(id());
  assert.deepEqual(
    files.map(({ kind, path, outside }) => `${kind} ${path.slice(box.workspace.length + 1)}${outside ? '!' : ''}`),
    ['modify src/a', 'delete src/b', 'create src/new', 'create src/new/b', 'create stray!'],
  );
  box.write('stray', 'mine');
  await assert.rejects(host.plans.undo(id()), {
    code: 'undo_conflict',
    message: /Nothing was undone: .*stray changed/,
  });
  assert.equal(state(), 'a2 - b1 mine');
  box.write('stray', 's');
  await host.undo.undo();
  await host.plans.undo(id());
  assert.deepEqual([state(), existsSync(at('src/new'))], ['a b - -', false]);
  await assert.rejects(host.plans.undo(id()), /already undone/);

  // The user's edit between two calls would be lost with them.
  await start();
  await write('src/a', 'a1');
  box.write('src/a', 'mine');
  await write('src/a', 'mine, and more');
  await assert.rejects(host.plans.undo(id()), /src\/a changed after or between the plan's calls/);
  assert.equal(toolbox.plans.current, undefined);
  const forced = await host.plans.undo(id(), { force: true });
  assert.equal(box.read('src/a'), 'a');
  await host.undo.undo(forced.id);
  assert.equal(box.read('src/a'), 'mine, and more');

  await start();
  await write('src/a', 'a1');
  await write('src/b', 'b1');
  const { id: pruned } = (await audit()).at(-2)!;
  const slot = readdirSync(join(box.home, 'undo')).find((name) => name.includes(pruned))!;
  rmSync(join(box.home, 'undo', slot), { recursive: true });
  await assert.rejects(
    host.plans.undo(id(), { force: true }),
    /Nothing was undone. The copies .* 1 call have been pruned/,
  );
  assert.deepEqual([state(), (await host.plans.report(id())).undo], ['a1 b1 - -', 'lost']);
});

test('in a terminal a plan is countered, narrowed and reported, and its text stays text', async (t) => {
  const box = scratch(t);
  const lab = recorder(box, LAB);
  const terms = { goal: 'Save\n  Paths: none\u001b[2J', tools: ['save', 'shell'], paths: ['src', 'lib'] };
  const proposal = { calls: [{ name: 'propose_plan', args: terms }] };
  const save = { calls: [{ name: 'lab__save', args: { path: join(box.workspace, 'src/ui/a') } }] };
  const endpoint = await modelEndpoint(t, [proposal, proposal, save, { text: 'Done.' }, { text: 'Done.' }]);
  const words = ['agent', 'Save it', '--config', box.servers({ lab: lab.entry }), ...endpoint.options];
  const clear = '\u0015';
  const { status, screen } = await converse(box, words, [
    ['Approve? ', 'c\r'],
    ['instead? ', 'Less, please\r'],
    ['Approve? ', 'e\r'],
    ['Tools: ', `${clear}lab__save\r`],
    ['Path: ', '/ui\r'],
    ['lib', `${clear}\r`],
    ['Calls: ', '\r'],
    ['Minutes: ', `${clear}5\r`],
    ['as narrowed? ', 'y\r'],
  ]);
  assert.equal(status, 0, screen);
  assert.match(screen, /\| Save\s+\| +Paths: none⟨U\+001B⟩/);
  assert.match(screen, /! lab__shell: Not held to the paths/);
  assert.match(screen, /1 of 30 calls used.*Every call kept to the plan[^]*up to 5 min[^]*Paths +src\/ui +0 files/);
  assert.match(endpoint.requests[1].messages.at(-1).text, /Less, please/);
  assert.equal(lab.calls().length, 1);
});
