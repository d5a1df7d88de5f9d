import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { missesOf } from '../../src/agent/eval/check.ts';
import { changeFrom, parseRun, totalsOf } from '../../src/agent/eval/compare.ts';
import { carryOver, layOut } from '../../src/agent/eval/copy.ts';
import { parseTasks, shippedTasks } from '../../src/agent/eval/tasks.ts';
import { runCheck } from '../../src/workspace/checks/run.ts';
import solutions from '../fixtures/evalSolutions.json' with { type: 'json' };
import { scratch } from '../support/scratch.ts';

const TASK = { name: 'one', prompt: 'Do it.', check: { answer: ['yes'] } };
const parse = (box, file) => {
  const path = box.write('tasks.mcp-eval.jsonc', file);
  return parseTasks(path, readFileSync(path, 'utf8'));
};
const runCommand = (words, { folder }, signal) => runCheck({ words, env: {}, cwd: folder }, 60_000, signal);

/** What the check makes of these edits and this reply, whatever tools were called. */
async function judged(t, task, { files = {}, answer = '' }: any = {}) {
  const box = scratch(t);
  const work = join(box.root, 'work');
  await layOut(task, work);
  for (const [name, lines] of Object.entries<string[]>(files)) box.write(join(work, name), lines.join('\n'));
  const place = { root: box.root, home: box.home, runCommand };
  return missesOf({ ...task, tools: [] }, { work, answer, calls: [] }, place, new AbortController().signal);
}

test('each shipped check fails on the untouched task and passes on its solution', async (t) => {
  const tasks = await shippedTasks();
  assert.ok(tasks.length >= 20);
  assert.deepEqual(
    tasks.map(({ name }) => name),
    Object.keys(solutions),
  );
  for (const task of tasks) {
    // A reply that repeats the question must not pass either.
    const [untouched, solved] = await Promise.all([
      judged(t, task, { answer: task.prompt }),
      judged(t, task, solutions[task.name]),
    ]);
    assert.notDeepEqual(untouched, [], task.name);
    assert.deepEqual(solved, [], task.name);
    assert.notDeepEqual(task.tools, [], task.name);
  }
});

test('editing the test or leaving early does not pass', async (t) => {
  const files = {
    'src/a.mjs': 'export const a = 1;',
    'check.mjs': "import { a } from './src/a.mjs'; process.exit(a - 2);",
  };
  const [byCommand, byScript, byCall] = await parse(scratch(t), {
    files,
    tasks: [
      { ...TASK, check: { command: ['node', 'check.mjs'], changes: ['src'] } },
      { ...TASK, name: 'two', check: { script: "import './src/a.mjs';", changes: ['src'] } },
      { ...TASK, name: 'three', check: { script: "(await import('./src/a.mjs')).f();", changes: ['src'] } },
    ],
  });
  assert.match(String(await judged(t, byCommand, { files: { 'check.mjs': [''] } })), /command failed: exit status/);
  assert.deepEqual(await judged(t, byCommand, { files: { 'src/a.mjs': ['export const a = 2;'] } }), []);
  assert.match(String(await judged(t, byScript, { files: { 'src/a.mjs': ['process.exit(0);'] } })), /before its end/);
  const thrown = String(
    await judged(t, byCall, { files: { 'src/a.mjs': ["export function f() { throw Error('x'); }"] } }),
  );
  assert.match(thrown, /script failed: exit status 1\.\nError: x\n +at .*src\/a\.mjs:1:.*\n +at .*eval.*$/);
});

test('a file is refused with its line and the cause', async (t) => {
  const box = scratch(t);
  symlinkSync(box.userHome, join(box.workspace, 'away'));
  const one = (task) => ({ tasks: [{ ...TASK, ...task }] });
  const cases: Array<[unknown, RegExp]> = [
    ['', /:1: It is empty/],
    ['{\n"tasks": [}', /:2: /],
    ['{"tasks": [], "tasks": []}', /"tasks" is given twice/],
    [{ version: 2, tasks: [] }, /:2: It is for a newer Postern/],
    [{ ...one({}), mcpServers: {} }, /mcpServers/],
    [{ tasks: [TASK, TASK] }, /:13: Two tasks are named "one"/],
    [one({ check: { anwser: ['x'] } }), /anwser/],
    [one({ check: {} }), /needs an "answer", a "script" or a "command"/],
    [one({ check: { script: [], changes: ['src'] } }), /"script" is empty/],
    [one({ check: { command: ['npm', 'test'] } }), /needs "changes"/],
    [one({ check: { command: ['x'], changes: ['.'] } }), /"\." must name something inside/],
    [one({ check: { command: ['x'], changes: ['src/**'] } }), /is a pattern/],
    [one({ tools: ['[z-a]'] }), /is not a glob/],
    [one({ prompt: ' ' }), /"prompt" is empty/],
    [one({ files: { 'a/../../b': '' } }), /must name something inside/],
    [one({ files: { '/b': '' } }), /must name something inside/],
    [one({ folder: '..' }), /outside this file's folder/],
    [one({ folder: 'away' }), /outside this file's folder/],
    [one({ folder: 'missing' }), /no such folder/],
  ];
  for (const [file, message] of cases) await assert.rejects(parse(box, file), { code: 'invalid_config', message });
});

test('any JSON is either tasks or a clear refusal', async () => {
  const value = fc.jsonValue({ maxDepth: 2 });
  const task = fc.record(
    { name: value, prompt: value, files: value, folder: value, check: value },
    { requiredKeys: [] },
  );
  const property = fc.property(task, (part) =>
    parseTasks('tasks.jsonc', JSON.stringify({ tasks: [{ ...TASK, ...part }] })).then(
      (tasks) => tasks.length === 1,
      (error) => error.code === 'invalid_config',
    ),
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a copy has no secrets, history, checks or links that lead out', async (t) => {
  const box = scratch(t);
  for (const name of ['src/a.js', '.env', '.git/config']) box.write(name, 'x');
  symlinkSync('src/a.js', join(box.workspace, 'link'));
  const [task] = await parse(box, { folder: '.', files: { 'b.txt': ['1', '2'] }, tasks: [TASK] });
  const copy = join(box.root, 'copy');
  await layOut(task, copy);
  assert.deepEqual(readdirSync(copy), ['b.txt', 'link', 'src']);
  assert.equal(readlinkSync(join(copy, 'link')), 'src/a.js');
  assert.equal(box.read(join(copy, 'b.txt')), '1\n2\n');

  symlinkSync('../workspace/src', join(box.workspace, 'round'));
  await assert.rejects(layOut(task, join(box.root, 'other')), /round is a link that would lead out/);
});

test("the model's deletions are carried over, and its links are not", async (t) => {
  const box = scratch(t);
  const copy = join(box.root, 'copy');
  box.write(join(copy, 'gone.js'), 'x');
  box.write(join(box.userHome, 'private.js'), 'x');
  mkdirSync(join(box.workspace, 'src'));
  for (const link of ['src/link', 'lib']) symlinkSync(box.userHome, join(box.workspace, link));
  await carryOver(['gone.js', 'src/', 'lib/private.js'], box.workspace, copy);
  assert.deepEqual(readdirSync(copy, { recursive: true }), ['lib', 'src']);
  assert.ok(existsSync(join(box.userHome, 'private.js')));
});

test('runs are compared over the unchanged tasks that have a verdict in both', async () => {
  const score = (name, status, digest = 'd') => ({ name, status, digest, steps: 2, inputTokens: 9, outputTokens: 1 });
  const before = [
    score('a', 'passed'),
    score('b', 'failed'),
    score('c', 'passed'),
    score('d', 'passed'),
    score('x', 'passed'),
  ];
  const after = [
    score('a', 'failed'),
    score('b', 'passed'),
    score('c', 'errored'),
    score('d', 'failed', 'new'),
    score('e', 'passed'),
  ];
  const saved = { postern: 'eval', version: 1, model: 'm', time: 't', tasks: before };
  const half = { passed: 1, failed: 1, errored: 0, passRate: 0.5, steps: 4, tokens: 20 };
  assert.deepEqual(changeFrom(await parseRun('run.json', JSON.stringify(saved)), after), {
    model: 'm',
    time: 't',
    before: half,
    after: half,
    regressed: ['a'],
    fixed: ['b'],
    notCompared: ['c', 'd', 'e'],
  });
  assert.equal(totalsOf(after).passRate, 0.5);
  assert.equal(totalsOf([after[2]]).passRate, null);
  await assert.rejects(parseRun('run.json', JSON.stringify({ ...saved, version: 2 })), /newer Postern/);
  await assert.rejects(parseRun('run.json', JSON.stringify({ ...saved, tasks: [{}] })), /is damaged/);
  await assert.rejects(parseRun('run.json', '{}'), /is not a saved run/);
});
