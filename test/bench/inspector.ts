import assert from 'node:assert/strict';
import { openEditor, type TestEditor } from '../editor/editor.ts';
import { fixture, scratch } from '../support/scratch.ts';
import { median } from './figures.ts';
import { openPeer, PEER } from './inspectorPeer.ts';
import { painted, PATIENCE_MS, watch, WORK } from './painting.ts';

const ROUNDS = 3;
const RACES = [
  ['burst', 'A burst of 50,000 notifications, until the last is painted', 'half its time, all kept'],
  ['big', 'A 10 MB result, until its content is painted', 'a fifth of its time'],
] as const;

export const PARTS = ['burst', 'big', 'million'];

export async function run(parts = PARTS) {
  const box = scratch();
  try {
    const config = box.servers({ noisy: fixture('noisy.mjs') });
    const editor = await openEditor(box);
    await editor.trust('noisy');
    const races = RACES.filter(([tool]) => parts.includes(tool));
    const rows =
      races.length > 0 ? await race(races, await openOurs(editor), await openPeer(box, editor.page, config)) : [];
    if (!parts.includes('million')) return rows;
    if (races.length > 0) {
      // A fresh extension host, so that the races have not already grown it.
      await (await openOurs(editor)).clear();
      await editor.reload();
    }
    return [...rows, ...(await withAMillion(editor))];
  } finally {
    await box.remove();
  }
}

async function race(races, ours, peer) {
  const rows: object[] = [];
  for (const [tool, work, target] of races) {
    const rounds: any[] = [];
    for (let round = 1; round <= ROUNDS; round++) {
      rounds.push({ ours: await ours.time(tool), peer: await peer(tool) });
      console.error(`${tool}, round ${round} of ${ROUNDS}: ${JSON.stringify(rounds.at(-1))}`);
    }
    const both = (pick, key) => ({
      unit: 'ms',
      ours: pick(rounds.map((one) => one.ours[key])),
      peer: pick(rounds.map((one) => one.peer[key])),
      peerName: PEER,
    });
    rows.push(
      { work, ...both(median, 'ms'), target },
      {
        work: 'The longest stall of the page meanwhile',
        ...both((all) => Math.max(...all), 'stall'),
        target: 'under 100 ms',
      },
    );
  }
  return rows;
}

const call = (editor: TestEditor, tool: string, args = {}): Promise<number> =>
  editor.evaluate(
    async ({ api }, request) => {
      const began = Date.now();
      await api.callTool('noisy', ...request);
      return began;
    },
    [tool, args],
  );

async function openOurs(editor: TestEditor) {
  await editor.command('postern.showFrames', { filter: '' });
  const page = await editor.webview('MCP Inspector');
  const counted = (text: string | RegExp) => page.getByText(text, { exact: true }).waitFor({ timeout: PATIENCE_MS });
  const clear = async () => {
    await editor.page.bringToFront();
    const cleared = editor.command('postern.clearFrames');
    await editor.answerDialog('Clear');
    await cleared;
    await counted('0 frames');
    const follow = page.getByRole('button', { name: 'Follow new frames' });
    if ((await follow.getAttribute('aria-pressed')) === 'false') await follow.click();
  };
  const time = async (tool: keyof typeof WORK) => {
    await clear();
    const where = tool === 'big' ? { selector: '.json-tree', via: [['.frame', WORK.big]] } : { selector: '.frames' };
    await watch(page, { ...where, text: WORK[tool] });
    const timing = await painted(page, await call(editor, tool));
    await counted(tool === 'big' ? '2 frames' : '50,002 frames');
    return timing;
  };
  return { page, counted, clear, time };
}

async function withAMillion(editor: TestEditor) {
  await call(editor, 'echo');
  const { page, counted, clear } = await openOurs(editor);
  await clear();
  const resident = () => editor.evaluate(() => process.memoryUsage().rss / 1024 ** 2);
  const before = await resident();

  await page.evaluate('window.received = 0; addEventListener("message", () => received++)');
  await editor.command('workbench.action.closePanel');
  await call(editor, 'burst', { count: 49_998 });
  const whileHidden = await page.evaluate<number>('received');
  await editor.command('postern.showFrames');
  for (let burst = 1; burst < 20; burst++) await call(editor, 'burst', { count: 49_998 });
  await counted('1,000,000 frames');

  const gaps = await page.evaluate<number[]>(`(async () => {
    const [grid, gaps] = [document.querySelector('.frames'), []];
    for (let step = 0, last = await new Promise(requestAnimationFrame); step < 300; step++) {
      grid.scrollTop = step % 50 ? grid.scrollTop + 40 : (grid.scrollHeight * step) / 300;
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps.sort((a, b) => a - b);
  })()`);

  const filter = async (query: string, matched: string) => {
    await watch(page, { selector: '.counts', text: `${matched} of 1,000,000` });
    const began = await page.getByRole('combobox').evaluate((input: HTMLInputElement, value) => {
      input.value = value;
      input.dispatchEvent(new Event('input'));
      return Date.now();
    }, query);
    return (await painted(page, began)).ms;
  };
  const fields = [
    await filter('tool:burst ', '40'),
    await filter('server:noisy method:message ', '999,960'),
    await filter('status:ok dir:in ', '20'),
    await filter('size:>100 -kind:request -kind:response ', '999,960'),
    await filter('duration:>1 ', '40'),
  ];
  const text = await filter('"event 777 of" ', '20');
  const growth = (await resident()) - before;
  assert.equal(await page.getByText(/dropped/).count(), 0);

  await editor.reload();
  const began = Date.now();
  // The old window's server adds its exit.
  await (await openOurs(editor)).counted(/^1,000,00\d frames/);
  return [
    { work: 'A million frames: a frame while scrolling, p95', unit: 'ms', ours: gaps[285], target: 'smooth' },
    {
      work: 'A million frames: the longest frame while scrolling',
      unit: 'ms',
      ours: gaps.at(-1),
      target: 'under 100 ms',
    },
    {
      work: 'A million frames: the slowest of five field filters',
      unit: 'ms',
      ours: Math.max(...fields),
      target: 'under 200 ms',
    },
    { work: 'A million frames: a free-text filter', unit: 'ms', ours: text },
    {
      work: 'A million frames: growth of the extension host, resident',
      unit: 'MB',
      ours: growth,
      target: 'under 150 MB',
    },
    { work: 'A million frames: all listed again after a reload', unit: 'ms', ours: Date.now() - began },
    { work: 'Messages to a hidden panel during a burst', unit: 'messages', ours: whileHidden, target: 'none' },
  ];
}
