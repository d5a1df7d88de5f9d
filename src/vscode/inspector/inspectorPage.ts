import * as vscode from 'vscode';
import type { InspectorIntent, InspectorMessage } from '../../../webview/inspector/messages.ts';
import type { Segments } from '../../records/capture/segments.ts';
import { SORT_KEYS } from '../../records/capture/sorting.ts';
import { Timeline } from '../../records/capture/timeline.ts';
import type { Editor } from '../editor.ts';
import { type IntentShapes, is } from '../webview/intents.ts';
import { openPage, type Page } from '../webview/page.ts';
import { Feed } from './feed.ts';
import { actOnFrame, compareFrames } from './frameActions.ts';

/** How often the disk is looked at for frames that other processes wrote. */
const POLL_MS = 500;

const INTENTS: IntentShapes<InspectorIntent> = {
  view: {
    filter: is.string,
    sortKey: is.oneOf(...SORT_KEYS),
    descending: is.boolean,
    fold: is.boolean,
    paused: is.boolean,
    figures: is.boolean,
  },
  viewport: { start: is.index, count: is.index, follow: is.boolean },
  select: { turn: is.index, frame: is.optional(is.index), row: is.optional(is.index) },
  toggle: { frame: is.index },
  act: { action: is.oneOf('copyJson', 'copyCommand', 'open', 'replay', 'edit', 'save'), frame: is.index },
  compare: { first: is.index, second: is.index },
  record: {},
};

/** The inspector in the bottom panel or in an editor tab. While it is hidden it reads nothing and is sent nothing. */
export class InspectorPage {
  private readonly timeline: Timeline;
  private readonly feed: Feed;
  private readonly page: Page<InspectorMessage>;
  private listening = false;
  private wantedFilter: string | undefined;

  constructor(
    private readonly editor: Editor,
    container: vscode.WebviewView | vscode.WebviewPanel,
    source: Segments | string,
  ) {
    const capture = typeof source === 'string' ? undefined : editor.host.capture;
    let open = true;
    this.timeline = new Timeline(source);
    this.feed = new Feed(this.timeline, capture, {
      isWatching: () => open && this.listening && container.visible,
      post: (message) => this.page.post(message),
    });
    this.page = openPage(editor.context, container, {
      name: 'inspector',
      title: capture ? 'MCP Inspector' : 'Capture',
      intents: INTENTS,
      onReady: () => {
        this.listening = true;
        this.feed.restart();
        if (this.wantedFilter !== undefined) this.setFilter(this.wantedFilter);
      },
      onIntent: (intent) => this.receive(intent),
    });

    const wake = (): void => this.feed.wake();
    const poll = setInterval(wake, POLL_MS);
    const listeners = [
      'onDidChangeVisibility' in container
        ? container.onDidChangeVisibility(wake)
        : container.onDidChangeViewState(wake),
      capture?.onDidWrite(() => this.feed.wakeSoon()),
    ];
    container.onDidDispose(() => {
      open = false;
      clearInterval(poll);
      for (const listener of listeners) listener?.dispose();
      void this.feed.close();
    });
  }

  setFilter(filter: string): void {
    this.wantedFilter = this.listening ? undefined : filter;
    if (this.listening) this.page.post({ type: 'filter', filter });
  }

  /** Reads the folder again, even while paused. */
  refresh(): void {
    this.feed.catchUpOnce();
  }

  private receive(intent: InspectorIntent): unknown {
    switch (intent.type) {
      case 'act':
        return actOnFrame(this.editor, this.timeline, intent.action, intent.frame);
      case 'compare':
        return compareFrames(this.timeline, intent.first, intent.second);
      case 'record':
        return vscode.workspace.getConfiguration('postern.capture').update('enabled', undefined, true);
      default:
        return this.feed.receive(intent);
    }
  }
}
