import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { listAgents } from '../../src/config/agents.ts';
import { directServers } from '../../src/config/agentsDirect.ts';
import { AgentFile, withValuesHidden } from '../../src/config/agentsFile.ts';
import { planConnect, planDisconnect } from '../../src/config/agentsPlan.ts';
import { setTomlTable } from '../../src/config/agentsToml.ts';
import { findPlaces } from '../../src/config/places.ts';
import { resolveLaunch } from '../../src/config/resolve.ts';
import { gatewayLaunch } from '../../src/gateway/launcher/launch.ts';
import { configBox, TOKEN } from '../support/config.ts';

function setUp(t, id, env = {}) {
  const box = configBox(t);
  const stored = new Map<string, string>();
  const secrets = {
    get: async (key) => stored.get(key),
    store: async (key, value) => void stored.set(key, value),
    delete: async (key) => void stored.delete(key),
  };
  const options = { home: box.home, folders: [box.workspace], env: { ...box.env, ...env }, secrets };
  const agent = listAgents(findPlaces(options)).find(({ dialect }) => dialect.id === id)!;
  const servers = () => box.load(options).servers;
  const direct = () => directServers(agent, servers(), options);
  const plan = (moves = direct().filter(({ obstacle }) => !obstacle)) =>
    planConnect(agent, gatewayLaunch(box.home, id, 'cwd'), moves, options);
  const runs = () =>
    Promise.all(
      servers().map(async (server) => {
        const launch = await resolveLaunch(server, { secrets, signal: new AbortController().signal, onSecret() {} });
        return { name: server.name, launch, timeoutMs: server.timeoutMs, toolFilter: server.toolFilter };
      }),
    );
  const undo = async () => (await planDisconnect(agent, options)).apply();
  return { box, agent, stored, servers, direct, plan, runs, undo, ours: () => box.read(join(box.home, 'mcp.json')) };
}

for (const { dialect } of listAgents(findPlaces({ home: '/', env: {} }))) {
  test(`${dialect.label}: a move loses nothing and writes no secret, and undo is exact`, async (t) => {
    const { box, agent, stored, servers, plan, runs, undo, ours } = setUp(t, dialect.id);
    const db = { command: 'db-server', args: ['--port', '5'], env: { API_TOKEN: TOKEN }, disabledTools: ['drop'] };
    const content = { theme: 'opaque-value', [dialect.key]: { db, off: { command: 'off', disabled: true } } };
    const lines =
      dialect.id === 'codex' ? `# a note\n${toToml(content)}` : `// a note\n${JSON.stringify(content, null, '\t')}`;
    const text = `\uFEFF${lines}\n`.replaceAll('\n', '\r\n');
    box.write(agent.file, text);
    const before = await runs();

    const connect = plan();
    const [change] = connect.changes;
    const shown = [change.before, change.after].map((side) => withValuesHidden(agent.file, side, connect.shown)).join();
    assert.ok(shown.includes('bin/postern') && !/opaque|a note|ghp_/.test(shown), shown);
    assert.equal(box.read(agent.file), text);
    await connect.apply();

    assert.deepEqual(await runs(), before);
    assert.equal(servers()[0].source.host, 'postern');
    assert.deepEqual(Object.keys(new AgentFile(agent.file).section([dialect.key])), ['off', 'postern']);
    assert.match(box.read(agent.file), /^\uFEFF(#|\/\/) a note\r\n(.*\r\n)*$/);
    assert.ok(!ours().includes(TOKEN));
    assert.deepEqual(plan().changes, []);

    await undo();
    assert.deepEqual([box.read(agent.file), stored.size, ours().includes('db')], [text, 0, false]);
  });
}

test('a file that is broken, odd or changed since the diff is left alone', async (t) => {
  const { box, agent, stored, plan } = setUp(t, 'cursor');
  const refused = {
    '{ "mcpServers": { "a": } }': /mcp\.json:1/,
    '[]': /must hold an object/,
    '{ "mcpServers": [] }': /each server under its name/,
    '{ "mcpServers": { "postern": { "command": "other" } } }': /another server named/,
  };
  for (const [text, cause] of Object.entries(refused)) {
    box.write(agent.file, text);
    assert.throws(() => plan(), cause);
  }
  box.write(agent.file, Buffer.from('\uFEFF{}', 'utf16le'));
  assert.throws(() => plan(), /UTF-8/);

  box.write(agent.file, { mcpServers: { a: { command: 'a', env: { API_TOKEN: TOKEN } } } });
  const connect = plan();
  const edited = box.read(agent.file).replace('"a",', '"b",');
  box.write(agent.file, edited);
  await assert.rejects(connect.apply(), /changed while you were reviewing/);
  assert.equal(box.read(agent.file), edited);
  assert.deepEqual(
    box.load().servers.map(({ source }) => source.host),
    ['cursor'],
  );
  assert.ok(![...stored.values()].join().includes(TOKEN));

  const codex = setUp(t, 'codex');
  codex.box.write(codex.agent.file, 'mcp_servers = { a = { command = "a" }, b = { command = "b" } }\n');
  assert.throws(() => codex.plan(), /inline table/);
});

test('undo keeps what the agent and the user have written since', async (t) => {
  const { box, agent, plan, undo, ours } = setUp(t, 'claude-code');
  const [a, b] = [{ command: 'a', autoApprove: ['x'] }, { command: 'b' }];
  box.write(agent.file, { starts: 1, mcpServers: { a, b } });
  await plan().apply();
  box.write(agent.file, box.read(agent.file).replace('"starts": 1', '"starts": 2'));
  box.write(join(box.home, 'mcp.json'), ours().replace('"command": "b"', '"command": "b2"'));
  await undo();
  assert.deepEqual(JSON.parse(box.read(agent.file)), { starts: 2, mcpServers: { a, b } });
  assert.deepEqual(JSON.parse(ours()).mcpServers, { b: { command: 'b2' } });
});

test('a missing file is made, and is still valid after undo', async (t) => {
  const { box, agent, plan, undo } = setUp(t, 'copilot');
  await plan().apply();
  assert.deepEqual(JSON.parse(box.read(agent.file)).mcpServers.postern.tools, ['*']);
  await undo();
  assert.deepEqual(JSON.parse(box.read(agent.file)), { mcpServers: {} });
});

test('each server keeps its folder, and a private one stays out of the project', async (t) => {
  const { box, agent, direct, plan, servers } = setUp(t, 'claude-code');
  box.write(agent.file, {
    mcpServers: { here: { command: 'files', args: ['.'] } },
    projects: { [box.workspace]: { mcpServers: { mine: { command: 'mine', env: { PLAIN: 'private' } } } } },
  });
  box.write('.mcp.json', { mcpServers: { team: { command: 'team' } } });
  assert.deepEqual(
    direct().map(({ caution }) => Boolean(caution)),
    [false, true, true],
  );
  await plan().apply();
  assert.deepEqual(
    servers().map(({ name, source, launch }: any) => [name, source.host, source.scope, launch.cwd]),
    [
      ['here', 'postern', 'user', box.workspace],
      ['mine', 'postern', 'user', box.workspace],
      ['team', 'postern', 'workspace', box.workspace],
    ],
  );
});

test('variables stay variables, and what a move would lose stays where it is', async (t) => {
  const { box, agent, direct, plan, ours } = setUp(t, 'codex', { WEB_TOKEN: TOKEN });
  const servers = {
    web: { url: 'https://example.com/mcp', bearer_token_env_var: 'WEB_TOKEN' },
    shellOnly: { command: 'a', env_vars: ['ONLY_IN_SHELL'] },
    future: { command: 'b', novelty: 1 },
  };
  box.write(agent.file, toToml({ mcp_servers: servers }));
  assert.deepEqual(
    direct().map(({ obstacle }) => /ONLY_IN_SHELL|novelty/.exec(obstacle ?? '')?.[0]),
    [undefined, 'ONLY_IN_SHELL', 'novelty'],
  );
  await plan().apply();
  assert.equal(JSON.parse(ours()).mcpServers.web.headers.Authorization, 'Bearer ${env:WEB_TOKEN}');
  const { postern, ...left } = (parseToml(box.read(agent.file)) as any).mcp_servers;
  assert.deepEqual([postern.env_vars, Object.keys(left)], [['WEB_TOKEN'], ['shellOnly', 'future']]);
});

test('a server that Postern also has from another file is not copied, nor is its filter dropped', async (t) => {
  const { box, agent, direct, plan, servers } = setUp(t, 'gemini');
  box.writeUser('.cursor/mcp.json', { mcpServers: { a: { command: 'a' }, b: { command: 'b' } } });
  box.write(agent.file, { mcpServers: { a: { command: 'a' }, b: { command: 'b', excludeTools: ['drop'] } } });
  assert.match(direct()[1].obstacle!, /tool filter/);
  await plan().apply();
  assert.deepEqual(
    servers().map(({ name, alsoIn }) => [name, alsoIn.length]),
    [
      ['a', 0],
      ['b', 1],
    ],
  );
  assert.equal(existsSync(join(box.home, 'mcp.json')), false);
});

test('a TOML table is removed in all its spellings, and nothing that only looks like it', () => {
  const stays = ['# top', 'note = """', '[mcp_servers.a]', '"""', '[mcp_servers]', 'b.command = "b" # b', '# about a'];
  const goes = [
    '[ mcp_servers . "a" ]',
    'args = [',
    '  ["x"], # inner',
    ']',
    '[mcp_servers.a.env]',
    "K = '''",
    "[z]'''",
  ];
  const end = ['# last', '[other]', 'a = 1'];
  const text = (...parts) => `${parts.flat().join('\n')}\n`;
  assert.equal(setTomlTable(text(stays, goes, end), ['mcp_servers', 'a'], undefined), text(stays, end));
  for (const line of ['a = { command = "a" }', 'a.command = "a"']) {
    assert.equal(setTomlTable(text(stays, line, end), ['mcp_servers', 'a'], undefined), text(stays, end));
  }
});

test('no value or comment shows in a diff, whatever it holds', () => {
  const noise = fc.string({ unit: fc.constantFrom(...'"\'\\#/*=:.[]{}, a\n'.split('')) });
  fc.assert(
    fc.property(noise, noise, (head, tail) => {
      const value = `${head}SECRET${tail}`;
      const line = value.replaceAll('\n', ' ');
      const content = { list: [value, value], table: { 'a b': { key: value, inline: [{ key: value }] } } };
      const literal = value.replace(/'/g, '');
      const toml = `a = '''${literal}'''\nb = '${literal.replaceAll('\n', '')}' # ${line}\n${toToml(content)}`;
      const json = `// ${line}\n/* ${value.replaceAll('*', '')} */${JSON.stringify(content)}`;
      assert.doesNotMatch(withValuesHidden('a.toml', toml, []) + withValuesHidden('a.json', json, []), /SECRET/);
    }),
    { seed: 5, numRuns: 300 },
  );
});
