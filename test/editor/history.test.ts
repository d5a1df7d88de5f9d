import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { newCall } from '../../src/host/callRecord.ts';
import { Stages } from '../../src/host/stages.ts';
import { Audit } from '../../src/records/audit/audit.ts';
import { Redactor } from '../../src/records/redactor.ts';
import { startCollector } from '../support/collector.ts';
import { AGENT } from '../support/host.ts';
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
    const record = await editor.documentText('move_file');
    assert.equal(JSON.parse(record).errorCode, 'denied');
    await editor.expand('History', 'edit_file');
    await editor.tree('History', '  notes.md [modified · src]');
    await editor.clickRow('History', 'notes.md');
    await page.locator('.monaco-diff-editor .editor.original').getByText('milk').first().waitFor();
    await page.locator('.monaco-diff-editor .editor.modified').getByText('oats').first().waitFor();
    await editor.screenshots('history');
    assert.match((await editor.tooltip('History', 'write_file')).text, /changed none of the files/);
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
    for (let index = 0; index < 150; index++)
      audit.finish(recordOf(`${index}`, { tool: `bulk_${index}`, traceId: `${index}` }), OK);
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

  await t.test('shows a trace as a tree, with live stages, and exports it', async () => {
    const collector = await startCollector(box);
    const asked = editor.command('postern.exportTraces');
    await editor.quickInput.getByText('Export Traces', { exact: true }).waitFor();
    await editor.input(collector.url);
    await asked;

    const traceId = '4bf92f3577b34da6a3ce929d0e0e4736';
    const traceparent = `00-${traceId}-00f067aa0ba902b7-01`;
    const call = async (tool, args, options) =>
      (await editor.callTool('files', tool, args, options))._meta['postern/context'];
    const { id } = await call('list_directory', { path: box.workspace }, { caller: 'planner', traceparent });
    await editor.command('postern.filterHistory', `trace:${traceId}`);
    await editor.tree('History', /^list_directory \[.*$/);
    await call('get_file_info', { path }, { caller: 'coder', context: { parentId: id, chain: ['planner'] } });
    await editor.tree('History', /^list_directory \[.*\n {2}get_file_info \[files · coder.*$/);

    const named = (): any => ({ supervisor: { state: 'running' }, launcher: {}, definition: { timeoutMs: 2 } });
    const elsewhere = new Stages({ home: box.home, redactor: new Redactor(), named });
    box.defer(() => elsewhere.close());
    const linger = (tool, stage) => {
      const open = newCall({ server: 'shop', tool, args: {}, caller: AGENT, meta: { traceparent } });
      elsewhere.enter(open);
      elsewhere.move(open, stage);
      return open;
    };
    const [paying] = [linger('pay', 'approval'), linger('ship', 'sent')];
    await editor.tree(
      'History',
      /^planner, test-agent \[stalled · 4 calls[^]*\n {2}list_directory.*\n {4}get_file_info/,
    );
    await editor.tree('History', / {2}pay \[waiting for approval · shop/);
    await editor.tree('History', / {2}ship \[stalled: sent · shop/);
    await editor.screenshots('history-trace');
    elsewhere.leave(paying);
    await editor.tree('History', /\[stalled · 3 calls/);
    const span = await until(() => collector.spans.find(({ name }) => name === 'tools/call get_file_info'));
    assert.deepEqual([span.traceId, span.attributes['postern.source']], [traceId, 'extension']);

    box.write(join(box.home, 'policy.json'), { contracts: [{ caller: 'ci-*', data: 'job' }] });
    await editor.command('postern.rules.focus');
    await editor.tree('Rules', /There is no schema "job"/);
    box.write(join(box.home, 'schemas/job.json'), { required: ['ticket'] });
    await editor.tree('Rules', /Require data that fits job in calls of any tool for ci-\*/);
  });
});
