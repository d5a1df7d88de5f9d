import type { PageFocus, PageIntent } from '../messages.ts';

const editor = acquireVsCodeApi<unknown>();

let device: PageFocus = 'keyboard';
let told: PageFocus | undefined;

function tellFocus(event?: Event): void {
  if (event?.type === 'pointerdown') device = 'pointer';
  else if (event?.type === 'keydown') device = 'keyboard';
  const focus = document.hasFocus() ? device : 'none';
  if (focus !== told) editor.postMessage({ type: 'focus', focus } satisfies PageIntent);
  told = focus;
}
for (const type of ['focus', 'blur', 'keydown', 'pointerdown']) window.addEventListener(type, tellFocus, true);

export interface Channel<Message, Intent> {
  send: (intent: Intent) => void;
  /** Starts to listen and tells the host so, which then sends the page's state. Returns a function that stops. */
  listen: (receive: (message: Message) => void) => () => void;
}

export function channel<Message, Intent>(): Channel<Message, Intent> {
  return {
    send: (intent) => editor.postMessage(intent),
    listen(receive) {
      const listener = (event: MessageEvent<Message>): void => {
        // In a browser, any page that holds a handle on this frame can post to it.
        if (event.origin === window.origin) receive(event.data);
      };
      window.addEventListener('message', listener);
      editor.postMessage({ type: 'ready' } satisfies PageIntent);
      tellFocus();
      return () => window.removeEventListener('message', listener);
    },
  };
}

export function copyText(text: string): void {
  editor.postMessage({ type: 'copy', text } satisfies PageIntent);
}

/** What the page last gave to `saveState`. It outlives a reload of the page. */
export function savedState<State>(): State | undefined {
  return editor.getState() as State | undefined;
}

export function saveState(state: unknown): void {
  editor.setState(state);
}
