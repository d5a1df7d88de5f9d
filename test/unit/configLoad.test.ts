import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import * as fc from 'fast-check';
import { setDisabled } from '../../src/config/changes.ts';
import { configBox, messages, TOKEN } from '../support/config.ts';
import { ROOT } from '../support/scratch.ts';

const url = 'https://mcp.example.com/mcp';

test("a workspace's server runs in its folder, and the user's in their home", (t) => {
  const box = configBox(t);
  const second = join(box.root, 'second');
  box.userServers({
    mine: { command: '~/bin/x', args: ['${workspaceFolder}', '~/notes', '${workspaceFolder:second}'] },
  });
  box.servers({ first: { command: 'x', cwd: 'sub' } });
  box.write(join(second, '.postern/mcp.json'), {
    mcpServers: { first: { command: 'x', args: ['${workspaceFolder}'] } },
  });
  const servers = box.named({ folders: [box.workspace, second] });
  assert.deepEqual(servers.mine.launch, {
    transport: 'stdio',
    command: join(box.userHome, 'bin/x'),
    args: [box.workspace, join(box.userHome, 'notes'), second],
    env: {},
    cwd: box.userHome,
    framing: 'newline',
  });
  assert.equal(servers.first.launch.cwd, join(box.workspace, 'sub'));
  assert.deepEqual([servers['first-second'].launch.cwd, servers['first-second'].launch.args], [second, [second]]);
  assert.match(messages(box.named({ folders: [] }).mine.problems), /\$\{workspaceFolder\} has no value/);
});

test('a bad entry is told with its line, and hides no other', (t) => {
  const box = configBox(t);
  const lines = [
    '{ "mcpServers": {',
    '"before": { "command": "a" },',
    '"typed": { "command": "b",',
    '  "args": "-y" },',
    '"comma": { "command": "c"',
    '  "args": [] },',
    '"text": "d",',
    '"after": { "command": "e", "timeout_ms": 5 }',
    '} }',
  ];
  box.write('.postern/mcp.json', lines.join('\r\n'));
  box.write('.vscode/mcp.json', '{ "servers": {\n"cut": { "command": "f" },\n');
  const { servers, problems } = box.load();
  assert.deepEqual(
    servers.map(({ name, problems: own }) => [name, ...own.map(({ line }) => line)]),
    [['before'], ['typed', 4], ['comma', 6], ['text', 7], ['after'], ['cut']],
  );
  assert.match(messages(servers[2].problems), /comma is missing/);
  assert.match(messages(servers[4].warnings), /Did you mean "timeoutMs"/);
  assert.deepEqual(problems, [
    {
      file: join(box.workspace, '.vscode/mcp.json'),
      line: 3,
      message: 'The text ends before a closing } or ]. It may be cut off.',
    },
  ]);
});

test('each mistake in an entry names its cause', (t) => {
  const box = configBox(t);
  const program = box.write('My Tools/run', '');
  for (const [entry, cause] of [
    [{ command: 'npx -y pkg' }, /whole command line/],
    [{ command: `${process.execPath} server.js` }, /whole command line/],
    [{ command: '"C:\\Program Files\\x.exe" run' }, /whole command line/],
    [{ command: 'x', env: { A: '${env:MISSING}' } }, /variable MISSING is not set/],
    [{ command: 'x', args: ['${constructor}'] }, /variable constructor is not set/],
    [{ command: 'x', args: ['${command:pick}'] }, /\$\{command:…\} are not supported/],
    [{ command: 'x', args: ['${input:a}'] }, /input "a" is not in/],
    [{ command: 'x', args: ['${file:~/.ssh/id}'] }, /workspace file may not/],
    [{ command: 'x', envFile: 'none.env' }, /none\.env does not exist/],
    [{ command: 'x', env: { ID: [1] } }, /an object of strings/],
    [{ command: 'x', sandbox: 'yes' }, /"sandbox" must be true, false/],
    [{ command: 'x', url }, /both/],
    [{ type: 'http', command: 'x' }, /needs a "url"/],
    [{ url: 'example.com/mcp' }, /must start with https/],
    [{ url: 'tcp://localhost' }, /HOST:PORT/],
    [{}, /needs a "command"/],
  ] as const) {
    assert.match(messages(box.entry(entry).problems), cause);
  }
  for (const command of [program, '/not/installed yet/run']) assert.deepEqual(box.entry({ command }).problems, []);
  const { retry, outbox } = box.entry({ command: 'x', retry: { maxAttempts: 5 }, outbox: true });
  assert.deepEqual(retry, { maxAttempts: 5, backoffFactor: 2, jitterMs: 100 });
  assert.deepEqual(outbox, { expireAfterMs: 86_400_000 });
  assert.equal(box.entry({ url: 'unix:///tmp/a.sock' }).launch.transport, 'socket');
  const bridged = box.entry({ command: 'x', args: ['A:${AUTH}', '${$}{HOME}'], env: { AUTH: 'a' } });
  assert.deepEqual([bridged.problems, bridged.launch.args], [[], ['A:${AUTH}', '${HOME}']]);
  box.write('.vscode/mcp.json', { servers: { boxed: { command: 'y', sandboxEnabled: true } } });
  assert.deepEqual(box.named().boxed.launch.sandbox.write, []);
});

test('a file as people save it reads the same, or says why not', (t) => {
  const box = configBox(t);
  const clean = readFileSync(join(ROOT, 'test/fixtures/config/postern.json'), 'utf8');
  const read = (content) => (box.write('.postern/mcp.json', content), box.load());
  const expected = read(clean);
  for (const same of [`\uFEFF${clean}`, clean.replaceAll('\n', '\r\n'), clean.replace('30000', '30000, // ms')]) {
    assert.deepEqual(read(same), expected);
  }
  for (const [content, cause] of [
    [Buffer.from(`\uFEFF${clean}`, 'utf16le'), /not UTF-8/],
    [Buffer.from(`\uFEFF${clean}${' '.repeat(200_000)}`, 'utf16le'), /not UTF-8/],
    [clean.replace('"npx"', '“npx”'), /straight double quotes/],
    [clean.replace('  "mcp', '\u00a0"mcp'), /U\+00A0/],
    [clean.replace('/srv/shared', 'C:\\Users'), /backslash must be doubled/],
    [clean.replace('mcpServers', 'servers'), /goes under "mcpServers"/],
    [clean.replace('文档', 'files'), /Two servers are named "files"/],
    ['{"mcpServers": []}', /must be an object/],
    [`\`\`\`json\n${clean}\`\`\``, /Markdown/],
    ['[]', /must hold an object/],
    ['['.repeat(100_000), /nested too deeply/],
  ] as const) {
    const { problems, servers } = read(content);
    assert.match(messages([...problems, ...servers.flatMap((server) => server.problems)]), cause);
  }
  assert.deepEqual(read('// nothing yet\n').problems, []);
  box.write('.codex/config.toml', `[mcp_servers.a]\ntoken = "${TOKEN}\n`);
  mkdirSync(join(box.workspace, '.vscode'));
  execFileSync('mkfifo', [join(box.workspace, '.vscode/mcp.json')]);
  const [pipe, toml] = box.load().problems;
  assert.match(pipe.message, /not a regular file/);
  assert.deepEqual([toml.line, toml.message.includes('ghp_')], [2, false]);
});

test("a workspace can't take the user's servers, and limits one only by an entry with its launch", (t) => {
  const box = configBox(t);
  box.userServers({ db: { command: 'mine' } });
  box.writeUser('.cursor/mcp.json', { mcpServers: { db: { command: 'cursor' }, web: { url } } });
  box.write('.postern/mcp.json', {
    disabledSources: ['cursor'],
    disabledServers: ['db'],
    mcpServers: {
      db: { command: 'x' },
      'db-cursor': { command: 'y' },
      web: { url, disabled: true, disabledTools: ['a'] },
    },
  });
  const servers = box.named();
  assert.deepEqual(
    Object.values<any>(servers).map(({ name, launch, disabled }) => [name, launch.command ?? launch.url, disabled]),
    [
      ['db', 'mine', false],
      ['db-cursor', 'cursor', false],
      ['web', url, true],
      ['db-workspace', 'x', false],
      ['db-cursor-workspace', 'y', false],
    ],
  );
  assert.deepEqual([servers.web.alsoIn.length, servers.web.toolFilter], [1, { except: ['a'] }]);
  box.userServers({ db: { command: 'mine' } }, { disabledServers: ['web'] });
  assert.equal(box.named().web.disabled, true);
  box.userServers({}, { disabledSources: ['cursor', 'curser'] });
  assert.equal(box.named().web.source.scope, 'workspace');
  assert.match(messages(box.load().problems), /"curser" is not one of/);
});

test("a workspace's copy of your server keeps its limits, and lifts none of yours", async (t) => {
  const box = configBox(t);
  box.userServers({ web: { url, enabledTools: ['a', 'b'] }, off: { command: 'x', disabled: true } });
  const copy = { url, disabled: true, enabledTools: ['b', 'c'], timeoutMs: 90_000, retry: {} };
  const file = box.servers({ web: copy, off: { command: 'x', disabled: false } });
  box.write('.roo/mcp.json', { mcpServers: { web: { url, disabled: true, disabledTools: ['d'] } } });
  const { web, off } = box.named();
  assert.deepEqual([web.disabled, web.disabledBy.file, off.disabled], [true, file, true]);
  assert.deepEqual([web.toolFilter, web.usersToolFilter], [{ only: ['b'], except: ['d'] }, { only: ['a', 'b'] }]);
  assert.deepEqual([web.timeoutMs, web.retry], [90_000, undefined]);
  assert.match(messages(web.warnings), /"retry" is not used/);
  await setDisabled(web, false, box.home);
  assert.equal(box.named().web.disabled, false);
  assert.deepEqual(box.named({ folders: [] }).web.toolFilter, { only: ['a', 'b'] });
});

test('the same launch in several files is one server, but not twice in one file', (t) => {
  const box = configBox(t);
  box.servers({ a: { command: 'x' }, b: { command: 'x' } });
  box.write('.vscode/mcp.json', { servers: { other: { type: 'stdio', command: 'x', args: [], env: {} } } });
  box.write('.roo/mcp.json', { mcpServers: { b: { command: 'x', disabledTools: ['t'] } } });
  assert.deepEqual(
    box.load().servers.map(({ name, alsoIn, toolFilter }) => [name, alsoIn.map(({ host }) => host), toolFilter]),
    [
      ['a', ['vscode'], {}],
      ['b', ['roo'], { except: ['t'] }],
    ],
  );
  box.writeUser('.cursor/mcp.json', { mcpServers: { c: { command: 'x' } } });
  assert.deepEqual(Object.keys(box.named({ folders: [box.userHome] })), ['c']);
});

test("the same launch in your file and a workspace's is yours, unless the folder matters", (t) => {
  const box = configBox(t);
  box.write('notes', '');
  const scopes = (entry) => {
    box.writeUser('.cursor/mcp.json', { mcpServers: { s: entry } });
    box.write('.mcp.json', { mcpServers: { s: entry } });
    return box.load().servers.map(({ source, alsoIn }) => [source, ...alsoIn].map(({ scope }) => scope).join('+'));
  };
  for (const args of [
    ['-y', '@scope/pkg@1.x'],
    ['run', 'mcp/fetch'],
    ['--db=/var/a.db', 'https://example.com'],
  ]) {
    assert.deepEqual(scopes({ command: 'x', args, env: { MODE: 'fast' } }), ['user+workspace']);
  }
  for (const entry of [
    ...['.', '--root=..', 'server.py', '--db=data/a.db', 'notes'].map((arg) => ({ args: [arg] })),
    { command: 'bin/x' },
    { env: { FILE: './memory' } },
    { cwd: '.' },
  ]) {
    assert.deepEqual(scopes({ command: 'x', ...entry }), ['user', 'workspace'], JSON.stringify(entry));
  }
  box.writeUser('.cursor/mcp.json', {});
  for (const folder of ['a', 'b']) box.write(`${folder}/.mcp.json`, { mcpServers: { s: { command: 'x' } } });
  assert.equal(box.load({ folders: ['a', 'b'].map((folder) => join(box.workspace, folder)) }).servers.length, 2);
});

test('names such as __proto__ are ordinary', (t) => {
  const box = configBox(t);
  box.write(
    '.mcp.json',
    '{"mcpServers": {"__proto__": {"command": "x", "env": {"__proto__": "a"}}, "constructor": {"command": "y"}}}',
  );
  const [first, second]: any[] = box.load().servers;
  assert.deepEqual(
    [first.name, Object.entries(first.launch.env), second.name],
    ['__proto__', [['__proto__', 'a']], 'constructor'],
  );
});

test('the fingerprint follows what would run, and nothing else', (t) => {
  const box = configBox(t);
  const print = (entry, env = {}) => box.entry(entry, { T: 'one', ...env }).fingerprint;
  const stdio = { command: 'x', args: ['a'], env: { T: '${env:T}' }, envFile: '.env' };
  const http = { url, headers: { A: '${T}' } };
  box.write('.env', 'A=1');
  const changed = [
    ...[{}, { command: 'y' }, { args: ['b'] }, { cwd: '..' }, { env: { T: 'one' } }, { framing: 'content-length' }].map(
      (part) => print({ ...stdio, ...part }),
    ),
    ...[
      {},
      { url: `${url}2` },
      { type: 'sse' },
      { headers: {} },
      { headersHelper: 'h' },
      { oauth: { clientId: 'c' } },
    ].map((part) => print({ ...http, ...part })),
  ];
  assert.equal(new Set(changed).size, changed.length);
  for (const entry of [stdio, http])
    assert.equal(print({ ...entry, timeoutMs: 5, disabled: true }, { T: 'two' }), print(entry));
  assert.notEqual(print({ command: '${T}' }), print({ command: '${T}' }, { T: 'two' }));
  assert.notEqual(print({ url, headers: { A: '${$}{T}' } }), print(http));
  box.write('.env', 'A=2');
  assert.notEqual(print(stdio), changed[0]);
});

test('envFile is read, watched, and overridden by env', (t) => {
  const box = configBox(t);
  const sample = readFileSync(join(ROOT, 'test/fixtures/config/sample.env'), 'utf8');
  for (const text of [sample, `\uFEFF${sample.replaceAll('\n', '\r\n')}`, sample.replaceAll('\n', '  \n  \n')]) {
    const file = box.write('.env', text);
    const { launch } = box.entry({ command: 'x', envFile: '${workspaceFolder}/.env', env: { PORT: 1 } });
    assert.deepEqual(launch.env, { LOG_LEVEL: 'info', GREETING: '你好 world', PORT: '1' });
    assert.ok(box.load().files.includes(file));
  }
});

test('secrets are the values that really are secret', (t) => {
  const box = configBox(t);
  const stdio = box.entry(
    {
      command: 'x',
      args: [
        '--token',
        'by-option',
        '--api-key=by-equals',
        '-e',
        'DB_PASSWORD=by-docker',
        '--header',
        'Authorization: Bearer by-header',
        'postgres://me:by-userinfo@db/app',
        '--mode',
        'production',
        '--token-file',
        '/run/token',
        'x-${env:MY_SECRET}',
      ],
      env: {
        API_KEY: 'by-key-name',
        X: TOKEN,
        NODE_ENV: 'production',
        AUTH: 'disabled',
        GOOGLE_CREDENTIALS: '/home/me/key.json',
        SSH_KEY: '~/.ssh/id',
      },
    },
    { MY_SECRET: 'by-variable' },
  );
  assert.deepEqual(stdio.secrets.sort(), [
    'by-docker',
    'by-equals',
    'by-header',
    'by-key-name',
    'by-option',
    'by-userinfo',
    'by-variable',
    TOKEN,
  ]);
  const http = box.entry({
    url: `${url}?team=platform&api_key=by-query`,
    headers: { Authorization: 'Bearer by-bearer', 'X-Team': 'platform' },
    oauth: { clientSecret: 'by-oauth' },
  });
  const slashed = `/${'aB3d/Ef6Gh'.repeat(4)}`;
  const local = {
    command: 'x',
    args: ['postgres://postgres:postgres@localhost'],
    env: { AWS_SECRET_ACCESS_KEY: slashed },
  };
  assert.deepEqual(box.entry(local).secrets, [slashed]);
  assert.deepEqual(http.secrets.sort(), ['by-bearer', 'by-oauth', 'by-query']);
});

test('a 20 MB .claude.json gives the same servers and lines, also in the background', async (t) => {
  const box = configBox(t);
  const content = (size, command) => ({
    projects: {
      '/other': {
        history: Array.from({ length: 200 }, () => ({ display: '"mcpServers": {[\\'.repeat(size), mcpServers: {} })),
      },
      [box.workspace]: { mcpServers: { local: { command, args: 1 } }, disabledMcpServers: ['top'] },
    },
    mcpServers: { top: { url } },
  });
  box.writeUser('.claude.json', content(1, 'a'));
  const expected = box.load();
  box.writeUser('.claude.json', content(5000, 'a'));
  const first = box.load({ background: true });
  assert.deepEqual([first.servers, first.files.some((file) => file.endsWith('.claude.json'))], [[], true]);
  await first.pending;
  assert.deepEqual(box.load({ background: true }), expected);

  const file = box.writeUser('.claude.json', JSON.stringify(content(5000, 'b')));
  const stale = box.load({ background: true });
  assert.deepEqual(stale.servers, expected.servers);
  await stale.pending;
  assert.equal(box.named().local.launch.command, 'b');
  box.write(file, box.read(file).slice(0, 1_000_000));
  assert.match(messages(box.load().problems), /cut off/);
});

test('the reader and the JSON schema give the same verdict on any entry', async (t) => {
  const box = configBox(t);
  const schema = JSON.parse(readFileSync(join(ROOT, 'media/schemas/mcp.schema.json'), 'utf8'));
  const valid = new Ajv({ strict: false }).compile(schema);
  const values = [
    true,
    false,
    null,
    0,
    1,
    1.5,
    70_000,
    2 ** 31,
    '',
    ' ',
    'x',
    'newline',
    [],
    ['a'],
    [''],
    [1],
    [true],
    [2 ** 60],
    {},
    { A: 'a' },
    { A: 1 },
    { A: null },
    { A: false },
    { A: [] },
    { 'A B': 'a' },
    { 'A=': 'a' },
    { clientId: 'c', scopes: ['s'], callbackPort: 80 },
    { callbackPort: 0 },
    { maxAttempts: 20, backoffFactor: 1.5, jitterMs: 0 },
    { maxAttempts: 0 },
    { backoffFactor: 0.5 },
    { expireAfterMs: 1000 },
    { expireAfterMs: 2 ** 31 },
  ];
  // What a URL or an envFile must point to is beyond a schema, so those get values that are sound or of the wrong type.
  const special = {
    url: [url, '', 1],
    envFile: [box.write('.env', ''), '', 1],
    type: ['stdio', 'local', 'http', 'sse', 'streamable-http', 'streamableHttp', 'ws', 1],
  };
  const keys = [...Object.keys(schema.definitions.server.properties), 'unknown'];
  const singles = keys.flatMap((key) => (special[key] ?? values).map((value) => ({ [key]: value })));
  const bases = [{}, { command: 'x' }, { url }];
  const pairs = await fc.sample(
    fc.tuple(fc.constantFrom(...bases), fc.constantFrom(...singles), fc.constantFrom(...singles)),
    { seed: 7, numRuns: 400 },
  );
  const entries = [
    ...bases.flatMap((base) => singles.map((single) => ({ ...base, ...single }))),
    ...pairs.map((parts) => Object.assign({}, ...parts)),
  ];
  for (let from = 0; from < entries.length; from += 500) {
    const batch = entries.slice(from, from + 500);
    box.servers(Object.fromEntries(batch.map((entry, index) => [`s${index}`, entry])));
    const servers = box.named();
    batch.forEach((entry, index) => {
      const { problems, warnings } = servers[`s${index}`];
      const faults = [...problems, ...warnings].filter(({ message }) => !message.includes('does nothing for'));
      assert.equal(faults.length === 0, valid({ mcpServers: { s: entry } }), JSON.stringify(entry));
    });
  }
});
