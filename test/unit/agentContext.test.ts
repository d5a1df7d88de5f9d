import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { compact, sizeOf } from '../../src/agent/compact.ts';
import { messagesOf, newConversation } from '../../src/agent/conversation.ts';
import { falseStart } from '../../src/agent/falseStart.ts';
import { modelTool } from '../../src/agent/instructions.ts';
import { Repeats } from '../../src/agent/repeats.ts';

const STATE = {
  folders: ['/w'],
  filesChanged: [{ path: '/w/src/a.ts', kind: 'modify' }],
  checks: [{ name: 'run_tests', passed: false, summary: 'Failed', failures: ['not ok 1 - adds'], stale: false }],
  stepsLeft: 7,
};
let ids = 0;
const step = (call, text, changed = []) => ({
  kind: 'step',
  text: '',
  calls: [{ id: `c${ids++}`, name: call.tool, ...call, result: { text, isError: false, changed } }],
});
const read = (path, lines = 100) =>
  step(
    { tool: 'read', key: path, args: { path }, path: `/w/${path}`, begun: 'harmless' },
    `${path}, lines\n1\texport function inside() {\n${'2\t  body(😀);\n'.repeat(lines)}`,
  );
const patch = (path) => step({ tool: 'patch', key: `p${ids}`, args: {}, begun: 'risky' }, 'Done', [`/w/${path}`]);
const talk = (...turns) => ({ ...newConversation(), map: 'MAP '.repeat(200), turns: [user('The task'), ...turns] });
const user = (text) => ({ kind: 'user', text });
const textOf = (conversation) =>
  messagesOf(conversation)
    .map(({ text }) => text)
    .join('\n');

test('what fits is left alone, and stale results go before anything else', () => {
  const conversation = talk(read('src/a.ts'), read('src/b.ts'), read('c.ts'), patch('src/a.ts'), read('src/b.ts'));
  const size = sizeOf(conversation);
  assert.deepEqual(compact(conversation, STATE, size), []);
  assert.equal(compact(conversation, STATE, size - 1)[0], 'stale results');
  const [, a, b, , , latest] = conversation.turns.map((turn) => turn.calls?.[0].result.text);
  assert.match(a, /the file has changed/);
  assert.match(b, /a newer one/);
  assert.equal(latest, read('src/b.ts').calls[0].result.text);
});

test('then files give way to outlines, steps to folders, and folders to the state of the task', () => {
  const paths = Array.from({ length: 30 }, (_, at) => `${at % 2 ? 'src' : 'lib'}/f${at}.ts`);
  const within = (room) => {
    const conversation = talk(patch('src/a.ts'), ...paths.map((path) => read(path)));
    const layers = compact(conversation, STATE, room);
    assert.ok(sizeOf(conversation) <= room);
    assert.match(textOf(conversation), /The task/);
    return { layers, text: textOf(conversation) };
  };
  const files = within(30_000);
  assert.deepEqual(files.layers, ['files']);
  assert.match(files.text, /outline.]\nlib\/f0.ts, lines\n1 export function inside/);
  const folders = within(8000);
  assert.deepEqual(folders.layers, ['files', 'folders']);
  assert.match(folders.text, /^MAP [^]*^src\/: a.ts \(changed\), f1.ts, f3.ts.*\nlib\/: f0.ts, f2.ts/m);
  const task = within(1500);
  assert.deepEqual(task.layers, ['files', 'folders', 'the task', 'the latest results']);
  assert.doesNotMatch(task.text, /MAP|f0.ts/);
  assert.match(task.text, /src\/a.ts \(modify\)\nrun_tests: Failed\n {2}not ok 1 - adds\n7 steps left/);
});

test('any conversation, compacted at each step, fits, stays valid and keeps the first and last words', async () => {
  const path = fc.nat(40).map((at) => `d${at % 5}/f${at}.ts`);
  const turn = fc.oneof(
    fc.tuple(path, fc.nat(1500)).map(
      ([name, lines]) =>
        () =>
          read(name, lines),
    ),
    path.map((name) => () => patch(name)),
    fc.nat(1000).map((at) => () => user(`Also ${at}.`)),
  );
  const holds = fc.property(
    fc.array(turn, { maxLength: 60, size: 'max' }),
    fc.integer({ min: 4000, max: 30_000 }),
    (turns, room) => {
      const conversation = talk();
      let last = 'The task';
      for (const make of turns) {
        const next = make();
        if (next.kind === 'user') last = next.text;
        conversation.turns.push(next);
        compact(conversation, STATE, room);
        assert.ok(sizeOf(conversation) <= room + 10);
        const text = textOf(conversation);
        assert.ok(text.includes('The task') && text.includes(last) && text.isWellFormed());
        assert.doesNotMatch(
          messagesOf(conversation)
            .map(({ role }) => role[0])
            .join(''),
          /uu|tu|aa|^[at]|a$/,
        );
      }
    },
  );
  await fc.assert(holds, { seed: 1, numRuns: 40 });
});

test('a cycle of calls is warned of and then stopped, but progress is not', () => {
  const verdicts = (calls, answer = (_at) => '') => {
    const repeats = new Repeats();
    return [...calls].map((key, at) => repeats.judge(key, answer(at))[0]).join('');
  };
  assert.equal(verdicts('aaaa'), 'ffws');
  assert.match(verdicts('abcabcabcabcab'), /^f+w+s/);
  assert.equal(verdicts('tatbtctdtet'), 'f'.repeat(11));
  assert.equal(verdicts('a'.repeat(12), String), 'ffffffffffws');
});

test("a tool's schema gains a reason and loses what model APIs refuse", () => {
  const inputSchema = { type: 'object', oneOf: [{ properties: { a: {} } }, { properties: { b: {} } }] };
  assert.deepEqual(modelTool({ name: 's__t', inputSchema }).inputSchema, {
    type: 'object',
    properties: { _reason: { type: 'string' }, a: {}, b: {} },
  });
});

test('an argument whose name an API refuses is described in words', () => {
  const properties = { $filter: { type: 'string' }, 'page[size]': {}, top: {} };
  const inputSchema = { type: 'object', properties, required: ['$filter', 'top'] };
  assert.deepEqual(modelTool({ name: 'own', description: 'Lists.', inputSchema }), {
    name: 'own',
    description:
      'Lists.\nIt also needs the argument "$filter": {"type":"string"}\nIt also takes the argument "page[size]": {}',
    inputSchema: { type: 'object', properties: { top: {} }, required: ['top'] },
  });
});

test('a call that is written as text is told from prose and from other JSON', () => {
  const isCall = (text) => falseStart(text, false, [{ name: 'workspace__read_file' }]) !== undefined;
  const written = [
    '<tool_call>\n{"name": "workspace__read_file", "arguments": {"path": "a"}}\n</tool_call>',
    'Let me look.\n```json\n{\n  "name": "read_file",\n  "parameters": {}\n}\n```',
    '<function=workspace__read_file>\n<parameter=path>a</parameter>',
    '[TOOL_CALLS]workspace__read_file[ARGS]{}',
  ];
  assert.deepEqual(written.map(isCall), [true, true, true, true]);
  assert.deepEqual(['I used workspace__read_file.', '{"name": "add", "arguments": [1]}'].map(isCall), [false, false]);
});

test('a model is not shown bounds that are too large for a grammar', () => {
  const list = (bounds) => ({ type: 'array', ...bounds, items: { type: 'string', maxLength: 40 } });
  const properties = { patch: { type: 'string', maxLength: 2_097_152 }, maxItems: list({ maxItems: 5000 }) };
  assert.deepEqual(modelTool({ name: 'own', inputSchema: { type: 'object', properties } }).inputSchema.properties, {
    patch: { type: 'string' },
    maxItems: list({}),
  });
  assert.equal(properties.patch.maxLength, 2_097_152);
});
