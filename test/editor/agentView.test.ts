import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import type { Frame } from 'playwright-core';
import { modelEndpoint } from '../support/modelEndpoint.ts';
import { eventually, fixture, ROOT, scratch } from '../support/scratch.ts';
import { openEditor, PATIENCE_MS, waitForText } from './editor.ts';
import { reviewPage, watchPageFaults } from './pageChecks.ts';

const KEY = 'typed-key-0123456789';
const VARIABLE_KEY = 'variable-key-0123456789';
const PATCH = `--- a/src/slug.js\n+++ b/src/slug.js\n@@\n-  return title.toLowerCase().replace(' ', '-');\n+  return title.toLowerCase().replaceAll(' ', '-');\n`;
const call = (tool, reason, args = {}) => ({ name: `workspace__${tool}`, args: { ...args, _reason: reason } });

test('the Agent view', async (t) => {
  const box = scratch(t);
  cpSync(join(ROOT, 'scripts/demo'), box.workspace, { recursive: true });
  const script: object[] = [];
  const local = await modelEndpoint(t, () => script.shift());
  const claude = await modelEndpoint(t, () => script.shift(), { api: 'anthropic' });
  box.write('.postern/models.json', { version: 1, endpoints: [local.settings], chosen: local.settings });
  box.write('.vscode/settings.json', { 'postern.agent.maxSteps': 1 });
  box.servers({ modern: fixture('wire/stdio.mjs', '{"revision":"2026-07-28"}') });
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow', server: 'modern' }] });
  const editor = await openEditor(box, {
    restricted: true,
    // Else a diff would start the JavaScript language server.
    settings: { 'files.associations': { '*.js': 'plaintext' } },
    extensions: [join(ROOT, 'test/fixtures/modelProvider')],
    env: { POSTERN_WORKSPACE_TOOLS: 'on', MY_KEY: VARIABLE_KEY, OPENAI_API_KEY: 'for-openai-alone' },
  });
  const { keyboard, mouse } = editor.page;
  const faults = watchPageFaults(editor);

  let view: Frame;
  const show = async () => {
    await editor.command('postern.showAgent');
    view = await editor.webview('Built-in Agent', 'footer');
  };
  const sees = (wanted, part = 'main') => waitForText(() => view.locator(part).innerText(), wanted);
  const button = (name) => view.getByRole('button', { name });
  const input = () => view.getByRole('textbox', { name: 'Message' });
  const card = (tool) => view.getByRole('group', { name: tool }).last();
  const idle = () => button('Send').waitFor();
  const say = async (text, ...turns) => {
    await idle();
    script.push(...turns);
    await input().fill(text);
    await view.locator('button[aria-label^=Send]:enabled').waitFor();
    await input().press('Enter');
  };
  /** Answers an input box once it asks this. */
  const answer = async (question, text) => {
    await editor.quickInput.getByText(question).waitFor();
    await editor.input(text);
  };

  const widen = async (width) => {
    const { x, y, width: now } = (await editor.page.locator('.part.sidebar').boundingBox())!;
    await mouse.move(x + now, y + 300);
    await mouse.down();
    await mouse.move(x + width, y + 300);
    await mouse.up();
    await mouse.move(x + width + 50, y);
    await eventually(() => view.evaluate((wanted) => Math.abs(innerWidth - wanted) < 5, width), PATIENCE_MS);
  };
  /** Each step builds on the last, so a failure ends the test. */
  const step = async (name, body) => {
    let passed = false;
    await t.test(name, () => body().then(() => (passed = true)));
    if (!passed) await editor.screenshot('agent-at-failure');
    assert.ok(passed, name);
  };

  await step('in Restricted Mode it says what is missing, and the workspace has chosen no model', async () => {
    await show();
    await sees(/Give the agent a task[^]*Choose Model[^]*In Restricted Mode the agent has only your own servers/);
    await eventually(() => view.evaluate(() => innerHeight > 350), PATIENCE_MS);
  });

  await step('the first message asks for a model, and a typed key goes to its endpoint alone', async () => {
    await say('Hello', { text: 'Hello to you.' });
    await editor.pick(/Add an OpenAI-Compatible Endpoint/);
    await answer('The base URL', 'localhost');
    await answer('not an http or https address', `${local.url}/chat/completions`);
    await editor.pick('Enter a Key…');
    await answer('The API key', ` ${KEY} `);
    await editor.pick('scripted');
    await answer('context window', '64k');
    await sees('Hello to you.');
    await idle();
    const [{ headers, body, tools }] = local.requests;
    assert.deepEqual([headers.authorization, body.model], [`Bearer ${KEY}`, 'scripted']);
    assert.ok(!tools.some((name) => /^(workspace|modern)__/.test(name)));
    const saved = { api: 'openai', url: local.url, model: 'scripted', contextTokens: 64_000 };
    assert.deepEqual(JSON.parse(box.read(join(box.home, 'models.json'))), {
      version: 1,
      endpoints: [saved],
      chosen: saved,
    });
    assert.equal(await input().inputValue(), '');
    await view.locator('vscode-text-area:focus').waitFor();
  });

  await step('a task runs under one approved plan, with a card for each call', async () => {
    await editor.trustWorkspace();
    await editor.command('postern.newTask');
    await sees(/Earlier Tasks\s+Hello/i);
    await widen(420);
    const plan = {
      goal: 'Replace every space in a slug, then run the tests',
      tools: ['workspace__apply_patch', 'workspace__run_tests'],
      paths: ['src'],
      calls: 4,
      _reason: 'One edit, then the tests',
    };
    await say(
      'Titles of three words get a wrong slug. Fix it.',
      { calls: [call('read_file', 'See how a slug is made', { path: 'src/slug.js' })] },
      { text: '`replace` changes only the **first** space.', calls: [{ name: 'propose_plan', args: plan }] },
      { calls: [call('apply_patch', 'Replace every space', { patch: PATCH }), call('run_tests', 'Check the fix')] },
      { text: "Fixed, and both tests pass:\n\n```js\nreplaceAll(' ', '-')\n```" },
    );
    await card('propose_plan').getByRole('button', { name: 'Review' }).click();
    await (await editor.webview('Approve a plan')).getByRole('button', { name: /^Approve/ }).click();
    await sees('both tests pass');
    await idle();
    await sees(/1 file changed · 1 check passed · 4 steps · [\d.]+K tokens/, 'footer');
    assert.match(box.read('src/slug.js'), /replaceAll/);
    assert.match(await card('apply_patch').innerText(), /Replace every space\s+Allowed · Inside the approved plan/);
  });

  await step('cards link to the plan, the changes and the frames', async () => {
    await card('propose_plan').getByRole('button', { name: 'Show plan' }).click();
    const report = await editor.webview('Plan report');
    await waitForText(() => report.locator('body').innerText(), 'slug.js');
    await editor.command('notifications.clearAll');
    await editor.screenshot('agent-task');
    await editor.command('workbench.action.closeAllEditors');
    await card('apply_patch').getByRole('button', { name: 'Show changes' }).click();
    await editor.page.locator('.tab', { hasText: /slug\.js \(/ }).waitFor();

    await card('read_file').getByRole('button', { expanded: false }).press('Enter');
    await waitForText(() => card('read_file').getByRole('group', { name: 'Result' }).innerText(), 'function slug');
    await card('read_file').getByRole('button', { name: 'Show frames' }).press('Enter');
    const inspector = await editor.webview('MCP Inspector');
    // A page that has just loaded may list all frames before its filter comes.
    await waitForText(() => inspector.locator('body').innerText(), /^(?![^]*apply_patch)[^]*read_file/);
    await editor.command('workbench.action.closePanel');
    await button(/1 file changed/).press('Enter');
    await sees(/src\/slug\.js\s+run_tests Passed/, 'footer');
    await widen(220);
    await reviewPage(editor, view, 'agent');
    await widen(300);
  });

  await step("a call can be denied, and a model's words stay text while they stream", async () => {
    const words =
      '<b>bold</b> [run](command:workbench.action.closeWindow) ![x](http://127.0.0.1:1/x.png)\n\n- one\n- two ';
    await say(
      'Now branch.',
      { calls: [call('create_branch', 'As asked', { name: 'fix' })] },
      { text: words, stall: true },
    );
    await sees('Waiting for your approval');
    await (await editor.webview('Approve a tool call')).getByRole('button', { name: 'Deny', exact: true }).click();
    await sees(/Refused[^]*<b>bold<\/b> \[run\]\(command:[^]*two/);
    assert.equal(await view.locator('main :is(img, b, a[href^=command])').count(), 0);
    assert.match(local.requests.at(-1).messages.at(-1).text, /denied/);
    await button('Stop').click();
    await sees('The task was stopped.');
  });

  await step('a task comes back after a reload, reports a failure and can be resumed', async () => {
    script.push({ text: 'Still thinking ', stall: true });
    await button('Resume').click();
    await sees('Still thinking');
    await editor.reload();
    await show();
    await sees(/Fix it\.[^]*both tests pass[^]*(window closed|interrupted)/);
    await sees('1 file changed', 'footer');
    script.push({ status: 401, message: `No such key: ${KEY}` }, { text: 'Nothing is left to do.' });
    await button('Resume').click();
    assert.ok(!(await sees(/answered 401: No such key.*\s+Check the key/)).includes(KEY));
    await button('Resume').click();
    await sees('Nothing is left to do.');
    await idle();
    assert.match(JSON.stringify(local.requests.at(-1).messages), /Titles of three words/);
  });

  await step("the editor's model starts from a prompt in the tree, takes a resource and calls a tool", async () => {
    await editor.command('parrots.offer');
    await editor.command('parrots.script', [
      { text: 'Half an ', error: 'The connection was reset' },
      { calls: [call('list_files', 'Find the tests', { path: 'test' })] },
      { text: 'They are covered.' },
    ]);
    await eventually(
      () => editor.evaluate(async ({ vscode }) => (await vscode.lm.selectChatModels()).length),
      PATIENCE_MS,
    );
    await button(/scripted/).click();
    await editor.pick('Kea');
    await button(/Kea/).waitFor();

    await editor.command('postern.servers.focus');
    await editor.expand('Servers', 'workspace');
    await editor.collapse('Servers', 'Tools');
    await editor.expand('Servers', 'Prompts');
    await editor.rowAction('Servers', 'write_tests', 'Start Agent Task from Prompt');
    await answer('The file to test', 'src/missing.js');
    view = await editor.webview('Built-in Agent', '.chip');
    await say('Keep it short.');
    await sees(/missing\.js/, 'footer');
    assert.equal(await input().inputValue(), 'Keep it short.');

    await button("Use a Server's Prompt").press('Enter');
    await editor.pick('write_tests');
    await answer('The file to test', 'src/slug.js');
    await view.locator('.chip[title*="slug.js"]').waitFor();
    await button('Attach Resource').press('Enter');
    await editor.pick('README.md');
    await button('Remove README.md').waitFor();
    await view.locator('vscode-text-area:focus').waitFor();
    await keyboard.press('Enter');
    assert.doesNotMatch(
      await sees(/Kea failed: The connection was reset[^]*Find the tests[^]*They are covered\./),
      /Half an/,
    );
    await idle();
    assert.equal(await view.locator('.chip').count(), 0);

    const { model, texts, tools, calls, results } = (await editor.command('parrots.requests')).at(-1);
    assert.equal(model, 'kea');
    assert.match(texts.join('\n'), /Attached: .*README\.md[^]*Write tests for this file[^]*Keep it short\./);
    assert.ok(tools.includes('workspace__list_files'));
    const { callId } = calls.find(({ name }) => name === 'workspace__list_files');
    assert.match(results.find((result) => result.callId === callId).text, /slug\.test\.js/);
  });

  await step("Anthropic takes its key from the environment, and answers a server's request too", async () => {
    await button(/Kea/).click();
    await editor.quickInput.getByText('Macaw').waitFor();
    await editor.pick(/Add Anthropic/);
    await answer('The base URL', claude.url);
    await editor.pick('Use an Environment Variable…');
    await answer("The variable's name", 'MY_KEY');
    await editor.pick('Another…');
    await answer("Type the model's name", 'claude');
    await answer('context window', '200,000');
    await button(/claude/).waitFor();

    script.push({ text: 'A cracker.' });
    await editor.trust('modern');
    const params = { messages: [{ role: 'user', content: { type: 'text', text: 'Polly' } }], maxTokens: 50 };
    const sampled = editor.callTool('modern', 'ask', { method: 'sampling/createMessage', params });
    await (
      await editor.notification('1 message to claude at 127.0.0.1')
    )
      .getByRole('button', { name: 'Allow' })
      .click();
    assert.equal(JSON.parse((await sampled).content[0].text).content.text, 'A cracker.');
    assert.equal(claude.requests[0].headers['x-api-key'], VARIABLE_KEY);
  });

  await step('an earlier task opens, and a removed endpoint is no longer the model', async () => {
    const picking = editor.command('postern.showTasks');
    await editor.pick(/^Titles of three words/);
    await picking;
    await sees('Nothing is left to do.');

    await button(/claude/).click();
    const row = editor.quickInput.locator('.monaco-list-row', { hasText: 'claude' });
    await editor.quickInput.getByText('Kea').waitFor();
    await row.getByRole('button', { name: 'Remove' }).click();
    await row.waitFor({ state: 'hidden' });
    await editor.quickInput.getByText('scripted').waitFor();
    await editor.screenshot('agent-models');
    await editor.command('workbench.action.closeQuickOpen');
    await sees('Choose Model', 'footer');
  });

  await step('an endpoint is edited and keeps its key, and the task in sight is deleted', async () => {
    const rowButton = async (text, name) => {
      const row = editor.quickInput.locator('.monaco-list-row', { hasText: text });
      await row.getByRole('button', { name, includeHidden: true }).dispatchEvent('click');
    };
    await button('Choose Model').click();
    await editor.quickInput.getByText('Kea').waitFor();
    await rowButton('scripted', 'Change Address');
    await answer('The base URL', local.url);
    await editor.pick('Use the Key for This Address');
    await editor.pick('scripted');
    await answer('context window', '128k');
    await view.locator('vscode-text-area:focus').waitFor();
    await sees('scripted', 'footer');
    const { endpoints } = JSON.parse(box.read(join(box.home, 'models.json')));
    assert.deepEqual(endpoints, [{ ...local.settings, contextTokens: 128_000 }]);

    void editor.command('postern.showTasks');
    await rowButton('Titles of three words', 'Delete');
    await editor.answerDialog('Delete');
    await sees(/^(?![^]*Titles of three words)[^]*Earlier Tasks[^]*Hello/i);
    assert.deepEqual(faults, []);
  });
});
