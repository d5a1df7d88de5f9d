import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { listAgents } from '../../src/config/agents/known.ts';
import { planConnect } from '../../src/config/agents/plan.ts';
import { findPlaces } from '../../src/config/places.ts';
import { installLauncher } from '../../src/gateway/launcher/install.ts';
import { gatewayLaunch } from '../../src/gateway/launcher/launch.ts';
import { installPeers } from '../bench/peers.ts';
import { openWindow } from '../support/agents.ts';
import { CLI, eventually, filesystem, scratch } from '../support/scratch.ts';
import { installPyPi, need } from './install.ts';

const PATIENCE_MS = 120_000;
const run = promisify(execFile);

async function setUp(t) {
  const box = scratch(t);
  box.servers({ files: filesystem(box.workspace) });
  await box.cli(['trust', 'files', '--yes']);
  await installLauncher(box.home, { dist: dirname(CLI), version: '1.0.0', runtime: process.execPath });
  const window = await openWindow(box);
  const answer = async (caller, choice) => {
    const { request, answer: give } = await window.next(PATIENCE_MS);
    assert.equal(request.caller.name, caller);
    give({ choice });
  };
  return { box, answer, where: { cwd: box.workspace, env: { PATH: box.env.PATH, HOME: box.userHome } } };
}

/** Makes the edit that "Connect an Agent" makes. */
async function connect(box, id) {
  const options = { home: box.home, folders: [box.workspace], env: box.env };
  const agent = listAgents(findPlaces(options)).find(({ dialect }) => dialect.id === id)!;
  await (await planConnect(agent, gatewayLaunch(box.home, id, 'cwd'), [], options)).apply();
}

/** A command line that runs in a network namespace of its own, which has only loopback. */
const offline = (...words: string[]): [string, string[]] => [
  need('unshare'),
  ['--map-root-user', '--net', 'sh', '-c', '"$0" link set lo up && exec "$@"', need('ip'), ...words],
];

for (const [mode, revision] of Object.entries({ legacy: '2025-11-25', auto: '2026-07-28' })) {
  test(`the official Python client on ${revision}: deny and allow take effect`, async (t) => {
    const python = join(installPyPi(), 'venv/bin/python');
    const { box, answer, where } = await setUp(t);
    const { command, args } = gatewayLaunch(box.home, 'python', 'cwd');
    const running = run(python, [join(import.meta.dirname, 'agent.py'), mode, command, ...args], where);
    box.defer(() => running.child.kill());
    const [{ stdout }] = await Promise.all([running, answer('python', 'deny').then(() => answer('python', 'once'))]);
    const seen = JSON.parse(stdout);
    assert.deepEqual([seen.revision, seen.tools.includes('files__write_file')], [revision, true]);
    assert.deepEqual([JSON.parse(seen.answers[0].text).error.code, seen.answers[1].isError], ['denied', false]);
    assert.deepEqual([existsSync(join(box.workspace, 'denied.txt')), box.read('allowed.txt')], [false, mode]);
  });
}

test('Codex lists our tools, and its calls wait for the user', async (t) => {
  const codex = join(installPeers('@openai/codex@0.182.0'), 'node_modules/.bin/codex');
  const { box, answer, where } = await setUp(t);
  await connect(box, 'codex');
  const child = spawn(...offline(codex, 'app-server'), { ...where, stdio: ['pipe', 'pipe', 'ignore'] });
  const closed = once(child, 'close');
  box.defer(() => (child.kill(), closed));
  const replies = new Map();
  createInterface(child.stdout).on('line', (line) => replies.set(JSON.parse(line).id, JSON.parse(line)));
  let lastId = 0;
  const ask = async (method, params) => {
    const id = ++lastId;
    child.stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    const { result, error } = await eventually(() => replies.get(id), PATIENCE_MS);
    assert.ifError(error);
    return result;
  };

  await ask('initialize', { clientInfo: { name: 'test', version: '1' } });
  const { thread } = await ask('thread/start', { cwd: box.workspace });
  const { data } = await ask('mcpServerStatus/list', { threadId: thread.id });
  assert.ok('files__write_file' in data.find(({ name }) => name === 'postern').tools, JSON.stringify(data));

  for (const choice of ['deny', 'once']) {
    const call = { server: 'postern', tool: 'files__write_file', arguments: { path: choice, content: '' } };
    const [result] = await Promise.all([
      ask('mcpServer/tool/call', { threadId: thread.id, ...call }),
      answer('codex', choice),
    ]);
    assert.deepEqual(
      [!result.isError, existsSync(join(box.workspace, choice))],
      [choice === 'once', choice === 'once'],
    );
  }
});

test('Claude Code lists our tools', async (t) => {
  const folder = installPeers('@anthropic-ai/claude-code@2.1.361');
  const claude = join(folder, `node_modules/@anthropic-ai/claude-code-linux-${process.arch}/claude`);
  const { box, where } = await setUp(t);
  await connect(box, 'claude-code');
  // It names its tools before it finds that it is not signed in.
  const words = offline(claude, '--print', 'hello', '--output-format', 'stream-json', '--verbose');
  const running = run(...words, { ...where, timeout: PATIENCE_MS });
  running.child.stdin!.end();
  const { stdout } = await running.catch((failure) => failure);
  assert.match(stdout, /"mcp__postern__files__write_file"/);
});
