import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileSecretStore } from '../../src/base/secretStore.ts';
import { addServers, anchored, duplicateServer, removeServer, setDisabled } from '../../src/config/changes.ts';
import { resolveLaunch } from '../../src/config/resolve.ts';
import { parseSnippet } from '../../src/config/paste/snippet.ts';
import { configBox, TOKEN } from '../support/config.ts';
import { eventually, everything } from '../support/scratch.ts';

const url = 'https://mcp.example.com/mcp';
const inputs = [{ id: 'key', type: 'promptString', password: true }];
const usesKey = (command) => ({ command, env: { K: '${input:key}' } });

function resolver(box) {
  const asked: string[] = [];
  const masked: string[] = [];
  const secrets = fileSecretStore(box.home);
  const ask = async (_input, server) => (asked.push(server), `$&-for-${server}`);
  const resolve = (name, options = {}): Promise<any> =>
    resolveLaunch(box.named()[name], {
      secrets,
      ask,
      signal: new AbortController().signal,
      onSecret: (value) => void masked.push(value),
      ...options,
    });
  return { asked, masked, secrets, resolve };
}

test("an input is asked once, and a workspace's server can't read another's", async (t) => {
  const box = configBox(t);
  const { asked, masked, resolve } = resolver(box);
  box.userServers({ a: usesKey('a'), b: usesKey('b') }, { inputs });
  box.write('.vscode/mcp.json', { servers: { a: usesKey('c'), d: usesKey('d') }, inputs });
  await assert.rejects(resolve('a', { ask: undefined }), { code: 'invalid_config', message: /input "key"/ });
  await assert.rejects(resolve('a', { ask: async () => undefined }), { code: 'cancelled' });
  const values: string[] = [];
  for (const name of ['a', 'a', 'b', 'a-vscode', 'd']) values.push((await resolve(name)).env.K);
  assert.deepEqual(asked, ['a', 'a-vscode', 'd']);
  assert.deepEqual(values, ['$&-for-a', '$&-for-a', '$&-for-a', '$&-for-a-vscode', '$&-for-d']);
  assert.deepEqual(new Set(masked), new Set(values));
});

test('a choice that is not on offer is refused, and a default serves where nobody can be asked', async (t) => {
  const box = configBox(t);
  const { resolve } = resolver(box);
  box.userServers(
    { a: usesKey('a') },
    { inputs: [{ id: 'key', type: 'pickString', options: ['x', 'y'], default: 'y' }] },
  );
  await assert.rejects(resolve('a'), { message: /not a choice/ });
  assert.equal((await resolve('a', { ask: undefined })).env.K, 'y');
});

test('headersHelper adds headers, and is ended when the start is cancelled', async (t) => {
  const box = configBox(t);
  const { masked, resolve } = resolver(box);
  const helper = (script) => {
    box.write('helper.cjs', script);
    box.servers({
      s: { url, headers: { authorization: 'old', A: '1' }, headersHelper: `"${process.execPath}" helper.cjs` },
    });
  };
  helper(`console.log(JSON.stringify({ Authorization: 'Bearer fresh-' + process.env.CLAUDE_CODE_MCP_SERVER_NAME }))`);
  assert.deepEqual((await resolve('s')).headers, { A: '1', Authorization: 'Bearer fresh-s' });
  assert.deepEqual(masked, ['fresh-s']);
  helper(`console.log('${TOKEN}')`);
  await assert.rejects(resolve('s'), { message: 'The headersHelper of s did not print a JSON object of strings.' });

  helper(`require('net').createServer().listen('up.sock')`);
  const stop = new AbortController();
  const resolving = resolve('s', { signal: stop.signal });
  const socket = join(box.workspace, 'up.sock');
  await eventually(() => existsSync(socket));
  const client = connect(socket)
    .on('error', () => undefined)
    .resume();
  stop.abort();
  await assert.rejects(resolving, { code: 'cancelled' });
  await eventually(() => client.closed);
});

test("a pasted input never gets the answer that another server's has", async (t) => {
  const box = configBox(t);
  const { asked, resolve, secrets } = resolver(box);
  const file = box.userServers({ a: usesKey('a') }, { inputs });
  const before = box.read(file);
  await resolve('a');
  await addServers(
    { file, scope: 'user' },
    parseSnippet(JSON.stringify({ servers: { b: usesKey('b') }, inputs })),
    secrets,
  );
  assert.equal((await resolve('b')).env.K, '$&-for-b');

  const { b } = box.named();
  await removeServer(b, secrets);
  assert.deepEqual([box.read(file), await secrets.get(b.inputs[0].key)], [before, undefined]);
  await resolve('a');
  assert.deepEqual(asked, ['a', 'b']);
});

test("another host's server is disabled and duplicated without a change to its file", async (t) => {
  const box = configBox(t);
  const { resolve, secrets } = resolver(box);
  const theirs = box.write('.roo/mcp.json', {
    mcpServers: { s: { command: 'x', env: { T: TOKEN }, timeout: 5, alwaysAllow: ['a'] } },
  });
  const before = box.read(theirs);
  for (const disabled of [true, false]) {
    await setDisabled(box.named().s, disabled, box.home);
    assert.equal(box.named().s.disabled, disabled);
  }
  await assert.rejects(removeServer(box.named().s, secrets), { code: 'unsupported' });
  await duplicateServer(box.named().s, 'copy', box.home, secrets);
  assert.deepEqual(JSON.parse(box.read('.postern/mcp.json')).mcpServers, {
    copy: { command: 'x', env: { T: '${input:copy-t}' }, timeoutMs: 5000 },
  });
  await duplicateServer(box.named().copy, 'again', box.home, secrets);
  assert.equal((await resolve('again', { ask: undefined })).env.T, TOKEN);
  assert.equal(box.read(theirs), before);
});

test('postern add, trust, call and remove', async (t) => {
  const box = configBox(t);
  const before =
    '{\n  // Ours\n  "mcpServers": {\n    "old": { "command": "x" } // stays\n  },\n  "inputs": [\n  ]\n}\n';
  const file = box.write('.postern/mcp.json', before);
  const { command, args } = everything();
  const added = await box.cli([
    'add',
    'demo',
    '--workspace',
    '--json',
    '--env',
    'API_KEY=kept-in-the-store',
    '--',
    command,
    ...args,
  ]);
  assert.deepEqual(added.json, [
    { name: 'demo', source: file, line: 5, stored: ['demo-api-key'], asks: [], problems: [] },
  ]);
  assert.doesNotMatch(box.read(file), /kept-in/);
  assert.equal((await box.cli(['call', 'demo', 'get-env', '--yes'])).status, 3);
  assert.equal((await box.cli(['trust', 'demo', '--yes'])).status, 0);
  assert.match((await box.cli(['call', 'demo', 'get-env', '--yes'])).stdout, /API_KEY": "kept-in-the-store/);
  assert.equal((await box.cli(['remove', 'demo'])).status, 0);
  assert.equal(box.read(file), before);
  assert.doesNotMatch(box.read(join(box.home, 'secrets.json')), /kept-in/);
});

test('postern add takes a snippet, and refuses a taken name or a broken file', async (t) => {
  const box = configBox(t);
  const add = (...args) => box.cli(['add', '--json', ...args]);
  assert.equal((await add('uvx', 'mcp-server-time')).json[0].name, 'time');
  assert.equal((await add('web', `@${box.write('snippet.json', { mcpServers: { a: { url } } })}`)).json[0].name, 'web');
  assert.deepEqual(JSON.parse(box.read(join(box.home, 'mcp.json'))).mcpServers, {
    time: { command: 'uvx', args: ['mcp-server-time'] },
    web: { url },
  });
  assert.match((await add(url, '--name', 'web', '--workspace')).json.error.message, /already a server named "web"/);
  box.write('.postern/mcp.json', '{ "mcpServers": ');
  const refused = await add('new', url, '--workspace');
  assert.deepEqual(
    [refused.status, refused.json.error.code, box.read('.postern/mcp.json')],
    [2, 'invalid_config', '{ "mcpServers": '],
  );
});

test('postern add reads a command line as it was typed, in the folder where it was typed', async (t) => {
  const box = configBox(t);
  box.write('server.js', '');
  box.write('run/file', '');
  for (const line of [
    'API_KEY=kept-in-the-store npx keyed',
    '/usr/bin/node /srv/whole.js',
    'docker -- uvx run mcp-server-docker',
    'claude mcp add theirs -- npx x',
    'files -- npx fs .',
    'mine -- node server.js',
  ]) {
    assert.equal((await box.cli(['add', ...line.split(' ')])).status, 0, line);
  }
  assert.deepEqual(JSON.parse(box.read(join(box.home, 'mcp.json'))).mcpServers, {
    keyed: { command: 'npx', args: ['keyed'], env: { API_KEY: '${input:keyed-api-key}' } },
    whole: { command: '/usr/bin/node', args: ['/srv/whole.js'] },
    docker: { command: 'uvx', args: ['run', 'mcp-server-docker'] },
    theirs: { command: 'npx', args: ['x'] },
    files: { command: 'npx', args: ['fs', '.'], cwd: box.workspace },
    mine: { command: 'node', args: ['server.js'], cwd: box.workspace },
  });
});

test("a user's entry is anchored in the open folder that has its file", (t) => {
  const box = configBox(t);
  box.write('second/server.js', '');
  const folders = ['first', 'second'].map((name) => join(box.workspace, name));
  const cwdOf = (line, scope) => anchored(parseSnippet(line)[0], { file: '', scope }, folders).entry.cwd;
  assert.equal(cwdOf('node server.js', 'user'), folders[1]);
  assert.equal(cwdOf('npx -y files .', 'user'), folders[0]);
  assert.equal(cwdOf('npx -y files', 'user'), undefined);
  assert.equal(cwdOf('node server.js', 'workspace'), undefined);
});
