import type { JsonObject } from '../../src/base/json.ts';

export interface ArgumentRow {
  name: string;
  text: string;
  /** Whether `text` is a string as it will be sent, and not JSON. */
  literal: boolean;
}

const MAX_ROWS = 200;

/**
 * Every value in the arguments under its own name, such as `edits[0].oldText`, so that a command or a query is read as
 * it will run and not through JSON's escapes. An argument with more values than fit is one row of JSON.
 */
export function argumentRows(args: JsonObject): ArgumentRow[] {
  const json = (name: string, value: unknown): ArgumentRow => ({
    name,
    text: JSON.stringify(value, undefined, 2),
    literal: false,
  });
  const rows: ArgumentRow[] = [];
  const add = (name: string, value: unknown): boolean => {
    const children = typeof value === 'object' && value !== null ? Object.entries(value) : [];
    if (children.length > 0)
      return children.every(([key, child]) => add(name + (Array.isArray(value) ? `[${key}]` : step(key)), child));
    return (
      rows.push(typeof value === 'string' && value.trim() ? { name, text: value, literal: true } : json(name, value)) <=
      MAX_ROWS
    );
  };
  for (const [key, value] of Object.entries(args)) {
    const name = step(key).replace(/^\./, '');
    const start = rows.length;
    if (!add(name, value) && typeof value === 'object') rows.splice(start, Infinity, json(name, value));
  }
  return rows;
}

/** A key that could pass for a path of several is quoted. */
function step(key: string): string {
  return /^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
}
