import type { Frame, Locator, Page } from 'playwright-core';
import { openEditor, type TestEditor } from '../editor/editor.ts';
import { fixture, scratch } from '../support/scratch.ts';
import { median } from './figures.ts';
import { PEER, startPeer } from './inspectorPeer.ts';
import { painted, watch } from './painting.ts';
import { trustAll } from './trust.ts';

const ROUNDS = 7;
const ROW = '.sidebar .monaco-list-row';
const KEYS = 'the quick brown fox';

/** Each round has a server that Postern has never run, so that no cache helps and every tool is pinned. */
export async function run() {
  const box = scratch();
  try {
    const server = (name) => fixture('trivial.mjs', '--tools', '5000', name);
    const names = Array.from({ length: ROUNDS }, (_, index) => `many${index}`);
    box.servers(Object.fromEntries(names.map((name) => [name, server(name)])));
    await trustAll(box);
    const editor = await openEditor(box);
    const newPeerPage = await startPeer(box, editor.page, box.write('peer.json', { mcpServers: { many: server('') } }));
    const rounds: any[] = [];
    for (const name of names) {
      rounds.push({ ours: await ours(editor, name), peer: await peer(await newPeerPage()) });
      console.error(`round ${rounds.length} of ${ROUNDS}: ${JSON.stringify(rounds.at(-1))}`);
    }
    const row = (work, key, target?) => ({
      work,
      unit: 'ms',
      ours: median(rounds.map((round) => round.ours[key])),
      peer: median(rounds.map((round) => round.peer[key])),
      peerName: PEER,
      target,
    });
    return [
      row('5,000 tools: connect until listed', 'listed', 'a fifth of its time'),
      row('5,000 tools: a keystroke in the form, until painted', 'keystroke', 'a tenth of its time'),
    ];
  } finally {
    await box.remove();
  }
}

/** Opening a server's row starts it. A long list is folded, so the clicks that show its first tools count too. */
async function ours(editor: TestEditor, server: string) {
  const { page } = editor;
  await page.bringToFront();
  await watch(page, {
    selector: ROW,
    text: 'tool_0',
    via: [
      [ROW, '5,003'],
      [ROW, '1–200'],
    ],
  });
  const listed = (await painted(page, await click(editor.row('Servers', server).locator('.monaco-tl-twistie')))).ms;
  await editor.command('postern.openTool', { server, tool: 'tool_0' });
  const form = await editor.webview('Runner', 'role=heading[name="tool_0"s]');
  const keystroke = await type(page, form, form.getByRole('textbox', { name: 'text', exact: true }));
  await editor.command('workbench.action.closeAllEditors');
  await editor.command('postern.stopServer', { server });
  await editor.collapse('Servers', server);
  return { listed, keystroke };
}

async function peer(page: Page) {
  await watch(page, { selector: 'main', text: 'tool_0', via: [['header label', 'Tools']] });
  const listed = (await painted(page, await click(page.getByRole('switch').first()))).ms;
  await page.getByText('tool_0', { exact: true }).first().click();
  const keystroke = await type(page, page, page.getByRole('textbox', { name: 'text', exact: true }));
  await page.getByRole('button', { name: 'Disconnect from server' }).click();
  await page.close();
  return { listed, keystroke };
}

const click = (target: Locator) =>
  target.evaluate((element: HTMLElement) => (setTimeout(() => element.click()), Date.now()));

/** The median time from a real key press until the next frame is painted. */
async function type(page: Page, form: Page | Frame, field: Locator) {
  await field.click();
  const times: number[] = [];
  for (const key of KEYS) {
    await form.evaluate(`void (window.typed = new Promise((done) => addEventListener('keydown', ({ timeStamp }) =>
      addEventListener('input', () => requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp))),
        { once: true, capture: true }), { once: true, capture: true })))`);
    await page.keyboard.type(key);
    times.push(await form.evaluate<number>('window.typed'));
  }
  return median(times);
}
