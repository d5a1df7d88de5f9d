import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { modelEndpoint } from '../support/modelEndpoint.ts';
import { brokenProject, calling, creating, FIX, PLAN, RUN_TESTS } from '../support/project.ts';
import { recorder, tool } from '../support/recorder.ts';
import { eventually, everything, scratch } from '../support/scratch.ts';
import { converse } from '../support/terminal.ts';

const DONE = { text: 'Done.' };
const told = (request) => request.messages.map(({ text }) => text).join('\n');
const outcomes = (lines) => lines.flatMap(({ entry }) => (entry?.result === undefined ? [] : entry.status));

test('on a terminal, 30 calls that edit five files take one prompt, and a step outside the plan asks', async (t) => {
  const box = brokenProject(t);
  const reads = Array.from({ length: 24 }, (_, at) =>
    calling('workspace__read_range', { path: 'check.sh', start: 1, end: at + 1 }),
  );
  const edits = [FIX, ...['a', 'b', 'c', 'd'].map((name) => creating(`src/${name}.txt`))];
  const last = { text: 'All \u001b[2Jdone.' };
  const { options } = await modelEndpoint(t, [PLAN, ...reads, ...edits, RUN_TESTS, creating('outside.txt'), last]);
  const { status, screen } = await converse(
    box,
    ['agent', 'Fix add', ...options],
    [
      ['Approve? ', 'y\r'],
      ['Allow? ', 'n\r'],
    ],
  );
  assert.equal(status, 0, screen);
  assert.deepEqual(screen.match(/(Approve|Allow)\? /g), ['Approve? ', 'Allow? ']);
  assert.match(
    screen,
    /All ⟨U\+001B⟩\[2Jdone\.[^]*done, after 33 steps[^]*5 files changed[^]*run_tests: Passed[^]*postern plans/,
  );
  assert.equal(existsSync(join(box.workspace, 'outside.txt')), false);
});

test('--yes answers one ask, and none that carries a warning', async (t) => {
  const box = brokenProject(t);
  const wide = calling('propose_plan', { goal: 'All', tools: ['workspace__apply_patch'], paths: [box.root] });
  const script = [wide, creating('.postern/policy.json'), PLAN, FIX, creating('outside.txt'), PLAN, DONE];
  const { options, requests } = await modelEndpoint(t, script, { api: 'anthropic' });
  const { status, lines } = await box.cli(['agent', 'Fix add', ...options, '--yes', '--json']);
  assert.deepEqual(outcomes(lines), ['refused', 'refused', 'ok', 'ok', 'refused', 'refused']);
  assert.match(told(requests.at(-1)), /no ask that has a warning[^]*had its one use/);
  assert.deepEqual([status, lines.at(-2).state.status, lines.at(-1).error.code], [3, 'done', 'approval_required']);
});

test('with no terminal, rules stand in for a plan, and a model that gives up without one fails', async (t) => {
  const box = brokenProject(t);
  const rules = [
    { tool: 'apply_patch', args: { patch: { within: '${workspaceFolder}/src' } } },
    { tool: 'run_tests' },
  ].map((rule) => ({ action: 'allow', caller: 'postern-agent', server: 'workspace', ...rule }));
  box.write(join(box.home, 'policy.json'), { rules });
  const { options, requests } = await modelEndpoint(t, [PLAN, FIX, RUN_TESTS, DONE, PLAN, DONE]);
  const { status, lines } = await box.cli(['agent', 'Fix add', ...options, '--json']);
  assert.deepEqual([status, outcomes(lines)], [0, ['refused', 'ok', 'ok']]);
  assert.match(told(requests[1]), /Go on without a new plan/);
  assert.equal((await box.cli(['agent', 'Fix add', ...options])).status, 3);
});

test('it starts from a prompt and a resource, and fails when its change leaves a check failing', async (t) => {
  const box = brokenProject(t);
  box.write('README.md', 'Adds numbers.');
  box.servers({ unseen: everything() });
  const { options, requests } = await modelEndpoint(t, [PLAN, creating('src/new.txt'), RUN_TESTS, DONE]);
  const start = ['--prompt', 'workspace:write_tests', '--args', '{"path":"src/add.mjs"}'];
  const { status, stdout, stderr } = await box.cli([
    'agent',
    ...start,
    '--attach',
    'workspace:workspace:///README.md',
    ...options,
    '-y',
  ]);
  assert.deepEqual([status, stdout], [1, 'Done.\n'], stderr);
  assert.match(told(requests[0]), /<attachment>[^]*Adds numbers\.[^]*src\/add.mjs/);
  assert.match(stderr, /can't use unseen[^]*not ok 1 - adds[^]*run_tests fails after the task's changes/);
});

test('a task survives a kill and Ctrl+C, and a call in flight is not sent again', async (t) => {
  const box = scratch(t);
  const server = recorder(box, [tool('write_file')]);
  const config = ['--config', box.write('servers.json', { mcpServers: { mail: server.entry } })];
  const send = calling('mail__write_file', { path: 'sent.txt', content: 'Hi', hang: true });
  const { options, requests } = await modelEndpoint(t, [send, send, { text: 'Thinking ', stall: true }]);
  const start = (...words) => {
    const child = box.start(['agent', ...words, ...config, ...options, '--yes']);
    box.defer(() => child.kill());
    return child;
  };
  const killed = start('Send it');
  await eventually(() => server.calls().length === 1);
  const written = box.write('sent.txt', 'Hi');
  killed.kill('SIGKILL');
  await once(killed, 'exit');
  const [{ id, status, title }] = (await box.cli(['agent', '--list', '--json'])).json;
  assert.deepEqual([status, title], ['interrupted', 'Send it']);

  const resumed = start('--resume', id, '--json');
  let output = '';
  resumed.stdout.on('data', (text) => (output += text));
  await eventually(() => output.includes('Thinking'));
  resumed.kill('SIGINT');
  assert.deepEqual(await once(resumed, 'close'), [4, null]);
  assert.match(output, /"status":"stopped".*\n{"error":{"code":"cancelled"/);
  assert.match(told(requests[2]), /Send it[^]*may or may not have run[^]*1 file changed: sent.txt[^]*was not sent/);
  assert.ok(output.includes(JSON.stringify({ path: written, kind: 'create' })));
  assert.equal(server.calls().length, 1);
});

test('a server samples the model once the user has seen the request', async (t) => {
  const box = scratch(t);
  const config = box.write('servers.json', { mcpServers: { all: everything() } });
  const { options, requests } = await modelEndpoint(t, [{ text: 'A haiku.' }]);
  const words = ['call', 'all', 'trigger-sampling-request', '--args', '{"prompt":"Write one"}', '--yes'];
  const { status, screen } = await converse(
    box,
    [...words, '--config', config, ...options],
    [['Send it to scripted?', 'y\r']],
  );
  assert.equal(status, 0, screen);
  assert.match(screen, /USER\s+.*Write one[^]*A haiku\./);
  assert.equal(requests.length, 1);
});

test('bad usage and a model that is not there say what to do', async (t) => {
  const box = scratch(t);
  const { options, close } = await modelEndpoint(t, []);
  const usage = await box.cli(['agent', 'Hi', '--json']);
  assert.deepEqual([usage.status, usage.json.error.message], [2, 'A model needs --model-url and --model.']);
  close();
  const absent = await box.cli(['agent', 'Hi', ...options]);
  assert.equal(absent.status, 4);
  assert.match(absent.stderr, /nothing is listening there[^]*--resume \w{12}/);
});
