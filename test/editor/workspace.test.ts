import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT, scratch } from '../support/scratch.ts';
import { openEditor, waitForText } from './editor.ts';

test('the built-in tools on the demo, from Restricted Mode to a patch and a test run', async (t) => {
  const box = scratch(t);
  cpSync(join(ROOT, 'scripts/demo'), box.workspace, { recursive: true });
  const editor = await openEditor(box, { restricted: true, env: { POSTERN_WORKSPACE_TOOLS: 'on' } });
  const call = async (tool, args = {}) => (await editor.callTool('workspace', tool, args)).content[0].text;
  const approve = async (tool, args, shown: RegExp) => {
    const answer = call(tool, args);
    const page = await editor.webview('Approve');
    await waitForText(() => page.locator('body').innerText(), shown);
    await editor.screenshots(`workspace-${tool}`);
    await page.getByRole('button', { name: 'Allow Once', exact: true }).click();
    await editor.page.locator('.tab', { hasText: 'Approve' }).waitFor({ state: 'hidden' });
    return answer;
  };

  await editor.tree('Servers', 'workspace [restricted · Built-in]');
  await assert.rejects(call('list_files'), { code: 'untrusted' });
  await editor.trustWorkspace();
  await editor.tree('Servers', 'workspace [stopped · Built-in]');
  assert.match(await call('search_symbol', { query: 'slug' }), /src\/slug.js:\d+: \[function\]/);
  await editor.expand('Servers', 'workspace');

  const patch = `--- a/src/slug.js\n+++ b/src/slug.js\n@@\n-  return title.toLowerCase().replace(' ', '-');\n+  return title.toLowerCase().replaceAll(' ', '-');\n`;
  assert.match(await approve('apply_patch', { patch }, /Predicted changes[^]*replaceAll/i), /^Changed 1 file/);
  assert.match(
    await approve('run_tests', {}, /Command\s+Runs: npm run test\nFrom script test: node --test/i),
    /^Passed/,
  );
});
