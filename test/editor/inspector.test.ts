import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before, test } from 'node:test';
import type { Frame } from 'playwright-core';
import { httpPeer } from '../support/wire.ts';
import { eventually, fixture, scratch } from '../support/scratch.ts';
import { openEditor, PATIENCE_MS, type TestEditor, waitForText } from './editor.ts';
import { reviewPage, watchPageFaults } from './pageChecks.ts';

const SECRET = 'tok-9f8e7d6c5b4a39281706';
const box = scratch();
let editor: TestEditor;
let page: Frame;
let faults: string[];

before(async () => {
  const remote = await httpPeer({ after: box.defer });
  box.servers({
    noisy: { ...fixture('noisy.mjs'), env: { API_TOKEN: SECRET }, timeoutMs: 600_000 },
    remote: { url: remote.launch.url, headers: { Authorization: `Bearer ${SECRET}` } },
  });
  editor = await openEditor(box);
  faults = watchPageFaults(editor);
  await show('');
});
afterEach(async (t: any) => {
  if (!t.passed) await editor.screenshot(`failed-inspector-${t.name.slice(0, 20).replace(/\W/g, '-')}`);
  assert.deepEqual(faults.splice(0), []);
});
after(() => box.remove());

const until = (probe) => eventually(probe, PATIENCE_MS);
const call = (tool: string, args = {}) => editor.callTool('noisy', tool, args, { caller: 'copilot' });
const rows = () => page.locator('[role=rowgroup] [role=row]');
const listed = (wanted: string | RegExp) =>
  waitForText(async () => (await rows().allTextContents()).join('\n'), wanted);
const counts = (wanted: string | RegExp) => waitForText(() => page.locator('.counts').innerText(), wanted);
const detail = (wanted: string | RegExp) => waitForText(() => page.locator('.detail').innerText(), wanted);
const click = (name: string, role: 'button' | 'tab' = 'button') => page.getByRole(role, { name, exact: true }).click();
const clipboard = (wanted: string) =>
  waitForText(() => editor.evaluate(({ vscode }) => vscode.env.clipboard.readText()), wanted);
const press = (key: string) => editor.page.keyboard.press(key);

async function allow() {
  const approval = await editor.webview('Approve');
  await approval
    .getByRole('button', { name: /^Allow/ })
    .first()
    .click();
}

async function timerRuns() {
  const timer = page.locator('.frame.pending .duration');
  const shown = await timer.innerText();
  await until(async () => (await timer.innerText()) !== shown);
}

/** In a narrow window the detail goes below the list, which shrinks to a few rows. */
async function selectionStaysInSight() {
  const size = editor.page.viewportSize()!;
  await editor.page.setViewportSize({ ...size, width: 800 });
  await until(() =>
    page.getByRole('grid').evaluate((grid) => {
      const row = grid.querySelector('[aria-selected=true]')?.getBoundingClientRect();
      return grid.clientHeight < 100 && row && row.bottom <= grid.getBoundingClientRect().bottom + 1;
    }),
  );
  await editor.page.setViewportSize(size);
  await until(() => page.evaluate(() => innerWidth > 700));
}

async function show(filter: string) {
  await editor.command('postern.showFrames', { filter });
  page = await editor.webview('MCP Inspector');
  await until(async () => (await page.getByRole('combobox').inputValue()) === filter);
  await page.getByRole('progressbar').waitFor({ state: 'detached' });
}

async function pick(filter: string, index = 0) {
  await show(filter);
  await rows().nth(index).click();
  await page.locator('.detail').waitFor();
}

test('frames appear live, paired, with a running timer and the wait for approval set apart', async () => {
  await page.getByText('No frames yet').waitFor();
  await editor.trust('noisy');
  await call('echo', { text: 'hello' });
  await listed(/echo\d+ok.*"text":"hello"\}\n.*echo\d+ok.*hello/);

  const written = call('write', { text: 'notes' });
  await listed(/question writepending/);
  await timerRuns();
  await allow();
  await written;
  await call('slow');
  await call('fail');
  await listed(/question writeallowed.*\n.*approval writeallowed[^]*notifications\/progress×4.*4 of 4[^]*fail\d+error/);
  assert.equal(await page.locator('.track > .wait').count(), 2);

  call('hang').catch(() => undefined);
  await timerRuns();
  await reviewPage(editor, page, 'inspector-list');
});

test('the keyboard alone filters, walks the rows, unfolds repeats and opens the detail', async () => {
  await editor.command('postern.showFrames');
  await page.locator('.frames:focus').waitFor();
  await press('/');
  await editor.page.keyboard.type('too');
  await press('Tab');
  await page.getByRole('option', { name: 'echo' }).waitFor();
  await editor.screenshot('inspector-completion');
  await editor.page.keyboard.type('sl');
  await press('Tab');
  assert.equal(await page.getByRole('combobox').inputValue(), 'tool:slow ');
  await counts(/6 of \d+ frames/);
  for (const key of ['Enter', 'Home', 'ArrowDown']) await press(key);
  await detail('notifications/progress');
  await press('ArrowRight');
  await listed(/1 of 4\n.*2 of 4\n.*3 of 4\n.*4 of 4/);
  await press('End');
  await detail('"Done."');
  await selectionStaysInSight();
  for (const key of ['Enter', 'ArrowRight']) await press(key);
  await detail(/\{"jsonrpc":"2.0".*\}\\n/);
  await press('Escape');
  await page.locator('.detail').waitFor({ state: 'detached' });

  await page.getByRole('combobox').fill('size:lots');
  await page.getByRole('alert').getByText('"lots" is no size').waitFor();
});

test('findings sit on the frames that caused them, and bytes are exact but for secrets', async () => {
  for (const tool of ['misbehave', 'exact', 'leak']) await call(tool);
  await show('finding:any');
  await counts(/5 findings\s+5 of/);
  await rows().nth(1).click();
  await detail(/Invalid UTF-8[^]*Encode all output as UTF-8/);
  await click('Raw', 'tab');
  await detail('caf\\xe9');
  await reviewPage(editor, page, 'inspector-finding');
  await click('Hex', 'tab');
  await detail('e9');
  await editor.screenshot('inspector-hex');

  await pick('9007199254740993');
  await click('Content', 'tab');
  await detail('n: 9007199254740993');
  await click('Copy as JSON');
  await clipboard('"n": 9007199254740993');
  await show('masked');
  await listed(/using \[masked-by-postern\] now\n.*the key is \[masked-by-postern\]/);
});

test('HTTP exchanges show their status and headers', async () => {
  await editor.trust('remote');
  await pick('server:remote method:tools/list kind:request');
  await click('Headers', 'tab');
  await detail(/POST http:\/\/127[^]*authorization\s+Bearer \[masked-by-postern\]/);
  await show('server:remote');
  await listed(/HTTP POST200/);
  await editor.screenshot('inspector-http');
});

test('a call is copied as a command, replayed through approval, edited and compared', async () => {
  await pick('tool:write kind:request');
  await click('Content', 'tab');
  await click('Copy as Command');
  await clipboard(`postern call noisy write --args '{"text":"notes"}'`);
  await show('');
  await reviewPage(editor, page, 'inspector-detail');
  await pick('tool:write kind:request');
  await click('Replay');
  await allow();
  await counts(/2 of/);

  await click('Select for Compare');
  await rows().nth(1).click();
  await click('Compare with Selected');
  await editor.page.locator('.monaco-diff-editor').waitFor();
  await click('Edit and Replay');
  const runner = await editor.webview('Runner');
  await until(async () => (await runner.getByRole('textbox', { name: /text/ }).inputValue()) === 'notes');
  await editor.command('workbench.action.closeAllEditors');

  // An agent's call that carries a secret asks first.
  const sent = call('echo', { text: SECRET });
  await allow();
  await sent;
  await pick('tool:echo kind:request masked');
  await detail('secrets masked');
  await click('Replay');
  await editor.notification('held a secret');
  await editor.command('notifications.clearAll');
});

test('a large result is outlined, sorts first, and opens whole in an editor', async () => {
  await editor.evaluate(({ api }) => api.callTool('noisy', 'big', { bytes: 3_000_000 }).then(() => true));
  await show('');
  await click('Close');
  await click('Size');
  await listed(/^[^\n]*big\d+ok2\.9 MB/);
  await rows().first().click();
  await detail('Shortened from 2.9 MB');
  await click('Open in Editor');
  await until(() =>
    editor.evaluate(({ vscode }) => (vscode.window.activeTextEditor?.document.getText().length ?? 0) > 3_000_000),
  );
  await editor.command('workbench.action.closeAllEditors');
  await click('Close');
  await click('Time');

  await click('Figures for each tool');
  await waitForText(() => page.getByRole('table').innerText(), /echo\s+noisy\s+2\s+0[^]*fail\s+noisy\s+1\s+1/);
  await reviewPage(editor, page, 'inspector-figures');
  await click('Figures for each tool');
});

test('a burst is kept whole, and a paused or hidden panel is sent none of it', async () => {
  await show('method:notifications/message event');
  await editor.command('workbench.action.closePanel');
  await page.evaluate('window.received = 0; addEventListener("message", () => received++)');
  await call('burst', { count: 5000 });
  await box.cli(['servers']);
  assert.equal(await page.evaluate('received'), 0);
  await show('method:notifications/message event');
  await counts('5,000 of');
  await click('Follow new frames');
  await listed(/event 5000 of 5000$/);
  assert.ok((await rows().count()) < 50);
  await page.getByRole('grid').evaluate((grid) => (grid.scrollTop = 22 * 2499));
  await listed(/^[^\n]*event 2500 of 5000/);

  await click('Pause the list');
  await call('burst', { count: 10 });
  await counts(/Paused[^]*5,000 of/);
  await click('Pause the list');
  await counts('5,010 of');

  const logs = join(editor.profile, 'data/logs');
  const channel = readdirSync(logs, { recursive: true, encoding: 'utf8' }).find((file) => file.endsWith('noisy.log'));
  await waitForText(async () => box.read(join(logs, channel!)), /event 1 of 5000[^]*Left out [\d,]+ lines/);
});

test('frames outlive a crash and a reload, take in the CLI, and reopen from an export', async () => {
  await assert.rejects(call('crash'), { code: 'outcome_unknown' });
  await editor.reload();
  await show('kind:exit,partial,stderr,request -status:ok server:noisy');
  await listed(/hang\d+unanswered[^]*crash\d+unanswered[^]*exit3/);
  await box.cli(['call', 'noisy', 'echo', '--args', '{"text":"from a terminal"}']);
  await show('terminal');
  await counts('2 of');

  const file = join(box.root, 'saved.jsonl');
  const onFile = (command: string) =>
    editor.evaluate(
      ({ vscode }, [id, path]) => vscode.commands.executeCommand(id, vscode.Uri.file(path)),
      [command, file],
    );
  await onFile('postern.exportCapture');
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.ok(!box.read(file).includes(SECRET));
  const cleared = editor.command('postern.clearFrames');
  await editor.answerDialog('Clear');
  await cleared;
  await counts('0 of 0 frames');

  const total = box.read(file).trimEnd().split('\n').length - 1;
  box.write(file, box.read(file).slice(0, -20));
  await onFile('postern.openCapture');
  const saved = await editor.webview(/saved\.jsonl|^Capture/);
  await saved.getByText('1 line skipped').waitFor();
  await saved.getByText(`${(total - 1).toLocaleString('en-US')} frames`).waitFor();
  await editor.screenshot('inspector-saved');
});

test('recording can be switched off and on again', async () => {
  await editor.evaluate(({ vscode }) =>
    vscode.workspace.getConfiguration('postern.capture').update('enabled', false, true),
  );
  await show('unrecorded');
  await page.getByText('Recording is off').waitFor();
  await call('echo', { text: 'unrecorded' });
  await click('Turn it on');
  await page.getByText('Recording is off').waitFor({ state: 'detached' });
  await call('echo', { text: 'recorded' });
  await show('recorded');
  assert.doesNotMatch(await listed(/"recorded"/), /unrecorded/);
});
