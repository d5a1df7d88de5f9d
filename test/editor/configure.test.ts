import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { configBox } from '../support/config.ts';
import { eventually, everything } from '../support/scratch.ts';
import { openEditor, waitForText } from './editor.ts';

test('configuring servers in the editor', async (t) => {
  const box = configBox(t);
  const cursorFile = box.writeUser('.cursor/mcp.json', { mcpServers: { notes: { command: 'notes-server' } } });
  const cursorText = box.read(cursorFile);
  box.write('.postern/mcp.json', '{\n  // Shared with the team\n  "mcpServers": {}\n}\n');
  box.write('.vscode/settings.json', { 'postern.sources.disabled': ['cursor'] });
  const editor = await openEditor(box);
  const ask = (text) => waitForText(() => editor.quickInput.innerText(), text);
  const keyOf = async (server) => JSON.parse((await editor.callTool(server, 'get-env')).content[0].text).API_KEY;
  const lacks = (text) => eventually(async () => !(await editor.tree('Servers')).includes(text));

  await t.test("other hosts' servers show, whatever the workspace's settings say, and follow their files", async () => {
    await editor.tree('Servers', /notes \[.*Cursor/);
    box.write(join(editor.profile, 'data/User/mcp.json'), { servers: { builtin: { command: 'builtin-server' } } });
    await editor.tree('Servers', /builtin \[.*VS Code/);
  });

  await t.test('Add Server takes a snippet, stores its secret and shows its tools', async () => {
    const entry = JSON.stringify({ ...everything(), env: { API_KEY: 'first-secret-value' } });
    const adding = editor.command('postern.addServer');
    await ask('README');
    await editor.quickInput.locator('input[type=text]').fill('cd x && npm start');
    await ask('needs a shell');
    await editor.page.evaluate((text) => navigator.clipboard.writeText(text), `{\n// a comment\n"demo": ${entry}\n}`);
    await editor.page.keyboard.press('ControlOrMeta+A');
    await editor.page.keyboard.press('ControlOrMeta+V');
    await ask('README');
    await editor.page.keyboard.press('Enter');
    await ask('Name the server');
    await editor.page.keyboard.press('Enter');
    await ask('in every workspace');
    await editor.screenshot('configure-target');
    await editor.pick('Workspace');
    await ask('Secret Storage');
    await editor.screenshot('configure-secret');
    await editor.pick('Keep in Secret Storage');
    await editor.answerDialog('Trust and Start');
    await adding;
    await editor.tree('Servers', 'echo');
    await editor.screenshot('configure-added');
    assert.match(box.read('.postern/mcp.json'), /Shared with the team.*"API_KEY": "\$\{input:demo-api-key\}"/s);
    assert.equal(existsSync(join(box.home, 'secrets.json')), false);
    await editor.collapse('Servers', 'demo');
  });

  await t.test('an input can be changed, and is asked for again once forgotten', async () => {
    // Secrets are masked in results, so a plain input shows what the server got.
    box.write('.vscode/mcp.json', {
      servers: { region: { ...everything(), env: { API_KEY: 'in ${input:region}' } } },
      inputs: [{ id: 'region', type: 'pickString', description: 'Region', options: ['eu', 'us'] }],
    });
    await editor.tree('Servers', 'region');
    const trusting = editor.trust('region');
    await editor.pick('eu');
    await trusting;
    assert.equal(await keyOf('region'), 'in eu');
    const editing = editor.command('postern.editInputs', { server: 'region' });
    await editor.pick('Region');
    await editor.pick('us');
    await editing;
    assert.equal(await keyOf('region'), 'in us');

    await editor.rowMenu('Servers', 'demo', 'Edit Stored Inputs…');
    assert.doesNotMatch(await ask('••••'), /first-secret/);
    await editor.pick('Forget All');
    await editor.tree('Servers', /demo \[stopped/i);
    const starting = editor.command('postern.startServer', { server: 'demo' });
    await editor.quickInput.locator('input[type=password]').waitFor();
    await editor.input('second-secret-value');
    assert.equal(await starting, true);
  });

  await t.test('disable, duplicate and remove', async () => {
    await editor.rowMenu('Servers', 'notes', 'Disable Server');
    await editor.tree('Servers', /notes \[disabled/i);
    await editor.rowMenu('Servers', 'notes', 'Enable Server');
    await editor.tree('Servers', /notes \[(?!disabled)/i);
    assert.equal(box.read(cursorFile), cursorText);

    const copying = editor.command('postern.duplicateServer', { server: 'demo' });
    await ask('Name the server');
    await editor.input('copy');
    await copying;
    await editor.cursorAt(/^\s*"copy": \{$/);
    assert.equal((await editor.activeDocument()).language, 'jsonc');
    await editor.rowMenu('Servers', 'copy', 'Remove Server');
    await editor.answerDialog('Remove');
    await lacks('copy');
    assert.deepEqual(box.named().copy, undefined);
  });

  await t.test("problems and the schema's findings are in the Problems view", async () => {
    box.write('.postern/mcp.json', '{ "mcpServers": {\n"bad": {\n"command": "npx -y pkg",\n"framing": "lines" } } }');
    const problems = () =>
      editor.evaluate(({ vscode }) =>
        vscode.languages
          .getDiagnostics()
          .flatMap(([, found]) =>
            found.map(({ source, range, message }) => `${source} ${range.start.line + 1} ${message}`),
          )
          .join('\n'),
      );
    await waitForText(problems, 'Postern 3 bad: "command" holds a whole command line');
    await waitForText(problems, /4 Value is not accepted/);
    await eventually(async () => (await problems()).match(/^\S+ 4 /gm)?.length === 1);
    await editor.command('workbench.actions.view.problems');
    await editor.screenshots('configure-problems');
    box.servers({});
    await eventually(async () => (await problems()) === '');
    await editor.command('workbench.action.closePanel');
  });

  await t.test('a source is switched off by the picker or the setting', async () => {
    const choosing = editor.command('postern.chooseSources');
    await editor.pick('Cursor');
    await editor.screenshot('configure-sources');
    await editor.quickInput.getByRole('button', { name: 'OK' }).click();
    await choosing;
    await lacks('notes');
    assert.deepEqual(JSON.parse(box.read(join(box.home, 'mcp.json'))).disabledSources, ['cursor']);
    await editor.evaluate(({ vscode }) =>
      vscode.workspace.getConfiguration().update('postern.sources.disabled', ['vscode'], true),
    );
    await lacks('builtin');
  });

  await t.test('the walkthrough shows its five steps', async () => {
    await editor.command('postern.openWalkthrough');
    const steps = editor.page.locator('.getting-started-step .step-title');
    await steps.getByText('See your servers').waitFor();
    const titles = ['See your servers', 'Run a tool', 'Approve a call', 'Connect an agent', 'Watch the wire'];
    assert.deepEqual(await steps.allInnerTexts(), titles);
    await steps.nth(2).click();
    await editor.page.waitForTimeout(500); // Its picture is drawn in a webview.
    await editor.screenshots('configure-walkthrough');
  });
});
