import { join } from 'node:path';
import { chromium } from 'playwright-core';
import which from 'which';
import { ROOT } from '../support/scratch.ts';
import { PATIENCE_MS, startCodeServer } from './codeServer.ts';
import { listenForDriver } from './driver.ts';
import { notices } from './notices.ts';
import { waitForText, workbench } from './workbench.ts';

export { isAlive, PATIENCE_MS } from './codeServer.ts';
export { waitForText } from './workbench.ts';

export const THEMES = {
  light: { name: 'Light Modern', className: 'vs' },
  dark: { name: 'Dark Modern', className: 'vs-dark' },
  contrast: { name: 'Default High Contrast', className: 'hc-black' },
};

const SETTINGS = {
  'workbench.colorTheme': THEMES.dark.name,
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.reduceMotion': 'on',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  'workbench.tree.enableStickyScroll': false,
  'security.workspace.trust.startupPrompt': 'never',
  'chat.disableAIFeatures': true,
  'extensions.autoCheckUpdates': false,
  'extensions.ignoreRecommendations': true,
  'git.enabled': false,
  'remote.autoForwardPorts': false,
  'files.autoSave': 'off',
};

export interface EditorOptions {
  /** User settings. */
  settings?: Record<string, unknown>;
  /** Opens in Restricted Mode, until `trustWorkspace()`. */
  restricted?: boolean;
  /** The folders of a multi-root workspace. Without them, `box.workspace` is opened. */
  folders?: string[];
  /** Folders that each hold a further extension. */
  extensions?: string[];
  /** Serves loopback ports at `/proxy/PORT`, which `asExternalUri` needs. */
  proxy?: boolean;
  env?: Record<string, string>;
  viewport?: { width: number; height: number };
}

/**
 * Opens a real VS Code with the VSIX installed, on the folders of `box` (from `scratch`), with Postern's side bar
 * showing. All that it starts ends when `box` is removed.
 *
 *     const editor = await openEditor(box);
 *     await editor.trust('files');
 *     const call = editor.callTool('files', 'write_file', { path, content });
 *     await (await editor.webview('Approve')).getByRole('button', { name: 'Deny' }).click();
 *     await assert.rejects(call, { code: 'denied' });
 */
export async function openEditor(box, options: EditorOptions = {}) {
  const executablePath = ['chromium', 'chromium-browser', 'google-chrome']
    .map((name) => which.sync(name, { nothrow: true }))
    .find(Boolean);
  if (!executablePath) throw new Error('Editor tests need Chromium on PATH. On Debian: apt-get install chromium');

  const driver = await listenForDriver(box);
  const { evaluate } = driver;
  const launching = chromium.launch({ executablePath, args: ['--disable-background-networking', '--disable-gpu'] });
  box.defer(async () => (await launching).close());
  const [server, browser] = await Promise.all([
    startCodeServer(box, {
      settings: { ...SETTINGS, ...options.settings },
      extensions: [join(import.meta.dirname, 'driver'), ...(options.extensions ?? [])],
      restricted: options.restricted,
      proxy: options.proxy,
      env: { POSTERN_TEST_DRIVER: driver.path, ...options.env },
    }),
    launching,
  ]);

  const context = await browser.newContext({
    viewport: options.viewport ?? { width: 1440, height: 900 },
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const told = notices(page, () => evaluate(({ vscode }) => vscode.commands.getCommands().then(() => undefined)));
  const ui = workbench(page, told);

  /** Runs any command, and resolves to its result once it ends. */
  const command = (id: string, ...args: unknown[]) =>
    evaluate(({ vscode }, [name, ...rest]) => vscode.commands.executeCommand(name, ...rest), [id, ...args]);

  /** The text editor that has focus, as the extension host knows it: a moment after the page shows it. */
  const activeDocument = () =>
    evaluate(({ vscode }) => {
      const { document, selection } = vscode.window.activeTextEditor ?? {};
      if (!document) return undefined;
      const { uri, languageId: language } = document;
      return {
        scheme: uri.scheme,
        path: uri.path,
        language,
        line: selection!.start.line + 1,
        text: document.getText(),
      };
    });

  const load = async (navigate: () => Promise<unknown>) => {
    await driver.afterRestart(navigate);
    await told.listen();
    await command('postern.servers.focus');
  };

  const theme = async (kind: keyof typeof THEMES) => {
    await evaluate(
      ({ vscode }, name) => vscode.workspace.getConfiguration('workbench').update('colorTheme', name, true),
      THEMES[kind].name,
    );
    await page.locator(`.monaco-workbench.${THEMES[kind].className}`).waitFor();
  };

  /** Saves `.artifacts/NAME.png`. */
  const screenshot = (name: string) =>
    page.screenshot({ animations: 'disabled', path: join(ROOT, '.artifacts', `${name}.png`) });

  const folders = options.folders?.map((path) => ({ path }));
  const target = folders
    ? { workspace: box.write(join(box.root, 'test.code-workspace'), { folders }) }
    : { folder: box.workspace };
  await load(() => page.goto(`${server.url}?${new URLSearchParams(target as Record<string, string>)}`));

  return {
    ...ui,
    page,
    /** The folder that holds the editor's `data` and `extensions`. */
    profile: server.profile,
    /** The ids of all processes under the editor. */
    processes: server.processes,
    /** Runs a function in the extension host. It closes over nothing; its argument and result travel as JSON. */
    evaluate,
    command,
    theme,
    screenshot,

    /** Calls through Postern's extension API. A failure rejects with its `code`. */
    callTool: (serverName: string, tool: string, args: unknown = {}, callOptions?: object) =>
      evaluate(({ api }, call) => api.callTool(...call), [serverName, tool, args, callOptions ?? {}]),

    /** Runs a command from the palette by its whole title, such as `Postern: Find Tool…`. */
    async palette(title: string) {
      await command('workbench.action.quickOpen', `>${title}`);
      await ui.pick(title);
    },

    /** Starts an untrusted server as a user does, and waits for the start to end. Returns the prompt's text. */
    async trust(name: string) {
      const started = command('postern.startServer', { server: name });
      const text = await ui.answerDialog('Trust and Start');
      await started;
      return text;
    },

    /** Leaves Restricted Mode. */
    async trustWorkspace() {
      await command('workbench.trust.manage');
      await page
        .locator('.workspace-trust-editor')
        .getByRole('button', { name: /^Trust/ })
        .first()
        .click();
      await page.locator('.workspace-trust-editor.trusted').waitFor();
      await command('workbench.action.closeAllEditors');
    },

    activeDocument,
    /** Waits until the text editor that has focus holds `wanted`, and gives its text. */
    documentText: (wanted: string | RegExp) =>
      waitForText(async () => (await activeDocument())?.text ?? '', wanted).catch(told.explain),
    /** Waits until the cursor is on a line that holds `wanted`. With `ahead`, that line is so many further down. */
    cursorAt: (wanted: string | RegExp, ahead = 0) =>
      waitForText(async () => {
        const shown = await activeDocument();
        return shown?.text.split('\n')[shown.line - 1 + ahead] ?? '';
      }, wanted).catch(told.explain),

    /** Saves `.artifacts/NAME-THEME.png` in each theme, and returns to the dark one. */
    async screenshots(name: string) {
      for (const kind of ['light', 'contrast', 'dark'] as const) {
        await theme(kind);
        await page.waitForTimeout(300); // Webviews are told of a theme a moment after the workbench.
        await screenshot(`${name}-${kind}`);
      }
    },

    // The command saves the window's state first, which a reload of the page would lose. It never answers.
    reload: () =>
      load(async () => {
        // The old page lives until the new one comes, so that is held back for the same reason as in `closeWindow`.
        const isPage = ({ href }: URL) => href === page.url();
        await page.route(isPage, (route) => driver.ended().then(() => route.continue()), { times: 1 });
        void command('workbench.action.reloadWindow');
      }),

    /** Leaves the page as a user closes a window, which lets extensions deactivate. */
    async closeWindow() {
      // The editor says goodbye to its extension host in several steps, which a page that is going may not live to finish.
      await page.evaluate(() => dispatchEvent(new Event('pagehide')));
      await driver.ended();
      await page.goto('about:blank');
    },
  };
}

export type TestEditor = Awaited<ReturnType<typeof openEditor>>;
