import * as vscode from 'vscode';
import type { PageFocus, PageIntent } from '../../../webview/messages.ts';
import { showFailure } from '../notify.ts';
import { pageHtml } from './html.ts';
import { type IntentShapes, is, readIntent } from './intents.ts';

export interface PageOptions<Intent extends { type: string }> {
  /** The folder under `webview/` whose `main.tsx` draws the page. */
  name: string;
  title: string;
  /** A message that fits none of these shapes is dropped. */
  intents: IntentShapes<Intent>;
  /** The page listens and has no state yet. Called again whenever the editor reloads it. */
  onReady(): unknown;
  /** A failure that this throws is shown to the user. */
  onIntent(intent: Intent): unknown;
}

export interface Page<Message> {
  post(message: Message): void;
  /** An active tab may lack it, as when the user types in a terminal. */
  readonly focus: PageFocus;
}

const PAGE_INTENTS: IntentShapes<PageIntent> = {
  ready: {},
  copy: { text: is.string },
  focus: { focus: is.oneOf('none', 'keyboard', 'pointer') },
};

/** Draws one of our pages in a panel or a view, and talks to it until that is closed. */
export function openPage<Message, Intent extends { type: string }>(
  context: vscode.ExtensionContext,
  container: vscode.WebviewPanel | vscode.WebviewView,
  options: PageOptions<Intent>,
): Page<Message> {
  const { webview } = container;
  const folder = vscode.Uri.joinPath(context.extensionUri, 'dist', 'webview');
  const address = (file: string): string => webview.asWebviewUri(vscode.Uri.joinPath(folder, file)).toString();

  let focus: PageFocus = 'none';
  const receive = async (message: unknown): Promise<unknown> => {
    const common = readIntent(PAGE_INTENTS, message);
    if (common?.type === 'ready') return options.onReady();
    if (common?.type === 'copy') return vscode.env.clipboard.writeText(common.text);
    if (common?.type === 'focus') return (focus = common.focus);
    const intent = readIntent(options.intents, message);
    return intent && options.onIntent(intent);
  };
  const listener = webview.onDidReceiveMessage((message) => void receive(message).catch(showFailure));
  let open = true;
  container.onDidDispose(() => {
    open = false;
    focus = 'none';
    listener.dispose();
  });

  if ('reveal' in container) container.iconPath = vscode.Uri.joinPath(context.extensionUri, 'media', 'icon.svg');
  webview.options = { enableScripts: true, enableForms: false, enableCommandUris: false, localResourceRoots: [folder] };
  webview.html = pageHtml({
    title: options.title,
    script: address(`${options.name}.js`),
    style: address(`${options.name}.css`),
    source: webview.cspSource,
  });
  return {
    post: (message) => void (open && webview.postMessage(message)),
    get focus() {
      return focus;
    },
  };
}
