import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import * as fc from 'fast-check';
import { parseJsonc } from '../../src/config/jsonc.ts';
import { loadConfig } from '../../src/config/load.ts';
import { resolveLaunch } from '../../src/config/resolve.ts';
import { planSecretMove } from '../../src/language/secretMove.ts';
import { Updates } from '../../src/vscode/language/updates.ts';
import { openHost } from '../support/host.ts';
import { startLanguageServer } from '../support/languageServer.ts';
import { fixture, scratch } from '../support/scratch.ts';

const CALLS = 'a.mcp-calls.jsonc';
const POLICY = '.postern/policy.json';
const SERVERS = '.postern/mcp.json';
const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;

const box = scratch();
let host, lsp, updates;
let fetched = 0;
const schemaSite = createServer((_request, response) => (fetched++, response.end('{}')));
const tell = async () => lsp.update(await updates.next());
const call = (inside) => `{ "calls": [{ "server": "lab", ${inside} }] }`;
const find = (args, more = {}) => ({ server: 'lab', tool: 'find', args, ...more });

before(async () => {
  await once(schemaSite.listen(0, '127.0.0.1'), 'listening');
  const remote = `http://127.0.0.1:${(schemaSite.address() as any).port}/schema.json`;
  const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
  const tools = box.write('tools.json', [
    {
      name: 'find',
      description: 'Finds [things](command:quit)\u202e.',
      annotations: { readOnlyHint: true },
      inputSchema: object(
        {
          query: { type: 'string', description: 'What to look for.', markdownDescription: '![x](https://example.com)' },
          order: { enum: ['new', 'old'] },
          page: { $ref: '#/$defs/page' },
          tags: { type: 'array', items: { enum: ['red', 'blue'] } },
          id: { type: 'string', pattern: '^(a+)+$' },
          byYear: { type: 'object', additionalProperties: { type: 'integer' } },
          token: { type: 'string' },
        },
        { required: ['query'], additionalProperties: false, $defs: { page: object({ size: { type: 'integer' } }) } },
      ),
    },
    { name: 'drop[all]', inputSchema: object({ table: { type: 'string' } }) },
    { name: 'far', inputSchema: object({ a: { $ref: remote }, b: { type: 'boolean' } }, { $schema: remote }) },
    { name: 'endless', inputSchema: { type: 'object', allOf: [{ $ref: '#' }] } },
  ]);
  box.servers({ lab: fixture('editable.mjs', tools), idle: { command: 'touch', args: ['started'] } });
  host = openHost(box);
  updates = new Updates(host);
  [lsp] = await Promise.all([startLanguageServer(box), host.servers.start('lab')]);
  await tell();
});
after(async () => {
  schemaSite.close();
  await box.remove();
});

test('a saved call completes real names, and leaves the keys of the file to the editor', async () => {
  const labels = async (text) => (await lsp.open(CALLS, text)).labels();
  assert.deepEqual(await labels('{ "calls": [{ "server": "‸" }] }'), ['"lab"', '"idle"']);
  assert.deepEqual(await labels(call('"tool": ‸')), ['"find"', '"drop[all]"', '"far"', '"endless"']);
  assert.deepEqual(await labels(call('‸')), []);
  const args = (inside) => labels(call(`"tool": "find", "args": { ${inside} }`));
  assert.deepEqual(await args('"query": "", "tags": [], "‸"'), ['order', 'page', 'id', 'byYear', 'token']);
  assert.deepEqual(await args('"order": ‸'), ['"new"', '"old"']);
  assert.deepEqual(await args('"page": { ‸ }'), ['size']);
  assert.deepEqual(
    await labels('// mine\r\n{ "$schema": "x", "calls": [{ "server": "lab", "tool": "drop[all]", "args": { "‸'),
    ['table'],
  );
});

test("a server's words stay plain text, and its schema can't stall or fetch", async () => {
  const { kind, value } = await (await lsp.open(CALLS, call('"tool": "fi‸nd"'))).hover();
  assert.equal(kind, 'plaintext');
  assert.match(value, /^find\(query, order\?.*\) on lab, read-only\n\nFinds \[things\]\(command:quit\)⟨U\+202E⟩\.$/);
  const hover = await (await lsp.open(CALLS, call('"tool": "find", "args": { "que‸ry": "" }'))).hover();
  assert.equal(hover.value, 'string\n\nWhat to look for.');
  const slow = await lsp.open(CALLS, call(`"tool": "find", "args": { "id": "${'a'.repeat(60)}!", ‸ }`));
  assert.equal((await slow.items())[0].documentation, 'What to look for.');
  assert.deepEqual(await (await lsp.open(CALLS, call('"tool": "endless", "args": { ‸ }'))).labels(), []);
  const far = await lsp.open(CALLS, call('"tool": "far", "args": { "a": 1, ‸ }'));
  assert.deepEqual(await far.labels(), ['b']);
  assert.deepEqual(await far.marks(), []);
  assert.equal(fetched, 0);
});

test('arguments are marked where they break the live schema', async () => {
  const file = await lsp.open(CALLS, {
    calls: [
      find({ query: 1, extra: true, page: { size: 'big' }, tags: ['red', 'pink'], byYear: { 2020: 'many' } }),
      find({}),
      find({ query: '${secret:Q}', id: '${secret:ID}' }),
      find({}, { expect: { failure: 'invalid_arguments' } }),
      { server: 'lab', tool: 'fnd' },
      { server: 'lbb', tool: 'find' },
      { server: 'idle', tool: 'anything' },
    ],
  });
  const misfits = ['"extra"', '1', '"big"', '"pink"', '"many"', '"args"'].map(
    (text) => `error invalid-argument ${text}`,
  );
  assert.deepEqual(await file.marks(), [...misfits, 'error unknown-tool "fnd"', 'error unknown-server "lbb"']);
  assert.equal((await file.diagnostics())[5].message, '"query" is required.');
});

test('the marks agree with the gate', async () => {
  const mostly = (valid) => fc.oneof({ arbitrary: fc.constant(valid), weight: 4 }, fc.jsonValue({ maxDepth: 1 }));
  const record = fc.record(
    { query: mostly('q'), order: mostly('new'), tags: mostly(['red']), id: mostly('aa') },
    { requiredKeys: [] },
  );
  const samples = JSON.parse(JSON.stringify(await fc.sample(record, { seed: 8, numRuns: 100 })));
  const lines = samples.map((args) => JSON.stringify(find(args)));
  const found = await (await lsp.open(CALLS, `{ "calls": [${lines.join(',\n')}] }`)).diagnostics();
  const marked = samples.map((_, line) =>
    found.some(({ code, range }) => code === 'invalid-argument' && range.start.line === line),
  );
  const refused = await Promise.all(
    samples.map(async (args) => (await host.tools.validate('lab', 'find', args)).length > 0),
  );
  assert.deepEqual(marked, refused);
  assert.equal(new Set(refused).size, 2);
});

test('what the editor or the host already reports is not reported again', async () => {
  const files = await Promise.all([
    lsp.open(CALLS, '{ "calls": [{ "server": 1, "tol": "x" } {"server": "lab"}] '),
    lsp.open(POLICY, { rules: [{ action: 'permit' }] }),
    lsp.open(SERVERS, { mcpServers: { a: { command: 'npx -y thing' }, b: { comand: 'x' }, c: 5 } }),
  ]);
  for (const file of files) assert.deepEqual(await file.marks(), []);
  const unusable = await lsp.open(CALLS, { calls: [find({ query: '' }, { expect: { matches: '(?<=a)b' } })] });
  assert.deepEqual(await unusable.marks(), ['error unusable-expectation "matches": "(?<=a)b"']);
});

test('a secret in a saved call gives way to a variable', async () => {
  const file = await lsp.open(CALLS, { calls: [find({ query: 'q', token: TOKEN })] });
  const [fix] = await file.fixes();
  assert.match(fix.title, /POSTERN_SECRET_TOKEN$/);
  const text = file.edited(fix);
  assert.equal(JSON.parse(text).calls[0].args.token, '${secret:TOKEN}');
  assert.deepEqual(await (await lsp.open(CALLS, text)).marks(), []);
});

test('a rule completes names as globs, and arguments', async () => {
  const rule = (inside) => lsp.open(POLICY, `{ "rules": [{ "action": "deny", ${inside} }] }`);
  assert.equal((await (await rule('"server": "l*", "tool": "‸"')).labels())[1], JSON.stringify('drop\\[all\\]'));
  assert.deepEqual(await (await rule('"tool": "drop*", "args": { ‸ }')).labels(), ['table']);
  assert.deepEqual(await (await rule('"tool": "find", "args": { "query": { ‸ } }')).labels(), []);
  assert.match((await (await rule('"server": "id‸le"')).hover()).value, /^idle \(not trusted\)/);
});

test('a policy completes the names of schemas, and marks one that is missing', async () => {
  box.write('.postern/schemas/order.json', { type: 'object' });
  const labels = async (text) => (await lsp.open(POLICY, text)).labels();
  assert.deepEqual(await labels('{ "contracts": [{ "data": "‸" }] }'), ['"order"']);
  assert.deepEqual(await labels('{ "rules": [{ "action": "ask", "args": { "a": { "schema": "‸" } } }] }'), ['"order"']);
  const contracts = [{ data: 'order' }, { data: 'ordre' }, { server: 'nobody', data: true }];
  assert.deepEqual(await (await lsp.open(POLICY, { contracts })).marks(), [
    'error unusable-policy {',
    'warning unknown-server "nobody"',
  ]);
});

test('a rule that names nothing known, or can never apply, is marked', async () => {
  const lab = (action, tool, args?) => ({ action, server: 'lab', tool, args });
  const file = await lsp.open(POLICY, {
    rules: [
      lab('allow', 'find'),
      lab('deny', 'delete_*'),
      { action: 'deny', server: 'nobody' },
      { action: 'deny', tool: 'maybe' },
      lab('deny', 'd*'),
      lab('ask', 'drop\\[all\\]', { tabel: { glob: '*' } }),
      lab('deny', 'fa?'),
      lab('ask', 'far'),
      lab('deny', 'find', { order: { equals: 'newest' } }),
      lab('deny', 'find', { order: { equals: 'new' }, tags: { equals: 'red' }, 'page.size': { equals: 1 } }),
      lab('ask', 'find'),
      { action: 'deny', server: 'idle', tool: 'unknowable' },
    ],
  });
  assert.deepEqual(await file.marks(), [
    'warning never-applies {',
    'warning unknown-tool "delete_*"',
    'warning unknown-server "nobody"',
    'note unknown-tool "maybe"',
    'warning never-applies "tabel"',
    'warning never-applies "ask"',
    'warning never-applies "newest"',
  ]);
  const own = join(box.home, 'policy.json');
  const rules = [lab('allow', 'find'), { action: 'deny', server: 'elsewhere' }];
  assert.deepEqual(await (await lsp.open(own, { rules })).marks(), ['note unknown-server "elsewhere"']);
  const typo = await lsp.open(own, { rules: [lab('deny', 'find', { query: { within: '${workspace}' } })] });
  assert.deepEqual(await typo.marks(), ['error unusable-policy {']);
});

test('a missing command and a plain secret are marked, and nothing is started', async () => {
  const file = await lsp.open(SERVERS, {
    mcpServers: {
      a: { command: 'no-such-program-here', env: { API_KEY: TOKEN, MODE: 'production' } },
      b: { command: './missing.sh' },
      c: { command: 'no-such-program-here', disabled: true },
      d: { command: '${input:program}' },
      idle: { command: 'touch', args: ['started'] },
    },
    inputs: [{ id: 'program' }],
  });
  assert.deepEqual(await file.marks(), [
    `warning plain-secret "${TOKEN}"`,
    'error command-not-found "no-such-program-here"',
    'error command-not-found "./missing.sh"',
  ]);
  const fixes = await file.fixes();
  assert.deepEqual(fixes[0].command.arguments, [{ file: join(box.workspace, SERVERS), key: 'a' }]);
  assert.equal(JSON.stringify(fixes).includes(TOKEN), false);
  assert.equal(existsSync(join(box.workspace, 'started')), false);
});

test('a server launches the same after its secrets are moved', async (t) => {
  for (const scope of ['workspace', 'user'] as const) {
    const other = scratch(t);
    const entry = { command: 'x', args: ['--password', 'hunter2-and-more'], env: { API_KEY: TOKEN } };
    const text = `{\r\n\t// ours\r\n\t"mcpServers": { "a": ${JSON.stringify(entry)} },\r\n\t"inputs": [{ "id": "a-api-key" }]\r\n}`;
    const file = scope === 'user' ? join(other.home, 'mcp.json') : join(other.workspace, SERVERS);
    const moved = planSecretMove(text, { kind: 'servers', scope, file }, 'a');
    assert.doesNotMatch(moved.text, /ghp_|hunter2/);
    assert.match(moved.text, /\t\/\/ ours\r\n.*\$\{input:a-api-key-2\}/s);
    assert.deepEqual(parseJsonc(moved.text).errors, []);
    other.write(file, moved.text);
    const server = loadConfig({ home: other.home, folders: [other.workspace], env: other.env }).servers.find(
      ({ name }) => name === 'a',
    );
    const stored = new Map(moved.answers);
    const secrets: any = { get: async (key) => stored.get(key) };
    const launch: any = await resolveLaunch(server!, {
      secrets,
      env: other.env,
      signal: new AbortController().signal,
      onSecret() {},
    });
    assert.deepEqual([launch.args, launch.env], [entry.args, entry.env]);
    assert.throws(() => planSecretMove(text.slice(0, -1), { kind: 'servers', scope, file }, 'a'), {
      code: 'invalid_config',
    });
  }
});

test('mcp.json completes tools and servers', async () => {
  const labels = async (text) => (await lsp.open(SERVERS, text)).labels();
  assert.deepEqual(await labels('{ "mcpServers": { "lab": { "disabledTools": ["find", "far", ‸] } } }'), [
    '"drop[all]"',
    '"endless"',
  ]);
  assert.deepEqual(await labels('{ "disabledServers": ["‸"] }'), ['"lab"', '"idle"']);
  assert.match(
    (await (await lsp.open(SERVERS, '{ "mcpServers": { "l‸ab": {} } }')).hover()).value,
    /^lab \(running\)\n\n4 tools: find/,
  );
});

test('a file that is too large, too deep or not ours gets no answers', async () => {
  const large = await lsp.open(CALLS, call(`"name": "${'x'.repeat(3e6)}", "tool": "‸"`));
  assert.deepEqual([await large.marks(), await large.labels(), await large.lenses()], [['note too-large '], [], []]);
  const deep = await lsp.open(CALLS, `${'['.repeat(100_000)}‸`);
  assert.deepEqual([await deep.marks(), await deep.labels(), await deep.lenses()], [[], [], []]);
  assert.deepEqual(await (await lsp.open('.vscode/mcp.json', '{ "disabledServers": [‸] }')).labels(), []);
});

test('lenses and marks follow the state of a server', async () => {
  const config = await lsp.open(SERVERS, box.read(SERVERS));
  const calls = await lsp.open(CALLS, { calls: [find({}), { server: 'idle', tool: 'x' }] });
  const titles = async (file) => (await file.lenses()).map(({ title }) => title.replace(/^\$\(.*\)\s/, '')).join(' | ');
  assert.equal(await titles(config), 'Stop | Restart | Debug | running, 4 tools | Start | not trusted');
  assert.equal(await titles(calls), 'Run All | Run | Run | Start the server to see its tools');
  assert.deepEqual((await calls.lenses())[2].arguments, [{ file: join(box.workspace, CALLS), index: 1 }]);
  assert.deepEqual(await calls.marks(), ['error invalid-argument "args"']);
  assert.deepEqual((await updates.next()).catalogs, []);

  await host.servers.stop('lab');
  await tell();
  assert.equal(await titles(config), 'Start | Debug | stopped, 4 tools | Start | not trusted');
  assert.deepEqual(await calls.marks(), ['warning invalid-argument "args"']);
});
