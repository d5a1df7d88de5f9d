import type { Definition, Outline } from './parse.ts';

export interface FileSymbols {
  definitions: Definition[];
  /** The id of each definition's name. They lie side by side in memory, since every search reads them all. */
  defined: Uint32Array;
  /** A name's id times `LINES`, plus a line. Sorted, so one name's lines are found by halving. */
  references: Float64Array;
}

/** More than a source file can have. */
const LINES = 2 ** 21;

/** Numbers each distinct name, so that millions of references take little memory. */
export class Names {
  private readonly ids = new Map<string, number>();
  private readonly texts: string[] = [];
  /** In lower case, the names that something has defined. */
  private readonly definedNames = new Map<number, string>();

  get size(): number {
    return this.texts.length;
  }

  idOf(name: string): number | undefined {
    return this.ids.get(name);
  }

  /** The defined names that hold `part`, in any case. */
  idsLike(part: string): number[] {
    const lower = part.toLowerCase();
    const ids: number[] = [];
    this.definedNames.forEach((name, id) => name.includes(lower) && ids.push(id));
    return ids;
  }

  pack({ definitions, references }: Outline): FileSymbols {
    const kept = (name: string): string => this.texts[this.add(name)]!;
    const keys = new Set(references.map(({ name, line }) => this.add(name) * LINES + line));
    const defined = Uint32Array.from(definitions, ({ name }) => this.add(name));
    for (const id of defined) if (!this.definedNames.has(id)) this.definedNames.set(id, this.texts[id]!.toLowerCase());
    return {
      defined,
      definitions: definitions.map(({ name, kind, line, owner }) => ({
        name: kept(name),
        kind,
        line,
        owner: owner && kept(owner),
      })),
      references: Float64Array.from(keys).sort(),
    };
  }

  private add(name: string): number {
    let id = this.ids.get(name);
    if (id === undefined) {
      // A slice of a string would keep the whole file's text alive.
      const copy = Buffer.from(name).toString();
      this.ids.set(copy, (id = this.texts.push(copy) - 1));
    }
    return id;
  }
}

/** The lines of a file on which a name is used. */
export function linesOf({ references }: FileSymbols, id: number): number[] {
  let low = 0;
  for (let high = references.length; low < high;) {
    const middle = (low + high) >> 1;
    if (references[middle]! < id * LINES) low = middle + 1;
    else high = middle;
  }
  const lines: number[] = [];
  for (; low < references.length && references[low]! < (id + 1) * LINES; low++)
    lines.push(references[low]! - id * LINES);
  return lines;
}

/** Adds one to the count of each name that the file uses. */
export function tally({ references }: FileSymbols, counts: Uint32Array): void {
  let last = -1;
  for (const key of references) {
    const id = Math.floor(key / LINES);
    if (id !== last) counts[(last = id)]!++;
  }
}
