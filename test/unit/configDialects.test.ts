import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { DIALECTS } from '../../src/config/dialects.ts';
import { editorConfigFiles } from '../../src/config/editorProfile.ts';
import { findPlaces } from '../../src/config/places.ts';
import { configBox, messages } from '../support/config.ts';
import { ROOT } from '../support/scratch.ts';

const url = 'https://mcp.example.com/mcp';
const pick = (server, like) =>
  Object.fromEntries(Object.keys(like).map((key) => [key, { ...server, ...server.launch }[key]]));

/** Host, file (`~/` is the user's), content, and what server `s` must come out as. `KEY` is `from-env`. */
const CASES: Array<[string, string, unknown, object]> = [
  [
    'vscode',
    '.vscode/mcp.json',
    { servers: { s: { type: 'stdio', command: 'x', args: ['${env:KEY}', '${OWN}'], env: { N: 1, GONE: null } } } },
    { args: ['from-env', '${OWN}'], env: { N: '1', GONE: null } },
  ],
  ['vscode', '~/.config/Code/User/mcp.json', { servers: { s: { url } } }, { transport: 'http', url }],
  [
    'copilot',
    '~/.copilot/mcp-config.json',
    { mcpServers: { s: { type: 'local', command: 'x', env: { K: '$KEY' }, tools: ['a'], timeout: 5000 } } },
    { transport: 'stdio', env: { K: 'from-env' }, toolFilter: { only: ['a'] }, timeoutMs: 5000 },
  ],
  ['copilot', '.github/mcp.json', { s: { type: 'http', url, tools: ['*'] } }, { url, toolFilter: {} }],
  [
    'claude-code',
    '.mcp.json',
    {
      mcpServers: {
        s: {
          type: 'streamable-http',
          url: '${BASE:-https://a.example}/${KEY}',
          timeout: 9000,
          headersHelper: 'get',
          oauth: { clientId: 'c', scopes: 'a b' },
        },
      },
    },
    {
      url: 'https://a.example/from-env',
      timeoutMs: 9000,
      headersHelper: 'get',
      oauth: { clientId: 'c', scopes: ['a', 'b'] },
    },
  ],
  ['claude-code', '~/.claude.json', { numStartups: 3, mcpServers: { s: { type: 'sse', url } } }, { transport: 'sse' }],
  [
    'claude-desktop',
    '~/.config/Claude/claude_desktop_config.json',
    { mcpServers: { s: { command: 'x', args: ['${KEY}', '${env:KEY}'] } } },
    { args: ['${KEY}', '${env:KEY}'] },
  ],
  [
    'cursor',
    '~/.cursor/mcp.json',
    { mcpServers: { s: { url, headers: { A: '${env:KEY}' }, auth: { CLIENT_ID: 'c' } } } },
    { transport: 'http', headers: { A: 'from-env' }, oauth: { clientId: 'c' } },
  ],
  [
    'cursor',
    '.cursor/mcp.json',
    { mcpServers: { s: { command: 'x', args: ['${workspaceFolderBasename}${/}a'] } } },
    { args: ['workspace/a'] },
  ],
  [
    'windsurf',
    '~/.codeium/windsurf/mcp_config.json',
    { mcpServers: { s: { serverUrl: url, disabledTools: ['a'] } } },
    { url, toolFilter: { except: ['a'] } },
  ],
  [
    'cline',
    '~/.cline/data/settings/cline_mcp_settings.json',
    {
      mcpServers: {
        s: {
          transport: { type: 'streamableHttp', url },
          timeout: 90,
          disabled: true,
          oauth: { tokens: { access_token: 'theirs' }, clientSecret: 'theirs' },
        },
      },
    },
    { transport: 'http', timeoutMs: 90_000, disabled: true, oauth: undefined },
  ],
  [
    'cline',
    '~/.config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json',
    { mcpServers: { s: { url, autoApprove: ['a'] } } },
    { transport: 'sse' },
  ],
  [
    'roo',
    '.roo/mcp.json',
    { mcpServers: { s: { type: 'streamable-http', url, timeout: 5, alwaysAllow: ['b'], disabledTools: ['a'] } } },
    { timeoutMs: 5000, toolFilter: { except: ['a'] } },
  ],
  [
    'codex',
    '~/.codex/config.toml',
    '[mcp_servers.s]\ncommand = "x"\nenv = { A = "${B}" }\nenv_vars = ["KEY", "UNSET"]\ntool_timeout_sec = 1.5\nenabled = false\nenabled_tools = ["a"]',
    { env: { A: '${B}', KEY: 'from-env' }, timeoutMs: 1500, disabled: true, toolFilter: { only: ['a'] } },
  ],
  [
    'codex',
    '.codex/config.toml',
    `[mcp_servers.s]\nurl = "${url}"\nbearer_token_env_var = "KEY"\nhttp_headers = { A = "1" }\nenv_http_headers = { B = "KEY" }`,
    { headers: { A: '1', B: 'from-env', Authorization: 'Bearer from-env' } },
  ],
  [
    'gemini',
    '~/.gemini/settings.json',
    {
      mcpServers: {
        s: { httpUrl: url, headers: { A: '$KEY ${KEY}' }, timeout: 7000, trust: true, excludeTools: ['a'] },
      },
    },
    { url, headers: { A: 'from-env from-env' }, timeoutMs: 7000, toolFilter: { except: ['a'] } },
  ],
  [
    'gemini',
    '.gemini/settings.json',
    { mcp: { excluded: ['s'] }, mcpServers: { s: { command: 'x' } } },
    { disabled: true },
  ],
  [
    'gemini',
    '.gemini/settings.json',
    { mcp: { allowed: ['other'] }, mcpServers: { s: { command: 'x' } } },
    { disabled: true },
  ],
  [
    'zed',
    '~/.config/zed/settings.json',
    {
      context_servers: {
        s: { command: { path: 'x', args: ['a'], env: null }, timeout: 2 },
        provided: { settings: {} },
      },
    },
    { command: 'x', args: ['a'], timeoutMs: 2000 },
  ],
  [
    'zed',
    '.zed/settings.json',
    { context_servers: { s: { command: 'x', enabled: false } } },
    { command: 'x', disabled: true },
  ],
];

for (const [host, path, content, expected] of CASES) {
  test(`${host}: ${path}`, (t) => {
    const box = configBox(t);
    const user = path.startsWith('~/');
    const file = user ? box.writeUser(path.slice(2), content) : box.write(path, content);
    const env = { ...box.env, KEY: 'from-env' };
    const { servers, problems, files } = box.load({ env });
    const [server] = servers;
    assert.deepEqual([servers.length, problems, server.problems, server.warnings], [1, [], [], []]);
    assert.deepEqual(pick(server, expected), expected);
    assert.deepEqual(
      [server.source.host, server.source.file, server.source.scope],
      [host, file, user ? 'user' : 'workspace'],
    );
    assert.match(box.read(file).split('\n')[server.source.line - 1], /"s":|\.s\]/);
    assert.ok(files.includes(file));
    assert.doesNotMatch(JSON.stringify(server), /theirs/);
    assert.deepEqual(box.load({ env, disabledSources: [host] }).servers, []);
    assert.deepEqual(pick(box.load({ env, configFile: file }).servers[0], expected), expected);
  });
}

test('a file named with --config is known by its content', (t) => {
  const box = configBox(t);
  const read = (content, name = 'any.json'): any => box.load({ configFile: box.write(name, content) }).servers[0];
  assert.equal(read({ servers: { s: { command: 'x' } } }).source.host, 'vscode');
  assert.equal(read({ mcp: { servers: { s: { command: 'x' } } } }).launch.command, 'x');
  assert.equal(read('[mcp_servers.s]\ncommand = "x"', 'ANY.TOML').source.host, 'codex');
  assert.equal(read({ s: { command: 'x' } }).launch.cwd, box.workspace);
  assert.equal(read({ mcpServers: { s: { serverUrl: url } } }).launch.url, url);
  assert.equal(read({ mcpServers: { s: { url, timeout: 30 } } }).timeoutMs, 30_000);
  assert.equal(read({ mcpServers: { s: { url, timeout: 30, timeoutMs: 5 } } }).timeoutMs, 5);
  assert.equal(read({ mcpServers: { s: { url, timeout: 30_000 } } }).timeoutMs, 30_000);
  assert.equal(read({ mcpServers: { s: { url, timeout: 30 } } }).launch.transport, 'http');
  assert.equal(read({ mcpServers: { s: { url } } }).source.scope, 'explicit');
  assert.match(messages(box.load({ configFile: 'missing.json' }).problems), /does not exist/);
  assert.match(messages(box.load({ configFile: box.write('empty.json', {}) }).problems), /no "mcpServers"/);
});

test('the JSON and TOML samples give the same servers', (t) => {
  const box = configBox(t);
  const [json, toml] = ['postern.json', 'codex.toml'].map((name) =>
    box
      .load({ configFile: join(ROOT, 'test/fixtures/config', name) })
      .servers.map(({ source: _source, ...rest }) => rest),
  );
  assert.equal(json.length, 2);
  assert.deepEqual(toml, json);
});

test("Claude Code's servers for a project run there, and its off switches count", (t) => {
  const box = configBox(t);
  box.write('.mcp.json', { mcpServers: { shared: { command: 'a' }, rejected: { command: 'b' } } });
  box.write('.claude/settings.local.json', { disabledMcpjsonServers: ['rejected'] });
  box.writeUser('.claude.json', {
    mcpServers: { off: { command: 'c' } },
    projects: {
      [box.workspace]: { mcpServers: { local: { command: 'd' } }, disabledMcpServers: ['off'] },
      '/elsewhere': { mcpServers: { other: { command: 'e' } } },
    },
  });
  assert.deepEqual(
    box.load().servers.map(({ name, disabled, source }) => [name, disabled, source.scope, source.folder]),
    [
      ['off', true, 'user', box.userHome],
      ['local', false, 'workspace', box.workspace],
      ['shared', false, 'workspace', box.workspace],
      ['rejected', true, 'workspace', box.workspace],
    ],
  );
});

test('macOS and Windows paths', (t) => {
  const box = configBox(t);
  const files = (id, platform, env) =>
    DIALECTS.find((dialect) => dialect.id === id)!.userFiles(findPlaces({ home: '', env }, platform));
  const mac = { HOME: '/Users/a' };
  assert.deepEqual(files('claude-desktop', 'darwin', mac), [
    '/Users/a/Library/Application Support/Claude/claude_desktop_config.json',
  ]);
  assert.deepEqual(files('zed', 'darwin', mac), ['/Users/a/.config/zed/settings.json']);
  const windows = { USERPROFILE: '/u', APPDATA: '/roaming', LOCALAPPDATA: box.root };
  mkdirSync(join(box.root, 'Packages/Claude_abc'), { recursive: true });
  assert.deepEqual(files('claude-desktop', 'win32', windows), [
    join(box.root, 'Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json'),
    '/roaming/Claude/claude_desktop_config.json',
  ]);
  assert.deepEqual(files('vscode', 'win32', windows), ['/roaming/Code/User/mcp.json']);
  assert.deepEqual(files('cursor', 'win32', windows), ['/u/.cursor/mcp.json']);
  assert.deepEqual(files('codex', 'linux', { ...mac, CODEX_HOME: '/c' }), ['/c/config.toml']);
  assert.equal(files('cline', 'linux', { ...mac, CLINE_DIR: '/c' })[0], '/c/data/settings/cline_mcp_settings.json');
  const projects = DIALECTS.find(({ id }) => id === 'claude-code')!.projectPaths!('c:\\a\\b');
  assert.deepEqual(
    projects.map(([, key]) => key),
    ['C:/a/b', 'c:/a/b', 'C:\\a\\b', 'c:\\a\\b'],
  );
});

test("Roo's file is found in the storage of the running editor, and Codex's client id is read", (t) => {
  const box = configBox(t);
  const storage = '.vscode-server/data/User/globalStorage/rooveterinaryinc.roo-cline';
  box.writeUser(`${storage}/settings/mcp_settings.json`, { mcpServers: { r: { command: 'x' } } });
  box.writeUser(
    '.codex/config.toml',
    '[mcp_servers.c]\nurl = "https://example.com"\nscopes = ["a"]\noauth.client_id = "id"',
  );
  const { r, c } = box.named({ editorFiles: [join(box.userHome, '.vscode-server/data/User/mcp.json')] });
  assert.deepEqual([r.source.host, c.launch.oauth], ['roo', { scopes: ['a'], clientId: 'id' }]);
});

test("the workspace's editor profile comes before the default one", (t) => {
  const box = configBox(t);
  const folder = join(box.userHome, 'User');
  box.writeUser('User/profiles/-5e1/mcp.json', { servers: { s: { command: 'profile' } } });
  box.writeUser('User/mcp.json', { servers: { s: { command: 'default' } } });
  box.writeUser('User/globalStorage/storage.json', { profileAssociations: { workspaces: { 'file:///a': '-5e1' } } });
  const command = (uri) => box.named({ editorFiles: editorConfigFiles(folder, uri) }).s.launch.command;
  assert.deepEqual([command('file:///a'), command('file:///b')], ['profile', 'default']);
});

test("our own gateway is skipped in other hosts' files", (t) => {
  const box = configBox(t);
  const mcpServers = {
    a: { command: 'postern', args: ['gateway'] },
    b: { command: join(box.home, 'bin/postern'), args: ['gateway', '--as', 'cursor'] },
    c: { command: 'node', args: ['/x/dist/cli.js', 'gateway'] },
    d: { command: 'cmd', args: ['/c', 'C:\\x\\postern.cmd', 'gateway'] },
    docker: { command: 'docker', args: ['mcp', 'gateway', 'run'] },
  };
  box.writeUser('.cursor/mcp.json', { mcpServers });
  assert.deepEqual(Object.keys(box.named()), ['docker']);
});
