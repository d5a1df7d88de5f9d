import { STEP, type Steps, tiresOf } from '../../base/steps.ts';
import { showsAt } from './span.ts';

/** How many of its first characters a cue is looked for by. */
const LEAD = 3;
const SHIFT = 5;
const SLOTS = 1 << (LEAD * SHIFT);

/** A short pattern that must show wherever a secret of some kind is. */
export class Cue {
  /** One with too short a start can't be looked for, and counts as showing at every place. */
  readonly everywhere: boolean;
  readonly leads: string[];
  readonly pattern: RegExp;

  /** Every match begins with the first characters of one of `starts`, which are ASCII. */
  constructor(starts: string[], source: string, { anyCase = false } = {}) {
    const leads = starts.map((start) => start.slice(0, LEAD));
    this.everywhere = leads.some((lead) => lead.length < LEAD);
    this.leads = anyCase ? leads.flatMap(inEveryCase) : leads;
    this.pattern = new RegExp(source, anyCase ? 'iy' : 'y');
  }
}

/** The places at which each cue shows in one text, in order. A cue that never shows has no entry. */
export type Sightings = Map<Cue, number[]>;

/** The low bytes of the stretch that is being read. A loop over bytes is twice as quick as one over a string. */
const stretch = Buffer.allocUnsafe(STEP + LEAD);

/**
 * Looks for up to eight cues in one pass. A hash of the last three characters says which of them could start there, and
 * only those are tried. Searching by their patterns takes five times as long, and longer with each known secret.
 */
export class Sieve {
  /** For each hash, a bit for each cue that has a lead with it. */
  private readonly slots = new Uint8Array(SLOTS);
  private readonly everywhere: Cue[];
  private readonly sought: Cue[];

  constructor(cues: Cue[]) {
    this.everywhere = cues.filter((cue) => cue.everywhere);
    this.sought = cues.filter((cue) => !cue.everywhere);
    for (const [index, { leads }] of this.sought.entries()) {
      for (const lead of leads) this.slots[Buffer.from(lead).reduce(mix, 0) & (SLOTS - 1)]! |= 1 << index;
    }
  }

  /** For a text of at most `STEP` characters. */
  showsIn(text: string): boolean {
    return this.everywhere.length > 0 || this.read(text, 0) !== undefined;
  }

  /** Nothing for a text without any cue, as most are. */
  *sight(text: string): Steps<Sightings | undefined> {
    let sightings: Sightings | undefined;
    for (const cue of this.everywhere) (sightings ??= new Map()).set(cue, []);
    for (let from = 0; from < text.length; from += STEP) {
      if (from > 0 && tiresOf(STEP)) yield;
      sightings = this.read(text, from, sightings);
    }
    return sightings;
  }

  /** Adds the cues that start in the `STEP` characters from `from`. */
  private read(text: string, from: number, sightings?: Sightings): Sightings | undefined {
    const { slots } = this;
    const bytes = stretch;
    const length = bytes.write(text.slice(from, from + STEP + LEAD - 1), 'latin1');
    for (let at = LEAD - 1, hash = mix(bytes[0]!, bytes[1]!); at < length; at++) {
      const bits = slots[(hash = mix(hash, bytes[at]!)) & (SLOTS - 1)]!;
      if (bits !== 0) sightings = this.confirm(bits, text, from + at - (LEAD - 1), sightings);
    }
    return sightings;
  }

  private confirm(bits: number, text: string, place: number, sightings?: Sightings): Sightings | undefined {
    for (let index = 0; bits >> index !== 0; index++) {
      const cue = this.sought[index]!;
      if (((bits >> index) & 1) === 0 || !showsAt(cue.pattern, text, place)) continue;
      if (!(sightings ??= new Map()).get(cue)?.push(place)) sightings.set(cue, [place]);
    }
    return sightings;
  }
}

function mix(hash: number, byte: number): number {
  return (hash << SHIFT) ^ byte;
}

function inEveryCase(text: string): string[] {
  if (text === '') return [''];
  const first = text.charAt(0);
  return inEveryCase(text.slice(1)).flatMap((rest) => [first.toLowerCase() + rest, first.toUpperCase() + rest]);
}

/** For each of some rising places, gives that of the next cue. */
export function cueFinder(sightings: Sightings): (from: number) => number {
  const cursors = [...sightings].map(([cue, places]) => ({ cue, places, index: 0 }));
  return (from) => {
    let nearest = Infinity;
    for (const cursor of cursors) {
      if (cursor.cue.everywhere) return from;
      while ((cursor.places[cursor.index] ?? Infinity) < from) cursor.index++;
      nearest = Math.min(nearest, cursor.places[cursor.index] ?? Infinity);
    }
    return nearest;
  };
}
