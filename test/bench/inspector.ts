import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import type { Frame, Page } from 'playwright-core';
import { findCodeServer, pathFor } from '../../scripts/codeServer.ts';
import { openEditor, type TestEditor } from '../editor/editor.ts';
import { eventually, fixture, scratch } from '../support/scratch.ts';
import { installPeers } from './peers.ts';

const PEER = 'MCP Inspector 2.19';
const ROUNDS = 3;
const PATIENCE_MS = 300_000;
/** Each tool of the fixture, and the text that shows when its last frame has been drawn. */
const WORK = { burst: 'event 50000 of 50000', big: 'Large result.' };

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function run() {
  const box = scratch();
  try {
    const config = box.servers({ noisy: fixture('noisy.mjs') });
    const editor = await openEditor(box);
    await editor.trust('noisy');
    const ours = await openOurs(editor);
    const peer = await openPeer(box, editor, config);
    const rows: object[] = [];
    for (const [tool, work, target] of [
      ['burst', 'A burst of 50,000 notifications, until the last is painted', 'half its time, all kept'],
      ['big', 'A 10 MB result, until its content is painted', 'a fifth of its time'],
    ] as const) {
      const rounds: any[] = [];
      for (let round = 0; round < ROUNDS; round++) rounds.push({ ours: await ours.time(tool), peer: await peer(tool) });
      const both = (pick, key) => ({
        unit: 'ms',
        ours: pick(rounds.map((one) => one.ours[key])),
        peer: pick(rounds.map((one) => one.peer[key])),
        peerName: PEER,
      });
      rows.push({ work, ...both(median, 'ms'), target });
      rows.push({
        work: 'The longest stall of the page meanwhile',
        ...both((all) => Math.max(...all), 'stall'),
        target: 'under 100 ms',
      });
    }
    return [...rows, ...(await withAMillion(editor))];
  } finally {
    await box.remove();
  }
}

/**
 * Runs in a page. `window.painted` resolves after the first frame in which an element of `selector` holds the text,
 * with the time and the longest wait of the page's timers. `via` is a row that is clicked on the way.
 */
const WATCH = `({ selector, text, via }) => void (window.painted = new Promise((done, fail) => {
  setTimeout(() => fail(new Error('The page never showed: ' + text)), ${PATIENCE_MS});
  let [last, stall] = [performance.now(), 0];
  const beat = () => ([stall, last] = [Math.max(stall, performance.now() - last), performance.now()]);
  const timer = setInterval(beat, 4);
  const find = (within) => [...document.querySelectorAll(within)].find((one) => one.textContent.slice(0, 1e5).includes(text));
  const observer = new MutationObserver(() => {
    if (via && find(via)) via = void find(via).click();
    if (!find(selector)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => (beat(), clearInterval(timer), done({ at: Date.now(), stall }))));
  });
  observer.observe(document.body, { subtree: true, childList: true, characterData: true });
}))`;

const watch = (page: Page | Frame, what: object) => page.evaluate(`(${WATCH})(${JSON.stringify(what)})`);
async function painted(page: Page | Frame, since: number) {
  const { at, stall } = await page.evaluate<any>('window.painted');
  return { ms: at - since, stall };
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
    await editor.command('postern.clearFrames');
    await counted('0 frames');
    const follow = page.getByRole('button', { name: 'Follow new frames' });
    if ((await follow.getAttribute('aria-pressed')) === 'false') await follow.click();
  };
  const time = async (tool: keyof typeof WORK) => {
    await clear();
    const where = tool === 'big' ? { selector: '.json-tree', via: '.frame' } : { selector: '.frames' };
    await watch(page, { ...where, text: WORK[tool] });
    const timing = await painted(page, await call(editor, tool));
    await counted(tool === 'big' ? '2 frames' : '50,002 frames');
    return timing;
  };
  return { page, counted, clear, time };
}

/** The official Inspector on loopback, in the same browser, on its own process of the same server. */
async function openPeer(box, editor: TestEditor, config: string) {
  const folder = installPeers('@modelcontextprotocol/inspector@2.19.0');
  const free = createServer().listen(0, '127.0.0.1');
  await once(free, 'listening');
  const { port } = free.address() as { port: number };
  await once(free.close(), 'close');
  const child = spawn('node', [join(folder, 'node_modules/.bin/mcp-inspector'), '--web', '--config', config], {
    env: {
      ...box.env,
      PATH: pathFor(findCodeServer()!, box.env.PATH),
      HOST: '127.0.0.1',
      CLIENT_PORT: String(port),
      MCP_SANDBOX_PORT: '0',
      MCP_APP_ORIGIN_PORT: '0',
      MCP_AUTO_OPEN_ENABLED: 'false',
      MCP_INSPECTOR_SECRET_STORE: 'memory',
    },
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  box.defer(() => child.kill());
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  const url = await eventually(() => /http:\/\/127\.0\.0\.1:\d+\S*TOKEN=\w+(?=\s)/.exec(output)?.[0], PATIENCE_MS);

  return async (tool: keyof typeof WORK) => {
    const page = await editor.page.context().browser()!.newPage({ viewport: editor.page.viewportSize() });
    page.setDefaultTimeout(PATIENCE_MS);
    await page.route(
      ({ hostname }) => hostname !== '127.0.0.1',
      (route) => route.abort(),
    );
    await page.goto(url);
    await page.getByRole('switch').first().click({ force: true });
    await page.getByText('Tools', { exact: true }).first().click();
    await page.getByRole('button', { name: tool, exact: true }).click();
    const execute = page.getByRole('button', { name: 'Execute Tool' });
    await execute.waitFor();
    await watch(page, { selector: 'main', text: WORK[tool] });
    const timing = await painted(
      page,
      await execute.evaluate((button: HTMLElement) => (setTimeout(() => button.click()), Date.now())),
    );
    await page.getByRole('button', { name: 'Disconnect from server' }).click();
    await page.close();
    return timing;
  };
}

async function withAMillion(editor: TestEditor) {
  // A fresh extension host, so that the earlier rounds have not already grown it.
  await editor.command('postern.clearFrames');
  await editor.reload();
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
