import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { Audit } from '../../src/records/audit/audit.ts';
import { OK, recordOf } from '../support/records.ts';
import { eventually, filesystem, scratch } from '../support/scratch.ts';
import { openEditor, PATIENCE_MS } from './editor.ts';

test('the History view', async (t) => {
  const box = scratch(t);
  box.servers({ files: filesystem(box.workspace) });
  box.write(join(box.home, 'policy.json'), {
    rules: [
      { action: 'allow', server: 'files' },
      { action: 'deny', tool: 'move_file' },
    ],
  });
  const path = box.write('src/notes.md', '# Notes\n\nBuy milk.\n');
  const editor = await openEditor(box, { settings: { 'postern.audit.maxSizeMB': 200 } });
  const { page } = editor;
  const until = (probe) => eventually(probe, PATIENCE_MS);

  await t.test('says what it is for, then follows this window and the CLI', async () => {
    await editor.view('History').getByText('No calls yet').waitFor();
    assert.equal(JSON.parse(box.read(join(box.home, 'limits.json'))).auditBytes, 200 * 1024 ** 2);
    await editor.trust('files');
    const others = page.locator('.sidebar .pane-header.expanded h3.title', { hasNotText: 'History' });
    while (await others.count()) await others.first().click();
    await editor.callTool('files', 'read_text_file', { path });
    await editor.callTool('files', 'write_file', { path, content: box.read(path) });
    await assert.rejects(editor.callTool('files', 'move_file', { source: path, destination: `${path}.old` }));
    const args = JSON.stringify({ path, edits: [{ oldText: 'milk', newText: 'oats' }] });
    assert.equal((await box.cli(['call', 'files', 'edit_file', '--args', args])).status, 0);
    await editor.tree(
      'History',
      /^edit_file \[files.*\nmove_file \[refused.*\nwrite_file \[changed nothing.*\nread_text_file \[files/,
    );
  });

  await t.test('opens a record, and what really changed', async () => {
    await editor.clickRow('History', 'move_file');
    const record = await until(async () => (await editor.activeDocument())?.text);
    assert.equal(JSON.parse(record).errorCode, 'denied');
    await editor.expand('History', 'edit_file');
    await editor.tree('History', '  notes.md [modified · src]');
    await editor.clickRow('History', 'notes.md');
    await page.locator('.monaco-diff-editor .editor.original').getByText('milk').first().waitFor();
    await page.locator('.monaco-diff-editor .editor.modified').getByText('oats').first().waitFor();
    await editor.screenshots('history');
    assert.match(await (await editor.tooltip('History', 'write_file')).innerText(), /changed none of the files/);
    await editor.screenshot('history-tooltip');
  });

  await t.test('undoes, and asks before replacing a later change', async () => {
    box.write(path, 'My own edit.\n');
    await editor.rowAction('History', 'edit_file', 'Undo…');
    assert.match(await editor.answerDialog('Undo'), /src\/notes\.md was modified/);
    await editor.dialog.getByText('changed after the call').waitFor();
    await editor.screenshot('history-conflict');
    assert.equal(box.read(path), 'My own edit.\n');
    await editor.answerDialog('Undo Anyway');
    await editor.tree('History', /^Undo \[\d.*\nUndo \[failed.*\nedit_file \[undone.*\n  notes\.md/);
    assert.equal(box.read(path), '# Notes\n\nBuy milk.\n');
    await editor.rowAction('History', 'Undo', 'Undo…');
    await editor.answerDialog('Undo');
    await editor.tree('History', /^Undo \[\d.*\nUndo \[undone/);
    assert.equal(box.read(path), 'My own edit.\n');
  });

  await t.test('opens the runner and the frames of a call', async () => {
    await editor.rowAction('History', 'read_text_file', 'Run Again…');
    const runner = await editor.webview('Runner');
    await until(async () => (await runner.getByRole('textbox').first().inputValue()) === path);
    await editor.rowMenu('History', 'read_text_file', 'Show Frames of Call');
    await (await editor.webview('MCP Inspector')).getByText('read_text_file').first().waitFor();
    await editor.screenshot('history-rerun');
  });

  await t.test('pages, filters and verifies', async () => {
    const toEnd = async () => {
      await editor.view('History').locator('.monaco-list').focus();
      await page.keyboard.press('End');
    };
    const audit = new Audit({ home: box.home });
    for (let index = 0; index < 150; index++) audit.finish(recordOf(`${index}`, { tool: `bulk_${index}` }), OK);
    await audit.close();
    await editor.tree('History', /^bulk_149 /);
    await toEnd();
    await editor.tree('History', /bulk_50 .*\nShow Older Calls$/);
    await editor.clickRow('History', 'Show Older Calls');
    await until(async () => !(await editor.tree('History')).includes('Show Older Calls'));
    await toEnd();
    await editor.tree('History', /read_text_file \[.*\]$/);

    await editor.view('History').getByRole('button', { name: 'Filter History…' }).click();
    await editor.quickInput.getByText('Filter History', { exact: true }).waitFor();
    await editor.input('outcome:refused');
    await editor.tree('History', /^move_file \[.*\]$/);
    await editor.command('postern.filterHistory', 'nothing-has-this');
    await editor.view('History').getByRole('button', { name: 'Clear Filter' }).click();
    await editor.tree('History', 'bulk_');

    await editor.command('postern.verifyAudit');
    await editor.notification('The audit is intact');
  });
});
