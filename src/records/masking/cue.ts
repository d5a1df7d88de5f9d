import { STEP, type Steps, tiresOf } from '../../base/steps.ts';
import { showsAt } from './span.ts';

/** How many of its first characters a cue is looked for by. */
const LEAD = 3;
const SLOT_BITS = 15;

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
const stretch = Buffer.alloc(STEP + 4);
const words = new DataView(stretch.buffer, stretch.byteOffset, stretch.length);

/**
 * Looks for up to eight cues in one pass. A hash of the three characters at a place says which of them could start
 * there, and only those are tried. Searching by their patterns takes four times as long, and longer with each known secret.
 */
export class Sieve {
  /** For each hash, a bit for each cue that has a lead with it. */
  private readonly slots = new Uint8Array(1 << SLOT_BITS);
  private readonly everywhere: Cue[];
  private readonly sought: Cue[];

  constructor(cues: Cue[]) {
    this.everywhere = cues.filter((cue) => cue.everywhere);
    this.sought = cues.filter((cue) => !cue.everywhere);
    for (const [index, { leads }] of this.sought.entries()) {
      for (const lead of leads) this.slots[slotOf(Buffer.from(lead).readUIntLE(0, LEAD))]! |= 1 << index;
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
    const { slots, sought } = this;
    const until = stretch.write(text.slice(from, from + STEP + LEAD - 1), 'latin1') - (LEAD - 1);
    for (let pair = 0; (pair = nextLeads(slots, words, pair, until)) !== -1; pair += 2) {
      for (let at = pair; at < pair + 2; at++) {
        const bits = slots[slotOf(words.getInt32(at, true))]!;
        for (let index = 0; bits >> index !== 0; index++) {
          const cue = sought[index]!;
          if (((bits >> index) & 1) === 0 || !showsAt(cue.pattern, text, from + at)) continue;
          if (!(sightings ??= new Map()).get(cue)?.push(from + at)) sightings.set(cue, [from + at]);
        }
      }
    }
    return sightings;
  }
}

/** A hash of the lowest three bytes. */
function slotOf(word: number): number {
  return Math.imul(word << 8, 0x9e3779b1) >>> (32 - SLOT_BITS);
}

/** The next pair of places that may hold a lead. It stands apart, since a loop that holds a call is much slower. */
function nextLeads(slots: Uint8Array, view: DataView, from: number, until: number): number {
  for (let at = from; at < until; at += 2) {
    const word = view.getInt32(at, true);
    if ((slots[slotOf(word)]! | slots[slotOf(word >> 8)]!) !== 0) return at;
  }
  return -1;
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
