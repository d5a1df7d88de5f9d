import { anyOf, anyShape, KEY_ENDINGS, KEY_WORDS, TOKEN_SHAPES } from '../../base/secretShapes.ts';
import { type Steps, tiresOf } from '../../base/steps.ts';
import { Cue, type Sightings } from './cue.ts';
import { assignedSecret, isStandIn } from './namedValues.ts';
import { matchAt, type Span, startsWord } from './span.ts';

const KEY_BLOCK = /PRIVATE KEY(?: BLOCK)?-----(?<=BEGIN [A-Z\d ]{11,40}-----)(?:\s|\\{1,4}[nr]){0,80}/y;
const BASE64_LINES = /(?:[A-Za-z\d+/=]|(?:\s|\\{1,4}[nr]){1,80}(?=[A-Za-z\d+/=]{16})){1,16384}/y;
const USERINFO = /(:\/\/[^\s/@:"'<>]{0,256}:)([^\s/"'<>]{1,256})@[\w[]|(:\/\/)([\w-]{20,256})@/y;
const BEARER = /Bearer ([\w.~+/-]{16,4096}=*)/y;
const FORM_STARTS = [...TOKEN_SHAPES.flatMap(({ starts }) => starts), 'PRIVATE KEY', 'Bearer '];
/** The work of examining one cue, in characters read. */
const EXAMINING = 64;

/** Finds secrets by their form or their name. It looks for short cues, and examines only those. */
export class ShapeScan {
  private readonly shapes = new RegExp(anyShape(), 'y');

  // A cue must still show when the text is JSON-escaped, since a string without one is never decoded.
  private readonly formed = new Cue(
    [...FORM_STARTS, '://', ':/\\', ':\\/', ':\\\\'],
    `${anyOf(FORM_STARTS)}|:\\\\{0,7}/\\\\{0,7}/[^\\s/@]{1,512}@`,
  );
  private readonly named = new Cue(
    KEY_WORDS,
    `${KEY_ENDINGS}(?<![^\\w-]key|progresstoken)(?=["']?\\]?\\s{0,32}[:=]|\\\\|",\\s{0,32}"value")`,
    { anyCase: true },
  );

  get cues(): Cue[] {
    return [this.formed, this.named];
  }

  *scan(text: string, sightings: Sightings): Steps<Span[]> {
    const spans: Span[] = [];
    for (const cue of this.cues) {
      let latest: Span | undefined;
      for (const place of sightings.get(cue) ?? []) {
        if (latest && place >= latest.start && place < latest.end) continue;
        const span = cue === this.named ? this.assignedAt(text, place) : this.formAt(text, place);
        if (span) spans.push((latest = span));
        if (tiresOf(EXAMINING + (span ? span.end - span.start : 0))) yield;
      }
    }
    return spans;
  }

  private assignedAt(text: string, index: number): Span | undefined {
    return assignedSecret(text, index + matchAt(this.named.pattern, text, index)![0].length);
  }

  private formAt(text: string, index: number): Span | undefined {
    if (text[index] === ':') return userinfoAt(text, index);
    if (text[index] === 'P') return privateKeyAt(text, index);
    if (!startsWord(text, index)) return undefined;
    if (text[index] === 'B') return bearerAt(text, index);
    // Inside base64, `+`, `-` and `_` are digits.
    if (/[+_-]/.test(text.charAt(index - 1)) && /[\w+-]/.test(text.charAt(index - 2))) return undefined;
    const found = matchAt(this.shapes, text, index);
    const shape = found && TOKEN_SHAPES[found.indexOf(found[0], 1) - 1];
    return shape ? { start: index, end: index + found[0].length, kind: shape.kind } : undefined;
  }
}

function userinfoAt(text: string, index: number): Span | undefined {
  const found = matchAt(USERINFO, text, index);
  const secret = found?.[2] ?? found?.[4];
  if (!found || !secret || isStandIn(secret)) return undefined;
  const start = index + (found[1] ?? found[3] ?? '').length;
  return { start, end: start + secret.length, kind: 'a password in a URL' };
}

function bearerAt(text: string, index: number): Span | undefined {
  const token = matchAt(BEARER, text, index)?.[1];
  if (!token || !/\d/.test(token) || isStandIn(token)) return undefined;
  const start = index + 'Bearer '.length;
  return { start, end: start + token.length, kind: 'a bearer token' };
}

function privateKeyAt(text: string, index: number): Span | undefined {
  const opening = matchAt(KEY_BLOCK, text, index)?.[0];
  if (!opening) return undefined;
  const start = index + opening.length;
  const window = text.slice(start, start + 16_384);
  const dashes = window.indexOf('-----');
  const closed = window.startsWith('-----END', dashes);
  const body = closed
    ? window
        .slice(0, dashes)
        .trimEnd()
        .replace(/(?:\\{1,4}[nr]){1,2}$/, '')
    : (matchAt(BASE64_LINES, text, start)?.[0] ?? '');
  // Code that builds or parses a key names the two lines with no key between them.
  return /[A-Za-z\d+/]{20}/.test(body.slice(0, 256))
    ? { start, end: start + body.length, kind: 'a private key' }
    : undefined;
}
