import type { Pace } from '../../base/pace.ts';
import type { Column } from './columns.ts';
import type { FrameTable } from './frameTable.ts';

export const SORT_KEYS = ['time', 'dir', 'server', 'caller', 'name', 'id', 'status', 'size', 'duration'] as const;

export interface Sort {
  key: (typeof SORT_KEYS)[number];
  descending: boolean;
}

const DIGIT_BITS = 16;
const MAX_KEY = 2 ** 32 - 1;
const CHECK_EVERY = 16_384;

/** A stable radix sort, because the built-in one can't yield and takes a second for a million frames. */
export async function sortFrames(
  table: FrameTable,
  matches: Column,
  length: number,
  sort: Sort,
  pace: Pace,
): Promise<Uint32Array> {
  const keyOf = keyReader(table, sort.key);
  let [frames, spareFrames] = [new Uint32Array(length), new Uint32Array(length)];
  let [keys, spareKeys] = [new Uint32Array(length), new Uint32Array(length)];
  for (let index = 0; index < length; index++) {
    if (index % CHECK_EVERY === 0 && pace.isDue) await pace.rest();
    const key = Math.min(keyOf((frames[index] = matches.get(index))), MAX_KEY);
    keys[index] = sort.descending ? MAX_KEY - key : key;
  }
  for (const shift of [0, DIGIT_BITS]) {
    const places = new Uint32Array(2 ** DIGIT_BITS + 1);
    const digitAt = (index: number): number => ((keys[index] ?? 0) >>> shift) & 0xffff;
    for (let index = 0; index < length; index++) places[digitAt(index) + 1]!++;
    for (let digit = 1; digit < places.length; digit++) places[digit]! += places[digit - 1]!;
    for (let index = 0; index < length; index++) {
      if (index % CHECK_EVERY === 0 && pace.isDue) await pace.rest();
      const place = places[digitAt(index)]!++;
      spareFrames[place] = frames[index] ?? 0;
      spareKeys[place] = keys[index] ?? 0;
    }
    [frames, spareFrames, keys, spareKeys] = [spareFrames, frames, spareKeys, keys];
  }
  return frames;
}

function keyReader(table: FrameTable, key: Sort['key']): (frame: number) => number {
  const { columns } = table;
  if (key === 'time') return (frame) => frame;
  // String ids are negative hashes, and go after the numbers.
  if (key === 'id') return (frame) => (columns.id.get(frame) < 0 ? MAX_KEY : columns.id.get(frame));
  if (key === 'status' || key === 'size' || key === 'duration') return (frame) => columns[key].get(frame);
  const names = table.shapes.values.map((shape) =>
    (key === 'name' ? shape.tool || shape.method || shape.kind : shape[key]).toLowerCase(),
  );
  const ranks = new Map([...new Set(names)].sort().map((name, rank) => [name, rank]));
  const rankOfShape = names.map((name) => ranks.get(name) ?? 0);
  return (frame) => rankOfShape[columns.shape.get(frame)] ?? 0;
}
