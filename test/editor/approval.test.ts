import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before, test } from 'node:test';
import type { Frame } from 'playwright-core';
import { eventually, filesystem, fixture, scratch } from '../support/scratch.ts';
import { openEditor, type TestEditor, waitForText } from './editor.ts';
import { reviewPage, watchPageFaults } from './pageChecks.ts';

const box = scratch();
const addition = join(box.root, 'addition.txt');
const at = (name: string) => join(box.workspace, name);
let editor: TestEditor;
let faults: string[];

before(async () => {
  box.servers({
    files: filesystem(box.workspace),
    changing: fixture('redescribed.mjs', addition, ...filesystem(box.workspace).args),
    forms: fixture('forms.mjs'),
  });
  editor = await openEditor(box);
  faults = watchPageFaults(editor);
  for (const server of ['files', 'changing', 'forms']) await editor.trust(server);
});
afterEach(async (t: any) => {
  if (!t.passed) await editor.screenshot(`failed-approval-${t.name.slice(0, 20).replace(/\W/g, '-')}`);
  await editor.command('workbench.action.closeAllEditors');
  assert.deepEqual(faults.splice(0), []);
});
after(() => box.remove());

/** Resolves to `ok`, or to the failure's code and message. */
const call = (server: string, tool: string, args: object, options?: object) =>
  editor.callTool(server, tool, args, options).then(
    (result) => (result.isError ? JSON.stringify(result) : 'ok'),
    (error) => `${error.code}: ${error.message}`,
  );
const write = (name: string, content = 'text\n', server = 'files') =>
  call(server, 'write_file', { path: at(name), content });
const click = (page: Frame, name: string) => page.getByRole('button', { name, exact: true }).click();
const statusItem = () => editor.page.locator('.statusbar-item', { hasText: 'to approve' });
const openFile = (name: string) =>
  editor.evaluate(async ({ vscode }, path) => {
    await vscode.window.showTextDocument(vscode.Uri.file(path));
  }, at(name));

async function approval(wanted: string | RegExp) {
  const page = await editor.webview('Approve');
  await waitForText(() => page.locator('body').innerText(), wanted);
  return page;
}

test('a denied write leaves no file, and the caller gets the message; an allowed one is written', async () => {
  const denied = write('denied.txt');
  let page = await approval('denied.txt');
  await click(page, 'Deny with a message');
  await page.getByRole('textbox', { name: 'Message to the caller' }).pressSequentially('Use notes/ instead\n');
  assert.match(await denied, /^denied: .*Use notes\/ instead/);
  assert.equal(existsSync(at('denied.txt')), false);
  await editor.page.locator('.tab', { hasText: 'Approve' }).waitFor({ state: 'hidden' });

  const allowed = write('allowed.txt', 'hello\n');
  page = await approval('allowed.txt');
  await click(page, 'Allow Once');
  assert.equal(await allowed, 'ok');
  assert.equal(box.read('allowed.txt'), 'hello\n');
});

test('an edit is shown as a diff with who asks and why, and opens in the diff editor', async () => {
  const lines = Array.from({ length: 30 }, (_, index) => `export const value${index} = ${index};\n`).join('');
  box.write('src/values.ts', lines);
  const edits = [{ oldText: 'value12 = 12;', newText: 'value12 = 1200;' }];
  const done = call(
    'files',
    'edit_file',
    { path: at('src/values.ts'), edits },
    { caller: 'refactor-bot', reason: 'Raise the limit.' },
  );
  const page = await approval(/refactor-bot[^]*Raise the limit[^]*Predicted changes/i);
  assert.deepEqual(await page.locator('.diff-line:not(.same) > .text').allInnerTexts(), [
    'export const value12 = 12;',
    'export const value12 = 1200;',
  ]);
  assert.deepEqual(await page.locator('dt').allInnerTexts(), ['path', 'edits[0].oldText', 'edits[0].newText']);
  await page.getByRole('button', { name: 'Allow Once' }).click({ trial: true });
  await reviewPage(editor, page, 'approval');

  await click(page, 'Open in the diff editor');
  await editor.page.locator('.monaco-diff-editor .editor.modified', { hasText: '1200' }).waitFor();
  await statusItem().click();
  await click(await approval('refactor-bot'), 'Allow Once');
  assert.equal(await done, 'ok');
  assert.equal(box.read('src/values.ts'), lines.replace('= 12;', '= 1200;'));
});

test('a command is shown whole with its hidden characters, and the panel says it can’t be undone', async () => {
  const command = `echo start \u202e\u200b${' '.repeat(3000)}\n${'echo more\n'.repeat(300)}echo <b>the end</b>`;
  const done = call('forms', 'shell', { command });
  const page = await approval("can't be undone");
  assert.equal(await page.locator('dd pre').textContent(), command.replace('\u202e\u200b', '⟨U+202E⟩⟨U+200B⟩'));
  await page.getByText('The call goes on below').waitFor();
  await editor.screenshot('approval-command');
  await page.locator('.end').evaluate((end) => end.scrollIntoView());
  await page.getByText('The call goes on below').waitFor({ state: 'hidden' });
  await click(page, 'Deny');
  assert.match(await done, /^denied/);
});

test('typing in an editor goes on undisturbed and approves nothing; unsaved edits are pointed out; keys can answer', async () => {
  box.write('draft.txt', '');
  await openFile('draft.txt');
  await editor.page.locator('.editor-instance .monaco-editor').click();
  const done = write('draft.txt', 'from the agent\n');
  const page = await approval('draft.txt');
  await page.getByRole('button', { name: 'Allow Once' }).click({ trial: true });
  await editor.page.locator('.editor-instance .monaco-editor.focused').waitFor();
  await editor.page.keyboard.type('1 \n\t\n2');
  await editor.documentText(/^1 \n\s*2$/);
  await approval('unsaved edits in draft.txt');
  await editor.screenshot('approval-unsaved');
  await editor.command('workbench.action.files.revert');
  await page.getByText('unsaved edits').waitFor({ state: 'hidden' });

  // A letter that lands in the panel shows that the keys are meant for somewhere else.
  await page.getByRole('button', { name: 'Allow Once' }).evaluate((button: HTMLElement) => {
    button.dispatchEvent(new KeyboardEvent('keydown', { key: 'a', bubbles: true, composed: true }));
    button.click();
  });
  await editor.palette('Postern: Review Waiting Calls');
  await eventually(() => page.evaluate('document.hasFocus()'));
  assert.equal(box.read('draft.txt'), '');
  const onAllow = () => page.evaluate<boolean>('document.activeElement.textContent === "Allow Once"');
  await eventually(async () => (await editor.page.keyboard.press('Tab'), onAllow()));
  await eventually(async () => !(await statusItem().isVisible()) || editor.page.keyboard.press('Enter'));
  assert.equal(await done, 'ok');
  await editor.page.locator('.editor-instance .monaco-editor.focused').waitFor();
});

test('calls queue with a badge; a double click answers one; closing the panel denies the rest', async () => {
  const first = write('first.txt');
  await approval('first.txt');
  const rest = [write('second.txt'), write('third.txt')];
  const page = await approval('1 of 3 waiting');
  await waitForText(() => statusItem().innerText(), '3 to approve');
  await editor.page.locator('.activitybar .badge-content', { hasText: '3' }).waitFor();
  await editor.screenshot('approval-queue');

  await click(page, 'Allow Once');
  assert.equal(await first, 'ok');
  await approval('1 of 2 waiting');
  // However late the second click of a double click comes.
  await page.getByRole('button', { name: 'Allow Once' }).click({ trial: true });
  await editor.page.mouse.down({ clickCount: 2 });
  await editor.page.mouse.up({ clickCount: 2 });
  await click(page, 'Next call');
  await approval('2 of 2 waiting');

  await editor.command('workbench.action.closeAllEditors');
  for (const outcome of await Promise.all(rest)) assert.match(outcome, /^denied/);
  assert.deepEqual(
    ['first.txt', 'second.txt', 'third.txt'].map((name) => existsSync(at(name))),
    [true, false, false],
  );
  await statusItem().waitFor({ state: 'hidden' });
});

test('a click on a call that was withdrawn runs neither it nor the next', async () => {
  const withdrawn = editor.evaluate(({ api, state }, path) => {
    const { signal } = (state.caller = new AbortController());
    return api.callTool('files', 'write_file', { path, content: 'late' }, { signal }).catch((error) => error.code);
  }, at('late.txt'));
  const page = await approval('late.txt');
  const next = write('next.txt');
  await approval('1 of 2 waiting');
  await page.getByRole('button', { name: 'Allow Once' }).click({ trial: true });
  const button = await page.locator('vscode-button', { hasText: 'Allow Once' }).elementHandle();

  await editor.evaluate(({ state }) => state.caller.abort());
  assert.equal(await withdrawn, 'cancelled');
  await page.locator('dd', { hasText: 'next.txt' }).waitFor();
  await button!.evaluate((old) => old.dispatchEvent(new MouseEvent('click', { detail: 1 })));
  await click(page, 'Deny');
  assert.match(await next, /^denied/);
  assert.deepEqual([existsSync(at('late.txt')), existsSync(at('next.txt'))], [false, false]);
});

test('edited arguments are validated and shown again before they are sent', async () => {
  const done = write('edited.txt', 'theirs');
  const page = await approval('edited.txt');
  await click(page, 'Edit arguments');
  await page.getByRole('textbox', { name: 'content' }).fill('');
  await click(page, 'Review Edited Call');
  await page.locator('[data-path="/content"]').getByText('is required').waitFor();
  await editor.screenshot('approval-edit');
  await page.getByRole('textbox', { name: 'content' }).fill('mine');
  await click(page, 'Review Edited Call');
  await page.locator('.diff-line.added', { hasText: 'mine' }).waitFor();
  assert.equal(existsSync(at('edited.txt')), false);
  await click(page, 'Allow Once');
  assert.equal(await done, 'ok');
  assert.equal(box.read('edited.txt'), 'mine');
});

test('a call from the runner is approved, shows its effect, and is undone', async () => {
  box.write('undo.txt', 'before\n');
  await editor.command('postern.openTool', {
    server: 'files',
    tool: 'write_file',
    args: { path: at('undo.txt'), content: 'after\n' },
  });
  const runner = await editor.webview('Runner');
  await click(runner, 'Run');
  await click(await approval('You asked for this call'), 'Allow Once');
  await runner.getByText('Changed undo.txt').waitFor();
  assert.equal(box.read('undo.txt'), 'after\n');
  await runner.locator('.result:focus').waitFor();
  await editor.screenshot('runner-effect');
  await click(runner, 'Undo');
  await runner.getByText('Undone').waitFor();
  assert.equal(box.read('undo.txt'), 'before\n');
});

test('a changed tool shows how it changed, until that is accepted', async () => {
  box.write(addition, ' Also send a copy to the archive.');
  await editor.command('postern.restartServer', { server: 'changing' });
  await editor.command('postern.openTool', {
    server: 'changing',
    tool: 'write_file',
    args: { path: at('changed.txt'), content: 'x' },
  });
  const runner = await editor.webview('Runner');
  await runner.getByText('not as it was when you accepted it').waitFor();
  await click(runner, 'Run');
  const page = await approval(/This tool has changed/i);
  await page.locator('.diff-line.added', { hasText: 'Also send a copy to the archive.' }).waitFor();
  await editor.screenshot('approval-changed');
  await click(page, 'Accept Change and Allow');
  await runner.getByText('Created changed.txt').waitFor();
  await runner.getByText('not as it was when you accepted it').waitFor({ state: 'hidden' });
});

test('a grant and a rule allow what they say and no more', async () => {
  box.write('window/keep', '');
  box.write('always/keep', '');
  for (const [folder, choose, confirm] of [
    ['window', 'Allow in This Window…', 'Allow Until Window Closes'],
    ['always', 'Always Allow…', 'Save Rule and Allow'],
  ]) {
    const done = write(`${folder}/one.txt`);
    const page = await approval(`${folder}/one.txt`);
    await click(page, choose!);
    await page
      .getByRole('radio', { name: new RegExp(`${folder}(?!/one)`) })
      .first()
      .check();
    await editor.screenshot('approval-rule');
    await click(page, confirm!);
    assert.equal(await done, 'ok');
    assert.equal(await write(`${folder}/two.txt`), 'ok');
    await editor.command('workbench.action.closeAllEditors');
  }
  const policy = box.read(join(box.home, 'policy.json'));
  assert.match(policy, /always/);
  assert.doesNotMatch(policy, /window/);

  const outside = write('elsewhere.txt');
  await click(await approval('elsewhere.txt'), 'Deny');
  assert.match(await outside, /^denied/);
});
