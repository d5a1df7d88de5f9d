import { Pace } from '../../base/pace.ts';
import { Column } from './columns.ts';
import { Matcher } from './matcher.ts';
import { parseQuery } from './query.ts';
import { type Sort, sortFrames } from './sorting.ts';
import type { Timeline } from './timeline.ts';

export interface ListingOptions {
  filter: string;
  /** In the order recorded when absent. */
  sort?: Sort;
  /** Whether a run of repeats is one row. Only in the order recorded. */
  fold: boolean;
}

export interface ListedRow {
  frame: number;
  /** On the first row of a run of repeats: how many frames the run has. */
  repeats?: number;
  expanded?: boolean;
  /** The last frame of a folded run. */
  latest?: number;
}

const STRIDE = 8192;
const SEARCH_STRIDE = 16;

/** The rows of a timeline under one filter and order. An update does work only for what is new. */
export class Listing {
  matched = 0;
  rowCount = 0;
  private readonly matcher: Matcher;
  private readonly matches = new Column(Uint32Array);
  /** For each row, its first match. */
  private readonly rowStarts = new Column(Uint32Array);
  private readonly expanded = new Set<number>();
  private sorted: Uint32Array | undefined;
  private scanned = 0;
  private folded = 0;
  private removals: number;

  constructor(
    private readonly timeline: Timeline,
    readonly options: ListingOptions,
  ) {
    this.matcher = new Matcher(timeline, parseQuery(options.filter));
    this.removals = timeline.removals;
  }

  /** Takes in the frames below `end`. `changedFrom` is the lowest frame whose status has changed since the last time. */
  async update(end: number, changedFrom: number, signal?: AbortSignal): Promise<void> {
    const { timeline, matcher, matches } = this;
    const pace = new Pace(signal);
    const stale = this.removals !== timeline.removals || changedFrom < this.scanned;
    if (this.removals !== timeline.removals) this.dropRemoved();
    if (matcher.isVolatile && changedFrom < this.scanned) {
      this.scanned = changedFrom;
      this.matched = this.matchAtOrAfter(changedFrom);
      this.refoldFrom(this.matched);
    }
    const before = this.matched;
    this.scanned = Math.max(this.scanned, timeline.first);
    while (this.scanned < end) {
      const kept = matcher.sift(this.scanned, end);
      if (matcher.readsBodies) await this.takeFound(kept, pace);
      else this.take(kept);
      this.scanned += kept.length;
      if (pace.isDue) await pace.rest();
    }
    const { sort } = this.options;
    if (!sort) return this.foldNew(pace);
    if (stale || before !== this.matched || !this.sorted) {
      this.sorted = await sortFrames(timeline.table, matches, this.matched, sort, pace);
    }
    this.rowCount = this.matched;
  }

  /** The matching frames in the order recorded. */
  *frames(): Generator<number> {
    for (let match = 0; match < this.matched; match++) yield this.matches.get(match);
  }

  row(index: number): ListedRow {
    if (this.sorted) return { frame: this.sorted[index] ?? 0 };
    const start = this.rowStarts.get(index);
    const frame = this.matches.get(start);
    if (!this.expanded.has(frame)) {
      const repeats = (index + 1 < this.rowCount ? this.rowStarts.get(index + 1) : this.matched) - start;
      return repeats > 1 ? { frame, repeats, latest: this.matches.get(start + repeats - 1) } : { frame };
    }
    let end = start + 1;
    while (end < this.matched && this.repeats(end)) end++;
    return { frame, repeats: end - start, expanded: true };
  }

  /** The row that shows a frame, or the run of repeats that holds it. */
  rowOf(frame: number): number | undefined {
    const match = this.matchAtOrAfter(frame);
    if (match === this.matched || this.matches.get(match) !== frame) return undefined;
    return this.sorted ? this.sorted.indexOf(frame) : firstAtLeast(this.rowStarts, this.rowCount, match + 1) - 1;
  }

  /** Opens or closes the run of repeats that begins with this frame, at the next update. */
  toggle(frame: number): void {
    if (!this.expanded.delete(frame)) this.expanded.add(frame);
    this.refoldFrom(this.matchAtOrAfter(frame));
  }

  /** The hot loops are kept apart from any `await`, which would slow them. */
  private take(kept: Uint8Array): void {
    const { timeline, matches, scanned } = this;
    const gapless = timeline.total === timeline.table.end - timeline.first;
    for (let at = kept.indexOf(1); at >= 0 && at < kept.length; at++) {
      if (kept[at] === 1 && (gapless || timeline.has(scanned + at))) matches.set(this.matched++, scanned + at);
    }
  }

  private async takeFound(kept: Uint8Array, pace: Pace): Promise<void> {
    for (let at = 0; at < kept.length; at++) {
      const frame = this.scanned + at;
      const found = kept[at] === 1 && this.timeline.has(frame) && this.matcher.search(frame, pace);
      if (!(typeof found === 'boolean' ? found : await found)) kept[at] = 0;
      if (at % SEARCH_STRIDE === 0 && pace.isDue) await pace.rest();
    }
    this.take(kept);
  }

  private async foldNew(pace: Pace): Promise<void> {
    let head = this.folded;
    while (head > 0 && head < this.matched && this.repeats(head)) {
      head = this.rowStarts.get(firstAtLeast(this.rowStarts, this.rowCount, head) - 1);
    }
    let open = this.expanded.has(this.matches.get(head));
    while (this.folded < this.matched) {
      open = this.fold(Math.min(this.matched, this.folded + STRIDE), open);
      if (pace.isDue) await pace.rest();
    }
  }

  /** `open` is whether the current run of repeats is expanded. Returns the same for the last run. */
  private fold(end: number, open: boolean): boolean {
    const { expanded, matches, rowStarts } = this;
    const { repeat } = this.timeline.table.columns;
    let earlier = this.folded > 0 ? repeat.get(matches.get(this.folded - 1)) : 0;
    for (let match = this.folded; match < end; match++) {
      const frame = matches.get(match);
      const key = repeat.get(frame);
      const repeats = key !== 0 && key === earlier && this.repeats(match);
      earlier = key;
      if (!repeats) open = expanded.size > 0 && expanded.has(frame);
      if (!repeats || open) rowStarts.set(this.rowCount++, match);
    }
    this.folded = end;
    return open;
  }

  private repeats(match: number): boolean {
    const { repeat, shape } = this.timeline.table.columns;
    const frame = this.matches.get(match);
    const earlier = this.matches.get(match - 1);
    const key = this.options.fold ? repeat.get(frame) : 0;
    return key !== 0 && key === repeat.get(earlier) && shape.get(frame) === shape.get(earlier);
  }

  private refoldFrom(match: number): void {
    this.folded = Math.min(this.folded, match);
    if (!this.options.sort) this.rowCount = firstAtLeast(this.rowStarts, this.rowCount, this.folded);
  }

  private dropRemoved(): void {
    let kept = 0;
    for (let match = this.matchAtOrAfter(this.timeline.first); match < this.matched; match++) {
      const frame = this.matches.get(match);
      if (this.timeline.has(frame)) this.matches.set(kept++, frame);
    }
    this.matched = kept;
    this.removals = this.timeline.removals;
    this.refoldFrom(0);
  }

  private matchAtOrAfter(frame: number): number {
    return firstAtLeast(this.matches, this.matched, frame);
  }
}

function firstAtLeast(column: Column, length: number, value: number): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (column.get(middle) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
