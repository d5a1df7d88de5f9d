import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { after, afterEach, before, test } from 'node:test';
import type { Frame } from 'playwright-core';
import { eventually, everything, fixture, scratch } from '../support/scratch.ts';
import { openEditor, type TestEditor, waitForText } from './editor.ts';
import { reviewPage, watchPageFaults } from './pageChecks.ts';

const box = scratch();
let editor: TestEditor;
let faults: string[];

before(async () => {
  box.servers({ everything: everything(), forms: fixture('forms.mjs') });
  editor = await openEditor(box, { proxy: true });
  faults = watchPageFaults(editor);
  await editor.trust('everything');
  await editor.trust('forms');
});
afterEach(async (t: any) => {
  if (!t.passed) await editor.screenshot(`failed-runner-${t.name.slice(0, 20).replace(/\W/g, '-')}`);
  await editor.command('workbench.action.closeAllEditors');
  assert.deepEqual(faults.splice(0), []);
});
after(() => box.remove());

async function openTool(server: string, tool: string, args?: object) {
  await editor.command('postern.openTool', { server, tool, args });
  return editor.webview('Runner', `role=heading[name="${tool}"s]`);
}
/** The panel lingers after an answer, and the page beside it moves when it closes. */
async function allowOnce() {
  await click(await editor.webview('Approve'), 'Allow Once');
  await editor.page.locator('.tab', { hasText: 'Approve' }).waitFor({ state: 'hidden' });
}
const field = (page: Frame, path: string) => page.locator(`.field[data-path="${path}"]`);
const input = (page: Frame, name: string) => page.getByRole('textbox', { name, exact: true });
const click = (page: Frame, name: string) => page.getByRole('button', { name, exact: true }).click();
const result = (page: Frame, wanted: string | RegExp) =>
  waitForText(() => page.getByRole('region', { name: 'Result' }).innerText(), wanted);

/** Runs `mirror`, and gives the arguments that the server got. */
async function mirrored(page: Frame) {
  await click(page, 'Run');
  await result(page, 'Done');
  await click(page, 'Show as a tree');
  return JSON.parse(await page.locator('.block pre').innerText());
}

test('a form sends what was filled in and leaves out the rest, and the JSON view loses nothing', async () => {
  const page = await openTool('forms', 'mirror');
  await click(page, 'Run');
  await field(page, '/name').getByText('is required').waitFor();
  await field(page, '/name').locator('[data-invalid]:focus').waitFor();
  await input(page, 'name').fill('ab');
  await field(page, '/name').getByText('fewer than 3').waitFor();
  await input(page, 'name').pressSequentially('cde');
  await field(page, '/name').getByRole('alert').waitFor({ state: 'hidden' });
  assert.equal(await page.getByRole('region', { name: 'Result' }).count(), 0, 'invalid arguments were not sent');

  await input(page, 'note').fill('typed, then cleared');
  await input(page, 'note').fill('');
  await page.getByRole('combobox', { name: 'mode' }).selectOption({ label: 'safe' });
  await page.getByRole('checkbox', { name: 'green' }).click();
  await field(page, '/owner').getByRole('button', { name: 'Use null' }).click();
  await click(page, 'Add address');
  await input(page, 'city').fill('Oslo');
  await input(page, 'zip').fill('1.5');
  await page.getByRole('combobox', { name: 'Kind of shape' }).selectOption({ label: 'box' });
  await input(page, 'side').pressSequentially('2.50');
  await click(page, 'Add tree');
  await input(page, 'id').fill('root');
  await click(page, 'Add to children');
  await field(page, '/tree/children/0/id').getByRole('textbox').fill('leaf');
  await input(page, 'New key in env').fill('LANG');
  await click(page, 'Add key');
  await input(page, 'LANG').fill('nb');
  await click(page, 'Run');
  await field(page, '/address/zip').getByText('must be integer').waitFor();
  await reviewPage(editor, page, 'runner-form');
  await input(page, 'zip').fill('150');

  const filled = {
    retries: 3,
    name: 'abcde',
    mode: 'safe',
    labels: ['green'],
    owner: null,
    address: { city: 'Oslo', zip: 150 },
    shape: { kind: 'box', side: 2.5 },
    tree: { id: 'root', children: [{ id: 'leaf' }] },
    env: { LANG: 'nb' },
  };
  await page.getByRole('tab', { name: 'JSON' }).click();
  const json = input(page, 'Arguments as JSON');
  assert.deepEqual(JSON.parse(await eventually(() => json.inputValue())), filled);

  await json.fill('{"name": "abc", "retries": 12345678901234567890}');
  await page.getByRole('tab', { name: 'Form' }).click();
  await page.getByText("can't be sent exactly").waitFor();
  const edited = { ...filled, note: '', extra: { unknown: [1, null] } };
  await json.fill(JSON.stringify(edited));
  await page.getByRole('tab', { name: 'Form' }).click();
  await input(page, 'name').fill('renamed');
  assert.deepEqual(await mirrored(page), { ...edited, name: 'renamed' });
});

test('arguments are remembered, without their secrets', async () => {
  const args = { name: 'remembered', token: 'hunter2-hunter2-hunter2', note: `use ghp_${'a1B2c3'.repeat(6)}` };
  let page = await openTool('forms', 'mirror', args);
  await click(page, 'Run');
  await allowOnce();
  await result(page, 'hunter2-hunter2-hunter2');
  await editor.command('workbench.action.closeAllEditors');

  page = await openTool('forms', 'mirror');
  assert.deepEqual(await mirrored(page), { name: 'remembered' });
});

test('every kind of result is shown, and a server’s text stays text', async () => {
  const page = await openTool('forms', 'kinds');
  await click(page, 'Run');
  const shown = await result(page, 'unknown kind: hologram');
  for (const text of [
    '<b id="injected">tag</b>',
    '[run](command:',
    '12345678901234567890',
    '1.50',
    '3 B of application/zip',
  ]) {
    assert.ok(shown.includes(text), `${text} in ${shown}`);
  }
  const links = await page.locator('a').evaluateAll((all) => all.map((link) => link.getAttribute('href')));
  assert.deepEqual(links, ['https://example.invalid/page', 'https://example.invalid/p.png']);
  assert.equal(await page.locator('#injected, img').count(), 0);
  assert.equal(await page.locator('.markdown table').count(), 1);
  await eventually(() => page.locator('audio').evaluate((audio: HTMLAudioElement) => audio.duration > 0));
  await reviewPage(editor, page, 'runner-results');
});

test('images, structured content, links and errors', async () => {
  let page = await openTool('everything', 'get-tiny-image');
  await click(page, 'Run');
  await eventually(() => page.locator('.block img').evaluate((image: HTMLImageElement) => image.naturalWidth > 0));
  await editor.command('workbench.action.closeAllEditors');

  page = await openTool('everything', 'get-structured-content');
  await page.getByRole('combobox', { name: 'location' }).selectOption({ label: 'Chicago' });
  await page.getByRole('combobox', { name: 'location' }).press('Control+Enter');
  await page.getByRole('tree', { name: 'Structured content' }).getByText('temperature').waitFor();

  page = await openTool('forms', 'fail');
  await click(page, 'Run');
  await result(page, 'The tool reported an error');
  await page.getByRole('alert').getByText('The disk is full.').waitFor();
  await editor.screenshot('runner-error');

  page = await openTool('everything', 'get-resource-links', { count: 2 });
  await click(page, 'Run');
  await page.getByRole('button', { name: /^Text Resource/ }).click();
  await editor.documentText('plaintext resource');
});

test('a very large result is cut on the page and whole in an editor', async () => {
  const page = await openTool('forms', 'huge');
  await click(page, 'Run');
  await result(page, 'Showing 100,000 of 4,000,000 characters');
  await page.getByRole('treeitem', { name: '29,900 left' }).click();
  await page.getByRole('treeitem', { name: '29,500 left' }).waitFor();
  await click(page, 'Open all of it');
  await eventually(() =>
    editor.evaluate(({ vscode }) => vscode.window.activeTextEditor?.document.getText().length === 4_000_000),
  );
});

test('a long call shows its progress and can be cancelled', async () => {
  const page = await openTool('everything', 'trigger-long-running-operation', { duration: 300, steps: 1000 });
  await click(page, 'Run');
  await result(page, /\d+ of 1000/);
  await editor.screenshot('runner-progress');
  await click(page, 'Cancel');
  await result(page, 'Cancelled');
  await input(page, 'duration').fill('0.1');
  await input(page, 'steps').fill('1');
  await click(page, 'Run');
  await result(page, 'operation completed');
});

test('a prompt completes its arguments and shows its messages, and a template opens its resource', async () => {
  await editor.command('postern.openPrompt', { server: 'everything', prompt: 'completable-prompt' });
  let page = await editor.webview('Runner');
  await input(page, 'department').pressSequentially('Eng');
  await page.getByRole('option', { name: 'Engineering' }).click();
  await input(page, 'name').click();
  await page.getByRole('option', { name: 'Alice' }).waitFor();
  await editor.screenshot('runner-completion');
  await input(page, 'name').press('ArrowDown');
  await input(page, 'name').press('Enter');
  await click(page, 'Get Prompt');
  await result(page, /user\s+Please promote Alice to the head of the Engineering team/);
  await editor.command('workbench.action.closeAllEditors');

  await editor.command('postern.openTemplate', {
    server: 'everything',
    uriTemplate: 'demo://resource/dynamic/text/{resourceId}',
  });
  page = await editor.webview('Runner', '[data-path="/resourceId"]');
  await input(page, 'resourceId').fill('7');
  await click(page, 'Open Resource');
  await editor.documentText('Resource 7');
});

test('a server’s question is validated, and can be accepted, declined or closed', async () => {
  const ask = async () => {
    const call = editor.callTool('everything', 'trigger-elicitation-request');
    await allowOnce();
    const page = await editor.webview('Question');
    await page.getByRole('heading', { name: /everything.? asks for information/ }).waitFor();
    return { page, answer: async () => JSON.stringify(await call) };
  };

  const first = await ask();
  await input(first.page, 'email').fill('not an address');
  await click(first.page, 'Accept');
  await field(first.page, '/name').getByText('is required').waitFor();
  await field(first.page, '/email').getByText('must match format').waitFor();
  await reviewPage(editor, first.page, 'runner-question');
  await input(first.page, 'name').fill('Ada');
  await input(first.page, 'email').fill('ada@example.com');
  await click(first.page, 'Accept');
  assert.match(await first.answer(), /Name: Ada/);

  const second = await ask();
  await click(second.page, 'Decline');
  assert.match(await second.answer(), /declined/);

  const third = await ask();
  await editor.command('workbench.action.closeAllEditors');
  assert.match(await third.answer(), /cancelled/);
});

test('a URL is shown whole and opened only on a click, and only a web address', async (t) => {
  const visits: string[] = [];
  const site = createServer((request, response) => void (visits.push(request.url!), response.end()));
  await new Promise<void>((done) => site.listen(0, '127.0.0.1', done));
  t.after(() => site.close().closeAllConnections());
  const path = '/link?state=a%26b%2Bc';
  const url = `http://127.0.0.1:${(site.address() as any).port}${path}`;

  const runner = await openTool('forms', 'visit', { url });
  await click(runner, 'Run');
  const page = await editor.webview('Question');
  await page.getByText(url, { exact: true }).waitFor();
  await editor.screenshot('runner-url');
  assert.deepEqual(visits, []);
  const popup = editor.page.context().waitForEvent('page');
  await click(page, 'Open in Browser');
  await result(runner, 'accept');
  assert.equal(await eventually(() => visits[0]), path);
  await (await popup).close();

  await input(runner, 'url').fill('vscode://postern.postern/anything');
  await click(runner, 'Run');
  await result(runner, 'not a web page');
});
