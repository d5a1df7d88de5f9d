import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { installPeers } from '../bench/peers.ts';
import { everything, filesystem, scratch } from '../support/scratch.ts';
import { installFastMcp, installGo, installJava, installPyPi, need } from './install.ts';

const ADD = { tool: 'add', args: { a: 40, b: 2 }, answer: /\b42\b/ };

const fromNpm = (name, version, script, ...args) => ({
  command: process.execPath,
  args: [join(installPeers(`${name}@${version}`), 'node_modules', name, script), ...args],
});

const fastMcp = (...args) => {
  const folder = installFastMcp();
  return { command: join(folder, 'venv/bin/python'), args: [join(folder, 'server.py'), ...args] };
};

/** Starts a server that prints its URL. The entry has no `type`, so the transport is for the client to find. */
async function overHttp(box, { command, args }) {
  const child = spawn(command, args, { env: box.env, stdio: ['ignore', 'pipe', 'inherit'] });
  box.defer(() => child.kill('SIGKILL'));
  const exited = once(child, 'exit').then(([code]) => assert.fail(`${command} exited with ${code}`));
  const [url] = await Promise.race([once(createInterface(child.stdout), 'line'), exited]);
  return { url };
}

const SERVERS = {
  everything: { entry: everything, tool: 'get-sum', args: ADD.args, answer: ADD.answer },
  filesystem: {
    entry: (box) => (box.write('note.txt', 'héllo'), filesystem(box.workspace)),
    tool: 'read_text_file',
    args: { path: 'note.txt' },
    answer: /héllo/,
  },
  memory: {
    entry: (box) => ({
      ...fromNpm('@modelcontextprotocol/server-memory', '2026.8.31', 'dist/index.js'),
      env: { MEMORY_FILE_PATH: join(box.root, 'memory.jsonl') },
    }),
    tool: 'create_entities',
    args: { entities: [{ name: 'Postern', entityType: 'gate', observations: ['is small'] }] },
    answer: /is small/,
  },
  Playwright: {
    entry() {
      const browser = ['--headless', '--isolated', '--no-sandbox', '--executable-path', need('chromium')];
      return fromNpm('@playwright/mcp', '0.0.88', 'cli.js', ...browser);
    },
    tool: 'browser_evaluate',
    args: { function: '() => `${location.href} ${6 * 7}`' },
    answer: /about:blank 42/,
  },
  'mcp-server-git': {
    entry(box) {
      execFileSync('git', ['init', '--quiet', '--initial-branch=trunk'], { cwd: box.workspace });
      return { command: join(installPyPi(), 'venv/bin/mcp-server-git') };
    },
    tool: 'git_status',
    args: { repo_path: '.' },
    answer: /On branch trunk/,
  },
  'mcp-server-time': {
    entry: () => ({ command: join(installPyPi(), 'venv/bin/mcp-server-time'), args: ['--local-timezone=UTC'] }),
    tool: 'convert_time',
    args: { source_timezone: 'UTC', time: '12:00', target_timezone: 'Asia/Tokyo' },
    answer: /T21:00:00\+09:00/,
  },
  'FastMCP on stdio': { entry: () => fastMcp(), ...ADD },
  'FastMCP on Streamable HTTP': { entry: (box) => overHttp(box, fastMcp('http')), ...ADD },
  'FastMCP on HTTP+SSE': { entry: (box) => overHttp(box, fastMcp('sse')), ...ADD },
  'Go SDK on stdio': { entry: () => ({ command: join(installGo(), 'server') }), ...ADD },
  'Go SDK on Streamable HTTP': {
    entry: (box) => overHttp(box, { command: join(installGo(), 'server'), args: ['http'] }),
    ...ADD,
  },
  'Java SDK on stdio': {
    entry: () => ({
      command: need('java'),
      args: ['-cp', 'target/classes:target/dependency/*', 'Adder'],
      cwd: installJava(),
    }),
    ...ADD,
  },
};

for (const [name, { entry, tool, args, answer }] of Object.entries<any>(SERVERS)) {
  test(`${name} is listed and called, and doctor finds no error`, async (t) => {
    const box = scratch(t);
    const config = box.write(join(box.root, 'servers.json'), {
      mcpServers: { peer: { cwd: box.workspace, ...(await entry(box)) } },
    });

    const listed = await box.cli(['list', 'peer', '--json', '--config', config]);
    assert.equal(listed.status, 0, listed.stdout + listed.stderr);
    const [{ protocolVersion, tools, problems }] = listed.json;
    assert.deepEqual(problems, []);
    assert.ok(tools.some((offered) => offered.name === tool));

    const call = ['call', 'peer', tool, '--args', JSON.stringify(args), '--yes', '--json', '--config', config];
    const called = await box.cli(call);
    assert.equal(called.status, 0, called.stdout + called.stderr);
    assert.match(called.json.content[0].text, answer);

    const examined = await box.cli(['doctor', 'peer', '--config', config]);
    assert.equal(examined.status, 0, examined.stdout + examined.stderr);
    t.diagnostic(`${protocolVersion}, ${tools.length} tools`);
  });
}
