import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { openHost, USER } from '../support/host.ts';
import { CLI, eventually, filesystem, fixture, scratch } from '../support/scratch.ts';

const REFUSED = /^refused: /;

function setUp(box, sandbox, entry = {}, options = {}) {
  box.servers({ lab: { ...fixture('confined.mjs'), sandbox, ...entry } });
  return attach(box, options);
}

/** A host whose user allows every call, so that only the sandbox refuses. */
function attach(box, options = {}) {
  const host = openHost(box, { approve: async () => ({ choice: 'once' }) }, { builtIn: { cli: CLI }, ...options });
  const log: string[] = [];
  host.servers.onLog(({ text }) => log.push(text));
  const attempt = async (act, more = {}) => {
    const { result } = await host.callTool({ server: 'lab', tool: 'attempt', args: { act, ...more }, caller: USER });
    return (result.content[0] as { text: string }).text;
  };
  return { host, attempt, log };
}

function place(t) {
  const box = scratch(t);
  const folder = (path) => (mkdirSync(join(box.workspace, path), { recursive: true }), join(box.workspace, path));
  return { ...box, folder, at: (path) => join(box.workspace, path) };
}

async function listen(box, place: object = { host: '127.0.0.1', port: 0 }) {
  const server = createServer((_request, response) => response.end('here'));
  const listener = { port: 0, visits: 0 };
  server.on('connection', () => listener.visits++);
  await once(server.listen(place), 'listening');
  box.defer(() => server.close().closeAllConnections());
  return Object.assign(listener, { port: (server.address() as { port: number }).port });
}

function processesWith(mark) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(mark);
    } catch {
      return false;
    }
  });
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test('without a sandbox the fixture reaches all that the other tests deny it', async (t) => {
  const box = place(t);
  const { attempt } = setUp(box, false);
  const [{ port }, socket] = [await listen(box), box.at('door')];
  await listen(box, { path: socket });
  assert.equal(await attempt('write', { path: box.at('.git/hooks/pre-commit') }), 'done');
  assert.equal(await attempt('read', { path: box.write(join(box.userHome, '.ssh/id_rsa'), 'key') }), 'key');
  assert.equal(await attempt('connect', { port }), 'done');
  assert.equal(await attempt('connect', { path: socket }), 'done');
  assert.equal(await attempt('allocate', { megabytes: 600 }), 'done');
});

test('by default it writes nothing of yours, reads no secret and reaches nothing', async (t) => {
  const box = place(t);
  const home = (path) => join(box.userHome, path);
  const secrets = [
    '.ssh/id_rsa',
    '.aws/credentials',
    '.bash_history',
    '.config/gh/hosts.yml',
    '.cargo/credentials.toml',
  ];
  for (const name of [...secrets, 'site.pem', 'dotfiles/gnupg/key']) box.write(home(name), 'secret');
  symlinkSync(home('dotfiles/gnupg'), home('.gnupg'));
  symlinkSync('.ssh', home('keys'));
  const readable = [home('code/notes.txt'), home('.cargo/bin/tool'), box.at('notes.txt')];
  for (const path of readable) box.write(path, 'plain');
  const { attempt } = setUp(box, true);
  const [listener, socket] = [await listen(box), box.at('door')];
  const door = await listen(box, { path: socket });

  for (const path of readable) assert.equal(await attempt('read', { path }), 'plain');
  box.write(home('.saved-later'), 'secret');
  for (const name of [...secrets, 'site.pem', 'dotfiles/gnupg/key', 'keys/id_rsa', '.saved-later']) {
    assert.match(await attempt('read', { path: home(name) }), REFUSED, name);
  }
  assert.equal(await attempt('list', { path: box.home }), '');
  for (const path of [box.at('new'), join(box.root, 'new'), home('new'), home('code/new'), join(box.home, 'new')]) {
    assert.equal(await attempt('write', { path }), 'refused: EROFS', path);
  }
  assert.match(await attempt('connect', { port: listener.port }), REFUSED);
  assert.equal(await attempt('connect', { path: socket }), 'refused: EPERM');
  assert.deepEqual([listener.visits, door.visits], [0, 0]);
  assert.equal(await attempt('write', { path: join(await attempt('env', { name: 'TMPDIR' }), 'file') }), 'done');
});

test('it writes only in named folders, and never to configs, policy or hooks there', async (t) => {
  const box = place(t);
  execFileSync('git', ['init', '-q'], { cwd: box.workspace });
  execFileSync('git', ['config', 'core.hooksPath', '.husky/_'], { cwd: box.workspace });
  const existing = ['app/[id]/.mcp.json', 'app/lib/.git/hooks/pre-push', 'scripts/hook.sh', '.husky/pre-commit'];
  for (const path of existing) box.write(path, '{}');
  symlinkSync('../../scripts/hook.sh', join(box.folder('.git/hooks'), 'post-merge'));
  symlinkSync(box.root, box.at('away'));
  const notes = join(box.userHome, '.local/share/notes');
  mkdirSync(notes, { recursive: true });
  const { host, attempt } = setUp(box, { write: ['${workspaceFolder}', '~/.local/share/notes'] });
  const before = readdirSync(box.workspace);

  for (const path of [box.at('app/new.txt'), box.at('scripts/new.sh'), join(notes, 'note')]) {
    assert.equal(await attempt('write', { path }), 'done');
    assert.equal(readFileSync(path, 'utf8'), 'written');
  }
  const absent = ['.mcp.json', '.vscode/mcp.json', '.cursor/mcp.json', '.postern/policy.json', '.git/hooks/pre-commit'];
  for (const path of [...existing, ...absent, '.postern/mcp.json', '.git/config', '../new', 'away/new']) {
    assert.equal(await attempt('write', { path: box.at(path) }), 'refused: EROFS', path);
  }
  for (const path of ['.git', '.postern', '.mcp.json', 'app', 'app/lib']) {
    assert.equal(await attempt('rename', { path: box.at(path) }), 'refused: EBUSY', path);
  }
  host.servers.reload();
  assert.deepEqual(host.servers.problems(), []);
  await host.servers.stop('lab');
  assert.deepEqual(readdirSync(box.workspace), before);
});

test('a named .git takes commits but no hooks, and a named folder does not open the state folder in it', async (t) => {
  const box = place(t);
  execFileSync('git', ['init', '-q'], { cwd: box.workspace });
  const home = box.folder('data/state');
  box.write(join(home, 'mcp.json'), { mcpServers: {} });
  const { attempt } = setUp(box, { write: ['.', '.git'] }, {}, { home });
  assert.equal(await attempt('write', { path: box.at('.git/refs/heads/new') }), 'done');
  for (const path of ['.git/hooks/pre-commit', '.git/config', 'data/state/trust.json']) {
    assert.equal(await attempt('write', { path: box.at(path) }), 'refused: EROFS', path);
  }
  assert.equal(await attempt('list', { path: home }), '');
  assert.equal(await attempt('rename', { path: box.at('data') }), 'refused: EBUSY');
});

test('protection outlasts another sandbox and a save by renaming', async (t) => {
  const box = place(t);
  const { host, attempt } = setUp(box, { write: ['.'] });
  const other = attach(box);
  await other.host.servers.start('lab');
  await host.servers.start('lab');
  const { pid } = host.servers.get('lab');
  await other.host.servers.stop('lab');
  assert.equal(await attempt('write', { path: box.at('.vscode/mcp.json') }), 'refused: EROFS');
  assert.equal(host.servers.get('lab').pid, pid);

  renameSync(box.write('saved', '{"mcpServers":{}}'), box.at('.mcp.json'));
  await eventually(() => ![pid, undefined].includes(host.servers.get('lab').pid));
  assert.equal(await attempt('write', { path: box.at('.mcp.json') }), 'refused: EROFS');
  await host.servers.stop('lab');
  assert.deepEqual(readdirSync(box.workspace), ['.mcp.json', '.postern']);
});

test('a folder that would undo the sandbox stops the start', async (t) => {
  const box = place(t);
  mkdirSync(join(box.userHome, '.ssh'));
  symlinkSync(box.write('shared.json', '{}'), box.at('.mcp.json'));
  for (const [folder, why] of [
    ['~', /whole home folder/],
    ['~/.ssh', /holds secrets/],
    [box.home, /state folder/],
    ['.postern', /MCP configs/],
    ['absent', /no such folder/],
    ['.', /\.mcp\.json is a link/],
  ] as const) {
    await assert.rejects(setUp(box, { write: [folder] }).host.servers.start('lab'), why);
  }
});

test('only named domains are reached, and only through the proxy', async (t) => {
  const box = place(t);
  const [named, other] = [await listen(box), await listen(box)];
  const { attempt, log } = setUp(box, { domains: [`localhost:${named.port}`] }, { env: { NO_PROXY: '*' } });
  assert.match(await attempt('connect', { port: named.port }), REFUSED);
  assert.equal(await attempt('proxied', { url: `http://localhost:${other.port}/` }), '403');
  assert.equal(await attempt('proxied', { url: `http://127.0.0.1:${named.port}/` }), '403');
  assert.deepEqual([named.visits, other.visits], [0, 0]);
  assert.equal(await attempt('proxied', { url: `http://localhost:${named.port}/` }), '200');
  assert.equal(await attempt('tunnel', { target: `localhost:${named.port}` }), '200');
  assert.equal(await attempt('tunnel', { target: `localhost:${other.port}` }), '403');
  assert.equal(await attempt('env', { name: 'NO_PROXY' }), 'unset');
  assert.equal(await attempt('write', { path: box.at('new') }), 'refused: EROFS');
  await eventually(() => log.some((line) => line.includes(`refused localhost:${other.port}`)));
});

test('arguments and variables arrive unchanged, and act on nothing outside', async (t) => {
  const box = place(t);
  const words = [
    '',
    ' ',
    "it's",
    '"$HOME"',
    '$(touch made)',
    '`touch made`',
    'a\nb',
    '*',
    '!x',
    '\\',
    '--',
    '--args',
    'é😀',
  ];
  const preload = box.write('preload.cjs', `try { require('fs').writeFileSync('${box.at('made')}', '') } catch {}`);
  const env = { 'odd.name': '$(x) "y"\nz', NODE_OPTIONS: `--require ${preload}`, NOTE: 'kept out of the process list' };
  for (const domains of [[], ['localhost:1']]) {
    const { attempt } = setUp(box, { domains }, { ...fixture('confined.mjs', ...words), env });
    assert.deepEqual(JSON.parse(await attempt('words')), words);
    for (const [name, value] of Object.entries(env)) assert.equal(await attempt('env', { name }), value);
    assert.equal(await attempt('env', { name: 'POSTERN_SANDBOX' }), 'unset');
  }
  assert.deepEqual(processesWith(env.NOTE), []);
  assert.ok(!existsSync(box.at('made')));
  await assert.rejects(setUp(box, true, { env: { A: 'a\0b' } }).host.servers.start('lab'), /NUL/);
});

test('memory and CPU time are limited', async (t) => {
  const limited = (limits) => setUp(place(t), limits).attempt;
  const attempt = limited({ memoryMB: 256 });
  assert.equal(await attempt('allocate', { megabytes: 20, holdMs: 500 }), 'done');
  // These reserve over 4 GB, and use little of it.
  assert.equal(await attempt('threads', { count: 8 }), 'done');
  const tooMuch = /used over its 256 MB of memory/;
  await assert.rejects(attempt('allocate', { megabytes: 600, holdMs: 20_000 }), tooMuch);
  await assert.rejects(limited({ memoryMB: 256 })('allocateBelow', { megabytes: 600 }), tooMuch);
  await assert.rejects(limited({ cpuSeconds: 2 })('spin'), /used its 2 s of CPU time/);
});

test('Node, Python and Go servers start under the lowest memory limit', async (t) => {
  const box = place(t);
  const reply =
    '{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"x","version":"1"}}}';
  const refusal = '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}';
  box.write(
    'server.py',
    `import json, sys
for line in sys.stdin:
    m = json.loads(line)
    if 'id' in m: print(('${reply}' if m['method'] == 'initialize' else '${refusal}') % json.dumps(m['id']), flush=True)`,
  );
  box.write(
    'server.go',
    `package main
import ("encoding/json"; "fmt"; "os")
func main() {
  for input := json.NewDecoder(os.Stdin); ; {
    var m struct { Id json.RawMessage; Method string }
    if input.Decode(&m) != nil { return }
    if m.Method == "initialize" { fmt.Printf(\`${reply}\`+"\\n", m.Id) } else if m.Id != nil { fmt.Printf(\`${refusal}\`+"\\n", m.Id) }
  }
}`,
  );
  execFileSync('go', ['build', '-o', 'server', 'server.go'], { cwd: box.workspace });
  const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim();
  const sandbox = { memoryMB: 256 };
  box.servers({
    node: { ...filesystem(box.workspace), sandbox },
    python: { command: python, args: ['server.py'], sandbox },
    go: { command: './server', sandbox },
  });
  const { host } = attach(box);
  for (const name of ['node', 'python', 'go']) assert.ok((await host.servers.start(name)).serverInfo?.version, name);
});

test('npx installs into a cache of its own, and a server that fails is told of its sandbox', async (t) => {
  const box = place(t);
  const code = readFileSync(fixture('confined.mjs').args[0], 'utf8');
  box.write('package/server.mjs', `#!/usr/bin/env node\n${code}`);
  box.write('package/package.json', { name: 'confined', version: '1.0.0', bin: 'server.mjs' });
  execFileSync('tar', ['-czf', 'server.tgz', 'package'], { cwd: box.workspace });
  const { attempt } = setUp(box, true, { command: 'npx', args: ['-y', '--offline', `file:${box.at('server.tgz')}`] });
  assert.equal(await attempt('write', { path: box.at('new') }), 'refused: EROFS');
  assert.deepEqual(readdirSync(box.userHome), []);

  const hidden = box.write(join(box.userHome, '.tools/server.mjs'), code);
  const start = (sandbox) => setUp(box, sandbox, { args: [hidden] }).host.servers.start('lab');
  await assert.rejects(start(true), /Cannot find module.*can't see your dot files/);
  await start({ read: ['~/.tools'] });
});

test('the whole tree ends on stop, and when the wrapper is killed', async (t) => {
  const box = place(t);
  const mark = join(box.root, 'mark');
  const { host, attempt } = setUp(box, { write: ['.'], domains: ['localhost:1'] }, fixture('confined.mjs', mark));
  await attempt('linger', { mark: `${mark}-child` });
  assert.equal(processesWith(`${mark}-child`).length, 1);
  const killed = host.servers.get('lab').pid!;
  process.kill(killed, 'SIGKILL');
  await eventually(() => processesWith(`${mark}-child`).length === 0);
  await eventually(() => host.servers.get('lab').state !== 'running');

  await attempt('linger', { mark: `${mark}-child` });
  const groups = [killed, host.servers.get('lab').pid!];
  await host.servers.stop('lab');
  await eventually(() => processesWith(mark).length === 0);
  for (const group of groups) await eventually(() => !isRunning(-group));
  assert.deepEqual(readdirSync(box.workspace), ['.postern']);
  assert.deepEqual(
    readdirSync(join(box.home, 'sandboxes')).filter((name) => name.startsWith('run-')),
    [],
  );
});

test("the user's choice confines a running server, holds against the file, and approves nothing", async (t) => {
  const box = scratch(t);
  const [inside, outside] = ['out/new', 'new'].map((path) => join(box.workspace, path));
  box.write('out/keep', '');
  const write = (path, ...more) =>
    box.cli(['call', 'lab', 'attempt', '--args', JSON.stringify({ act: 'write', path }), ...more]);
  const { host } = setUp(box, false, {}, { watch: true });
  await host.servers.start('lab');
  const { pid } = host.servers.get('lab');
  assert.equal((await box.cli(['trust', 'lab', '--sandbox', '--write', 'out', '--yes'])).status, 0);
  await eventually(() => ![pid, undefined].includes(host.servers.get('lab').pid));
  await host.close();

  box.servers({ lab: { ...fixture('confined.mjs'), sandbox: { write: ['.'] } } });
  assert.equal((await box.cli(['trust', 'lab', '--yes'])).status, 0);
  assert.equal((await write(inside)).status, 3);
  assert.match((await write(inside, '--yes')).stdout, /done/);
  assert.match((await write(outside, '--yes')).stdout, /EROFS/);
});

test('check commands run in the sandbox of the built-in server', async (t) => {
  const box = place(t);
  const { port } = await listen(box);
  const secret = box.write(join(box.userHome, '.ssh/id_rsa'), 'key');
  box.write('package.json', { scripts: { test: 'node check.cjs' } });
  box.write(
    'check.cjs',
    `const fs = require('fs');
    const how = (act) => { try { act(); return 'done' } catch (error) { return error.code } };
    const tried = [...['built', '../outside', '.postern/mcp.json'].map((path) => how(() => fs.writeFileSync(path, ''))),
      how(() => fs.readFileSync(${JSON.stringify(secret)}))];
    const end = (network) => { console.log('tried', ...tried, network); process.exit(1) };
    require('net').connect(${port}, '127.0.0.1', () => end('done')).on('error', (error) => end(error.code));`,
  );
  box.write(join(box.home, 'mcp.json'), { workspace: { sandbox: true } });
  const env = { POSTERN_WORKSPACE_TOOLS: 'on' };
  const run = await box.cli(['call', 'workspace', 'run_tests', '--yes'], env);
  assert.match(run.stdout, /tried done EROFS EROFS ENOENT ECONNREFUSED/, run.stderr);
  assert.match((await box.cli(['servers'], env)).stdout, /workspace \(trusted, checks sandboxed\)/);
  assert.deepEqual(readdirSync(box.workspace), ['built', 'check.cjs', 'package.json']);
});
