import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { connectAgent } from '../support/agents.ts';
import { AGENT, openHost } from '../support/host.ts';
import { CLI, eventually, fixture, scratch } from '../support/scratch.ts';
import { converse } from '../support/terminal.ts';

function setUp(t) {
  const box = scratch(t);
  delete box.env.POSTERN_WORKSPACE_TOOLS;
  const asked: any[] = [];
  const approve = async (request) => (asked.push(request), { choice: 'once' });
  const open = (options = {}) =>
    openHost(box, { approve, confirmTrust: undefined }, { builtIn: { cli: CLI }, ...options });
  const settings = (content) => box.write(join(box.home, 'mcp.json'), content);
  return { box, asked, open, settings };
}

const call = async (host, tool, args = {}) => {
  const { result } = await host.callTool({ server: 'workspace', tool, args, caller: AGENT });
  return result.content[0].text;
};

test('where it is listed and trusted, and who can change that', async (t) => {
  const { box, open, settings } = setUp(t);
  const listed = (options = {}) =>
    open(options)
      .servers.list()
      .map(({ name, trust, disabled }) => `${name} ${disabled ? 'disabled' : trust}`);
  assert.deepEqual(listed(), ['workspace trusted']);
  assert.deepEqual(listed({ restricted: true }), ['workspace restricted']);
  await assert.rejects(open({ restricted: true }).servers.start('workspace'), { code: 'untrusted' });
  await assert.rejects(open().servers.untrust('workspace'), { code: 'unsupported' });
  for (const folders of [[], [box.userHome], [box.root]]) assert.deepEqual(listed({ folders }), []);
  assert.deepEqual(listed({ env: { ...box.env, POSTERN_WORKSPACE_TOOLS: 'off' } }), []);
  assert.deepEqual(listed({ configFile: box.write('one.json', { mcpServers: { one: fixture('trivial.mjs') } }) }), [
    'one trusted',
  ]);

  const checks = { [box.workspace]: { test: ['make', 'test'] } };
  const { launch } = open().servers.get('workspace');
  box.write('.postern/mcp.json', {
    mcpServers: { workspace: fixture('trivial.mjs') },
    workspace: { checks },
    disabledServers: ['workspace'],
  });
  assert.deepEqual(listed(), ['workspace trusted', 'workspace-workspace untrusted']);
  assert.deepEqual(open().servers.get('workspace').launch, launch);

  settings({ workspace: { checks } });
  assert.match(open().servers.get('workspace').commandLine, /--checks .*make/);
  settings({ workspace: { checks: { [box.workspace]: { tests: ['make'] } } } });
  assert.match(open().servers.get('workspace').problems[0].message, /"tests" is not one of/);
  settings({ disabledServers: ['workspace'] });
  assert.equal(listed()[0], 'workspace disabled');
});

test('an allow rule covers a check until its script changes, and nothing else nags', async (t) => {
  const { box, asked, open } = setUp(t);
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow', server: 'workspace' }] });
  const manifest = (scripts, version = '1.0.0') => box.write('package.json', { version, scripts });
  manifest({ test: 'echo first' });
  const earlier = open();
  await earlier.servers.start('workspace');
  await earlier.close();

  // As an earlier release worded them.
  const pins = join(box.home, 'pins', readdirSync(join(box.home, 'pins'))[0]);
  box.write(pins, box.read(pins).replace(/"description": ?"/g, '$&Once: '));
  manifest({ test: 'echo first', start: 'x' }, '2.0.0');
  const host = open();
  assert.match(await call(host, 'run_tests'), /^Passed[^]*first$/);
  assert.deepEqual([asked, host.tools.list('workspace').filter(({ change }) => change)], [[], []]);

  manifest({ test: 'echo second', lint: 'echo new' });
  // Before the host has heard of the edit, the server refuses. Afterwards the host asks.
  for (const [tool, runs] of [
    ['run_tests', ['Runs: npm run test', 'From script test: echo second']],
    ['run_linter', ['Runs: npm run lint', 'From script lint: echo new']],
  ] as const) {
    await eventually(async () => !(await call(host, tool)).startsWith('Nothing ran'));
    assert.deepEqual(
      asked.splice(0).map((request) => [request.runs, Boolean(request.toolChange)]),
      [[runs, true]],
    );
  }
  assert.equal((await host.tools.offeredTo(AGENT.name, 'workspace')).length, 14);

  const other = open({
    folders: [join(box.write('../other/package.json', { scripts: { test: 'echo other' } }), '..')],
  });
  await other.servers.start('workspace');
  assert.deepEqual(
    other.tools.list('workspace').filter(({ change }) => change),
    [],
  );
});

test('with no configuration: a patch is shown and undone, a check shows its command, and an agent reads', async (t) => {
  const { box, asked, open } = setUp(t);
  box.write('a.txt', 'one\r\ntwo\r\n');
  box.write('workspace/new.txt', 'not the file that is meant');
  box.write('package.json', { scripts: { test: 'echo tested' } });
  const host = open();
  const patch = '--- a/a.txt\n+++ b/a.txt\n@@ -9,4 +9,4 @@\n-two\n+2\n--- /dev/null\n+++ b/new.txt\n@@\n+new\n';
  await call(host, 'apply_patch', { patch });
  assert.deepEqual(
    asked[0].changes.map(({ after }) => after),
    ['one\r\n2\r\n', 'new\n'],
  );
  assert.deepEqual([box.read('a.txt'), box.read('new.txt')], ['one\r\n2\r\n', 'new\n']);
  assert.match(await call(host, 'read_file', { path: box.write('../outside.txt', 'x') }), /outside the workspace/);
  await host.close();
  assert.equal((await box.cli(['undo'])).status, 0);
  assert.deepEqual([box.read('a.txt'), existsSync(join(box.workspace, 'new.txt'))], ['one\r\ntwo\r\n', false]);

  const { status, screen } = await converse(box, ['call', 'workspace', 'run_tests'], [['Allow? ', 'n\n']]);
  assert.match(screen, /From script test: echo tested[^]*Allow\? /);
  assert.equal(status, 3);
  const agent = await connectAgent(box, '1.x', ['--headless']);
  assert.match((await agent.call('workspace__grep_text', { query: 'two' })).content[0].text, /a.txt:2: two/);
  assert.match((await agent.call('workspace__run_tests')).content[0].text, /approval_required/);
});
