import { type Steps, tiresOf } from '../../base/steps.ts';
import { Cue, type Sightings } from './cue.ts';
import { type Span, startsWord } from './span.ts';

/** Anything shorter would blank out ordinary words and numbers. */
export const SHORTEST = 6;
/** Below this length a value could be part of a longer word by chance. */
const UNMISTAKABLE = 12;

/** The secrets that Postern was given, in each spelling that they travel in. */
export class KnownValues {
  private readonly values = new Set<string>();
  /** Spellings by their longest run of letters and digits, which no escaping changes. */
  private readonly spellings = new Map<string, Set<string>>();
  private anchors: Cue[] | undefined;

  add(given: string): void {
    const value = given.trim();
    if (value.length < SHORTEST || this.values.has(value)) return;
    this.values.add(value);
    const escaped = JSON.stringify(value).slice(1, -1);
    const form = new URLSearchParams({ v: value }).toString().slice(2);
    const component = encodeURIComponent(Buffer.from(value).toString());
    const anchor = (value.match(/[A-Za-z\d]{1,64}/g) ?? []).reduce((a, b) => (b.length > a.length ? b : a), '');
    const spellings = this.spellings.get(anchor) ?? new Set();
    for (const spelling of [value, escaped, form, component]) spellings.add(spelling);
    this.spellings.set(anchor, spellings);
    this.anchors = undefined;
    // A header's credential also travels without its scheme.
    this.add(/^(?:bearer|basic|token) +(\S+)$/i.exec(value)?.[1] ?? '');
  }

  has(text: string): boolean {
    return this.values.has(text);
  }

  get cues(): Cue[] {
    return (this.anchors ??= this.spellings.size === 0 ? [] : [new Cue([...this.spellings.keys()].join('|'), '')]);
  }

  *scan(text: string, sightings: Sightings): Steps<Span[]> {
    const spans: Span[] = [];
    if (!this.cues.some((cue) => sightings.has(cue))) return spans;
    for (const [anchor, spellings] of this.spellings) {
      if (tiresOf(text.length)) yield;
      if (!text.includes(anchor)) continue;
      for (const spelling of spellings) {
        if (tiresOf(text.length)) yield;
        for (
          let start = text.indexOf(spelling);
          start !== -1;
          start = text.indexOf(spelling, start + spelling.length)
        ) {
          if (tiresOf(spelling.length)) yield;
          const end = start + spelling.length;
          const inWord = !startsWord(text, start) || /[A-Za-z\d]/.test(text.charAt(end));
          if (spelling.length >= UNMISTAKABLE || !inWord) spans.push({ start, end, kind: 'a configured secret' });
        }
      }
    }
    return spans;
  }
}
