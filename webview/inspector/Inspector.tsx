import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { KnownNames } from '../../src/records/capture/completion.ts';
import type { FrameDetail } from '../../src/records/capture/detail.ts';
import type { ToolFigures } from '../../src/records/capture/toolFigures.ts';
import { savedState, saveState } from '../ui/channel.ts';
import { IconButton, LinkButton } from '../ui/controls.tsx';
import { useRestingFocus } from '../ui/focus.ts';
import { Notice, ProgressBar } from '../ui/marks.tsx';
import { Counts } from './Counts.tsx';
import { Detail } from './Detail.tsx';
import { Figures } from './Figures.tsx';
import { FilterBox } from './FilterBox.tsx';
import { FrameGrid } from './FrameGrid.tsx';
import { listen, send } from './host.ts';
import './inspector.css';
import type { Snapshot, ViewSettings } from './messages.ts';
import { Sash } from './Sash.tsx';

const FIRST_VIEW: ViewSettings = {
  filter: '',
  sortKey: 'time',
  descending: false,
  fold: true,
  paused: false,
  figures: false,
};

export function Inspector(): VNode {
  const [view, setView] = useState({ ...FIRST_VIEW, ...savedState<ViewSettings>(), paused: false });
  const [follow, setFollow] = useState(true);
  const [snapshot, setSnapshot] = useState<Snapshot>();
  const [detail, setDetail] = useState<FrameDetail>();
  const [names, setNames] = useState<KnownNames>({ server: [], caller: [], method: [], tool: [] });
  const [figures, setFigures] = useState<ToolFigures[]>();
  /** The selection runs ahead of the host, so that a held key never waits for it. */
  const [cursor, setCursor] = useState<{ turn: number; row?: number }>({ turn: 0 });
  const [marked, setMarked] = useState<number>();
  const [split, setSplit] = useState(55);
  const clockOffset = useRef(0);
  const change = (changes: Partial<ViewSettings>): void => setView((current) => ({ ...current, ...changes }));

  useLayoutEffect(
    () =>
      listen((message) => {
        if (message.type === 'detail') setDetail(message.detail);
        else if (message.type === 'names') setNames(message.names);
        else if (message.type === 'figures') setFigures(message.figures);
        else if (message.type === 'filter') change({ filter: message.filter, paused: false, figures: false });
        else {
          clockOffset.current = message.now - Date.now();
          setSnapshot(message.snapshot);
        }
      }),
    [],
  );
  useLayoutEffect(() => {
    send({ type: 'view', ...view });
    saveState(view);
  }, [view]);
  useRestingFocus('.frames', snapshot === undefined || view.figures);
  const saved = snapshot?.source === 'saved';

  const select = (row?: number, frame?: number): void => {
    setCursor({ turn: cursor.turn + 1, row });
    send({ type: 'select', turn: cursor.turn + 1, ...(frame === undefined ? { row } : { frame }) });
    if (row !== undefined || frame !== undefined) setFollow(false);
  };
  const focus = (selector: string): void => document.querySelector<HTMLElement>(selector)?.focus();
  const closeDetail = (): void => {
    select();
    focus('.frames');
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const typing = (event.target as HTMLElement).closest('.filter') !== null;
    if ((event.key === 'f' && (event.ctrlKey || event.metaKey)) || (event.key === '/' && !typing)) focus('.filter > *');
    else if (event.key === 'Escape' && detail && !typing) closeDetail();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  const inOrder = view.sortKey === 'time' && !view.descending;

  return (
    <main class={saved ? 'inspector saved' : 'inspector'} onKeyDown={onKeyDown}>
      <h1 class="screen-reader-only">MCP Inspector</h1>
      <div class="toolbar">
        <FilterBox
          value={view.filter}
          names={names}
          error={snapshot?.filterError}
          onInput={(filter) => change({ filter })}
          onDone={() => focus('.frames')}
        />
        {!saved && (
          <IconButton
            icon="debug-pause"
            label="Pause the list"
            pressed={view.paused}
            onClick={() => change({ paused: !view.paused })}
          />
        )}
        {!saved && (
          <IconButton
            icon="fold-down"
            label="Follow new frames"
            pressed={follow && inOrder}
            disabled={!inOrder}
            onClick={() => setFollow(!follow)}
          />
        )}
        <IconButton
          icon="fold"
          label="Fold repeats"
          pressed={view.fold && inOrder}
          disabled={!inOrder}
          onClick={() => change({ fold: !view.fold })}
        />
        <IconButton
          icon="graph"
          label="Figures for each tool"
          pressed={view.figures}
          onClick={() => change({ figures: !view.figures })}
        />
        {snapshot && (
          <Counts
            snapshot={snapshot}
            paused={view.paused}
            onFindings={() => change({ filter: 'finding:any ', figures: false })}
          />
        )}
      </div>
      <div class="busy">
        {(!snapshot || snapshot.loading || snapshot.filter !== view.filter) && <ProgressBar label="Reading frames" />}
      </div>
      {snapshot?.failure && <Notice tone="error">{snapshot.failure}</Notice>}
      {snapshot?.source === 'off' && (
        <Notice tone="info">
          Recording is off. <LinkButton onClick={() => send({ type: 'record' })}>Turn it on</LinkButton>
        </Notice>
      )}
      {view.figures && figures && <Figures figures={figures} onPick={(filter) => change({ filter, figures: false })} />}
      {!view.figures && snapshot && (
        <div class={`panes ${detail ? 'split' : ''}`} style={{ '--split': `${split}%` }}>
          <FrameGrid
            snapshot={snapshot}
            view={view}
            follow={follow && inOrder && !saved}
            selectedRow={snapshot.turn === cursor.turn ? snapshot.selectedRow : cursor.row}
            turn={cursor.turn}
            selected={detail?.summary}
            marked={marked}
            clockOffset={clockOffset.current}
            onView={change}
            onFollow={setFollow}
            onSelect={select}
            onEnter={() => focus('.detail [role=tab][aria-selected=true]')}
          />
          {detail && <Sash value={split} onChange={setSplit} />}
          {detail && (
            <Detail
              detail={detail}
              marked={marked}
              onMark={setMarked}
              onShow={(frame) => select(undefined, frame)}
              onFilter={(filter) => change({ filter })}
              onClose={closeDetail}
            />
          )}
        </div>
      )}
    </main>
  );
}
