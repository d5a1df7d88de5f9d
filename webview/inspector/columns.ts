import type { Sort } from '../../src/records/capture/sorting.ts';

export interface GridColumn {
  key: Sort['key'] | 'waterfall' | 'preview';
  title: string;
  /** A grid track. */
  track: string;
  /** The width of the list from which it shows. */
  from: number;
}

export const COLUMNS: readonly GridColumn[] = [
  { key: 'time', title: 'Time', track: '94px', from: 400 },
  { key: 'dir', title: 'Direction', track: '24px', from: 0 },
  { key: 'server', title: 'Server', track: 'minmax(clamp(64px, 11%, 84px), 0.6fr)', from: 0 },
  { key: 'caller', title: 'Caller', track: 'minmax(96px, 0.5fr)', from: 860 },
  { key: 'name', title: 'Method or Tool', track: 'minmax(min(150px, 36%), 1.3fr)', from: 0 },
  { key: 'id', title: 'ID', track: '48px', from: 680 },
  { key: 'status', title: 'Status', track: '90px', from: 0 },
  { key: 'size', title: 'Size', track: '68px', from: 760 },
  { key: 'duration', title: 'Duration', track: '72px', from: 500 },
  { key: 'waterfall', title: 'Waterfall', track: 'minmax(80px, 0.6fr)', from: 960 },
  { key: 'preview', title: 'Preview', track: 'minmax(90px, 1.6fr)', from: 590 },
];
