import type { Row } from '../rows.ts';

/** `stamp` differs whenever the row, or one under it, would be drawn differently. */
export type StampedRow = Row & { stamp: string };

/**
 * Brings the rows in `shown` up to date in place, since the editor knows a row by identity, and returns those that
 * changed. Returns nothing where rows have come, gone or moved: the editor can take that only as a whole new list.
 */
export function updateInPlace(shown: StampedRow[], next: StampedRow[]): StampedRow[] | undefined {
  if (shown.length !== next.length || shown.some(({ key }, index) => key !== next[index]!.key)) return undefined;
  return shown.filter((row, index) => {
    const fresh = next[index]!;
    if (row.stamp === fresh.stamp) return false;
    for (const field of Object.keys(row)) Reflect.deleteProperty(row, field);
    Object.assign(row, fresh);
    return true;
  });
}
