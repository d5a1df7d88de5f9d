import type { KnownNames } from '../../src/records/capture/completion.ts';
import type { FrameDetail } from '../../src/records/capture/detail.ts';
import type { ListedRow } from '../../src/records/capture/listing.ts';
import type { Sort } from '../../src/records/capture/sorting.ts';
import type { FrameSummary } from '../../src/records/capture/summary.ts';
import type { ToolFigures } from '../../src/records/capture/toolFigures.ts';

export type Row = FrameSummary & ListedRow;

/** The counts, and the few rows that are in sight. */
export interface Snapshot {
  /** The filter that these counts are for. */
  filter: string;
  filterError?: string;
  /** The index of the first of `rows`. */
  start: number;
  rows: Row[];
  rowCount: number;
  matched: number;
  total: number;
  flagged: number;
  dropped: number;
  unreadable: number;
  loading: boolean;
  /** `saved` is a capture file. */
  source: 'recording' | 'off' | 'saved';
  failure?: string;
  selectedRow?: number;
  /** The `turn` of the last selection that the host has taken in. */
  turn: number;
}

export type InspectorMessage =
  /** `now` is the host's clock, which may not be the page's. */
  | { type: 'snapshot'; snapshot: Snapshot; now: number }
  | { type: 'detail'; detail?: FrameDetail }
  | { type: 'names'; names: KnownNames }
  | { type: 'figures'; figures: ToolFigures[] }
  | { type: 'filter'; filter: string };

export interface ViewSettings {
  filter: string;
  sortKey: Sort['key'];
  descending: boolean;
  fold: boolean;
  paused: boolean;
  figures: boolean;
}

export type FrameAction = 'copyJson' | 'copyCommand' | 'open' | 'replay' | 'edit' | 'save';

export type InspectorIntent =
  | ({ type: 'view' } & ViewSettings)
  /** With `follow`, the last `count` rows. */
  | { type: 'viewport'; start: number; count: number; follow: boolean }
  /** By frame where the page knows it, and otherwise by row. With neither, nothing is selected. */
  | { type: 'select'; turn: number; frame?: number; row?: number }
  | { type: 'toggle'; frame: number }
  | { type: 'act'; action: FrameAction; frame: number }
  | { type: 'compare'; first: number; second: number }
  | { type: 'record' };
