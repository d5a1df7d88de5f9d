import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, afterEach, before, test } from 'node:test';
import { eventually, fixture, scratch } from '../support/scratch.ts';
import { openEditor, type TestEditor } from './editor.ts';

const box = scratch();
const HOSTILE = '[x](command:a) <img src=x> *b* $c$ `d` https://example.com/e';
const find = (mode, more = {}) => ({
  name: 'find',
  description: 'Finds.',
  inputSchema: { type: 'object', properties: { mode: { description: 'How.', enum: mode } } },
  annotations: { readOnlyHint: true },
  ...more,
});
const tools = box.write('tools.json', [find(['a', 'b']), find(['a'], { name: HOSTILE })]);
const entry = (...faults) => ({ ...fixture('patient.mjs', ...faults), env: { PATIENT_TOOLS: tools } });
let editor: TestEditor;

before(async () => {
  box.servers({ notes: entry('banner', 'no-ping') });
  editor = await openEditor(box);
});
afterEach(async (t: any) => {
  if (!t.passed) await editor.screenshot(`failed-doctor-${t.name.slice(0, 20).replace(/\W/g, '-')}`);
  await editor.command('workbench.action.closeAllEditors');
});
after(() => box.remove());

const problems = () =>
  editor.evaluate(({ vscode }) =>
    vscode.languages
      .getDiagnostics()
      .flatMap(([, found]) => found)
      .filter(({ source }) => source === 'Postern doctor')
      .map(({ severity, code, range }) => `${severity} ${code.value} ${range.start.line + 1}`),
  );

/** The body of the Markdown preview whose heading holds the text. */
const report = (heading: string) =>
  eventually(async () => {
    for (const frame of editor.page.frames()) {
      const found = await frame
        .locator('h1', { hasText: heading })
        .count()
        .catch(() => 0);
      if (found > 0) return frame.locator('body');
    }
  });

async function chooseFile(path: string) {
  const input = editor.page.locator('.quick-input-widget input[type=text]');
  await input.waitFor();
  const step = { timeout: 2000 };
  const submit = async () => {
    await input.fill(`${box.workspace}/`, step);
    await input.fill(path, step);
    await editor.page.locator('.quick-input-progress.active').waitFor({ state: 'hidden', ...step });
    if ((await input.inputValue()) === path) await input.press('Enter', step);
  };
  // The dialog replaces what was typed before it has read its folder.
  await eventually(async () => {
    await submit().catch(() => undefined);
    return input.waitFor({ state: 'hidden', timeout: 1000 }).then(
      () => true,
      () => false,
    );
  });
}

test('doctor asks for trust, and shows its findings in a report and in Problems', async () => {
  await editor.rowMenu('Servers', 'notes', 'Run Doctor');
  await editor.answerDialog('Trust and Start');
  const body = await report('notes: 2 errors');
  const text = await body.innerText();
  assert.ok(text.includes(`Model APIs refuse the tool name "${HOSTILE}".`), text);
  assert.match(text, /← Listening with no key ⟨U\+001B⟩\[31m\[see\]\(https:\/\/example\.com\) <b>me<\/b>/);
  const links = await body.locator('a[href]').evaluateAll((found) => found.map((link) => link.href));
  assert.deepEqual([...new Set(links.map((link) => new URL(link).host))], ['modelcontextprotocol.io']);
  assert.equal(await body.locator('img, em, b, .katex').count(), 0);
  const found = await problems();
  for (const wanted of ['0 stdout-text 3', '0 ping 3', '1 unportable-name 3'])
    assert.ok(found.includes(wanted), wanted);
  await editor.command('workbench.actions.view.problems');
  await editor.screenshots('doctor-report');
  await editor.command('workbench.action.closePanel');

  box.servers({ notes: entry() });
  await eventually(async () => (await problems()).length === 0);
  const again = editor.command('postern.runDoctor', { server: 'notes' });
  await editor.answerDialog('Trust and Start');
  await again;
  await report('notes: 0 errors');
});

test('a snapshot, the review and the approval panel each say what breaks', async () => {
  const file = join(box.workspace, 'notes.snapshot.json');
  const saving = editor.command('postern.saveSnapshot', { server: 'notes' });
  await chooseFile(file);
  await saving;
  assert.equal(JSON.parse(box.read(file)).tools.length, 4);

  box.write(tools, [find(['a'], { description: 'Finds more.' })]);
  await editor.command('postern.restartServer', { server: 'notes' });
  const narrowed = 'The argument "mode" can no longer be "b".';
  const comparing = editor.command('postern.compareWithSnapshot', { server: 'notes' });
  await chooseFile(file);
  await comparing;
  const changes = await report('notes: 2 breaking changes, 1 compatible change');
  assert.ok((await changes.innerText()).includes(`tool find: ${narrowed}`));
  await editor.screenshot('doctor-changes');

  const reviewing = editor.command('postern.reviewToolChanges', { server: 'notes' });
  await editor.documentText(`Breaking: ${narrowed}`);
  await editor.screenshot('doctor-review');
  await editor.pick('Not Now');
  await reviewing;

  const denied = assert.rejects(editor.callTool('notes', 'find'), { code: 'denied' });
  const panel = await editor.webview('Approve');
  await panel.getByRole('list', { name: 'What the change means' }).getByText(`Breaking: ${narrowed}`).waitFor();
  await editor.screenshots('doctor-approval');
  await panel.getByRole('button', { name: 'Deny', exact: true }).click();
  await denied;
});
