import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 8;

/** Like `map`, but lets the extension host do other work between slices, so thousands of tools block nothing. */
export async function mapInSlices<T, R>(items: T[], work: (item: T) => R): Promise<R[]> {
  const results: R[] = [];
  let sliceStart = performance.now();
  for (const item of items) {
    results.push(work(item));
    if (performance.now() - sliceStart > SLICE_MS) {
      await nextTurn();
      sliceStart = performance.now();
    }
  }
  return results;
}
