import type { Frame, Locator, Page } from 'playwright-core';
import { eventually } from '../support/scratch.ts';
import { PATIENCE_MS } from './codeServer.ts';
import type { Notices } from './notices.ts';

type Text = string | RegExp;

export const LIST_CHANGED = 'The list just changed';

const exactly = (text: Text) =>
  typeof text === 'string' ? new RegExp(`^\\s*${text.replace(/[^\w\s]/g, '\\$&')}\\s*$`) : text;
const matches = (text: string, wanted: Text) =>
  typeof wanted === 'string' ? text.includes(wanted) : wanted.test(text);

/** Waits until `read` gives text that holds `wanted`, and returns it. A failure shows the last text. */
export async function waitForText(read: () => Promise<string>, wanted: Text): Promise<string> {
  let last = '';
  await eventually(async () => matches((last = await read()), wanted), PATIENCE_MS).catch((cause) => {
    throw new Error(`Waited for ${wanted}, but saw:\n${last}`, { cause });
  });
  return last;
}

/** What a user sees and clicks. A view is named by its title, such as `Servers`, and a row by its label. */
export function workbench(page: Page, { count, explain }: Notices) {
  const view = (title: string) =>
    page.locator('.pane').filter({ has: page.locator('.pane-header h3.title', { hasText: exactly(title) }) });

  const rowsNamed = (title: string, label: Text): Locator =>
    view(title)
      .locator('.monaco-list-rows > .monaco-list-row')
      .filter({ has: page.locator('.label-name', { hasText: exactly(label) }) });
  const row = (title: string, label: Text): Locator => rowsNamed(title, label).first();

  /** Chooses again where Postern says that a redraw took the row away, as a user would. */
  const untilTaken = (choose: () => Promise<unknown>) =>
    eventually(async () => {
      const before = await count(LIST_CHANGED);
      await choose();
      return (await count(LIST_CHANGED)) === before;
    }, PATIENCE_MS).catch(explain);

  const readTree = (title: string): Promise<string> =>
    view(title)
      .locator('.monaco-list-rows > .monaco-list-row')
      .evaluateAll((rows) =>
        rows
          .sort((a, b) => Number(a.dataset.index) - Number(b.dataset.index))
          .map((item) => {
            const [label, description] = ['.label-name', '.label-description'].map(
              (part) => item.querySelector(part)?.textContent,
            );
            const indent = '  '.repeat(Number(item.getAttribute('aria-level')) - 1);
            return `${indent}${label}${description ? ` [${description}]` : ''}`;
          })
          .join('\n'),
      );

  /** Tries until it holds, because a row that is opened while it is redrawn closes again. */
  const setExpanded = async (title: string, label: Text, expanded: boolean) => {
    const item = row(title, label);
    await eventually(async () => {
      const state = await item.evaluate((element) => {
        const next = element.parentElement?.querySelector(`[data-index="${Number(element.dataset.index) + 1}"]`);
        const filled = !next || Number(next.ariaLevel) > Number(element.ariaLevel);
        return element.ariaExpanded !== 'true' ? 'collapsed' : filled ? 'expanded' : 'loading';
      });
      if (state === (expanded ? 'expanded' : 'collapsed')) return true;
      if (state !== 'loading') await item.locator('.monaco-tl-twistie').click();
      return false;
    }, PATIENCE_MS);
  };

  const quickInput = page.locator('.quick-input-widget');
  const dialog = page.locator('.monaco-dialog-box');

  return {
    view,
    row,
    /** The rows on screen, one a line, as `  label [description]`. With `wanted`, waits until they hold it. */
    tree: (title: string, wanted?: Text) =>
      wanted ? waitForText(() => readTree(title), wanted).catch(explain) : readTree(title),
    clickRow: (title: string, label: Text) => row(title, label).locator('.label-name').click(),
    expand: (title: string, label: Text) => setExpanded(title, label, true),
    collapse: (title: string, label: Text) => setExpanded(title, label, false),

    /** Clicks one of the icons that a row shows under the pointer. */
    rowAction: (title: string, label: Text, action: string) =>
      untilTaken(async () => {
        // A row that is redrawn under a still pointer hides its icons.
        const icon = page.getByRole('button', { name: action, includeHidden: true });
        const item = rowsNamed(title, label).filter({ has: icon }).first();
        await eventually(async () => (await item.hover(), item.locator(icon).isVisible()), PATIENCE_MS);
        await item.locator(icon).dispatchEvent('click');
      }),

    /** Chooses from a row's context menu. */
    rowMenu: (title: string, label: Text, entry: string) =>
      untilTaken(async () => {
        await row(title, label).click({ button: 'right' });
        await page.getByRole('menuitem', { name: entry }).hover();
        await page.keyboard.press('Enter');
      }),

    /** Rests the pointer on a row. A redraw closes a tooltip, so its text and the tags in it are read in one step. */
    tooltip(title: string, label: Text): Promise<{ text: string; tags: string[] }> {
      const hover = page.locator('.monaco-hover.workbench-hover');
      const filled = hover.filter({ visible: true, hasNotText: exactly('Loading...') });
      // A row that is redrawn forgets the pointer.
      return eventually(async () => {
        await page.mouse.move(700, 5);
        await hover.waitFor({ state: 'hidden' });
        await row(title, label).locator('.label-name').hover();
        await filled.waitFor({ timeout: 3000 }).catch(() => undefined);
        const [seen] = await filled.evaluateAll((all: HTMLElement[]) =>
          all.map((one) => ({
            text: one.innerText,
            tags: [...one.querySelectorAll('*')].map(({ localName, className }) => `${localName} ${className}`),
          })),
        );
        return seen;
      }, PATIENCE_MS);
    },

    quickInput,
    /** Types in the open quick pick, if `typed` is given, and clicks the entry. */
    async pick(label: Text, typed?: string) {
      if (typed !== undefined) await quickInput.locator('input[type=text]').fill(typed);
      const name = page.locator('.label-name', { hasText: exactly(label) });
      await quickInput.locator('.monaco-list-row').filter({ has: name }).first().click().catch(explain);
    },
    /** Answers the open input box. */
    async input(text: string) {
      await quickInput.locator('input[type=text], input[type=password]').fill(text);
      await page.keyboard.press('Enter');
    },

    dialog,
    /** Waits for a modal dialog, clicks a button, and returns the dialog's text. */
    async answerDialog(button: Text) {
      const choice = dialog.getByRole('button', { name: exactly(button) });
      await choice.waitFor().catch(explain);
      const text = await dialog.innerText();
      await choice.click();
      return text;
    },

    /** Waits for a notification that holds the text. */
    async notification(text: Text): Promise<Locator> {
      const toast = page.locator('.notification-toast', { hasText: text }).first();
      await toast.waitFor().catch(explain);
      return toast;
    },

    /** The content of the visible webview whose panel, view or page has this title. Ask again once it was hidden.
     * With `selector`, a page that lacks it is passed over, such as one that is about to be replaced. */
    webview: (title: Text, selector?: string): Promise<Frame> =>
      eventually(async () => {
        for (const frame of page.frames()) if (await isWebview(frame, title, selector).catch(() => false)) return frame;
        return undefined;
      }, PATIENCE_MS).catch(() => explain(new Error(`No visible webview has the title ${title}.`))),
  };
}

async function isWebview(frame: Frame, title: Text, selector?: string) {
  const outer = frame.parentFrame();
  if (!outer?.parentFrame()) return false;
  const element = await frame.frameElement();
  if ((await element.getAttribute('id')) !== 'active-frame') return false;
  if (!(await (await outer.frameElement()).isVisible())) return false;
  if (selector && (await frame.locator(selector).count()) === 0) return false;
  return [await element.getAttribute('title'), await frame.title()].some((text) => text && matches(text, title));
}
