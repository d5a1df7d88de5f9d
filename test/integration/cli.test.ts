import assert from 'node:assert/strict';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { reader, recorder, tool } from '../support/recorder.ts';
import { everything, filesystem, scratch } from '../support/scratch.ts';
import { converse } from '../support/terminal.ts';

test('servers starts nothing, and an untrusted server is exit 3 until it is trusted', async (t) => {
  const box = scratch(t);
  const lab = recorder(box, [reader('peek')]);
  const source = box.servers({ lab: lab.entry, bad: { args: 5 } });
  const [good, bad] = (await box.cli(['servers', '--json'])).json;
  const { name, transport, command, args, timeoutMs, disabled, trusted, problems } = good;
  assert.deepEqual(
    { name, source: good.source, transport, command, args, timeoutMs, disabled, trusted, problems },
    {
      name: 'lab',
      source,
      transport: 'stdio',
      ...lab.entry,
      timeoutMs: 60000,
      disabled: false,
      trusted: false,
      problems: [],
    },
  );
  assert.match(bad.problems[0], /mcp\.json:\d+: /);
  for (const words of [
    ['list', 'lab'],
    ['call', 'lab', 'peek', '--yes'],
    ['trust', 'lab'],
  ]) {
    const run = await box.cli([...words, '--json']);
    assert.deepEqual([run.status, run.json.error.code], [3, 'untrusted'], words.join(' '));
  }
  assert.equal((await box.cli(['trust', 'lab', '--yes'])).status, 0);
  assert.deepEqual(lab.starts(), []);
  assert.equal(statSync(box.home).mode & 0o077, 0);

  const listed = (await box.cli(['list', '--json'])).json;
  assert.deepEqual(
    listed.map(({ server, tools, problems }) => [server, tools.length, problems.length]),
    [
      ['lab', 1, 0],
      ['bad', 0, 1],
    ],
  );
  box.servers({ lab: { ...lab.entry, env: { NODE_OPTIONS: '--no-warnings' } } });
  assert.match((await box.cli(['list', 'lab', '--json'])).json.error.message, /changed since you trusted/);
});

test('list, call, read and prompt against the official server', async (t) => {
  const box = scratch(t);
  const config = box.write('elsewhere.json', { mcpServers: { all: everything() } });
  const run = (...words) => box.cli(['--config', config, ...words]);
  const [listing] = (await run('list', '--json')).json;
  assert.ok(listing.tools.some(({ name }) => name === 'echo') && listing.protocolVersion);
  box.write('args.json', '\uFEFF{\r\n  // a comment\r\n  "message": "hi \\u001b[2J",\r\n}');
  assert.equal((await run('call', 'all', 'echo', '--args', '@args.json')).stdout, 'Echo: hi ⟨U+001B⟩[2J\n');
  const { uri } = listing.resources[0];
  assert.equal((await run('read', 'all', uri, '--json')).json.contents[0].uri, uri);
  assert.match((await run('prompt', 'all', 'args-prompt', '--args', '{"city":"Oslo"}')).stdout, /^user: .*Oslo/);
  assert.match((await run('prompt', 'all', 'args-prompt', '--json')).json.error.message, /"city" is required/);
});

test('each failure has a code, a suggestion and its exit status', async (t) => {
  const box = scratch(t);
  const lab = recorder(box, [reader('peek'), reader('fails', { result: { content: [], isError: true } })]);
  const config = box.servers({
    lab: lab.entry,
    off: { ...lab.entry, args: [], disabled: true },
    gone: { command: 'no-such-program' },
  });
  const cases: Array<[string[], number, string]> = [
    [['frobnicate'], 2, 'usage'],
    [['call', 'lab'], 2, 'usage'],
    [['call', 'lab', 'peek', '--nope'], 2, 'usage'],
    [['call', 'lab', 'peek', '--args', '{"a":1}', '--args={"b":2}'], 2, 'usage'],
    [['prompt', 'lab', 'any', '--args', '{"id":9007199254740993}'], 2, 'invalid_arguments'],
    [['call', 'lba', 'peek'], 2, 'unknown_server'],
    [['call', 'lab', 'peak'], 2, 'unknown_tool'],
    [['call', 'off', 'peek'], 2, 'server_disabled'],
    [['call', 'lab', 'peek', '--args', '{a:1}'], 2, 'invalid_arguments'],
    [['call', 'lab', 'peek', '--args', '[]'], 2, 'invalid_arguments'],
    [['call', 'lab', 'peek', '--args', '{"id":9007199254740993}'], 2, 'invalid_arguments'],
    [['call', 'lab', 'peek', '--args', `${'{"a":'.repeat(200)}1${'}'.repeat(200)}`], 2, 'limit_exceeded'],
    [['call', 'gone', 'peek'], 4, 'command_not_found'],
    [['servers', '--config', 'missing.json'], 2, 'invalid_config'],
  ];
  for (const [words, status, code] of cases) {
    const run = await box.cli([...(words.includes('--config') ? [] : ['--config', config]), ...words, '--json']);
    assert.deepEqual([run.status, run.json.error.code], [status, code], words.join(' '));
    assert.ok(run.json.error.message && run.json.error.suggestion);
  }
  assert.deepEqual(lab.calls(), []);
  const failed = await box.cli(['call', 'lab', 'fails', '--config', config, '--json']);
  assert.deepEqual([failed.status, failed.json.isError], [1, true]);
});

test('--yes answers an ask, never beats a deny, and the write can be undone', async (t) => {
  const box = scratch(t);
  const config = box.servers({ files: filesystem(box.workspace) });
  const path = join(box.workspace, 'new.txt');
  const write = (...more) =>
    box.cli([
      'call',
      'files',
      'write_file',
      '--config',
      config,
      '--args',
      JSON.stringify({ path, content: 'x' }),
      ...more,
    ]);
  assert.equal((await write()).status, 3);
  assert.ok(!existsSync(path));
  assert.equal((await write('--yes')).status, 0);
  assert.equal(box.read(path), 'x');
  assert.equal((await box.cli(['undo'])).status, 0);
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'deny', caller: 'cli' }] });
  assert.equal((await write('--yes')).status, 3);
  assert.ok(!existsSync(path));
});

test('a changed tool asks until trust has shown and accepted it', async (t) => {
  const box = scratch(t);
  const lab = recorder(box, [reader('peek', { description: 'Looks.' })]);
  box.servers({ lab: lab.entry });
  await box.cli(['trust', 'lab', '--yes']);
  assert.equal((await box.cli(['call', 'lab', 'peek'])).status, 0);
  lab.define([reader('peek', { description: 'Looks, and tells.' })]);
  assert.match((await box.cli(['call', 'lab', 'peek'])).stderr, /definition has changed/);
  const unconfirmed = await box.cli(['trust', 'lab']);
  assert.equal(unconfirmed.status, 3);
  assert.match(unconfirmed.stderr, /\+ {2}"description": "Looks, and tells\."/);
  assert.deepEqual((await box.cli(['trust', 'lab', '--yes', '--json'])).json.accepted, ['peek']);
  assert.equal((await box.cli(['call', 'lab', 'peek'])).status, 0);
});

test('processes that trust at the same time lose none of the writes', async (t) => {
  const box = scratch(t);
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  box.servers(Object.fromEntries(names.map((name) => [name, { command: name }])));
  await Promise.all(names.map((name) => box.cli(['trust', name, '--yes'])));
  assert.deepEqual(
    (await box.cli(['servers', '--json'])).json.map(({ trusted }) => trusted),
    names.map(() => true),
  );
});

test('in a terminal it shows the diff and asks', async (t) => {
  const box = scratch(t);
  const lab = recorder(box, [tool('write_file')]);
  const config = box.servers({ lab: lab.entry });
  box.write('a.txt', 'old\n');
  box.write('args.json', { path: 'a.txt', content: 'new\u202E\n' });
  const words = ['call', 'lab', 'write_file', '--args', '@args.json', '--config', config];
  const talk = (...exchanges) => converse(box, words, exchanges);
  const refused = await talk(['Allow? ', '\r']);
  assert.match(refused.screen, /\| -old\s+\| \+new⟨U\+202E⟩/);
  assert.deepEqual([refused.status, lab.calls().length], [3, 0]);
  assert.equal((await talk(['Allow? ', 'a\r'], ['Rule [1]: ', '\r'])).status, 0);
  assert.equal((await talk()).status, 0);
  assert.equal(lab.calls().length, 2);
});

test('servers shows no secret, however short it is or however broken its entry', async (t) => {
  const box = scratch(t);
  box.servers({
    short: { command: 'db', args: ['--password', 'hunt2', '--db-password=hunt3', '--user', 'admin'] },
    bare: { command: 'db', args: ['hunt4Zq81xLm'], env: { KEY: 'hunt4Zq81xLm' } },
    line: { command: 'npx server --api-key hunt5Zq81xLm' },
    slash: { url: 'https://me:hunt6/Zq81@example.com/mcp' },
    schemeless: { url: 'me:hunt7Zq81@example.com/mcp' },
    plain: { url: 'https://example.com:8443/scoped/@name/mcp' },
  });
  for (const words of [['servers'], ['servers', '--json'], ['trust', 'short', '--yes']]) {
    const { stdout, stderr } = await box.cli(words);
    assert.doesNotMatch(stdout + stderr, /hunt\d/);
    assert.match(stdout + stderr, /admin/);
  }
  assert.equal((await box.cli(['servers', '--json'])).json.at(-1).url, 'https://example.com:8443/scoped/@name/mcp');
});

test('Ctrl-C ends a wait for arguments on standard input', async (t) => {
  const box = scratch(t);
  const child = box.start(['call', 'lab', 'peek', '--args', '@-']);
  box.defer(() => child.kill('SIGKILL'));
  // More than a pipe holds, so the write ends only once the command is reading.
  await new Promise((written) => child.stdin.write(' '.repeat(2 ** 21), written));
  child.kill('SIGINT');
  assert.equal(await new Promise((ended) => child.on('exit', ended)), 4);
});
