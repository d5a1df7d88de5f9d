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

/** Gives the place of the next cue at or after each of some rising places, reading the text only once for each cue. */
export function cueFinder(cues: Cue[], text: string): (from: number) => number {
  const places = cues.map(() => -1);
  return (from) => {
    let nearest = Infinity;
    for (let index = 0; index < cues.length; index++) {
      let place = places[index] ?? -1;
      if (place < from) place = places[index] = cues[index]?.next(text, from)?.index ?? Infinity;
      nearest = Math.min(nearest, place);
    }
    return nearest;
  };
}
