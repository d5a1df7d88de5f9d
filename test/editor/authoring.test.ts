import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { eventually, ROOT, scratch } from '../support/scratch.ts';
import { openEditor, PATIENCE_MS, waitForText } from './editor.ts';

const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;

test('writing a server in the editor', async (t) => {
  const box = scratch(t);
  const code = readFileSync(join(ROOT, 'test/fixtures/editable.mjs'), 'utf8');
  const script = box.write('src/server.mjs', code);
  const tools = (answer, properties = {}, required = ['name']) => [
    {
      name: 'greet',
      answer,
      description: 'Greets somebody.',
      annotations: { readOnlyHint: true },
      inputSchema: {
        type: 'object',
        required,
        properties: { name: { type: 'string', description: 'Who to greet.' }, ...properties },
      },
    },
  ];
  const toolsFile = box.write('src/tools.json', tools('Hello', { mood: { enum: ['warm', 'cold'] } }));
  const lab = {
    command: process.execPath,
    args: ['src/server.mjs', 'src/tools.json'],
    watch: 'src/**',
  };
  const config = box.servers({ lab, other: { command: 'no-such-program-here', env: { API_KEY: TOKEN } } });
  const greet = (name, more) => ({ name, server: 'lab', tool: 'greet', args: { name }, ...more });
  const callsFile = box.write('lab.mcp-calls.jsonc', {
    calls: [greet('Ada', { expect: { text: 'Hello Ada' } }), greet('Bob', { expect: { text: 'Bye Bob' } })],
  });

  const editor = await openEditor(box);
  const { page } = editor;
  const until = (probe) => eventually(probe, PATIENCE_MS);
  const open = (file) =>
    editor.evaluate(
      async ({ vscode }, path) => (await vscode.window.showTextDocument(vscode.Uri.file(path))).viewColumn,
      file,
    );
  /** Replaces text in an open document, and leaves the cursor where `‸` is. */
  const type = (file, old, typed, save = false) =>
    editor.evaluate(
      async ({ vscode }, given) => {
        const view = await vscode.window.showTextDocument(vscode.Uri.file(given.file));
        const { document } = view;
        const start = document.getText().indexOf(given.old);
        const range = new vscode.Range(document.positionAt(start), document.positionAt(start + given.old.length));
        await view.edit((edit) => edit.replace(range, given.typed.replace('‸', '')));
        const cursor = document.positionAt(start + Math.max(0, given.typed.indexOf('‸')));
        view.selection = new vscode.Selection(cursor, cursor);
        if (given.save) await document.save();
      },
      { file, old, typed, save },
    );
  const problems = (file) =>
    editor.evaluate(
      ({ vscode }, path) =>
        vscode.languages
          .getDiagnostics(vscode.Uri.file(path))
          .map(({ message }) => message)
          .join('\n'),
      file,
    );
  const lens = (title) => page.locator('.codelens-decoration a', { hasText: title }).filter({ visible: true }).first();
  const choose = async (text, button) =>
    (await editor.notification(text)).getByRole('button', { name: button }).click();
  /** The editor drops a request for fixes or suggestions that crosses a change of the file's problems. */
  const offer = (command, entry) =>
    until(async () => {
      await editor.command(command);
      await entry.waitFor({ timeout: 10_000 }).catch(() => undefined);
      return entry.isVisible();
    });
  const testRows = () =>
    page
      .locator('.test-explorer .monaco-list-row')
      .evaluateAll((rows) => rows.map((row) => `${row.textContent} ${row.ariaLabel}`.replace(/\s+/g, ' ')).join('\n'));
  const runs = (word) =>
    spawnSync('ps', ['-ww', '-o', 'args=', '-p', editor.processes().join()], { encoding: 'utf8' }).stdout.includes(
      word,
    );

  await t.test('the language server starts with the first of our files, and a CodeLens starts a server', async () => {
    await open(toolsFile);
    assert.equal(runs('dist/language.js'), false);
    await open(config);
    await lens('Start').click();
    assert.equal(runs('dist/language.js'), true);
    assert.match(await editor.answerDialog('Trust and Start'), /src\/\*\*.*do not ask when its tools change/s);
    await lens('running, 1 tool').waitFor();
  });

  await t.test('a quick fix moves a secret out of the file', async () => {
    const found = await waitForText(() => problems(config), 'secret in plain text');
    assert.equal(found.split('\n').length, 2);
    await type(config, '"ghp_', '"gh‸p_', true);
    await offer(
      'editor.action.quickFix',
      page.locator('.action-widget .monaco-list-row', { hasText: 'Secret Storage' }),
    );
    await editor.screenshot('authoring-quick-fix');
    await page.keyboard.press('Enter');
    await page.locator('.statusbar').getByText('Moved 1 secret').waitFor();
    assert.equal(box.read(config).includes(TOKEN), false);
    assert.equal(JSON.parse(box.read(config)).mcpServers.other.env.API_KEY, '${input:other-api-key}');
    await until(async () => !(await problems(config)).includes('secret'));
    const editing = editor.command('postern.editInputs', { server: 'other' });
    await waitForText(() => editor.quickInput.innerText(), '••••••••');
    await page.keyboard.press('Escape');
    await editing;
  });

  await t.test('arguments complete from the live schema, and a wrong one is marked once', async () => {
    await type(callsFile, '"name": "Ada"\n', '"name": 7, "mood": ‸\n');
    await offer('editor.action.triggerSuggest', page.locator('.suggest-widget', { hasText: /"cold".*"warm"/s }));
    await editor.screenshot('authoring-completion');
    await page.keyboard.press('Enter');
    await until(async () => (await problems(callsFile)) === '"name" must be string.');
    await editor.command('workbench.action.files.revert');
    await until(async () => (await problems(callsFile)) === '');

    const policy = box.write(join(box.home, 'policy.json'), {
      rules: [{ action: 'deny', server: 'lab', tool: 'great' }],
    });
    await open(policy);
    await waitForText(() => problems(policy), 'No known tool matches "great". Use one of: greet.');
  });

  await t.test('a CodeLens runs one saved call, and the Testing view runs all', async () => {
    // In this order, since an editor that loses focus stops asking for its lenses.
    await editor.command('workbench.view.testing.focus');
    await open(callsFile);
    await lens(/Run$/).click();
    await waitForText(testRows, /lab.mcp-calls.jsonc/);
    await editor.command('testing.viewAsList');
    assert.doesNotMatch(await waitForText(testRows, /Ada.*\(Passed/), /Bob.*\((Passed|Failed)/);
    await editor.command('testing.runAll');
    await waitForText(testRows, /Bob.*\(Failed/);
    await editor.screenshot('authoring-tests');
    await editor.command('workbench.action.closePanel');
    await editor.command('postern.servers.focus');
  });

  await t.test('saving restarts the server, tells what changed, and compares results', async () => {
    await type(toolsFile, '"Hello"', '"Hi"', true);
    await choose('Restarted lab. Its catalog is the same.', 'Run Saved Calls');
    await editor.documentText(/Ada\nHi Ada\n.*Bob\nHi Bob/s);
    await editor.screenshot('authoring-results');

    box.write(toolsFile, tools('Hey', { mood: { enum: ['warm'] } }));
    // A notification stays while the pointer is on it.
    await (await editor.notification('1 breaking change')).hover();
    await editor.screenshot('authoring-restart');
    await choose('1 breaking change', 'Show Changes');
    await editor.documentText(/Breaking\n {2}tool greet: The argument "mood"/);
    await choose('1 breaking change', 'Re-run Last Call');
    await editor.documentText('# greet\nHey Bob');
    await editor.expand('Servers', 'lab');
    await editor.tree('Servers', 'Offer 1 changed tool to agents…');

    box.write(toolsFile, '{ broken');
    await editor.notification('lab did not restart');
    await editor.command('notifications.clearAll');
    box.write(toolsFile, tools('Hello'));
    await editor.notification('Restarted lab.');
    await editor.command('notifications.clearAll');
  });

  await t.test('a call is saved from the runner and from the inspector', async () => {
    await editor.command('workbench.action.closeAllEditors');
    await editor.command('workbench.action.closePanel');
    await editor.command('postern.openTool', { server: 'lab', tool: 'greet', args: { name: 'Cy' } });
    const runner = await editor.webview('greet');
    await runner.getByRole('button', { name: 'Run', exact: true }).click();
    await runner.getByText('Save call').click();
    await editor.pick('lab.mcp-calls.jsonc');
    await waitForText(() => editor.quickInput.innerText(), 'Name the call');
    await editor.input('from the runner');
    await editor.pick('This Result');
    const saved = (index) => until(() => JSON.parse(box.read(callsFile)).calls[index]);
    assert.deepEqual(await saved(2), { ...greet('Cy', { expect: { text: 'Hello Cy' } }), name: 'from the runner' });
    await editor.documentText('from the runner');

    await editor.command('postern.showFrames', { filter: 'Cy' });
    const inspector = await editor.webview('Inspector');
    await inspector.locator('[role=rowgroup] [role=row]', { hasText: 'greet' }).first().click();
    await inspector.getByRole('button', { name: 'Save Call' }).click();
    await editor.pick('lab.mcp-calls.jsonc');
    await waitForText(() => editor.quickInput.innerText(), 'Name the call');
    await page.keyboard.press('Enter');
    assert.deepEqual(await saved(3), { server: 'lab', tool: 'greet', args: { name: 'Cy' } });
    await editor.command('workbench.view.testing.focus');
    await waitForText(testRows, 'from the runner');
  });

  await t.test('the debugger stops at a breakpoint, and disconnecting closes the inspector', async () => {
    const line = code.split('\n').findIndex((text) => text.endsWith('// breakpoint'));
    await editor.evaluate(
      ({ vscode }, [path, at]) => {
        const location = new vscode.Location(vscode.Uri.file(path), new vscode.Position(at, 0));
        vscode.debug.addBreakpoints([new vscode.SourceBreakpoint(location)]);
      },
      [script, line],
    );
    await editor.command('postern.servers.focus');
    await editor.rowMenu('Servers', 'lab', 'Debug Server');
    await page.locator('.debug-toolbar').waitFor();
    const running = editor.command('postern.runSavedCalls', { file: callsFile, index: 2 });
    await page.locator('.debug-top-stack-frame-line').waitFor();
    assert.equal(runs('--inspect-brk=127.0.0.1:0'), true);
    await editor.cursorAt(/\/\/ breakpoint$/);
    const stopped = await editor.activeDocument();
    assert.deepEqual([stopped.path, stopped.line], [script, line + 1]);
    await editor.screenshot('authoring-debug');
    await editor.command('workbench.action.debug.continue');
    await running;
    await editor.command('workbench.view.testing.focus');
    await waitForText(testRows, /from the runner.*\(Passed/);

    // Not `activeDebugSession`: when a parent and its child end together, the editor can leave it set for good.
    await editor.evaluate(async ({ vscode, state }) => {
      vscode.debug.onDidTerminateDebugSession(({ parentSession }) => (state.detached ||= !parentSession));
      await vscode.commands.executeCommand('workbench.action.debug.disconnect');
    });
    await until(() => editor.evaluate(({ state }) => state.detached));
    await until(() => !runs('--inspect-brk'));
  });

  await t.test('a file that is deleted leaves the Testing view', async () => {
    await editor.command('workbench.action.closeAllEditors');
    await editor.command('workbench.view.testing.focus');
    await waitForText(testRows, 'Ada');
    rmSync(callsFile);
    await until(async () => !(await testRows()).includes('Ada'));
  });
});
