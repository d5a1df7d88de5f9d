/** How far before its mark a cue may start. */
const REACH = 64;

/** A short pattern that must show wherever a secret of some kind is. */
export class Cue {
  private readonly pattern: RegExp;

  /** Every match has one of `marks` in or just after it. Those are found far faster, and base64 has next to none. */
  constructor(
    source: string,
    flags: string,
    private readonly marks = '',
  ) {
    this.pattern = new RegExp(source, `g${flags}`);
  }

  next(text: string, from: number): RegExpExecArray | null {
    this.pattern.lastIndex = from === 0 && text.length > 1024 ? this.earliest(text) : from;
    return this.pattern.exec(text);
  }

  private earliest(text: string): number {
    let first = this.marks ? text.length : 0;
    for (const mark of this.marks) {
      const at = text.indexOf(mark);
      if (at !== -1) first = Math.min(first, at);
    }
    return Math.max(0, first - REACH);
  }
}

/** Where each cue first shows in one text. A cue that never shows has no entry, and is not looked for again. */
export type Sightings = Map<Cue, number>;

/** Nothing for a text without any cue, as most are. */
export function sight(cues: Cue[], text: string): Sightings | undefined {
  let sightings: Sightings | undefined;
  for (const cue of cues) {
    const found = cue.next(text, 0);
    if (found) (sightings ??= new Map()).set(cue, found.index);
  }
  return sightings;
}

/** Gives the place of the next cue at or after each of some rising places, reading the text only once for each cue. */
export function cueFinder(sightings: Sightings, text: string): (from: number) => number {
  const cursors = [...sightings].map(([cue, place]) => ({ cue, place }));
  return (from) => {
    let nearest = Infinity;
    for (const cursor of cursors) {
      if (cursor.place < from) cursor.place = cursor.cue.next(text, from)?.index ?? Infinity;
      nearest = Math.min(nearest, cursor.place);
    }
    return nearest;
  };
}
