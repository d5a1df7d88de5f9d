import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { eventually } from '../support/scratch.ts';
import { painted, PATIENCE_MS, watch, WORK } from './painting.ts';
import { installPeers } from './peers.ts';

export const PEER = 'MCP Inspector 2.19';

/** The official Inspector on loopback, in the same browser, on its own process of the same server. Gives new pages of it. */
export async function startPeer(box, beside: Page, config: string) {
  const folder = installPeers('@modelcontextprotocol/inspector@2.19.0');
  const free = createServer().listen(0, '127.0.0.1');
  await once(free, 'listening');
  const { port } = free.address() as { port: number };
  await once(free.close(), 'close');
  const child = spawn(
    process.execPath,
    [join(folder, 'node_modules/.bin/mcp-inspector'), '--web', '--config', config],
    {
      env: {
        ...box.env,
        HOST: '127.0.0.1',
        CLIENT_PORT: String(port),
        MCP_SANDBOX_PORT: '0',
        MCP_APP_ORIGIN_PORT: '0',
        MCP_AUTO_OPEN_ENABLED: 'false',
        MCP_INSPECTOR_SECRET_STORE: 'memory',
      },
      stdio: ['ignore', 'pipe', 'ignore'],
    },
  );
  box.defer(() => child.kill());
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  const url = await eventually(() => /http:\/\/127\.0\.0\.1:\d+\S*TOKEN=\w+(?=\s)/.exec(output)?.[0], PATIENCE_MS);

  return async () => {
    const page = await beside.context().browser()!.newPage({ viewport: beside.viewportSize() });
    page.setDefaultTimeout(PATIENCE_MS);
    await page.route(
      ({ hostname }) => hostname !== '127.0.0.1',
      (route) => route.abort(),
    );
    await page.goto(url);
    return page;
  };
}

export async function openPeer(box, beside: Page, config: string) {
  const newPage = await startPeer(box, beside, config);
  return async (tool: keyof typeof WORK) => {
    const page = await newPage();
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
