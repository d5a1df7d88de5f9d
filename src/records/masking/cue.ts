import { STEP, type Steps, tiresOf } from '../../base/steps.ts';

/** How far before its mark a cue may start. */
const REACH = 64;
/** No cue is longer, with all that it looks ahead at. */
const LONGEST = 1024;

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

  showsIn(text: string): boolean {
    this.pattern.lastIndex = 0;
    return this.pattern.test(text);
  }

  /** The first match that starts at `from` or later, and before `until`. */
  next(text: string, from: number, until: number): RegExpExecArray | null {
    this.pattern.lastIndex = from;
    const found = this.pattern.exec(text.slice(0, until + LONGEST));
    return found && found.index < until ? found : null;
  }

  /** No match starts before this place. */
  earliest(text: string): number {
    if (text.length <= LONGEST) return 0;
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
export function* sight(cues: Cue[], text: string): Steps<Sightings | undefined> {
  let sightings: Sightings | undefined;
  for (const cue of cues) {
    for (let from = cue.earliest(text); from < text.length; from += STEP) {
      if (from > 0 && tiresOf(STEP)) yield;
      const found = cue.next(text, from, from + STEP);
      if (!found) continue;
      (sightings ??= new Map()).set(cue, found.index);
      break;
    }
  }
  return sightings;
}

/**
 * For each of some rising places, gives a place before which no cue follows it: that of the next cue, unless that is
 * far off. The text is read only once for each cue.
 */
export function cueFinder(sightings: Sightings, text: string): (from: number) => number {
  const cursors = [...sightings].map(([cue, place]) => ({ cue, place }));
  return (from) => {
    let nearest = Infinity;
    for (const cursor of cursors) {
      if (cursor.place < from) cursor.place = cursor.cue.next(text, from, from + STEP)?.index ?? from + STEP;
      nearest = Math.min(nearest, cursor.place);
    }
    return nearest;
  };
}
