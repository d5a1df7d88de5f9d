import assert from 'node:assert/strict';
import axe from 'axe-core';
import type { Frame } from 'playwright-core';
import type { TestEditor } from './editor.ts';

/** Collects what our pages throw. */
export function watchPageFaults(editor: TestEditor): string[] {
  const faults: string[] = [];
  editor.page.on('pageerror', (error) => {
    if (error.stack?.includes('/dist/webview/')) faults.push(error.stack);
  });
  return faults;
}

/** What the page's content security policy has refused since it loaded. */
function policyViolations(frame: Frame): Promise<string[]> {
  return frame.evaluate(() => {
    const observer = new ReportingObserver(() => undefined, { types: ['csp-violation'], buffered: true });
    observer.observe();
    return observer.takeRecords().map((report) => JSON.stringify(report.body));
  });
}

async function accessibilityFaults(frame: Frame): Promise<string[]> {
  await frame.evaluate(axe.source);
  const { violations } = await frame.evaluate<axe.AxeResults>('axe.run(document, { preload: false })');
  return violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.target.join(' ')} ${node.failureSummary}`),
  );
}

/** In each theme: saves a screenshot and runs axe-core. Then sees that a narrow page needs no sideways scrolling. */
export async function reviewPage(editor: TestEditor, frame: Frame, name: string) {
  const faults = await policyViolations(frame);
  for (const [theme, kind] of [
    ['light', 'light'],
    ['contrast', 'high-contrast'],
    ['dark', 'dark'],
  ] as const) {
    await editor.theme(theme);
    await frame.locator(`body.vscode-${kind}`).waitFor();
    faults.push(...(await accessibilityFaults(frame)).map((fault) => `${theme} ${fault}`));
    await editor.screenshot(`${name}-${theme}`);
  }

  const size = editor.page.viewportSize()!;
  await editor.page.setViewportSize({ width: 640, height: size.height });
  await frame
    .locator('html')
    .evaluate(
      (html) => new Promise((done) => new ResizeObserver(() => html.clientWidth < 450 && done(true)).observe(html)),
    );
  await editor.screenshot(`${name}-narrow`);
  const tooWide = await frame
    .locator('html, main, footer')
    .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.tagName));
  await editor.page.setViewportSize(size);
  assert.ok(faults.length + tooWide.length === 0, [...faults, ...tooWide].join('\n'));
}
