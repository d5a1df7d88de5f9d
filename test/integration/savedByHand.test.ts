import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileSecretStore } from '../../src/base/secretStore.ts';
import { argumentsOf } from '../../src/cli/argsOption.ts';
import { tomlDocument } from '../../src/config/document.ts';
import { parseSnippet } from '../../src/config/paste/snippet.ts';
import { sharedBounds } from '../../src/records/bounds.ts';
import { configBox, messages } from '../support/config.ts';
import { openHost } from '../support/host.ts';
import { reader, recorder } from '../support/recorder.ts';
import { scratch } from '../support/scratch.ts';

const otherEncodings = (text) => [
  Buffer.from(text, 'latin1'),
  Buffer.from(`\uFEFF${text}`, 'utf16le'),
  Buffer.from(text.replace('é', 'e'), 'utf16le'),
];

test('a policy or its schema in another encoding allows nothing, where its deny would have missed', async (t) => {
  const box = scratch(t);
  const { rules } = openHost(box);
  const denying = (condition) => JSON.stringify({ rules: [{ action: 'deny', args: { a: condition } }] });
  for (const bytes of otherEncodings(denying({ equals: 'café' }))) {
    box.write(join(box.home, 'policy.json'), bytes);
    assert.match((await rules.current()).unreadable, /policy\.json:1: The file is not UTF-8/);
  }
  box.write(join(box.home, 'schemas/drink.json'), otherEncodings('{"const": "café"}')[0]);
  box.write(join(box.home, 'policy.json'), denying({ schema: 'drink' }));
  assert.match((await rules.current()).unreadable, /drink.*not UTF-8/);
});

test('an envFile that would be misread says why, and a variable that is given twice is told', (t) => {
  const box = configBox(t);
  box.servers({ s: { command: 'x', envFile: 'my é.env' } });
  for (const [content, cause] of [
    [Buffer.concat([Buffer.from('A=1\n'), Buffer.from('KEY=hunter2\r\n', 'utf16le')]), /not UTF-8/],
    ['A=1\r\nKEY=“hunter2”', /env:2: .*curly quote/],
    ['$env:KEY = "hunter2"', /env:1: .*NAME=value/],
    ['set KEY=hunter2', /env:1: .*NAME=value/],
  ] as const) {
    box.write('my é.env', content);
    const [{ message }] = box.named().s.problems;
    assert.match(message, cause);
    assert.doesNotMatch(message, /hunter2/);
  }
  box.write('my é.env', '\uFEFFA="“a”"\r\nB="b\r\nset C=c\r\n"\r\n');
  const { problems, launch } = box.named().s;
  assert.deepEqual([problems, launch.env], [[], { A: '“a”', B: 'b\nset C=c\n' }]);
  box.write('.postern/mcp.json', '{"mcpServers": {"s": {"command": "x", "env": {"A": "1", "A": "2"}}}}');
  assert.match(box.named().s.warnings[0].message, /"A" is in "env" twice/);
});

test('arguments and snippets name a repeated key, an empty file, another encoding and curly quotes', async (t) => {
  const box = scratch(t);
  const read = (content) => argumentsOf({ values: { args: `@${box.write('a é.json', content)}` } });
  assert.deepEqual(await read('\uFEFF{\r\n"a": ["é",],\r\n}'), { a: ['é'] });
  await assert.rejects(read('{"a": {"path": "x",\n"path": "y"}}'), /line 2: "path" is given twice/);
  await assert.rejects(read(''), /is empty/);
  for (const bytes of otherEncodings('{"a": "é"}')) await assert.rejects(read(bytes), /not UTF-8/);
  const twins = '{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}';
  assert.throws(() => parseSnippet(twins), /"a" is given twice/);
  assert.match(tomlDocument('[mcp_servers.a]\ncommand = “x”').errors[0].message, /straight quotes/);
});

test('a damaged file of secrets is not quoted', async (t) => {
  const box = scratch(t);
  box.write(join(box.home, 'secrets.json'), '{"version": 1, "key": “hunter2”}');
  await assert.rejects(
    async () => fileSecretStore(box.home).get('key'),
    ({ message }) => /straight quotes/.test(message) && !message.includes('hunter2'),
  );
});

test('a ~ that no shell has read is the home folder', async (t) => {
  const box = configBox(t);
  box.writeUser('state/policy.json', { rules: [{ action: 'deny' }] });
  box.writeUser('args.json', { path: 'a.txt' });
  const env = { POSTERN_HOME: '~/state', POSTERN_WORKSPACE_TOOLS: 'on' };
  const { json } = await box.cli(['call', 'workspace', 'read_file', '--args', '@~/args.json', '--json'], env);
  assert.equal(json.error.code, 'denied');
  box.writeUser('servers.json', { mcpServers: { one: { command: 'x' } } });
  const listed = await box.cli(['servers', '--config', '~/servers.json', '--capture=~/frames.jsonl', '--json']);
  assert.equal(listed.json[0].name, 'one');
  assert.equal((await box.cli(['frames', '~/frames.jsonl'])).stdout, '0 of 0 frames\n');
  assert.deepEqual(readdirSync(box.workspace), []);
});

test('a rule in the syntax of something else is refused or told, and never silently idle', async (t) => {
  const box = scratch(t);
  const { rules } = openHost(box);
  const load = (policy) => (box.write(join(box.home, 'policy.json'), policy), rules.current());
  const on = (condition) => ({ args: { path: condition } });
  for (const [rule, cause] of [
    [on({ within: 'secrets/**' }), /is a pattern/],
    [on({ within: '$HOME/.ssh' }), /shell's variable/],
    [on({ glob: '%USERPROFILE%/**' }), /shell's variable/],
    [on({ glob: '*.{pem, key}' }), /space after a comma/],
    [{ tool: '{delete, drop}_*' }, /space after a comma/],
    [{ tool: 'delete_*|drop_*' }, /several names/],
    [{ caller: '!cli' }, /negates nothing/],
    [{ caller: 'cli|bot' }, /several names/],
    [{ tool: 'delete_.*' }, /regular expression/],
    [{ server: '^files$' }, /regular expression/],
    [{ tool: 'mcp__files__delete' }, /an agent's name/],
    [{ tool: 'delete ' }, /ends with a space/],
    [on({ within: ' secrets' }), /with a space/],
    ...['paths[0]', 'edits.*.path', 'path,paths', '/path'].map(
      (name) => [{ args: { [name]: { equals: 1 } } }, /no name of/] as const,
    ),
  ] as const) {
    assert.match((await load({ rules: [{ action: 'deny', ...rule }] })).unreadable, cause);
    assert.equal((await load({ rules: [{ action: 'allow', ...rule }] })).unreadable, undefined);
    assert.match(rules.problems()[0].message, cause);
  }
  assert.match((await load({ contracts: [{ caller: '!cli', data: true }] })).unreadable, /negates nothing/);
  assert.match((await load({ rules: [{ action: 'allow', ...on({ glob: '!secrets/**' }) }] })).unreadable, /negates/);
  assert.match((await load({ rules: [{ action: 'deny', args: { '*': { glob: 'a' } } }] })).unreadable, /only "within"/);
  const sound = [
    { tool: 'github.*' },
    { args: { 'filter[name]': { equals: 1 } } },
    { tool: '{delete,drop}_*' },
    { server: 'my, own' },
    { tool: '\\!a' },
    on({ glob: '!(src)/**' }),
  ];
  await load({ rules: sound.map((rule) => ({ action: 'deny', ...rule })) });
  assert.deepEqual(rules.problems(), []);
});

test("a deny holds with Windows' separators, or with a leading slash as in .gitignore", async (t) => {
  const box = scratch(t);
  box.write('config/keys/a', 'kept');
  box.write('deep/config/keys/a', 'open');
  const read = async (path) => {
    const call = ['call', 'workspace', 'read_file', '--args', JSON.stringify({ path }), '--json'];
    return (await box.cli(call, { POSTERN_WORKSPACE_TOOLS: 'on' })).json;
  };
  for (const path of [
    { within: 'config\\keys' },
    { within: '/config/keys' },
    { glob: '/config/**' },
    { equals: '/config/keys/a' },
  ]) {
    box.write('.postern/policy.json', { rules: [{ action: 'deny', args: { path } }] });
    assert.equal((await read('config/keys/a')).error.code, 'denied');
    assert.equal((await read('deep/config/keys/a')).error, undefined);
  }
});

test('a number without quotes reaches the server as it was typed', (t) => {
  const box = configBox(t);
  const local = '{"command": "x", "timeoutMs": 5000, "args": [3.10, 1e3], "env": {"ID": 9007199254740993, "V": 2.0}}';
  const text = `\uFEFF{"mcpServers": {"env": ${local}, "far": {"url": "https://a.test", "headers": {"X-V": 1.50}}}}`;
  const words = { args: ['3.10', '1e3'], env: { ID: '9007199254740993', V: '2.0' } };
  for (const file of ['.cursor/mcp.json', '.postern/mcp.json']) {
    box.write(file, text);
    const { env: server, far } = box.named();
    assert.ok(server.source.file.endsWith(file));
    assert.deepEqual({ args: server.launch.args, env: server.launch.env }, words);
    assert.deepEqual(far.launch.headers, { 'X-V': '1.50' });
  }
  assert.deepEqual(parseSnippet(local)[0].entry, { command: 'x', timeoutMs: 5000, ...words });
  // TOML's parser keeps no spelling, and Codex takes only strings there.
  assert.throws(
    () => parseSnippet('[mcp_servers.a]\ncommand = "x"\nargs = [3.10]'),
    /"args" must be a list of strings/,
  );
});

test("a slip in the user's file never takes the checks out of their sandbox", (t) => {
  const box = configBox(t);
  const problemsWith = (content) => {
    box.write(join(box.home, 'mcp.json'), content);
    return box.named({ builtIn: { cli: 'cli.js' }, env: { HOME: box.userHome } }).workspace.problems;
  };
  const sound = '{ "mcpServers": { "a": { "command": "é" } }, "workspace": { "checks": {}, "sandbox": true } }';
  assert.deepEqual(problemsWith(sound), []);
  for (const content of [sound.replace('} },', '},'), sound.replace('{},', '{}},'), ...otherEncodings(sound)]) {
    assert.notDeepEqual(problemsWith(content), []);
  }
  assert.deepEqual(problemsWith('{ "mcpServers": { "a": { "command": "${workspaceFolder}/a" }'), []);
});

test('a pattern in a tool filter is told', (t) => {
  const { warnings } = configBox(t).entry({ command: 'x', disabledTools: ['delete_*'] });
  assert.match(warnings[0].message, /takes whole names, so "delete_\*" matches no tool/);
});

test('a slip that hides a list of switched-off servers switches none on', (t) => {
  const box = configBox(t);
  box.writeUser('.cursor/mcp.json', { mcpServers: { theirs: { command: 'a' } } });
  box.write('.mcp.json', { mcpServers: { shared: { command: 'b' } } });
  box.servers({ ours: { command: 'c' } });
  const startable = (text) => {
    box.write(join(box.home, 'mcp.json'), text);
    const { servers } = box.load();
    return servers.filter(({ disabled, problems }) => !disabled && problems.length === 0).map(({ name }) => name);
  };
  for (const [key, item, left] of [
    ['disabledServers', 'theirs', []],
    ['disabledSources', 'cursor', ['ours']],
  ] as const) {
    for (const text of [
      `{"mcpServers": {, "${key}": ["${item}"]}`,
      `{"mcpServers": {}}, "${key}": ["${item}"]}`,
      `{"${key}": [“${item}”]}`,
      `{"${key}": ["${item.slice(0, 3)}`,
      `{"${key}": "${item}"}`,
      `{"${key}": ["${item}"], "${key}": []}`,
      ...otherEncodings(`{"${key}": ["${item}"]} // é`),
    ]) {
      assert.deepEqual(startable(text), left, String(text));
    }
    assert.deepEqual(startable(`{"${key}": ["${item}"], "mcpServers": {,}}`), ['ours', 'shared']);
    assert.deepEqual(startable(`{"mcpServers": {}}, "${key}": []}`), ['theirs', 'ours', 'shared']);
  }
  box.write('.claude/settings.local.json', '{"env": {}}, "disabledMcpjsonServers": ["shared"]}');
  assert.deepEqual(startable('{}'), ['theirs', 'ours']);
  assert.match(box.named().shared.problems[0].message, /no server starts that "disabledMcpjsonServers" could/);
});

test('a key at the top of our own files that does nothing is told', (t) => {
  const box = configBox(t);
  box.userServers({}, { $schema: '', _comment: '', inputs: [], workspace: {}, disabledServer: ['a'], rules: [] });
  box.write('.postern/mcp.json', { mcpServers: {}, disabledServers: ['a'] });
  assert.deepEqual(
    box.load().problems.map(({ message }) => message),
    [
      '"disabledServer" is not read. The keys of this file are mcpServers, inputs, disabledServers, disabledSources, workspace.',
      '"rules" is not read. Rules go in policy.json.',
      `"disabledServers" is not read. It counts only in your own mcp.json, in Postern's state folder.`,
    ],
  );
});

test('a command that we suggest names its server so that a shell expands nothing', async (t) => {
  const box = scratch(t);
  box.servers({ "it's $(id)": { command: 'x' } });
  const { error } = (await box.cli(['list', "it's $(id)", '--json'])).json;
  assert.equal(error.suggestion.split('run: ')[1], "postern trust 'it'\\''s $(id)'");
});

test('a limit under a wrong key stops its server, and a key or a line that does nothing is told', (t) => {
  const box = configBox(t);
  for (const [wrong, ours] of [
    [{ enabled: false }, 'disabled'],
    [{ Disabled: true }, 'disabled'],
    [{ excludeTools: ['a'] }, 'disabledTools'],
    [{ enabled_tools: ['a'] }, 'enabledTools'],
  ] as const) {
    assert.match(messages(box.entry({ command: 'x', ...wrong }).problems), new RegExp(`Use "${ours}"`));
  }
  assert.deepEqual(box.entry({ command: 'x', enabled: true, excludeTools: [] }).problems, []);

  const warned = (entry) => messages(box.entry(entry).warnings);
  assert.equal(
    warned({ url: 'https://example.com', args: [], env: { API_KEY: 'k' } }),
    '"env" does nothing for a server on http. Put its token in "headers".',
  );
  assert.equal(warned({ command: 'x', headers: { a: 'b' } }), '"headers" does nothing for a server on stdio.');
  box.write('a.env', 'A=b # c#d\nB="b#c"\nC=hunter#2\nD=${A}/x\nE=\'${A}\'\n# F=a#b\nG= # none');
  const told = warned({ command: 'x', envFile: 'a.env' }).replaceAll(/^.*a\.env:|\. .*/gm, '');
  assert.equal(told, '3: The value ends at its #\n4: Variables in this file are not filled in');
});

test('a name in disabledTools that just misses its tool is told, and 0 means off', async (t) => {
  const box = scratch(t);
  const { entry } = recorder(box, [reader('drop_all'), reader('peek'), reader('poke')]);
  const config = box.servers({ lab: { ...entry, disabledTools: ['dropAll', 'lab__peek', 'poke', 'later'] } });
  const [{ problems }] = (await box.cli(['list', '--config', config, '--json'], { POSTERN_CAPTURE: '0' })).json;
  assert.deepEqual(problems, [
    '"dropAll" in "disabledTools" does not switch off the tool "drop_all".',
    '"lab__peek" in "disabledTools" does not switch off the tool "peek".',
  ]);
  assert.ok(!readdirSync(box.home).includes('captures'));
});

test('a storage limit that can only be a slip is refused, and prunes nothing', (t) => {
  const box = scratch(t);
  for (const wrong of [{ auditBytes: '1GB' }, { auditBytes: 500 }, { undoBytes: -1 }, { undoBytes: null }]) {
    box.write(join(box.home, 'limits.json'), { version: 1, ...wrong });
    assert.throws(() => sharedBounds(box.home), { code: 'state_unreadable', message: /must be a number of bytes/ });
  }
});
