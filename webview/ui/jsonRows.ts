import { ExactNumber } from './exactJson.ts';

/** How many children, and how many characters of a string, are drawn at first. */
export const PAGE = { children: 100, characters: 500 };
/** Levels open by themselves only until this many rows are drawn. */
const OPEN_ROWS = 200;

export interface JsonRow {
  /** Unique among the rows, and the same for the same place in another value. */
  id: string;
  depth: number;
  name?: string;
  value: unknown;
  /** For an object or an array: how many children it has. */
  size?: number;
  open?: boolean;
  /** Set on the row that stands for the children of `parent` not yet drawn. */
  left?: number;
  parent?: string;
}

export interface TreeState {
  open: ReadonlyMap<string, boolean>;
  /** How many children or characters are drawn, where the user asked for more. */
  shown: ReadonlyMap<string, number>;
}

const keyLists = new WeakMap<object, string[]>();

function keysOf(value: object): string[] {
  if (!keyLists.has(value)) keyLists.set(value, Object.keys(value));
  return keyLists.get(value) ?? [];
}

function sizeOf(value: unknown): number | undefined {
  if (typeof value !== 'object' || value === null || value instanceof ExactNumber) return undefined;
  return Array.isArray(value) ? value.length : keysOf(value).length;
}

/** The rows in sight. The work follows their number, not the size of the value. */
export function jsonRows(root: unknown, state: TreeState, openDepth: number): JsonRow[] {
  const rows: JsonRow[] = [];
  // Counted apart from what the user opens, so that opening one row never closes another.
  let budget = OPEN_ROWS;
  const addChildren = (parent: string, value: object, size: number, depth: number): void => {
    const shown = Math.min(size, state.shown.get(parent) ?? PAGE.children);
    for (let index = 0; index < shown; index++) {
      const name = Array.isArray(value) ? String(index) : (keysOf(value)[index] ?? '');
      const child = (value as Record<string, unknown>)[name];
      const id = `${parent}/${JSON.stringify(name)}`;
      const children = sizeOf(child);
      const byItself = !!children && depth + 1 < openDepth && budget > 0;
      if (byItself) budget -= Math.min(children, PAGE.children);
      const open = children ? (state.open.get(id) ?? byItself) : undefined;
      rows.push({ id, parent, depth, name, value: child, size: children, open });
      if (open && children) addChildren(id, child as object, children, depth + 1);
    }
    if (shown < size) rows.push({ id: `${parent}#more`, parent, depth, value: undefined, left: size - shown });
  };
  const size = sizeOf(root);
  if (size) addChildren('', root as object, size, 0);
  else rows.push({ id: '', depth: 0, value: root, size });
  return rows;
}
