import type {
  InspectorIntent,
  InspectorMessage,
  Row,
  Snapshot,
  ViewSettings,
} from '../../../webview/inspector/messages.ts';
import { PosternError } from '../../base/errors.ts';
import { sentence } from '../../base/text.ts';
import type { Capture } from '../../records/capture/capture.ts';
import { knownNames } from '../../records/capture/completion.ts';
import { detailOf } from '../../records/capture/detail.ts';
import { Listing, type ListingOptions } from '../../records/capture/listing.ts';
import { summarize } from '../../records/capture/summary.ts';
import type { Timeline } from '../../records/capture/timeline.ts';
import { toolFigures } from '../../records/capture/toolFigures.ts';

const MAX_ROWS = 400;
/** Frames that are written within this time reach the page together. */
const GATHER_MS = 16;
/** How long indexing runs before the page is brought up to date. */
const INDEXING_MS = 60;
const FIGURES_MS = 500;

type Intent<Type> = Extract<InspectorIntent, { type: Type }>;

export interface Audience {
  isWatching(): boolean;
  post(message: InspectorMessage): void;
}

/** Keeps one page up to date with a timeline. All work runs in one loop, and only what changed is sent. */
export class Feed {
  private view: ViewSettings | undefined;
  private viewport = { start: 0, count: 60, follow: true };
  private listing: Listing;
  private filterError: string | undefined;
  private search = new AbortController();
  private selection: Intent<'select'> = { type: 'select', turn: 0 };
  private toggles: number[] = [];
  private loading = true;
  private figured = { stamp: '', at: 0 };
  /** For each type of message, what the page last got. */
  private readonly sent = new Map<InspectorMessage['type'], string>();
  private running: Promise<void> | undefined;
  private again = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly timeline: Timeline,
    private readonly capture: Capture | undefined,
    private readonly audience: Audience,
  ) {
    this.listing = new Listing(timeline, { filter: '', fold: true });
  }

  /** The page was loaded afresh. */
  restart(): void {
    this.sent.clear();
    this.figured.stamp = '';
    this.selection = { type: 'select', turn: 0 };
  }

  receive(intent: Intent<'view' | 'viewport' | 'select' | 'toggle'>): void {
    if (intent.type === 'viewport') this.viewport = { ...intent, count: Math.min(intent.count, MAX_ROWS) };
    else if (intent.type === 'select') this.selection = intent;
    else if (intent.type === 'toggle') this.toggles.push(intent.frame);
    else this.setView(intent);
    this.wake();
  }

  wake(): void {
    this.again = true;
    this.running ??= this.run().finally(() => {
      this.running = undefined;
      if (this.again) this.wake();
    });
  }

  wakeSoon(): void {
    if (this.timer || !this.audience.isWatching()) return;
    this.timer = setTimeout(() => {
      this.timer = undefined;
      this.wake();
    }, GATHER_MS);
  }

  catchUpOnce(): void {
    this.loading = true;
    this.wake();
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    this.search.abort();
    await this.running;
    this.timeline.close();
  }

  private setView(view: ViewSettings): void {
    this.view = view;
    this.figured = { stamp: '', at: 0 };
    this.filterError = undefined;
    const { filter, fold, sortKey: key, descending } = view;
    const options: ListingOptions = {
      filter,
      fold,
      sort: key === 'time' && !descending ? undefined : { key, descending },
    };
    if (JSON.stringify(options) === JSON.stringify(this.listing.options)) return;
    try {
      this.listing = new Listing(this.timeline, options);
      this.search.abort();
      this.search = new AbortController();
    } catch (error) {
      this.filterError = explain(error);
    }
  }

  private async run(): Promise<void> {
    do {
      this.again = false;
      if (!this.view || !this.audience.isWatching()) return;
      const { signal } = this.search;
      await this.step(this.view, this.listing, signal).catch((error: unknown) => {
        this.loading = false;
        if (!signal.aborted) this.sendSnapshot(this.listing, explain(error));
      });
    } while (this.again || this.loading);
  }

  private async step(view: ViewSettings, listing: Listing, signal: AbortSignal): Promise<void> {
    const { timeline } = this;
    const { table } = timeline;
    const { row, turn } = this.selection;
    if (row !== undefined) {
      this.selection = { type: 'select', turn, frame: row < listing.rowCount ? listing.row(row).frame : undefined };
    }
    if (this.loading || !view.paused) this.loading = !(await timeline.catchUp(INDEXING_MS));
    for (const frame of this.toggles.splice(0)) listing.toggle(frame);
    await listing.update(table.end, table.changedFrom, signal);
    const stamp = `${table.end} ${timeline.removals}`;
    table.changedFrom = Infinity;
    signal.throwIfAborted();

    this.sendSnapshot(listing);
    this.sendIfChanged('names', String(table.shapes.values.length), () => ({
      type: 'names',
      names: knownNames(table.shapes.values),
    }));
    await this.sendDetail();
    if (!view.figures || this.figured.stamp === stamp || performance.now() < this.figured.at) return;
    const figures = await toolFigures(table, listing.frames());
    signal.throwIfAborted();
    this.figured = { stamp, at: performance.now() + FIGURES_MS };
    this.sendIfChanged('figures', JSON.stringify(figures), () => ({ type: 'figures', figures }));
  }

  /** With a `failure`, nothing more is read, since reading is what failed. */
  private sendSnapshot(listing: Listing, failure?: string): void {
    const { timeline, capture, selection } = this;
    const { count, follow } = this.viewport;
    const rowCount = failure ? 0 : listing.rowCount;
    const start = Math.max(0, Math.min(follow ? Infinity : this.viewport.start, rowCount - count));
    const rows = Array.from({ length: Math.min(count, rowCount - start) }, (_, index): Row => {
      const listed = listing.row(start + index);
      const row = { ...summarize(timeline, listed.frame), ...listed };
      return listed.latest === undefined ? row : { ...row, preview: timeline.glance(listed.latest).preview };
    });
    const snapshot: Snapshot = {
      filter: this.view?.filter ?? '',
      filterError: this.filterError,
      start,
      rows,
      rowCount,
      matched: listing.matched,
      total: timeline.total,
      flagged: timeline.table.flagged,
      dropped: failure ? 0 : timeline.dropped,
      unreadable: timeline.unreadable,
      loading: this.loading,
      source: !capture ? 'saved' : capture.recording ? 'recording' : 'off',
      failure: failure ?? (capture?.failure && explain(capture.failure)),
      selectedRow: selection.frame === undefined ? selection.row : listing.rowOf(selection.frame),
      turn: selection.turn,
    };
    this.sendIfChanged('snapshot', JSON.stringify(snapshot), () => ({ type: 'snapshot', snapshot, now: Date.now() }));
  }

  private async sendDetail(): Promise<void> {
    const { frame, row } = this.selection;
    if (row !== undefined) return;
    const shown = frame !== undefined && this.timeline.has(frame);
    const stamp = shown ? JSON.stringify(summarize(this.timeline, frame)) : '';
    if (this.sent.get('detail') === stamp) return;
    const detail = shown ? await detailOf(this.timeline, frame) : undefined;
    this.sendIfChanged('detail', stamp, () => ({ type: 'detail', detail }));
  }

  private sendIfChanged(type: InspectorMessage['type'], stamp: string, message: () => InspectorMessage): void {
    if (this.sent.get(type) === stamp || !this.audience.isWatching()) return;
    this.sent.set(type, stamp);
    this.audience.post(message());
  }
}

function explain(error: unknown): string {
  const { message, suggestion } = PosternError.from(error);
  return `${sentence(message)} ${suggestion}`;
}
