import { withExactIntegersOf } from '../base/exactIntegers.ts';
import { isObject } from '../base/json.ts';
import { isSecretKey } from '../base/secretShapes.ts';
import { atOnce, inTurns, type Steps, STEP, tiresOf } from '../base/steps.ts';
import { cueFinder, Sieve } from './masking/cue.ts';
import { BLOB_KEY, holdsBytes, maskEncoded } from './masking/encodedBytes.ts';
import { isEscaped, scanJson } from './masking/jsonScan.ts';
import { KnownValues, SHORTEST } from './masking/knownValues.ts';
import { namedSecret } from './masking/namedValues.ts';
import { ShapeScan } from './masking/shapeScan.ts';
import { joinSpans, MASK, maskSpans, type Span } from './masking/span.ts';

export { MASK };

/** What lies deeper in a value is masked whole, unread. */
const MAX_DEPTH = 1000;
/** JSON inside a string inside JSON is decoded this many times over, and then read as plain text. */
const MAX_ENCODINGS = 4;
/** A value is glanced at only this deep, which bounds how often a part of it is read again. */
const GLANCE_DEPTH = 6;
const MAX_PLAIN_KEYS = 1024;

let shapes: ShapeScan | undefined;

/** Whether a value carries the marker, as text that was read through masking and is being written back does. */
export function containsMask(json: unknown): boolean {
  const waiting = [json];
  while (waiting.length > 0) {
    const value = waiting.pop();
    if (typeof value === 'string' && value.includes(MASK)) return true;
    if (typeof value !== 'object' || value === null) continue;
    for (const [key, item] of Object.entries(value)) waiting.push(key, item);
  }
  return false;
}

/** Replaces secrets with `MASK`: values that it was told of, values under secret names, and known shapes. */
export class Redactor {
  private readonly known = new KnownValues();
  private allCues: Sieve | undefined;
  /** Keys that hold no secret and name none. Records use the same few over and over. */
  private readonly plainKeys = new Set<string>();
  private glanced = 0;

  add(value: string): void {
    this.known.add(value);
    this.allCues = undefined;
    this.plainKeys.clear();
  }

  /** JSON text, whole or a piece of it, stays valid. Every character outside a secret is kept. */
  mask(text: string): string {
    if (this.isPlain(text)) return text;
    const spans = atOnce(this.spansIn(text, 0));
    return spans.length === 0 ? text : atOnce(maskSpans(text, spans));
  }

  /** Copies only what leads to a secret, so a value without one comes back as the same object. */
  maskValue<T>(json: T): T {
    return this.isPlainValue(json) ? json : (atOnce(this.walk(json, '', 0, [])) as T);
  }

  /** `maskValue` for a value of any size: other work goes on meanwhile. */
  maskInTurns<T>(json: T): Promise<T> {
    return inTurns(this.walk(json, '', 0, [])) as Promise<T>;
  }

  /** The kind of the first secret in a value, such as "a GitHub token". */
  find(json: unknown): string | undefined {
    return atOnce(this.finding(json));
  }

  /** `find`, as a part of longer work. */
  *finding(json: unknown): Steps<string | undefined> {
    const kinds: string[] = [];
    yield* this.walk(json, '', 0, kinds);
    return kinds[0];
  }

  /** Keeps the scheme of `Authorization`, which helps in finding a fault and gives nothing away. */
  maskHeaders(headers: Record<string, string>): Record<string, string> {
    return Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [
        name,
        isSecretKey(name) ? (/^(?:bearer|basic|dpop) /i.exec(value)?.[0] ?? '') + MASK : this.mask(value),
      ]),
    );
  }

  private get sieve(): Sieve {
    return (this.allCues ??= new Sieve([...this.known.cues, ...(shapes ??= new ShapeScan()).cues]));
  }

  /** Most texts are short and hold no cue. They are spared the cost of work that can pause. */
  private isPlain(text: string): boolean {
    return text.length < SHORTEST || (text.length < 1024 && !this.sieve.showsIn(text));
  }

  /** The same for most values. One that is large, or in any doubt, is left to `walk`. */
  private isPlainValue(value: unknown): boolean {
    this.glanced = 0;
    return this.glance(value, GLANCE_DEPTH);
  }

  private glance(value: unknown, levels: number): boolean {
    if ((this.glanced += typeof value === 'string' ? value.length + 16 : 16) > STEP / 4) return false;
    if (typeof value === 'string') return this.isPlain(value);
    if (typeof value !== 'object' || value === null) return true;
    if (levels === 0) return false;
    if (!isObject(value)) return (value as unknown[]).every((item) => this.glance(item, levels - 1));
    for (const key in value) if (!this.isPlainKey(key) || !this.glance(value[key], levels - 1)) return false;
    return true;
  }

  private isPlainKey(key: string): boolean {
    if (this.plainKeys.has(key)) return true;
    if (key === BLOB_KEY || isValueKey(key) || isSecretKey(key) || !this.isPlain(key)) return false;
    if (this.plainKeys.size === MAX_PLAIN_KEYS) this.plainKeys.clear();
    this.plainKeys.add(key);
    return true;
  }

  private *spansIn(text: string, encodings: number): Steps<Span[]> {
    if (text.length < SHORTEST) return [];
    const sightings = yield* this.sieve.sight(text);
    if (!sightings) return [];
    const known = yield* this.known.scan(text, sightings);
    // A configured secret may itself be JSON, such as a key file in a variable.
    if (encodings < MAX_ENCODINGS && !this.known.has(text)) {
      const inJson = yield* scanJson(text, cueFinder(sightings), (decoded) => this.spansIn(decoded, encodings + 1));
      if (inJson) return joinSpans([...inJson, ...atBackslashes(text, known)]);
    }
    return joinSpans([...known, ...(yield* shapes!.scan(text, sightings))]);
  }

  private *walk(value: unknown, name: string, depth: number, kinds: string[]): Steps<unknown> {
    if (tiresOf(typeof value === 'string' ? value.length + 16 : 16)) yield;
    if (typeof value === 'string') {
      const named = name && namedSecret(name, value);
      const spans = this.isPlain(value) ? [] : yield* this.spansIn(value, 0);
      const kind = spans[0]?.kind ?? named;
      if (!kind) return value;
      kinds.push(kind);
      return named ? MASK : yield* maskSpans(value, spans);
    }
    if (typeof value !== 'object' || value === null) return value;
    if (depth > MAX_DEPTH) {
      kinds.push('data that is nested too deeply to check');
      return MASK;
    }
    const plain = depth + GLANCE_DEPTH <= MAX_DEPTH && this.isPlainValue(value);
    if (tiresOf(this.glanced)) yield;
    if (plain) return value;
    const found = kinds.length;
    if (!isObject(value)) {
      const items: unknown[] = [];
      for (const item of value as unknown[]) items.push(yield* this.walk(item, '', depth + 1, kinds));
      return kinds.length === found ? value : withExactIntegersOf(value, items);
    }
    let previous: unknown;
    const entries: Array<[string, unknown]> = [];
    for (const key of Object.keys(value)) {
      // In `{ name: 'API_KEY', value: '…' }` the field before it names the value.
      const itsName = typeof previous === 'string' && isValueKey(key) ? previous : key;
      const item = (previous = value[key]);
      const shownKey = this.isPlain(key) ? key : ((yield* this.walk(key, '', depth, kinds)) as string);
      const shown =
        typeof item === 'string' && holdsBytes(value, key)
          ? maskEncoded(item, (text) => this.walk(text, '', depth, kinds) as Steps<string>)
          : this.walk(item, itsName, depth + 1, kinds);
      entries.push([shownKey, yield* shown]);
    }
    return kinds.length === found ? value : withExactIntegersOf(value, Object.fromEntries(entries));
  }
}

function isValueKey(key: string): boolean {
  return key.length === 5 && key.toLowerCase() === 'value';
}

/** Text such as `DOMAIN\name` passes for a piece of JSON, and decoding it would hide a value that starts there. */
function atBackslashes(text: string, spans: Span[]): Span[] {
  return spans
    .map((span) => (isEscaped(text, span.start) ? { ...span, start: span.start - 1 } : span))
    .filter(({ start, end }) => text.slice(start, end).includes('\\') && !isEscaped(text, end));
}
