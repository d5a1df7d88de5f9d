import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fixture, scratch } from '../support/scratch.ts';
import { openEditor } from './editor.ts';

test('the trust prompt offers a sandbox, which the installed extension enforces and the tree shows', async (t) => {
  const box = scratch(t);
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow' }] });
  box.servers({ lab: fixture('confined.mjs'), boxed: { ...fixture('trivial.mjs'), sandbox: true } });
  const editor = await openEditor(box);
  const write = async (path) => JSON.stringify(await editor.callTool('lab', 'attempt', { act: 'write', path }));
  await editor.command('postern.servers.focus');

  assert.match(await editor.trust('boxed'), /In its sandbox[^]*Sandbox: has no network/);

  const started = editor.command('postern.startServer', { server: 'lab' });
  await editor.dialog.waitFor();
  await editor.screenshot('sandbox-prompt');
  await editor.answerDialog('Use a Sandbox…');
  await editor.quickInput.getByText('The Workspace').waitFor();
  await editor.screenshot('sandbox-folders');
  await editor.pick('The Workspace');
  await editor.quickInput.getByText('Which domains').waitFor();
  await editor.input('api.example.com');
  await started;
  await editor.tree('Servers', /lab.*running · sandboxed/);
  assert.match((await editor.tooltip('Servers', 'lab')).text, /connects only to api\.example\.com/);
  await editor.screenshot('sandbox-tree');

  assert.match(await write(join(box.workspace, 'new')), /done/);
  assert.ok(existsSync(join(box.workspace, 'new')));
  assert.match(await write(join(box.root, 'new')), /EROFS/);

  await editor.rowMenu('Servers', 'lab', 'Sandbox…');
  await editor.pick('Remove My Sandbox');
  await editor.tree('Servers', /lab.*running · Workspace/);
  assert.match(await write(join(box.root, 'new')), /done/);
});
