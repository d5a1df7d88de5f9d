import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { Agent } from '../../src/agent/agent.ts';
import { openModel } from '../../src/agent/models/open.ts';
import { latestCalls } from '../../src/records/audit/read.ts';
import { MASK } from '../../src/records/redactor.ts';
import { openHost } from '../support/host.ts';
import { modelEndpoint } from '../support/modelEndpoint.ts';
import { brokenProject, calling, creating, FIX, PLAN, RUN_TESTS } from '../support/project.ts';
import { reader, recorder, tool } from '../support/recorder.ts';
import { CLI, eventually } from '../support/scratch.ts';

const SECRET = 'plain-looking-value';
const DONE = { text: 'Done.' };
const reading = (path) => calling('workspace__read_file', { path });
const cardsOf = (task) => task.entries.filter(({ kind }) => kind === 'call');
const noticesOf = (task) => task.entries.flatMap(({ kind, text }) => (kind === 'notice' ? text : [])).join('\n');
const told = (request) => request.messages.map(({ text }) => text).join('\n');

test('the loop', async (suite) => {
  const box = brokenProject(suite);
  const other = recorder(box, [reader('look'), tool('send')], 'other');
  box.servers({ other: { ...other.entry, env: { API_TOKEN: SECRET } } });
  let answer: any = { choice: 'once' };
  const asked: string[] = [];
  const shell = {
    approve: async (request) => (
      asked.push(request.tool.name),
      typeof answer === 'function' ? answer(request) : answer
    ),
    approvePlan: async () => (asked.push('plan'), { choice: 'approve' }),
  };
  const host = openHost(box, shell, { builtIn: { cli: CLI } });
  await host.servers.start('other');
  const agent = new Agent(host);
  const fileOf = ({ id }) => join(box.home, 'tasks', `${id}.jsonl`);

  async function run(t, script, { task = agent.create(), api, settings, ...options }: any = {}) {
    const endpoint = await modelEndpoint(t, script, { api });
    const model = await openModel({ ...endpoint.settings, ...settings }, host);
    const events: any[] = [];
    const listening = task.onEvent((event) => events.push(event));
    const state = await task.run({ model, input: { text: 'Fix add.' }, ...options });
    listening.dispose();
    return { task, state, events, requests: endpoint.requests };
  }

  for (const api of ['openai', 'anthropic']) {
    await suite.test(`${api}: looks, plans, acts and verifies, and a retry repeats no call`, async (t) => {
      box.write('src/add.mjs', 'export const add = (a, b) => a - b;\n');
      asked.length = 0;
      const script = [
        { ...reading('src/add.mjs'), text: 'Let me look.' },
        PLAN,
        RUN_TESTS,
        { ...FIX, text: 'This breaks off ', drop: true },
        FIX,
        { status: 429, headers: { 'retry-after': '0' } },
        RUN_TESTS,
        { text: 'Fixed the sign.' },
      ];
      const { task, state, events, requests } = await run(t, script, { api });
      assert.deepEqual([state.status, state.steps, state.stepsLeft, state.failure], ['done', 6, 44, undefined]);
      assert.deepEqual(asked, ['plan']);
      assert.match(box.read('src/add.mjs'), /a \+ b/);
      assert.match(told(requests[0]), /<repository-map>[^]*add[^]*The user's request:\nFix add\./);
      assert.deepEqual(state.filesChanged, [{ path: join(box.workspace, 'src/add.mjs'), kind: 'modify' }]);
      const checks = events.flatMap((event) => event.state?.checks ?? []);
      assert.deepEqual(checks[0].failures, ['not ok 1 - adds']);
      assert.deepEqual(
        [...new Set(checks.map(({ passed, stale }) => `${passed} ${stale}`))],
        ['false false', 'false true', 'true false'],
      );
      assert.equal((await host.plans.report(state.plans[0])).plan.end.why, 'finished');

      const cards = cardsOf(task);
      assert.deepEqual(
        cards.map(({ status }) => status),
        ['ok', 'ok', 'error', 'ok', 'ok'],
      );
      assert.match(cards[3].decision.why, /^Plan /);
      const audit = (await latestCalls(box.home, 100, ({ traceId }) => traceId === state.traceId)).reverse();
      assert.deepEqual(
        audit.slice(1, 6).map(({ id }) => id),
        cards.map(({ callId }) => callId),
      );
      assert.deepEqual([audit[0].tool, audit[1].reason], ['repo_map', 'Let me look.']);
      assert.deepEqual([audit[4].reason, Object.keys(audit[4].args)], ['The sign is wrong.', ['patch']]);

      const drawn = new Map();
      for (const { type, entry, id, text } of JSON.parse(JSON.stringify(events))) {
        if (type === 'entry') drawn.set(entry.id, entry);
        if (type === 'text') drawn.get(id).text += text;
        if (type === 'discard') drawn.delete(id);
      }
      assert.deepEqual([...drawn.values()], (await agent.open(state.id)).entries);
      assert.doesNotMatch(JSON.stringify(task.entries), /breaks off/);
    });

    await suite.test(`${api}: a bad call is explained to the model, and reaches no server`, async (t) => {
      const before = other.calls().length;
      const bad = [
        { name: 'other__send', args: '{"to": "x', id: 'same' },
        { name: 'other__send', args: '[1]', id: 'same' },
        { name: 'no such.tool' },
        { name: 'workspace__read_file', args: { path: 7 } },
      ];
      const script = [{ calls: bad }, { ...calling('other__send', { a: 1 }), finish: 'length' }, DONE];
      const { state, requests } = await run(t, script, { api });
      assert.equal(state.status, 'done');
      assert.match(told(requests[2]), /not valid JSON[^]*a JSON object[^]*no tool named[^]*not fit[^]*length limit/);
      assert.equal(other.calls().length, before);
    });
  }

  await suite.test('no secret reaches the model, an event or the stored task', async (t) => {
    box.write('notes.txt', `Use ${SECRET} here\n`);
    const script = [
      calling('other__look', { variable: 'API_TOKEN' }),
      reading('notes.txt'),
      calling('other__look', { text: SECRET, _reason: SECRET }),
      { text: ['It is plain-look', 'ing-value indeed.'] },
    ];
    const { state, events, requests, task } = await run(t, script, { input: { text: `Is it ${SECRET}?` } });
    assert.equal(task.entries.at(-1).text, `It is ${MASK} indeed.`);
    assert.doesNotMatch(JSON.stringify([events, requests]) + readFileSync(fileOf(state), 'utf8'), /plain-look/);
    if (process.platform !== 'win32') assert.equal(statSync(fileOf(state)).mode & 0o777, 0o600);
  });

  await suite.test('it stops at its limits and when it repeats itself, and can go on', async (t) => {
    const busy = (_request, at) => ({ ...calling('other__look', { at }), usage: [5000, 10] });
    const steps = await run(t, busy, { limits: { steps: 4 } });
    assert.deepEqual([steps.state.status, steps.requests.length], ['limited', 4]);
    assert.match(told(steps.requests[1]), /3 steps are left/);
    const tokens = await run(t, busy, { limits: { tokens: 12_000 } });
    assert.deepEqual(
      [tokens.state.failure.message, tokens.requests.length],
      ['The task would pass its limit of 12,000 tokens.', 2],
    );
    const circles = await run(t, () => reading('src/add.mjs'));
    assert.deepEqual([circles.state.status, circles.requests.length], ['limited', 4]);
    assert.match(told(circles.requests[3]), /You keep repeating/);
    assert.match((await run(t, [{}])).state.failure.message, /empty answer/);

    const resumed = await run(t, [DONE], { task: await agent.open(steps.state.id), input: undefined });
    assert.deepEqual(
      [resumed.state.status, resumed.state.steps, resumed.state.traceId],
      ['done', 5, steps.state.traceId],
    );
    const followed = await run(t, [DONE], { task: steps.task, input: { text: 'And then?' }, api: 'anthropic' });
    assert.match(told(followed.requests[0]), /Fix add\.[^]*"at":3[^]*Done\.[^]*And then\?$/);
    const redirected = await run(t, [DONE], { task: circles.task, input: { text: 'Never mind.' } });
    assert.equal(redirected.state.status, 'done', redirected.state.failure?.message);
  });

  await suite.test(
    'a call in the text is never made, and neither it nor a cut answer passes for the end',
    async (t) => {
      const before = other.calls().length;
      const written = { text: '<tool_call>{"name": "other__send", "arguments": {}}</tool_call>' };
      const mended = await run(t, [written, written, reading('check.sh'), written, DONE]);
      assert.deepEqual([mended.state.status, mended.requests.length], ['done', 5]);
      assert.match(told(mended.requests[1]), /as text, so nothing ran/);
      const stuck = await run(t, () => written);
      assert.deepEqual([stuck.state.status, stuck.requests.length, other.calls().length], ['limited', 3, before]);
      assert.match(stuck.state.failure.suggestion, /--jinja/);
      const musing = await run(t, () => ({ thought: 'Hm.', finish: 'length' }));
      assert.deepEqual([musing.state.status, musing.requests.length], ['limited', 3]);
    },
  );

  await suite.test('reasoning goes back only to an endpoint that asks for it, and is not stored', async (t) => {
    const thoughts = ({ body }) =>
      body.messages.filter(({ role }) => role === 'assistant').map((message) => message.reasoning_content);
    const turns = [{ ...reading('check.sh'), thought: 'Pondering.' }, reading('src/add.mjs'), DONE];
    assert.deepEqual(thoughts((await run(t, turns)).requests[2]), [undefined, undefined]);
    const refusal = { status: 400, message: 'The `reasoning_content` in the thinking mode must be passed back.' };
    const strict = (request) => (thoughts(request).every(Boolean) ? turns[thoughts(request).length] : refusal);
    const { state, requests } = await run(t, strict);
    assert.deepEqual([state.status, requests.length, thoughts(requests[3])], ['done', 4, ['Pondering.', ' ']]);
    assert.doesNotMatch(readFileSync(fileOf(state), 'utf8'), /Pondering/);
    assert.equal((await run(t, () => refusal)).requests.length, 2);
  });

  await suite.test('half a character spoils no request, and a moved file is listed at both ends', async (t) => {
    box.write('old.txt', 'kept\n');
    const patch = 'diff --git a/old.txt b/moved.txt\nsimilarity index 100%\nrename from old.txt\nrename to moved.txt\n';
    const { state } = await run(t, [calling('workspace__apply_patch', { patch }), DONE], {
      input: { text: 'Move it \ud83d' },
    });
    assert.deepEqual(
      [state.status, state.filesChanged.map(({ path, kind }) => `${kind} ${basename(path)}`)],
      ['done', ['delete old.txt', 'create moved.txt']],
    );
  });

  await suite.test('the model hears of a denial and of an edit', async (t) => {
    const answers = [{ choice: 'deny', message: 'Not him' }, { choice: 'edit', args: { to: 'c' } }, { choice: 'once' }];
    answer = () => answers.shift();
    const script = [calling('other__send', { to: 'a' }), calling('other__send', { to: 'b' }), DONE];
    const { task, requests } = await run(t, script);
    answer = { choice: 'once' };
    assert.match(told(requests[2]), /Not him[^]*changed the arguments to {"to":"c"}/);
    assert.deepEqual(
      cardsOf(task).map(({ status, decision, args }) => [status, decision.allowed, args.to]),
      [
        ['refused', false, 'a'],
        ['ok', true, 'c'],
      ],
    );
  });

  await suite.test('a stop cancels the call under way, makes no more, and frees the task', async (t) => {
    const task = agent.create();
    const calls = [
      { name: 'other__send', args: { hang: true } },
      { name: 'other__send', args: { later: true } },
    ];
    const running = run(t, [{ calls }], { task });
    await eventually(() => other.calls().some(({ args }) => args.hang));
    const twin = await new Agent(host).open(task.state.id);
    await assert.rejects(run(t, [], { task: twin }), /is running/);
    await assert.rejects(agent.remove(task.state.id), /is running/);
    task.stop();
    assert.equal((await running).state.status, 'stopped');
    const { requests } = await run(t, [{ calls: [calls[0]] }, DONE], { task: twin, input: undefined });
    assert.match(told(requests[1]), /may or may not have run[^]*was not made[^]*was not sent/);
    assert.equal(other.calls().filter(({ args }) => args.hang || args.later).length, 1);
  });

  await suite.test('past the tool limit it searches, and a long result is held to the budget', async (t) => {
    const task = new Agent(host, { limits: () => ({ maxTools: 1, resultTokens: 1000 }) }).create();
    const inner = { name: 'other__look', arguments: { text: 'word '.repeat(3000) }, reason: 'To see.' };
    const script = [calling('search_tools', { query: 'look' }), calling('call_tool', inner), DONE];
    const { requests } = await run(t, script, { task });
    assert.deepEqual(requests[0].tools, ['search_tools', 'call_tool', 'read_result', 'propose_plan', 'end_plan']);
    assert.match(told(requests[2]), /other__look[^]*over the budget of 1000 tokens/);
    assert.deepEqual([cardsOf(task)[1].name, cardsOf(task)[1].reason], ['other__look', 'To see.']);
  });

  await suite.test('a window smaller than was thought is learnt, and the state outlives compaction', async (t) => {
    for (let at = 0; at < 20; at++)
      box.write(`lib/f${at}.js`, `export function f${at}() {}\n${'// more words\n'.repeat(250)}`);
    let step = 0;
    const sizes: number[] = [];
    const script = ({ body }) => {
      const tokens = JSON.stringify(body).length / 4;
      sizes.push(tokens);
      if (tokens > 8192) return { status: 400, message: `request exceeds the available context size (8192 tokens)` };
      return step++ === 0 ? creating('made.txt') : step <= 21 ? reading(`lib/f${step - 2}.js`) : DONE;
    };
    const { state, task, requests } = await run(t, script);
    assert.equal(state.status, 'done', state.failure?.message);
    const overflow = sizes.findIndex((size) => size > 8192);
    assert.ok(Math.max(...sizes.slice(overflow + 1)) < 8192 * 0.75);
    assert.match(noticesOf(task), /window of 8,192 tokens[^]*Compacted the context: files[^]*folders/);
    assert.match(told(requests.at(-1)), /Fix add\.[^]*1 file changed: made.txt \(create\)[^]*f19/);
    assert.equal(cardsOf(task).length, 21);

    const cut = await run(t, [{ ...DONE, usage: [1024, 1] }], { input: { text: 'word '.repeat(3000) } });
    assert.match(noticesOf(cut.task), /counted 1,024 tokens.*cutting the prompt/);
    const never = await run(t, () => ({ status: 400, message: 'prompt is too long' }));
    assert.deepEqual([never.state.status, never.state.failure.code], ['failed', 'limit_exceeded']);
  });

  await suite.test('bad input begins nothing, and a damaged task harms no other', async (t) => {
    const listed = (await agent.list()).length;
    const refused = (input, code) => assert.rejects(run(t, [], { input }), { code });
    await refused({ text: ' ' }, 'usage');
    await refused({ text: 'word '.repeat(50_000) }, 'limit_exceeded');
    await refused({ text: 'Hi', resources: [{ server: 'none', uri: 'a:b' }] }, 'unknown_server');
    await assert.rejects(agent.open('../mcp'), { code: 'not_found' });
    box.write(fileOf({ id: 'aaaaaaaaaaaa' }), '{"version":2}\n');
    box.write(fileOf({ id: 'bbbbbbbbbbbb' }), '{"vers');
    await assert.rejects(agent.open('aaaaaaaaaaaa'), /newer Postern/);
    await assert.rejects(agent.open('bbbbbbbbbbbb'), { code: 'state_unreadable' });
    assert.equal((await agent.list()).length, listed);
    const elsewhere = new Agent(openHost(box, {}, { folders: [box.userHome] }));
    assert.deepEqual(await elsewhere.list(), []);
    await assert.rejects(elsewhere.open((await agent.list())[0].id), /belongs to/);
  });

  await suite.test('only the latest 100 tasks are kept', async (t) => {
    const [{ id: sample }] = await agent.list();
    const text = readFileSync(fileOf({ id: sample }), 'utf8').replace(/"updatedAt":"\d+/, '"updatedAt":"2000');
    for (let at = 0; at < 100; at++) {
      const id = String(at).padStart(12, '0');
      box.write(fileOf({ id }), text.replace(sample, id));
    }
    await run(t, [DONE]);
    const kept = await agent.list();
    assert.deepEqual([kept.length, kept[1].id], [100, sample]);
    assert.equal(readdirSync(join(box.home, 'tasks')).length, 102);
  });
});
