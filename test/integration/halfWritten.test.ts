// Each kind of state file, cut off in the middle: the message names it, it is left alone, and mending it is enough.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { after, before, test } from 'node:test';
import { parseStored } from '../../src/base/storedJson.ts';
import { loadConfig } from '../../src/config/load.ts';
import { connectAgent, refusalOf } from '../support/agents.ts';
import { scratch } from '../support/scratch.ts';
import { charge, fillState, KEYED } from '../support/stored.ts';

const box = scratch();
let state: Awaited<ReturnType<typeof fillState>>;
before(async () => (state = await fillState(box)));
after(() => box.remove());

/** Cuts the files short, and returns what makes them whole, which first checks that nothing else wrote to them. */
function cut(pattern: RegExp) {
  const files = state.find(pattern).map((path) => {
    const whole = readFileSync(path);
    const half = whole.subarray(0, whole.length / 2);
    writeFileSync(path, half);
    return { path, whole, half };
  });
  assert.ok(files.length > 0, `There is no ${pattern}`);
  return () => {
    for (const { path, whole, half } of files) {
      assert.deepEqual(readFileSync(path), half, path);
      writeFileSync(path, whole);
    }
  };
}

function assertNames({ message, suggestion }, pattern: RegExp) {
  assert.ok(suggestion && state.find(pattern).some((path) => message.includes(path)), message);
  assert.match(message, /cut off|closing quote is missing|is damaged/);
}

const failureOf = async (words) => (await box.cli([...words, '--json'])).json.error;

test('what a call is judged by stops the call, and a gateway recovers without a restart', async () => {
  for (const pattern of [/^.trust\.json/, /^.pins/, /^.policy\.json/, /^.secrets\.json/, /^.limits\.json/]) {
    const sent = state.server.calls().length;
    const mend = cut(pattern);
    const [failure, agent] = await Promise.all([
      failureOf(charge(3)),
      connectAgent(box, '2.x', ['--headless'], { stderr: 'ignore' }),
    ]);
    assertNames(failure, pattern);
    assertNames(refusalOf(await agent.call('till__charge', { n: 3 })), pattern);
    const { tools } = await agent.client.listTools();
    const [listed, notice] = ['till__charge', 'missing_tools'].map((name) => tools.find((tool) => tool.name === name));
    assert.equal(Boolean(notice), !listed, String(pattern));
    if (notice) {
      assertNames({ message: notice.description, suggestion: true }, pattern);
      assertNames(refusalOf(await agent.call('missing_tools')), pattern);
    }
    assert.equal(state.server.calls().length, sent);
    mend();
    assert.equal(refusalOf(await agent.call('till__charge', { n: 4 })), undefined, String(pattern));
    assert.ok(!(await agent.names()).includes('missing_tools'));
    await agent.client.close();
  }
});

test('a record that a command needs is named, and nothing runs or changes', async () => {
  const task = basename(state.find(/^.tasks/)[0], '.jsonl');
  const sent = state.server.calls().length;
  const groups: Array<Array<[RegExp, string[]]>> = [
    [
      [/^.tokens\.json/, ['token', 'add', 'other']],
      [/^.keys/, KEYED],
      [/envelope\.json/, ['outbox', 'show', state.outboxId]],
      [/manifest\.json/, ['undo']],
      [/^.plans/, ['plans']],
      [/^.tasks/, ['agent', '--resume', task, 'Go on', ...state.model.options]],
    ],
    [
      [/^.answers/, KEYED],
      [/payload\.json/, ['outbox', 'show', state.outboxId]],
      [/^.undo.*[\da-f]{64}$/, ['undo']],
    ],
  ];
  for (const group of groups) {
    const mends = group.map(([pattern]) => cut(pattern));
    await Promise.all(group.map(async ([pattern, words]) => assertNames(await failureOf(words), pattern)));
    for (const mend of mends) mend();
  }
  const mend = cut(/^.undo.*[\da-f]{64}$/);
  const [change] = (await box.cli(['plans', 'last', '--json'])).json.changes;
  assert.deepEqual([change.before, /kept copy .* is damaged/.test(change.note)], [undefined, true]);
  mend();

  assert.equal(box.read('notes.txt'), 'after\n');
  const [replayed] = await Promise.all([box.cli([...KEYED, '--json']), box.cli(['undo'])]);
  assert.equal(replayed.json.content[0].text.length, 9000);
  assert.deepEqual([state.server.calls().length, box.read('notes.txt')], [sent, 'before\n']);
});

test('calls go on past a cut-off catalog, capture and audit, and are recorded; readers tell of the damage', async () => {
  const [capture] = state.find(/^.captures.*jsonl$/);
  const [head] = state.find(/^.audit-heads.1\.json/);
  for (const pattern of [/^.catalogs/, /^.captures.*jsonl$/, /^.audit.*jsonl$/]) cut(pattern);
  assert.equal((await box.cli(charge(5))).status, 0);
  const [frames, verdict] = await Promise.all([box.cli(['frames', capture]), box.cli(['audit', 'verify'])]);
  assert.match(frames.stderr, /Skipped 1 cut-off or damaged line/);
  assert.match(frames.stdout, /5 by/);
  assert.match(verdict.stdout, /001-000001\.jsonl:\d+: /);

  for (const path of state.find(/^.audit-heads.*json$/)) writeFileSync(path, '{"version":1,"segm');
  assert.equal((await box.cli(charge(6))).status, 0);
  const [latest, second] = await Promise.all([box.cli(['audit', '--last', '2']), box.cli(['audit', 'verify'])]);
  assert.deepEqual(
    latest.lines.map(({ args, outcome }) => `${args.n} ${outcome}`),
    ['5 ok', '6 ok'],
  );
  assert.ok(second.stdout.includes(`${head}:1: This head is missing, damaged`), second.stdout);
});

test('wherever a config file is cut off, no server is read with less than its entry had', (t) => {
  const own = scratch(t);
  const entry = { command: 'a', args: ['b', 'c'], timeoutMs: 1500, sandbox: { memoryMB: 512 }, disabled: true };
  const text = JSON.stringify({ mcpServers: { a: entry } }, undefined, 1);
  for (let length = 1; length <= text.lastIndexOf('true') + 4; length++) {
    own.write('.postern/mcp.json', text.slice(0, length));
    const { servers } = loadConfig({ home: own.home, folders: [own.workspace], env: own.env });
    assert.ok(
      servers.every(({ problems }) => problems.length > 0),
      text.slice(0, length),
    );
  }
});

test('wherever a stored file is cut off, that is given as the cause', () => {
  const text = JSON.stringify({ version: 1, list: [true, null, -1.5e-9, 'a "\u0001é'], more: {} }, undefined, 1);
  for (let length = 1; length < text.length; length++) {
    assert.throws(() => parseStored(text.slice(0, length)), { message: 'it is cut off' }, text.slice(0, length));
  }
  assert.throws(() => parseStored('{"secret": hunter2}'), { message: /^it is not plain JSON[a-z, ]*$/ });
});
