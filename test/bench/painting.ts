import type { Frame, Page } from 'playwright-core';

export const PATIENCE_MS = 120_000;
/** Each tool of the fixture, and the text that shows when its last frame has been drawn. */
export const WORK = { burst: 'event 50000 of 50000', big: 'Large result.' };

/**
 * Runs in a page. `window.painted` resolves after the first frame in which an element of `selector` holds the text,
 * with the time and the longest wait of the page's timers. `via` lists what is clicked on the way, each as a selector
 * and a text.
 */
const WATCH = `({ selector, text, via = [] }) => void (window.painted = new Promise((done, fail) => {
  setTimeout(() => fail(new Error('The page never showed: ' + text)), ${PATIENCE_MS});
  let [last, stall] = [performance.now(), 0];
  const beat = () => ([stall, last] = [Math.max(stall, performance.now() - last), performance.now()]);
  const timer = setInterval(beat, 4);
  const find = (within, wanted) => [...document.querySelectorAll(within)].find((one) => one.textContent.slice(0, 1e5).includes(wanted));
  const observer = new MutationObserver(() => {
    if (via.length > 0 && find(...via[0])) find(...via.shift()).click();
    if (via.length > 0 || !find(selector, text)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => (beat(), clearInterval(timer), done({ at: Date.now(), stall }))));
  });
  observer.observe(document.body, { subtree: true, childList: true, characterData: true });
}))`;

export const watch = (page: Page | Frame, what: object) => page.evaluate(`(${WATCH})(${JSON.stringify(what)})`);
export async function painted(page: Page | Frame, since: number) {
  const { at, stall } = await page.evaluate<any>('window.painted');
  return { ms: at - since, stall };
}
