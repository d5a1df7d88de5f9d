import assert from 'node:assert/strict';
import { readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { openEditor, type TestEditor, waitForText } from '../editor/editor.ts';
import { fixture, scratch } from '../support/scratch.ts';
import { median } from './figures.ts';
import { painted, watch } from './painting.ts';
import { trustAll } from './trust.ts';

const ROUNDS = 5;
const SETTLE_MS = 4000;

export async function run() {
  const box = scratch();
  try {
    const names = Array.from({ length: 50 }, (_, index) => `server${index}`);
    box.servers(Object.fromEntries(names.map((name) => [name, fixture('trivial.mjs', '--tools', '20', name)])));
    await trustAll(box, { list: true });
    const editor = await openEditor(box, { extensions: [join(import.meta.dirname, 'starter')] });
    const figures: number[] = [];
    while (figures.length < ROUNDS) figures.push(await editor.reload().then(() => editorsFigure(editor)));

    waitForStarter(box, editor);
    const rounds: any[] = [];
    while (rounds.length < ROUNDS) rounds.push(await inQuiet(box, editor));
    console.error(JSON.stringify({ figures, rounds }));
    await editor.expand('Servers', 'server0');
    assert.doesNotMatch(await editor.tree('Servers', 'Tools [23'), /running|starting/);

    const row = (work, times, target?) => ({ work, unit: 'ms', ours: median(times), target });
    const all = (key) => rounds.map((round) => round[key]);
    return [
      row("Activation with 50 servers, the editor's figure while a window starts", figures, 'under 50 ms'),
      row("In a quiet window: the editor's figure", all('figure'), 'under 50 ms'),
      row('In a quiet window: until `activate` resolves', all('resolved')),
      row('In a quiet window: until the cached tree is painted', all('tree')),
      row('The longest stall of the extension host meanwhile', all('stall'), 'under 50 ms'),
    ];
  } finally {
    await box.remove();
  }
}

/**
 * It counts loading the entry and the call to `activate`, but not the wait for the promise that this returns. While a
 * window starts it also counts the loading of each extension that is ahead of ours in the same batch.
 */
async function editorsFigure(editor: TestEditor) {
  const figure = editor.page
    .locator('.runtime-extensions-editor .extension', { has: editor.page.getByText('Postern', { exact: true }) })
    .locator('.activation-time');
  // A list that was opened just after a reload may stay without it.
  const text = await waitForText(async () => {
    await editor.command('workbench.action.showRuntimeExtensions');
    return figure
      .innerText({ timeout: 3000 })
      .catch(() => '')
      .finally(() => editor.command('workbench.action.closeAllEditors'));
  }, /\d+\s*ms/);
  return Number(/(\d+)\s*ms/.exec(text)![1]);
}

function waitForStarter(box, { profile }: TestEditor) {
  const folder = join(profile, 'extensions');
  const file = join(
    folder,
    readdirSync(folder).find((name) => name.startsWith('postern.postern'))!,
    'package.json',
  );
  box.write(file, { ...JSON.parse(readFileSync(file, 'utf8')), extensionDependencies: ['postern-test.starter'] });
  // The editor reads manifests again when its list of extensions has changed.
  utimesSync(join(folder, 'extensions.json'), new Date(), new Date());
}

async function inQuiet(box, editor: TestEditor) {
  const { page } = editor;
  const loaded = page.waitForEvent('load');
  const reloaded = editor.reload();
  await loaded;
  await editor.view('Servers').waitFor();
  await page.waitForTimeout(SETTLE_MS);
  await watch(page, { selector: '.sidebar .monaco-list-row', text: 'server1' });
  box.write(join(box.home, 'go'), '');
  await reloaded;
  const timing = await editor.evaluate(
    ({ vscode }) => vscode.extensions.getExtension('postern-test.starter')!.exports.timing,
  );
  return { ...timing, tree: (await painted(page, timing.began)).ms, figure: await editorsFigure(editor) };
}
