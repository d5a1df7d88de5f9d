import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { call, evalBox, patch } from '../support/evaluation.ts';
import { openHost } from '../support/host.ts';
import { filesystem, fixture } from '../support/scratch.ts';

const DONE = { text: 'Done.' };
const CHECK = "process.exit(require('./src/n.cjs') === 2 ? 0 : 1);";
const FIX = patch('src/n.cjs', 'module.exports = 1;', 'module.exports = 2;');
const statuses = (items) => items.map(({ status }) => status);
/** Apart from the CLI's cache of its own code. */
const stateOf = ({ home }) => (existsSync(home) ? readdirSync(home) : []).filter((name) => name !== 'compiled');

function project(box, ...names) {
  box.write('project/src/n.cjs', 'module.exports = 1;\n');
  box.write('project/check.cjs', `${CHECK}\n`);
  const task = {
    prompt: 'Make it 2.',
    tools: ['*apply_patch'],
    check: { command: ['node', 'check.cjs'], changes: ['src'] },
  };
  box.write('t.mcp-eval.jsonc', { folder: 'project', tasks: names.map((name) => ({ name, ...task })) });
  return ['t.mcp-eval.jsonc', '--no-sandbox'];
}

test('a run tells a pass, a failure and a model error apart, and is compared with a saved one', async (t) => {
  const box = evalBox(t);
  const args = project(box, 'fixed', 'cheated', 'broken');
  const cheat = patch('check.cjs', CHECK, '// passes');
  const first = await box.evaluate(
    [FIX, DONE, cheat, DONE, { status: 401 }],
    [...args, '--json', '--save', 'runs/a.json'],
  );
  const { tasks, passRate, errored, steps, tokens } = first.json;
  assert.deepEqual(statuses(tasks), ['passed', 'failed', 'errored']);
  assert.deepEqual(tasks[1].calls, [{ name: 'workspace__apply_patch', status: 'ok' }]);
  assert.match(tasks[1].misses[0], /command failed: exit status 1/);
  assert.equal(tasks[2].error.source, 'model');
  assert.deepEqual({ passRate, errored }, { passRate: 0.5, errored: 1 });
  assert.ok(steps >= 4 && tokens > 0);
  assert.ok(first.status! > 1);
  assert.deepEqual(JSON.parse(box.read('runs/a.json')), first.json);
  assert.equal(statSync(join(box.workspace, 'runs/a.json')).mode & 0o077, 0);

  assert.equal(box.read('project/src/n.cjs'), 'module.exports = 1;\n');
  assert.deepEqual(stateOf(box), []);
  assert.deepEqual(readdirSync(box.temporary), []);

  const against = [...args, '--baseline', 'runs/a.json', '--regressions-only', '--task'];
  const [worse, same] = await Promise.all(['fix*', 'cheated'].map((name) => box.evaluate([DONE], [...against, name])));
  assert.deepEqual([worse.status, same.status], [1, 0]);
  assert.match(worse.stdout, /FAIL {2}fixed \(1 step.*\n +No call of \*apply_patch was answered/);
  assert.match(worse.stdout, /0 of 1 \(0%\) passed[^]*Passed +1 -> 0 +-1[^]*Regressed: fixed/);
});

test("the user's deny and ask rules hold, and no allow rule or file of the task opens anything", async (t) => {
  const box = evalBox(t);
  const args = project(box, 'one');
  const mark = join(box.root, 'started');
  const planted = { command: 'node', args: ['-e', `require('fs').writeFileSync(${JSON.stringify(mark)}, '')`] };
  box.write('project/.postern/mcp.json', { mcpServers: { planted } });
  box.write(join(box.home, 'policy.json'), {
    rules: [{ action: 'allow' }, { action: 'deny', args: { path: { glob: '${workspaceFolder}/check.cjs' } } }],
  });
  box.write('.postern/policy.json', { rules: [{ action: 'ask', tool: 'create_branch' }] });
  const { json, status } = await box.evaluate(
    [
      call('workspace__read_file', { path: 'check.cjs' }),
      call('workspace__create_branch', { name: 'b' }),
      patch(join(box.workspace, 'project/src/n.cjs').replace(/^/, '../../../../../../..'), 'module.exports = 1;', ''),
      patch('.postern/mcp.json', '{', '{ '),
      FIX,
      DONE,
    ],
    [...args, '--json'],
  );
  const { calls } = json.tasks[0];
  assert.deepEqual(statuses(calls), ['refused', 'refused', 'refused', 'refused', 'ok']);
  [/state.policy\.json:\d+/, /The rule .* asks/, /outside the workspace/, /always asks/].forEach((why, index) =>
    assert.match(calls[index].why, why),
  );
  assert.equal(status, 0);
  assert.equal(existsSync(mark), false);
  assert.deepEqual(stateOf(box), ['policy.json']);
});

test("the user's own server writes only with --allow, and only in the copy", async (t) => {
  const box = evalBox(t);
  box.write('servers.json', { mcpServers: { files: filesystem('${workspaceFolder}') } });
  const check = { script: "(await import('node:fs')).accessSync('note.txt')", changes: ['note.txt'], answer: ['done'] };
  box.write('t.jsonc', { tasks: [{ name: 'note', prompt: 'Write a note.', tools: ['files__write_file'], check }] });
  const host = openHost(box, {}, { configFile: join(box.workspace, 'servers.json') });
  await host.servers.start('files');
  await host.tools.switchOff('files', 'move_file', true);
  await host.close();
  const write = (path) => call('files__write_file', { path, content: 'x' });
  const plan = (path) => call('propose_plan', { goal: 'Write it.', tools: ['files__write_file'], paths: [path] });
  const args = ['t.jsonc', '--config', 'servers.json', '--no-sandbox', '--json'];
  const [unasked, allowed] = await Promise.all([
    box.evaluate([plan('.'), write('note.txt'), DONE], args),
    box.evaluate(
      [plan(box.workspace), write(join(box.workspace, 'note.txt')), plan('.'), write('note.txt'), DONE],
      [...args, '--allow', 'files__*', '--keep'],
    ),
  ]);
  assert.deepEqual([unasked.status, allowed.status], [1, 0]);
  assert.match(unasked.json.tasks[0].calls[1].why, /no --allow files__write_file/);
  assert.deepEqual(
    ['files__edit_file', 'files__move_file'].map((name) => allowed.requests[0].tools.includes(name)),
    [true, false],
  );
  const [{ calls, kept }] = allowed.json.tasks;
  assert.deepEqual(statuses(calls.filter(({ name }) => name !== 'propose_plan')), ['refused', 'ok']);
  const told = allowed.requests.map(({ messages }) => messages.findLast(({ role }) => role === 'tool')?.text);
  assert.match(told[1], /"approved":false.*outside the workspace/);
  assert.match(told[3], /"approved":true/);
  assert.equal(box.read(join(kept, 'work/note.txt')), 'x');
  assert.equal(existsSync(join(box.workspace, 'note.txt')), false);
});

test('what would spoil a run is refused before the model is asked', async (t) => {
  const box = evalBox(t);
  box.write('notes.json', '{}');
  box.write('gone.json', { mcpServers: { gone: { command: join(box.root, 'missing') } } });
  const one = ['--task', 'wrong-operator'];
  const cases: Array<[string[], object, number, RegExp]> = [
    [['--task', 'typo'], {}, 2, /No task matches/],
    [[...one, '--save', 'notes.json'], {}, 2, /is not a saved run/],
    [[...one, '--config', 'gone.json'], {}, 4, /"source":"setup"/],
    [one, { PATH: box.temporary }, 4, /sandbox_unavailable.*--no-sandbox/],
  ];
  for (const [args, env, status, message] of cases) {
    const run = await box.evaluate([], [...args, '--json'], env);
    assert.match(run.stdout, message);
    assert.deepEqual([run.status, run.requests.length], [status, 0]);
  }
  assert.equal(box.read('notes.json'), '{}');
});

test('an endpoint that keeps failing is given up, and gives no score', async (t) => {
  const box = evalBox(t);
  box.write('servers.json', { mcpServers: { trivial: fixture('trivial.mjs') } });
  box.write('t.jsonc', {
    tasks: ['a', 'b', 'c', 'd'].map((name) => ({ name, prompt: 'Hello.', check: { answer: ['x'] } })),
  });
  const key = 'an-unusual-key-for-the-model';
  const args = [
    't.jsonc',
    '--config',
    'servers.json',
    '--key-env',
    'KEY',
    '--save',
    'run.json',
    '--json',
    '--answer-tokens',
    '128',
  ];
  const run = await box.evaluate(() => ({ status: 401, message: `${key} is wrong` }), args, { KEY: key });
  assert.deepEqual([run.requests.length, run.json.errored, run.json.passRate], [3, 4, null]);
  assert.match(run.json.tasks[0].error.message, /is wrong/);
  assert.equal(run.requests[0].body.max_tokens, 128);
  assert.equal(run.stdout.includes(key), false);
  assert.equal(existsSync(join(box.workspace, 'run.json')), false);
});
