import { type Steps, tiresOf } from '../../base/steps.ts';
import { Cue, type Sightings } from './cue.ts';
import { type Span, startsWord } from './span.ts';
import { type Base64Part, base64Parts, urlSpellings } from './spellings.ts';

/** Anything shorter would blank out ordinary words and numbers. */
export const SHORTEST = 6;
/** Below this length a value could be part of a longer word by chance. */
const UNMISTAKABLE = 12;
const LONGEST_LOGIN = 200;
/** Up to this many places are each looked at for an anchor, which is quicker than a search of the text. */
const FEW_PLACES = 4096;
const KIND = 'a configured secret';

type Encoded = Base64Part & { short: boolean };

/** The secrets that Postern was given, in each spelling that they travel in. */
export class KnownValues {
  private readonly values = new Set<string>();
  /** Spellings by their longest run of letters and digits, which no escaping changes. */
  private readonly spellings = new Map<string, Map<string, Encoded | undefined>>();
  private anchors: Cue[] | undefined;

  add(given: string): void {
    const value = given.trim();
    if (value.length < SHORTEST || this.values.has(value)) return;
    this.values.add(value);
    const spellings = [value, JSON.stringify(value).slice(1, -1), ...urlSpellings(value)];
    for (const spelling of spellings) this.keep(anchorOf(value), spelling, undefined);
    for (const part of base64Parts(value)) {
      this.keep(anchorOf(part.text.replace(/%../g, ' ')), part.text, { ...part, short: value.length < UNMISTAKABLE });
    }
    this.anchors = undefined;
    // A header's credential also travels without its scheme.
    this.add(/^(?:bearer|basic|token) +(\S+)$/i.exec(value)?.[1] ?? '');
    const login = /^basic +(\S+)$/i.exec(value)?.[1];
    if (login) this.add(/:(.*)/.exec(Buffer.from(login, 'base64').toString())?.[1] ?? '');
  }

  has(text: string): boolean {
    return this.values.has(text);
  }

  get cues(): Cue[] {
    if (this.anchors) return this.anchors;
    const anchors = [...this.spellings.keys()];
    return (this.anchors = anchors.length === 0 ? [] : [new Cue(anchors, anchors.join('|'))]);
  }

  *scan(text: string, sightings: Sightings): Steps<Span[]> {
    const spans: Span[] = [];
    const [cue] = this.cues;
    const places = cue && sightings.get(cue);
    if (!places) return spans;
    const few = !cue.everywhere && places.length <= FEW_PLACES;
    for (const [anchor, spellings] of this.spellings) {
      if (tiresOf(few ? places.length : text.length)) yield;
      if (!(few ? places.some((place) => text.startsWith(anchor, place)) : text.includes(anchor))) continue;
      for (const [spelling, encoded] of spellings) {
        if (tiresOf(text.length)) yield;
        for (
          let start = text.indexOf(spelling);
          start !== -1;
          start = text.indexOf(spelling, start + spelling.length)
        ) {
          if (tiresOf(spelling.length)) yield;
          const end = start + spelling.length;
          if (encoded) {
            if (!encoded.short || !isInLongBase64(text, start, end)) spans.push(withEdges(text, start, end, encoded));
            continue;
          }
          const inWord = !startsWord(text, start) || /[A-Za-z\d]/.test(text.charAt(end));
          if (spelling.length >= UNMISTAKABLE || !inWord) spans.push({ start, end, kind: KIND });
        }
      }
    }
    return spans;
  }

  private keep(anchor: string, spelling: string, encoded: Encoded | undefined): void {
    this.spellings.set(anchor, (this.spellings.get(anchor) ?? new Map()).set(spelling, encoded));
  }
}

function anchorOf(text: string): string {
  return (text.match(/[A-Za-z\d]{1,64}/g) ?? []).reduce((a, b) => (b.length > a.length ? b : a), '');
}

/** A short value may be an ordinary word in a document or an image, which a mask would ruin. A credential is brief. */
function isInLongBase64(text: string, start: number, end: number): boolean {
  const sides = [text.slice(Math.max(0, start - LONGEST_LOGIN), start), text.slice(end, end + LONGEST_LOGIN)];
  return sides.some((side) => side.length === LONGEST_LOGIN && /^[\w+/-]*$/.test(side));
}

function withEdges(text: string, start: number, end: number, { before, after }: Encoded): Span {
  const isBase64 = (at: number): boolean => /[\w+/-]/.test(text.charAt(at));
  return { start: isBase64(start - 1) ? start - before : start, end: isBase64(end) ? end + after : end, kind: KIND };
}
