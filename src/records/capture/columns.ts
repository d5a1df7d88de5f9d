const PAGE_BITS = 12;
export const PAGE_SIZE = 1 << PAGE_BITS;
const PAGE_MASK = PAGE_SIZE - 1;

type Page = Float64Array | Uint32Array | Uint8Array;

/** One number for each frame, in pages that are never copied. A page of zeros takes no memory. */
export class Column {
  private readonly pages: Array<Page | undefined> = [];

  constructor(private readonly Page: new (length: number) => Page) {}

  get(index: number): number {
    return this.pages[index >>> PAGE_BITS]?.[index & PAGE_MASK] ?? 0;
  }

  set(index: number, value: number): void {
    if (value === 0 && !this.pages[index >>> PAGE_BITS]) return;
    (this.pages[index >>> PAGE_BITS] ??= new this.Page(PAGE_SIZE))[index & PAGE_MASK] = value;
  }

  /** Sets the mark of each value that passes, among those from `from` on. They must lie in one page. */
  mark(from: number, marks: Uint8Array, passes: (value: number) => boolean): void {
    const page = this.pages[from >>> PAGE_BITS];
    if (!page) {
      if (passes(0)) marks.fill(1);
      return;
    }
    const start = from & PAGE_MASK;
    // Neighbours often have one value, which is then judged once.
    for (let at = 0, judged = Number.NaN, passed = false; at < marks.length; at++) {
      const value = page[start + at]!;
      if (value !== judged) passed = passes((judged = value));
      if (passed) marks[at] = 1;
    }
  }

  forgetBefore(index: number): void {
    this.pages.fill(undefined, 0, index >>> PAGE_BITS);
  }
}

/** Gives equal values one small number, so that a column can hold them. */
export class Interned<T> {
  readonly values: T[] = [];
  private readonly numbers = new Map<string, number>();

  numberOf(key: string, value: T): number {
    let number = this.numbers.get(key);
    if (number === undefined) this.numbers.set(key, (number = this.values.push(value) - 1));
    return number;
  }
}

/** A 53-bit hash that is never 0. It stands in for ids, so that a million of them need no strings. */
export function hashOf(text: string): number {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    low = Math.imul(low ^ code, 0x01000193);
    high = Math.imul(((high << 13) | (high >>> 19)) ^ code, 0x5bd1e995);
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0) + 1;
}
