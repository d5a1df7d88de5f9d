import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { FrameSummary } from '../../src/records/capture/summary.ts';
import { LinkButton } from '../ui/controls.tsx';
import { Icon } from '../ui/marks.tsx';
import { COLUMNS, type GridColumn } from './columns.ts';
import { FrameRow } from './FrameRow.tsx';
import './grid.css';
import { send } from './host.ts';
import type { Row, Snapshot, ViewSettings } from './messages.ts';
import { ROW_HEIGHT, useScroller } from './useScroller.ts';
import { spanOf } from './Waterfall.tsx';

/** Rows are fetched this far beyond those in sight, in steps, so that most scrolling asks for nothing. */
const MARGIN = 30;
const TICK_MS = 100;

export interface FrameGridProps {
  snapshot: Snapshot;
  view: ViewSettings;
  follow: boolean;
  selectedRow: number | undefined;
  /** Grows with each selection by the user, which is then scrolled into sight. */
  turn: number;
  selected: FrameSummary | undefined;
  marked: number | undefined;
  clockOffset: number;
  onView: (changes: Partial<ViewSettings>) => void;
  onFollow: (follow: boolean) => void;
  onSelect: (row: number, frame?: number) => void;
  onEnter: () => void;
}

export function FrameGrid(props: FrameGridProps): VNode {
  const { snapshot, view, follow, selectedRow, selected, onSelect } = props;
  const { rowCount } = snapshot;
  const scroller = useScroller(rowCount, follow, (atEnd) => props.onFollow(atEnd && !selected));
  const columns = COLUMNS.filter(({ from }) => scroller.width >= from);
  const first = Math.floor(scroller.top);
  const inSight = Math.ceil(scroller.visible) + 1;
  const start = follow ? 0 : Math.max(0, (Math.floor(first / MARGIN) - 1) * MARGIN);
  const count = inSight + MARGIN * (follow ? 1 : 3);
  useLayoutEffect(() => send({ type: 'viewport', start, count, follow }), [start, count, follow]);

  // The selection is brought into sight when it is made, and when another filter moves it.
  const occasion = `${props.turn} ${snapshot.filter}`;
  const revealed = useRef('');
  useLayoutEffect(() => {
    if (selectedRow === undefined || revealed.current === occasion) return;
    revealed.current = occasion;
    scroller.reveal(selectedRow);
  });
  // It stays in sight when the list shrinks, as it does when the detail opens below it.
  const fitted = useRef(0);
  useLayoutEffect(() => {
    if (selectedRow !== undefined && selectedRow >= first && selectedRow < scroller.top + fitted.current)
      scroller.reveal(selectedRow);
    fitted.current = scroller.visible;
  }, [scroller.visible]);

  // After a jump, the rows at hand stay up until the right ones come, which is calmer than a blank list.
  const from = Math.max(
    0,
    Math.min(first - snapshot.start, snapshot.rows.length - Math.min(inSight, rowCount - first)),
  );
  const rows = snapshot.rows.slice(from, from + inSight);
  const firstShown = snapshot.start + from;
  const rowAt = (index: number | undefined): Row | undefined => snapshot.rows[(index ?? -1) - snapshot.start];
  const running = snapshot.source !== 'saved' && !view.paused && rows.some(({ status }) => status === 'pending');
  const now = useClock(running) + props.clockOffset;
  const span = spanOf(rows, running ? now : undefined);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target !== event.currentTarget) return;
    const { key } = event;
    const row = rowAt(selectedRow);
    const page = Math.floor(scroller.visible);
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[key];
    if (step !== undefined && rowCount > 0) {
      const origin = selectedRow ?? (step > 0 ? Math.ceil(scroller.top) - 1 : Math.min(rowCount, first + page));
      const target = Math.max(0, Math.min(rowCount - 1, origin + step));
      onSelect(target, rowAt(target)?.frame);
    } else if (row?.repeats && key === (row.expanded ? 'ArrowLeft' : 'ArrowRight'))
      send({ type: 'toggle', frame: row.frame });
    else if (row && key === 'Enter') props.onEnter();
    else if (row && key === 'c' && (event.ctrlKey || event.metaKey))
      send({ type: 'act', action: 'copyJson', frame: row.frame });
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  const sortBy = (key: ViewSettings['sortKey']): void => {
    const largestFirst = key === 'size' || key === 'duration';
    if (key !== view.sortKey) props.onView({ sortKey: key, descending: largestFirst });
    else if (view.descending === largestFirst) props.onView({ descending: !largestFirst });
    else props.onView({ sortKey: 'time', descending: false });
    scroller.reveal(0);
  };
  const active = selectedRow !== undefined && selectedRow >= firstShown && selectedRow < firstShown + rows.length;

  return (
    <div class="list">
      <div
        ref={scroller.ref}
        class="frames"
        role="grid"
        aria-label="Frames"
        aria-rowcount={rowCount + 1}
        aria-activedescendant={active ? `row-${selectedRow}` : undefined}
        tabIndex={0}
        style={{ '--tracks': columns.map(({ track }) => track).join(' ') }}
        onScroll={scroller.onScroll}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: `${scroller.contentHeight}px` }}>
          <div class="window" style={{ height: `${(scroller.visible + 1) * ROW_HEIGHT}px` }}>
            <div class="frame header" role="row" aria-rowindex={1}>
              {columns.map((column) => (
                <Heading key={column.key} column={column} view={view} onSort={sortBy} />
              ))}
            </div>
            <div role="rowgroup" style={{ marginTop: `${Math.round((first - scroller.top) * ROW_HEIGHT)}px` }}>
              {rows.map((row, index) => (
                <FrameRow
                  key={row.frame}
                  row={row}
                  index={firstShown + index}
                  columns={columns}
                  span={span}
                  now={running ? now : undefined}
                  isSelected={firstShown + index === selectedRow}
                  isRelated={selected !== undefined && areRelated(row, selected)}
                  isMarked={row.frame === props.marked}
                  onClick={(event) => {
                    const comparing = selected && selected.frame !== row.frame && (event.ctrlKey || event.metaKey);
                    if (comparing) send({ type: 'compare', first: selected.frame, second: row.frame });
                    else onSelect(firstShown + index, row.frame);
                  }}
                />
              ))}
            </div>
          </div>
        </div>
      </div>
      {rowCount === 0 && !snapshot.loading && !snapshot.failure && (
        <Empty snapshot={snapshot} onClear={() => props.onView({ filter: '' })} />
      )}
    </div>
  );
}

function Heading(props: {
  column: GridColumn;
  view: ViewSettings;
  onSort: (key: ViewSettings['sortKey']) => void;
}): VNode {
  const { key, title } = props.column;
  const { sortKey, descending } = props.view;
  const sorted = key === sortKey ? (descending ? 'descending' : 'ascending') : undefined;
  return (
    <div class={key} role="columnheader" aria-sort={sorted}>
      {key === 'waterfall' || key === 'preview' ? (
        title
      ) : (
        <button type="button" title={`Sort by ${title}`} onClick={() => props.onSort(key)}>
          {key === 'dir' ? <Icon name="arrow-swap" label={title} /> : title}
          {sorted && key !== 'dir' && (key !== 'time' || descending) && (
            <Icon name={descending ? 'triangle-down' : 'triangle-up'} />
          )}
        </button>
      )}
    </div>
  );
}

function Empty({ snapshot, onClear }: { snapshot: Snapshot; onClear: () => void }): VNode {
  if (snapshot.total > 0) {
    return (
      <p class="empty">
        No frame matches the filter. <LinkButton onClick={onClear}>Clear the filter</LinkButton>
      </p>
    );
  }
  const hint = 'No frames yet. Start a server or call a tool in the Postern side bar, and its traffic shows here.';
  return <p class="empty">{snapshot.source === 'recording' ? hint : 'No frames.'}</p>;
}

/** A request, its response and its progress; and all the frames of one call. */
function areRelated(a: FrameSummary, b: FrameSummary): boolean {
  const requestOf = ({ kind, frame, partner }: FrameSummary): number =>
    kind === 'request' ? frame : (partner ?? frame);
  return requestOf(a) === requestOf(b) || (a.call !== undefined && a.call === b.call);
}

/** The time now. The page is drawn again every tick while `running`. */
function useClock(running: boolean): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = running ? setInterval(() => setTicks((ticks) => ticks + 1), TICK_MS) : undefined;
    return () => clearInterval(timer);
  }, [running]);
  return Date.now();
}
