import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { fileSecretStore, withSharedInputs } from '../../src/base/secretStore.ts';
import { withValuesHidden } from '../../src/config/agents/hiddenValues.ts';
import { listAgents } from '../../src/config/agents/known.ts';
import { directServers } from '../../src/config/agents/direct.ts';
import { AgentFile } from '../../src/config/agents/file.ts';
import { planConnect, planDisconnect } from '../../src/config/agents/plan.ts';
import { setTomlTable } from '../../src/config/agents/toml.ts';
import { findPlaces } from '../../src/config/places.ts';
import { resolveLaunch } from '../../src/config/resolve.ts';
import { gatewayLaunch } from '../../src/gateway/launcher/launch.ts';
import { configBox, TOKEN } from '../support/config.ts';

function setUp(t, id, env = {}) {
  const box = configBox(t);
  const secrets = fileSecretStore(box.home);
  const kept = join(box.home, 'secrets.json');
  const stored = () => (existsSync(kept) ? Object.values(JSON.parse(box.read(kept)).secrets) : []);
  const options = { home: box.home, folders: [box.workspace], env: { ...box.env, ...env } };
  const agent = listAgents(findPlaces(options)).find(({ dialect }) => dialect.id === id)!;
  const servers = () => box.load(options).servers;
  const direct = () => directServers(agent, servers(), options);
  const plan = async () => {
    const moves = (await direct()).filter(({ obstacle }) => !obstacle);
    return planConnect(agent, gatewayLaunch(box.home, id, 'cwd'), moves, options);
  };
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
  test(`${dialect.label}: a move loses nothing and leaves its secret where the command line finds it, and undo is exact`, async (t) => {
    const { box, agent, stored, servers, plan, runs, undo, ours } = setUp(t, dialect.id);
    const db = { command: 'db-server', args: ['--port', '5'], env: { API_TOKEN: TOKEN }, disabledTools: ['drop'] };
    const content = { theme: 'opaque-value', [dialect.key]: { db, off: { command: 'off', disabled: true } } };
    const lines =
      dialect.id === 'codex' ? `# a note\n${toToml(content)}` : `// a note\n${JSON.stringify(content, null, '\t')}`;
    const text = `\uFEFF${lines}\n`.replaceAll('\n', '\r\n');
    box.write(agent.file, text);
    const before = await runs();

    const connect = await plan();
    const [change] = connect.changes;
    const shown = [change.before, change.after].map((side) => withValuesHidden(agent.file, side, connect.shown)).join();
    assert.ok(shown.includes('bin/postern') && !/opaque|a note|ghp_/.test(shown), shown);
    assert.equal(box.read(agent.file), text);
    await connect.apply();

    assert.deepEqual(await runs(), before);
    assert.equal(servers()[0].source.host, 'postern');
    assert.deepEqual(Object.keys((await AgentFile.read(agent.file, [[dialect.key]])).section([dialect.key])), [
      'off',
      'postern',
    ]);
    assert.match(box.read(agent.file), /^\uFEFF(#|\/\/) a note\r\n(.*\r\n)*$/);
    assert.ok(!ours().includes(TOKEN));
    assert.deepEqual((await plan()).changes, []);

    await undo();
    assert.deepEqual([box.read(agent.file), stored().length, ours().includes('db')], [text, 0, false]);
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
    await assert.rejects(plan(), cause);
  }
  box.write(agent.file, Buffer.from('\uFEFF{}', 'utf16le'));
  await assert.rejects(plan(), /UTF-8/);

  box.write(agent.file, { mcpServers: { a: { command: 'a', env: { API_TOKEN: TOKEN } } } });
  const connect = await plan();
  const edited = box.read(agent.file).replace('"a",', '"b",');
  box.write(agent.file, edited);
  await assert.rejects(connect.apply(), /changed while you were reviewing/);
  assert.equal(box.read(agent.file), edited);
  assert.deepEqual(
    box.load().servers.map(({ source }) => source.host),
    ['cursor'],
  );
  assert.ok(!stored().join().includes(TOKEN));

  const codex = setUp(t, 'codex');
  codex.box.write(codex.agent.file, 'mcp_servers = { a = { command = "a" }, b = { command = "b" } }\n');
  await assert.rejects(codex.plan(), /inline table/);
});

test('undo keeps what the agent and the user have written since', async (t) => {
  const { box, agent, plan, undo, ours } = setUp(t, 'claude-code');
  const [a, b] = [{ command: 'a', autoApprove: ['x'] }, { command: 'b' }];
  box.write(agent.file, { starts: 1, mcpServers: { a, b } });
  await (await plan()).apply();
  box.write(agent.file, box.read(agent.file).replace('"starts": 1', '"starts": 2'));
  box.write(join(box.home, 'mcp.json'), ours().replace('"command": "b"', '"command": "b2"'));
  await undo();
  assert.deepEqual(JSON.parse(box.read(agent.file)), { starts: 2, mcpServers: { a, b } });
  assert.deepEqual(JSON.parse(ours()).mcpServers, { b: { command: 'b2' } });
});

test('the editor and the command line agree on a moved secret, whatever the editor forgets', async (t) => {
  const { box, agent, plan, servers, runs, direct } = setUp(t, 'cursor');
  box.write(agent.file, {
    mcpServers: { a: { command: 'a', env: { API_TOKEN: TOKEN } }, b: { url: 'https://b.test' } },
  });
  assert.match((await direct())[1].caution!, /signed in/);
  await (await plan()).apply();
  const [{ key }] = servers()[0].inputs;
  const editor = withSharedInputs(fileSecretStore(join(box.root, 'keyring')), box.home);
  assert.equal(await editor.get(key), TOKEN);
  await editor.store(key, 'renewed');
  assert.equal(((await runs())[0].launch as any).env.API_TOKEN, 'renewed');
  await editor.store('input:typed', 'in the editor');
  assert.doesNotMatch(box.read(join(box.home, 'secrets.json')), /in the editor/);
  await editor.delete(key);
  assert.equal(await editor.get(key), undefined);
});

test('a 20 MB file is connected by its outline, and keeps every other byte', async (t) => {
  const { box, agent, plan, undo } = setUp(t, 'claude-code');
  const history = Array.from({ length: 500 }, (_, index) => ({ display: `门 "$&" } ${index} `.repeat(60) }));
  const projects = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`/old/${index}`, { history }]));
  projects[box.workspace] = { history, mcpServers: { mine: { command: 'mine' } } } as any;
  const text = JSON.stringify({ projects, mcpServers: { a: { command: 'a' } }, last: true }, undefined, 2);
  assert.ok(Buffer.byteLength(text) > 20e6);
  box.write(agent.file, text);
  const connect = await plan();
  assert.ok(connect.changes[0].outlines!.after.length < 10_000);
  await connect.apply();
  const after = box.read(agent.file);
  const now = JSON.parse(after);
  assert.deepEqual([Object.keys(now.mcpServers), now.projects[box.workspace].mcpServers], [['postern'], {}]);
  assert.ok(after.startsWith(text.slice(0, text.indexOf('"mcpServers"'))));
  await undo();
  assert.ok(JSON.stringify(JSON.parse(box.read(agent.file)), undefined, 2) === text);

  const small = JSON.stringify({ history, last: true }, undefined, 2);
  for (const [good, bad] of [
    ['"last": true', '"last": oops'],
    ['"display"', 'display'],
  ]) {
    box.write(agent.file, small.replace(good, bad));
    await assert.rejects(plan(), new RegExp(`json:${small.slice(0, small.indexOf(good)).split('\n').length}:`));
  }
});

test('a missing file is made, and is still valid after undo', async (t) => {
  const { box, agent, plan, undo } = setUp(t, 'copilot');
  await (await plan()).apply();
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
    (await direct()).map(({ caution }) => Boolean(caution)),
    [false, true, true],
  );
  await (await plan()).apply();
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
    (await direct()).map(({ obstacle }) => /ONLY_IN_SHELL|novelty/.exec(obstacle ?? '')?.[0]),
    [undefined, 'ONLY_IN_SHELL', 'novelty'],
  );
  await (await plan()).apply();
  assert.equal(JSON.parse(ours()).mcpServers.web.headers.Authorization, 'Bearer ${env:WEB_TOKEN}');
  const { postern, ...left } = (parseToml(box.read(agent.file)) as any).mcp_servers;
  assert.deepEqual([postern.env_vars, Object.keys(left)], [['WEB_TOKEN'], ['shellOnly', 'future']]);
});

test('a server that Postern also has from another file is not copied, nor is its filter dropped', async (t) => {
  const { box, agent, direct, plan, servers } = setUp(t, 'gemini');
  box.writeUser('.cursor/mcp.json', { mcpServers: { a: { command: 'a' }, b: { command: 'b' } } });
  box.write(agent.file, { mcpServers: { a: { command: 'a' }, b: { command: 'b', excludeTools: ['drop'] } } });
  assert.match((await direct())[1].obstacle!, /tool filter/);
  await (await plan()).apply();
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

test('no value or comment shows in a diff, whatever it holds', async () => {
  const noise = fc.string({ unit: fc.constantFrom(...'"\'\\#/*=:.[]{}, a\n'.split('')) });
  await fc.assert(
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
