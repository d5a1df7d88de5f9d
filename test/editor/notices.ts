import type { Page } from 'playwright-core';

/** All that the window has announced, notifications included, since a toast goes away long before a wait fails. */
export function notices(page: Page, roundTrip: () => Promise<unknown>) {
  const read = (): Promise<string[]> => page.evaluate(() => (window as any).announced ?? []);

  return {
    /** Call after each load of the page. */
    listen: () =>
      page.locator('.monaco-aria-container').evaluate((container) => {
        const announced: string[] = ((window as any).announced = []);
        const observer = new MutationObserver((changes) => {
          for (const { addedNodes } of changes) for (const node of addedNodes) announced.push(node.textContent!);
        });
        for (const alert of container.querySelectorAll('[role=alert]')) observer.observe(alert, { childList: true });
      }),

    /** How often the text was announced. One trip lets the extension take in the last click, and one brings its answer. */
    count: async (text: string) => {
      await roundTrip();
      await roundTrip();
      return (await read()).filter((notice) => notice.includes(text)).length;
    },

    /** Adds the latest notices to a failed wait, as they often name its cause. */
    explain: async (cause: Error): Promise<never> => {
      const latest = (await read().catch(() => [])).slice(-5);
      throw new Error([cause.message, 'The window last said:', ...latest].join('\n'), { cause });
    },
  };
}

export type Notices = ReturnType<typeof notices>;
