import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { eventually, fixture, ROOT, scratch } from '../support/scratch.ts';
import { isAlive, MODERN, open, program, script, stdioPeer } from '../support/wire.ts';

const childOf = ({ logs }) => eventually(() => Number(/^child (\d+)/.exec(logs[0]?.text)?.[1]));
const reportOf = async ({ logs }) => JSON.parse((await eventually(() => logs[0])).text);

function executable(box, path, text) {
  const file = box.write(path, text);
  chmodSync(file, 0o755);
  return file;
}

describe('a server process', { concurrency: 4 }, () => {
  test("is found on the login shell's PATH, which is asked only on a miss", async (t) => {
    const box = scratch(t);
    const runner = executable(box, 'tools/runner', '#!/bin/sh\nexec beside "$@"\n');
    executable(box, 'tools/beside', `#!/bin/sh\nexec "${process.execPath}" "$@"\n`);
    box.write(
      join(box.userHome, '.profile'),
      `echo Welcome; echo asked >> "${box.workspace}/log"; PATH="${dirname(runner)}:$PATH"`,
    );
    const env = { HOME: box.userHome, SHELL: '/bin/sh', PATH: '/usr/bin:/bin' };
    const launch = stdioPeer({}, { command: 'runner' });
    assert.equal(await (await open(t, launch, { env })).say('echo', { text: 'found' }), 'found');
    await open(t, launch, { env: { ...env, PATH: dirname(runner) } });
    assert.equal(box.read('log'), 'asked\n');
    await assert.rejects(open(t, stdioPeer({}, { command: 'absent' }), { env }), (error) => {
      assert.equal(error.code, 'command_not_found');
      assert.match(error.message, /"absent" was not found\. Looked in: .*tools.*\/usr\/bin/);
      return true;
    });
  });

  test('that cannot start says why', async (t) => {
    const box = scratch(t);
    const start = (more) => open(t, stdioPeer({}, { cwd: box.workspace, ...more }), { env: box.env });
    box.write('plain.js', '');
    executable(box, 'orphan', '#!/no/such/interpreter\n');
    await assert.rejects(start({ command: './plain.js' }), { message: /plain\.js is not a program/ });
    await assert.rejects(start({ command: './orphan' }), { code: 'command_not_found', suggestion: /first line/ });
    await assert.rejects(start({ command: 'npx -y thing' }), { suggestion: /its arguments in "args"/ });
    await assert.rejects(start({ cwd: join(box.root, 'gone') }), { code: 'invalid_config', message: /gone does not/ });
  });

  test('gets the base environment, its own, its arguments unchanged, and nothing else', async (t) => {
    const kept = { HOME: '/home/ada', TMPDIR: '/scratch', https_proxy: 'http://proxy.example', SSL_CERT_DIR: '/ca' };
    const ours = { ELECTRON_RUN_AS_NODE: '1', VSCODE_IPC_HOOK: 'x', NODE_OPTIONS: '--bad', GITHUB_TOKEN: 'x' };
    const args = ['a b', 'x&y', '"$HOME"', ''];
    const launch = program(fixture('wire/stdio.mjs', '{"report":true}', ...args), { env: { OWN: '1', TZ: null } });
    const report = await reportOf(await open(t, launch, { env: { ...kept, ...ours, TZ: 'UTC' } }));
    delete report.env.__CF_USER_TEXT_ENCODING;
    assert.deepEqual(report, { env: { ...kept, OWN: '1' }, args });
  });

  for (const [banner, framing] of [
    ['Starting\n', 'newline'],
    ['Starting {"port": 1}... ', 'newline'],
    ['\uFEFF', 'newline'],
    ['{"level":30,"msg":"up"}\n', 'newline'],
    ['Starting\n', 'content-length'],
    ['Starting... ', 'content-length'],
  ]) {
    test(`connects after the banner ${JSON.stringify(banner)} with ${framing} framing`, async (t) => {
      const { events, say } = await open(t, stdioPeer({ banner, framing }));
      assert.equal(await say('echo', { text: 'hi' }), 'hi');
      assert.deepEqual(
        events.filter(({ kind }) => kind === 'junk').map(({ bytes }) => bytes.toString()),
        [banner],
      );
    });
  }

  test('that exits at start fails with its code and its line', async (t) => {
    await assert.rejects(open(t, script("console.error('API_KEY is not set'); process.exit(3)")), {
      code: 'server_exited',
      message: '"peer" exited with code 3. Its stderr says: API_KEY is not set',
    });
    await assert.rejects(open(t, script("require('left-out')")), {
      message: /code 1\..*Cannot find module 'left-out'/,
    });
    await assert.rejects(open(t, program({ command: 'false', args: [] })), { message: '"peer" exited with code 1.' });
  });

  for (const [probe, starts] of [
    ['exit', 2],
    ['ignore', 1],
  ]) {
    test(`connects in the old era when the probe makes it ${probe}, and skips the probe next time`, async (t) => {
      const first = await open(t, stdioPeer({ probe }), { hints: {} });
      assert.equal(first.connection.catalog.protocolVersion, '2025-11-25');
      assert.equal(first.starts(), starts);
      assert.deepEqual(first.losses, []);
      const second = await open(t, stdioPeer({ probe }), { hints: first.connection.hints });
      assert.deepEqual([second.starts(), second.sent('server/discover')], [1, []]);
    });
  }

  test('that hangs for good on the probe is started once more without it', async (t) => {
    const { connection, starts } = await open(t, stdioPeer({ probe: 'hang' }), { hints: {}, timeoutMs: 6000 });
    assert.deepEqual([connection.hints, starts()], [{ era: 'legacy' }, 2]);
  });

  test('that only waits for headers is named early, and found out when its time is up', async (t) => {
    const [events, logs] = [[], []];
    const waits = script(`process.stdin.on('data', (bytes) => {
      if (/\\r\\nContent-Length: \\d+\\r\\n\\r\\n/.test(bytes)) process.stdout.write('Content-Length: 2\\r\\n\\r\\n{}');
    })`);
    const opening = open(t, waits, { events, hints: {}, timeoutMs: 6000, onLog: (line) => logs.push(line) });
    await assert.rejects(opening, { code: 'protocol_error', message: /answers with Content-Length framing/ });
    assert.match(logs[0].text, /has not answered yet.*Content-Length/);
    assert.equal(events.filter(({ kind }) => kind === 'start').length, 1);
  });

  test('of the modern era connects though it starts later than the probe waits', async (t) => {
    const box = scratch(t);
    const events = [];
    const opening = open(t, stdioPeer({ revision: MODERN, waitFor: join(box.workspace, 'go') }), { events, hints: {} });
    await eventually(() => events.some(({ parsed }) => parsed?.method === 'initialize'));
    box.write('go', '');
    const { connection, starts } = await opening;
    assert.deepEqual([connection.catalog.protocolVersion, connection.hints, starts()], [MODERN, { era: 'modern' }, 1]);
    assert.deepEqual([connection.catalog.tools.length, connection.catalog.problems], [14, []]);
  });

  test('that has changed its era since the last start connects', async (t) => {
    const upgraded = await open(t, stdioPeer({ revision: MODERN }), { hints: { era: 'legacy' } });
    const downgraded = await open(t, stdioPeer(), { hints: { era: 'modern' } });
    assert.deepEqual([upgraded.connection.hints, downgraded.connection.hints], [{ era: 'modern' }, { era: 'legacy' }]);
    for (const { connection } of [upgraded, downgraded]) assert.equal(connection.catalog.tools.length, 14);
  });

  test('with the wrong framing fails, and the failure names it', async (t) => {
    const suggestion = /"framing": "content-length"/;
    const waits = stdioPeer({ framing: 'content-length' }, { framing: 'newline' });
    await assert.rejects(open(t, waits, { timeoutMs: 300 }), {
      code: 'timeout',
      message: /Content-Length/,
      suggestion,
    });
    const chatty = stdioPeer({ framing: 'content-length', banner: 'Hello\n' }, { framing: 'newline' });
    await assert.rejects(open(t, chatty, { timeoutMs: 1000 }), { suggestion });
    await assert.rejects(open(t, stdioPeer({ writes: 'content-length' })), { code: 'protocol_error', suggestion });
    await assert.rejects(open(t, script("throw new Error('No Content-Length header')")), { suggestion });
    const lines = stdioPeer({ framing: 'content-length', writes: 'newline' });
    await assert.rejects(open(t, lines), { code: 'protocol_error', suggestion: /Remove "framing"/ });
  });

  test('that writes a byte at a time gives the same messages', async (t) => {
    const { say } = await open(t, stdioPeer({ bytewise: true }));
    assert.equal(await say('echo', { text: 'é🫖語' }), 'é🫖語');
  });

  test('that dies in a call is reported once, with its last words, and leaves no child', async (t) => {
    const peer = await open(t, stdioPeer({ child: true }));
    const child = await childOf(peer);
    await assert.rejects(peer.call('die'), { code: 'outcome_unknown', message: /code 7\..*out of tea/ });
    await assert.rejects(peer.call('echo'), { code: 'server_unreachable' });
    await eventually(() => peer.losses.length);
    assert.deepEqual([peer.losses.map(({ code }) => code), isAlive(child)], [['server_exited'], false]);
    assert.deepEqual(peer.events.at(-1), {
      kind: 'exit',
      description: 'exited with code 7',
      code: 7,
      signal: undefined,
    });
  });

  test('that dies leaves no child either that had left its group', async (t) => {
    const peer = await open(t, stdioPeer({ child: 'detached' }));
    const child = await childOf(peer);
    await assert.rejects(peer.call('die'), { code: 'outcome_unknown' });
    await eventually(() => peer.losses.length);
    assert.equal(isAlive(child), false);
  });

  for (const child of ['attached', 'detached']) {
    test(`is ended with its ${child} child, though both ignore SIGTERM`, async (t) => {
      const peer = await open(t, stdioPeer({ child, stubborn: true }));
      const pids = [peer.connection.pid, await childOf(peer)];
      const pending = assert.rejects(peer.call('hang'), { code: 'outcome_unknown', message: /was stopped/ });
      await peer.connection.close();
      await pending;
      assert.deepEqual([pids.map(isAlive), peer.losses], [[false, false], []]);
    });
  }

  test('is ended with its child when the host is killed', async () => {
    const launch = JSON.stringify(stdioPeer({ child: true, stubborn: true }));
    const host = spawn(process.execPath, ['--import', 'tsx', 'test/fixtures/wire/holder.ts', launch], { cwd: ROOT });
    let output = '';
    host.stdout.on('data', (text) => (output += text));
    await eventually(() => output.match(/\d+\n/g)?.length === 2).finally(() => host.kill('SIGKILL'));
    await eventually(() => !output.match(/\d+/g).map(Number).some(isAlive));
  });

  test('is ended when its start is cancelled', async (t) => {
    const [events, abort] = [[], new AbortController()];
    const opening = open(t, script('setInterval(() => {}, 1000)'), { events, signal: abort.signal });
    await eventually(() => events.length > 1);
    abort.abort();
    await assert.rejects(opening, { code: 'cancelled' });
    assert.equal(isAlive(events[0].pid), false);
  });
});
