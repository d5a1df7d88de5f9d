import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { count } from '../../src/base/text.ts';
import { copyText } from './channel.ts';
import { ExactNumber } from './exactJson.ts';
import { type JsonRow, jsonRows, PAGE, type TreeState } from './jsonRows.ts';
import './jsonTree.css';
import { Icon } from './marks.tsx';
import { Revealed } from './Revealed.tsx';

export interface JsonTreeProps {
  /** Any JSON value. One from `parseExact` shows its numbers as they were written. */
  value: unknown;
  label: string;
  /** How many levels are in sight at first. */
  openDepth?: number;
}

const GROWTH = 5;

/** Arrow keys move, open and close; Enter shows more; Ctrl+C copies the value of a row. */
export function JsonTree({ value, label, openDepth = 4 }: JsonTreeProps): VNode {
  const [state, setState] = useState<TreeState>({ open: new Map(), shown: new Map() });
  const [focused, setFocused] = useState<string>();
  const rows = useMemo(() => jsonRows(value, state, openDepth), [value, state, openDepth]);
  const current = rows.find(({ id }) => id === focused) ?? rows[0];

  const grow = (id: string, first: number): void =>
    setState({ ...state, shown: new Map(state.shown).set(id, (state.shown.get(id) ?? first) * GROWTH) });
  const activate = (row: JsonRow): void => {
    if (row.left) grow(row.parent ?? '', PAGE.children);
    else if (row.size) setState({ ...state, open: new Map(state.open).set(row.id, !row.open) });
    else if (typeof row.value === 'string') grow(row.id, PAGE.characters);
  };

  const onKeyDown = (event: KeyboardEvent, row: JsonRow, index: number): void => {
    const siblings = (event.currentTarget as HTMLElement).parentElement?.children;
    const go = (to: number): void => (siblings?.[to] as HTMLElement | undefined)?.focus();
    if (event.ctrlKey || event.metaKey) {
      if (event.key !== 'c' || row.left || getSelection()?.toString()) return;
      copyText(typeof row.value === 'string' ? row.value : JSON.stringify(row.value, undefined, 2));
    } else if (event.key === 'ArrowDown') go(index + 1);
    else if (event.key === 'ArrowUp') go(index - 1);
    else if (event.key === 'Home') go(0);
    else if (event.key === 'End') go(rows.length - 1);
    else if (event.key === 'ArrowRight' && row.open) go(index + 1);
    else if (event.key === 'ArrowLeft' && !row.open) go(rows.findIndex(({ id }) => id === row.parent));
    else if (['ArrowLeft', 'ArrowRight', 'Enter', ' '].includes(event.key)) activate(row);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };

  return (
    <div class="json-tree" role="tree" aria-label={label}>
      {rows.map((row, index) => (
        <div
          // By position, so that the focus stays in place when a "more" row gives way to the rows it stood for.
          key={index}
          class="json-row"
          role="treeitem"
          aria-level={row.depth + 1}
          aria-expanded={row.open}
          tabIndex={row === current ? 0 : -1}
          style={{ '--depth': row.depth }}
          onFocus={() => setFocused(row.id)}
          onClick={() => {
            if (!getSelection()?.toString()) activate(row);
          }}
          onKeyDown={(event) => onKeyDown(event, row, index)}
        >
          {row.open !== undefined && <Icon name={row.open ? 'chevron-down' : 'chevron-right'} />}
          {row.name !== undefined && (
            <span class="json-name">
              <Revealed text={row.name.slice(0, PAGE.characters)} />
              {': '}
            </span>
          )}
          <RowValue row={row} characters={state.shown.get(row.id) ?? PAGE.characters} />
        </div>
      ))}
    </div>
  );
}

function RowValue({ row: { value, size, left }, characters }: { row: JsonRow; characters: number }): VNode {
  if (left) return <span class="json-more">Show more ({left.toLocaleString('en-US')} left)</span>;
  if (size === 0) return <span class="muted">{Array.isArray(value) ? '[]' : '{}'}</span>;
  if (size)
    return <span class="muted">{Array.isArray(value) ? `[${count(size, 'item')}]` : `{${count(size, 'key')}}`}</span>;
  if (value instanceof ExactNumber) return <span class="json-number">{value.text}</span>;
  if (typeof value !== 'string')
    return <span class={typeof value === 'number' ? 'json-number' : 'json-keyword'}>{JSON.stringify(value)}</span>;
  return (
    <span class="json-string">
      "<Revealed text={value.slice(0, characters)} />
      {value.length > characters ? (
        <span class="json-more">… Show more ({count(value.length - characters, 'character')} left)</span>
      ) : (
        '"'
      )}
    </span>
  );
}
