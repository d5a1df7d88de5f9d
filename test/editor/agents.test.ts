import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before, test } from 'node:test';
import { CLIENTS, connectAgent, refusalOf } from '../support/agents.ts';
import { TOKEN } from '../support/config.ts';
import { beginSession, startGateway } from '../support/httpGateway.ts';
import { reader, recorder } from '../support/recorder.ts';
import { eventually, filesystem, fixture, scratch } from '../support/scratch.ts';
import { openEditor, PATIENCE_MS, type TestEditor, waitForText } from './editor.ts';
import { reviewPage, watchPageFaults } from './pageChecks.ts';

const box = scratch();
const at = (name: string) => join(box.workspace, name);
const lab = recorder(box, [reader('peek'), reader('private')]);
const cursorFile = join(box.userHome, '.cursor/mcp.json');
const cursorText = `{
  // my key is ${TOKEN}
  "mcpServers": {
    "lab": ${JSON.stringify({ ...lab.entry, env: { API_TOKEN: TOKEN } })},
    "odd": { "command": "odd", "futureSetting": true }
  }
}
`;
let editor: TestEditor;

before(async () => {
  box.servers({ files: filesystem(box.workspace), asker: fixture('asker.mjs') });
  box.write(cursorFile, cursorText);
  for (const server of ['files', 'asker', 'lab']) await box.cli(['trust', server, '--yes']);
  editor = await openEditor(box, { settings: { 'chat.disableAIFeatures': false } });
  await eventually(() => existsSync(join(box.home, 'bin/postern')), PATIENCE_MS);
});
afterEach(async (t: any) => {
  if (!t.passed) await editor.screenshot(`failed-agents-${t.name.slice(0, 20).replace(/\W/g, '-')}`);
});
after(() => box.remove());

/** An outside agent, whose environment has neither Node nor POSTERN_HOME. */
const outside = (kind, caller, launch = {}) =>
  connectAgent(box, kind, [], {
    command: join(box.home, 'bin/postern'),
    args: ['gateway', '--as', caller],
    env: { PATH: join(box.root, 'nothing'), HOME: box.userHome, POSTERN_WORKSPACE_TOOLS: 'off' },
    ...launch,
  });

async function answer(caller: string, file: string, button: 'Deny' | 'Allow Once') {
  const page = await editor.webview('Approve');
  const text = await waitForText(() => page.locator('body').innerText(), file);
  assert.ok(text.includes(caller), text);
  await page.getByRole('button', { name: button, exact: true }).click();
  await editor.page.locator('.tab', { hasText: 'Approve' }).waitFor({ state: 'hidden' });
}

/** `write` resolves to the text of a result. */
async function denyThenAllow(caller: string, write: (args: object) => Promise<string>) {
  const [denied, allowed] = [`${caller}-denied.txt`, `${caller}-allowed.txt`];
  const refusal = write({ path: at(denied), content: 'no' });
  await answer(caller, denied, 'Deny');
  assert.match(await refusal, /"code":"denied"/);
  const done = write({ path: at(allowed), content: 'yes' });
  await answer(caller, allowed, 'Allow Once');
  assert.match(await done, /Successfully wrote/);
  assert.deepEqual([existsSync(at(denied)), box.read(allowed)], [false, 'yes']);
}

test("the editor's own MCP client gets the gateway with no set-up, and deny and allow take effect", async () => {
  const name = await eventually(async () => {
    await editor.command('workbench.mcp.startServer', '*', { waitForLiveTools: true });
    return editor.evaluate(
      ({ vscode }) => vscode.lm.tools.find((tool) => tool.name.endsWith('files__write_file'))?.name,
    );
  }, PATIENCE_MS);
  await denyThenAllow('vscode', async (input) => {
    const result = editor.evaluate(
      async ({ vscode }, [tool, args]) => {
        const { content } = await vscode.lm.invokeTool(tool, { input: args, toolInvocationToken: undefined });
        return content.map((part: any) => part.value).join('');
      },
      [name, input],
    );
    // The editor asks too, because the tool is listed as what it is.
    await editor.answerDialog(/^\s*(Yes|Allow|Continue)/);
    return result.catch((error) => error.message);
  });
  await editor.command('postern.agents.focus');
  await editor.tree('Connected Agents', 'vscode [2 calls]');
});

test('the official clients come through the launcher, answer a question, and outlast a reload', async () => {
  const agents = await Promise.all(CLIENTS.map((kind, index) => outside(kind, `sdk${index}`)));
  for (const [index, { call }] of agents.entries()) {
    await denyThenAllow(`sdk${index}`, async (args) => (await call('files__write_file', args)).content[0].text);
  }
  await editor.tree('Connected Agents', 'sdk2 [2 calls]');
  await editor.clickRow('Connected Agents', 'sdk1');
  await editor.tree('History', 'sdk1');
  await editor.tooltip('Connected Agents', 'sdk2');
  await editor.screenshot('agents-tooltip');

  const requestedSchema = { type: 'object', properties: { city: { type: 'string' } } };
  const asked = agents[2].call('asker__ask', { message: 'Where to?', requestedSchema });
  const question = await editor.webview('Question');
  await question.getByRole('textbox').first().fill('Oslo');
  await question.getByRole('button', { name: 'Accept', exact: true }).click();
  assert.match((await asked).content[0].text, /"accept".*Oslo/);

  const cut = agents[0].call('files__write_file', { path: at('cut.txt'), content: '' });
  await editor.webview('Approve');
  await editor.reload();
  assert.equal(refusalOf(await cut).code, 'outcome_unknown');
  for (const [index, { call, names }] of agents.entries()) {
    // On a slow machine the relay hosts the servers itself for a while, and moves at the agent's next request.
    await eventually(
      async () => (await names()) && (await editor.tree('Connected Agents')).includes(`sdk${index}`),
      PATIENCE_MS,
    );
    const done = call('files__write_file', { path: at(`after${index}.txt`), content: 'back' });
    await answer(`sdk${index}`, `after${index}.txt`, 'Allow Once');
    assert.ok(!(await done).isError);
  }
  assert.equal(existsSync(at('cut.txt')), false);

  const limit = (value) =>
    editor.evaluate(
      ({ vscode }, tools) => vscode.workspace.getConfiguration('postern.gateway').update('maxTools', tools, true),
      value,
    );
  agents[0].heard.length = 0;
  await limit(3);
  await eventually(() => agents[0].heard.length > 0);
  assert.deepEqual(await agents[0].names(), ['search_tools', 'call_tool', 'read_result', 'propose_plan', 'end_plan']);
  await limit(undefined);
  await Promise.all(agents.map(({ client }) => client.close()));
});

test('a plan is countered, narrowed, kept to, revoked, reviewed and undone', async () => {
  const faults = watchPageFaults(editor);
  const { call, client } = await outside('2.x', 'planner');
  const goal = 'Rewrite the notes <img src=x> [here](command:x)';
  const propose = async (paths) => {
    const terms = { goal, tools: ['files__write_file', 'files__move_file', 'asker__ask'], paths };
    return JSON.parse((await call('propose_plan', terms, { timeout: 4 * PATIENCE_MS })).content[0].text);
  };
  const write = (path, content) => call('files__write_file', { path: at(path), content });
  const tabClosed = () => editor.page.locator('.tab', { hasText: 'Approve' }).waitFor({ state: 'hidden' });
  box.write('notes/kept/a.md', 'one\ntwo\n');

  const countered = propose(['~']);
  let page = await editor.webview('Approve a plan', 'h1');
  await page.getByText('holds your whole home folder').waitFor();
  await page.getByRole('button', { name: 'Counter-propose' }).click();
  await page.getByRole('textbox', { name: 'Message to the agent' }).fill('Only the notes');
  await page.getByRole('button', { name: 'Send Counter-Proposal' }).click();
  assert.equal((await countered).message, 'Only the notes');
  await tabClosed();

  const approved = propose(['notes']);
  page = await editor.webview('Approve a plan', 'h1');
  await page.getByText(goal).waitFor();
  await editor.page.locator('.statusbar-item', { hasText: '1 to approve' }).waitFor();
  await page.getByRole('button', { name: 'Approve Plan', disabled: false }).waitFor();
  await reviewPage(editor, page, 'plan-proposal');
  await page.getByRole('button', { name: 'Narrow the plan' }).click();
  await page.getByRole('checkbox', { name: 'move_file on files' }).click();
  const narrowTo = async (paths) => {
    await page.getByRole('textbox', { name: 'Paths' }).fill(paths);
    await page.getByRole('button', { name: 'Approve as Narrowed' }).click();
  };
  await narrowTo('notes/..');
  await page.getByRole('alert').getByText('did not ask for the path').waitFor();
  await editor.screenshot('plan-narrowing');
  await narrowTo('notes/kept');
  const { tools, paths } = (await approved).plan;
  assert.deepEqual([tools, paths], [['files__write_file', 'asker__ask'], ['notes/kept']]);
  await tabClosed();

  assert.ok(!(await write('notes/kept/a.md', 'one\n2\n')).isError);
  assert.ok(!(await write('notes/kept/b.md', 'new\n')).isError);
  const stray = write('notes/c.md', 'stray');
  await answer('planner', 'notes/c.md is not in its paths', 'Deny');
  assert.equal(refusalOf(await stray).code, 'denied');

  await editor.command('postern.rules.focus');
  await editor.rowAction('Rules', /Rewrite the notes/, 'Revoke Plan');
  const toast = await editor.notification('2 of 30 calls used, 2 files changed');
  await toast.getByRole('button', { name: 'Review Changes' }).click();
  page = await editor.webview('Plan report', 'h1');
  const text = await waitForText(() => page.locator('main').innerText(), 'The plan was revoked');
  assert.match(text, /Refused write_file on files[^]*notes\/kept\/a\.md[^]*two[^]*notes\/kept\/b\.md/);
  await reviewPage(editor, page, 'plan-report');
  await page.getByRole('button', { name: 'Undo All' }).click();
  await editor.answerDialog('Undo');
  await page.getByText('All of it has been undone').waitFor();
  assert.deepEqual([box.read('notes/kept/a.md'), existsSync(at('notes/kept/b.md'))], ['one\ntwo\n', false]);
  assert.deepEqual(faults, []);
  await editor.command('workbench.action.closeAllEditors');
  await client.close();
});

test('connecting an agent shows no token, moves its server with all it had, and can be undone', async () => {
  await editor.command('postern.switchToolOff', { server: 'lab', tool: 'private' });
  const review = async () => {
    await editor.palette('Postern: Connect an Agent…');
    await editor.pick('Cursor');
    await editor.quickInput.getByText('futureSetting').waitFor();
    await editor.screenshot('agents-moves');
    await editor.quickInput.getByRole('button', { name: 'OK' }).click();
    await editor.quickInput.getByText('Moves 1 server').waitFor();
  };
  await review();
  const texts = await editor.evaluate(({ vscode }) =>
    vscode.workspace.textDocuments.map((text) => text.getText()).join(),
  );
  assert.ok(texts.includes('--any-window') && !texts.includes(TOKEN));
  await editor.screenshots('agents-diff');
  await editor.pick('Cancel');
  assert.equal(box.read(cursorFile), cursorText);

  await review();
  await editor.pick('Apply');
  await editor.notification('direct calls to odd still bypass');
  const { mcpServers } = JSON.parse(box.read(cursorFile).replace(/\/\/ my key.*/, ''));
  assert.deepEqual(Object.keys(mcpServers), ['odd', 'postern']);
  assert.ok(!box.read(join(box.home, 'mcp.json')).includes(TOKEN));

  const cursor = await outside('2.x', 'cursor', { ...mcpServers.postern, cwd: '/' });
  assert.deepEqual(
    (await cursor.names()).filter((name) => name.startsWith('lab')),
    ['lab__peek'],
  );
  // The server echoes the variable, and what comes back is masked only if it is the token.
  assert.match((await cursor.call('lab__peek', { variable: 'API_TOKEN' })).content[0].text, /masked-by-postern/);

  assert.equal(await editor.dialog.count(), 0);
  await editor.palette('Postern: Disconnect an Agent…');
  await editor.pick('Cursor');
  await editor.pick('Apply');
  await editor.notification('Cursor is disconnected');
  assert.equal(box.read(cursorFile), cursorText);
  assert.ok(!box.read(join(box.home, 'mcp.json')).includes('lab'));
});

test('a closed window leaves no door, and the launcher works with the extension gone', async () => {
  await editor.closeWindow();
  await eventually(() => readdirSync(join(box.home, 'windows')).length === 0, PATIENCE_MS);
  rmSync(join(editor.profile, 'extensions'), { recursive: true });
  const { call } = await outside('1.x', 'late');
  const refusal = refusalOf(await call('files__write_file', { path: at('late.txt'), content: '' }));
  assert.equal(refusal.code, 'approval_required');
});

test("a shared gateway runs on the editor's Node too, and complains of nothing", async () => {
  const { token } = (await box.cli(['token', 'add', 'shared', '--json'])).json;
  const start = (words) => spawn(join(box.home, 'bin/postern'), words, { cwd: box.workspace, env: box.env });
  const { url, child, exited, log } = await startGateway({ ...box, start });
  await beginSession(url, token);
  child.kill();
  assert.equal(await exited, 0);
  assert.match(log(), /^postern: Stopping\..*\n$/);
});
