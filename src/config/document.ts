import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parse as parseToml, TomlError } from 'smol-toml';
import { messageOf } from '../base/errors.ts';
import { stampOf } from '../base/fileStamp.ts';
import { isObject } from '../base/json.ts';
import { formatBytes } from '../base/text.ts';
import { decodeText } from '../base/utf8.ts';
import { type JsonPath, type ParsedJsonc, parseJsonc } from './jsonc.ts';
import { type Section, skim, type Skimmed } from './skim.ts';
import { statReadable, whyUnreadable } from './textFile.ts';

/** A config file of any format and size. */
export interface ConfigDocument extends Omit<ParsedJsonc, 'value'> {
  get(path: JsonPath): unknown;
}

const KB = 1024;
export const MAX_FILE_BYTES = 256 * KB * KB;
export const MAX_PARSED_BYTES = 2 * KB * KB;
export const SKIM_ABOVE_BYTES = 128 * KB;
const BACKGROUND_ABOVE_BYTES = KB * KB;

/** Reads config files, and skims a large one again only when it has changed. What it keeps is in memory alone. */
export class DocumentCache {
  private readonly known = new Map<string, { stamp: string; document: ConfigDocument }>();
  private readonly reading = new Map<string, Promise<void>>();

  /** `keys` are all that is read of a large file. */
  constructor(private readonly keys: ReadonlySet<string>) {}

  /** With `defer`, a large file is read in the background, and until then gives what it last held. */
  read(file: string, defer?: (done: Promise<void>) => void): ConfigDocument | undefined {
    try {
      const toml = isToml(file);
      const stats = statReadable(file, toml ? MAX_PARSED_BYTES : MAX_FILE_BYTES);
      if (!stats) return void this.known.delete(file);
      const stamp = stampOf(stats);
      if (toml) return tomlDocument(decodeText(readFileSync(file)));
      if (stats.size <= SKIM_ABOVE_BYTES) return jsoncDocument(decodeText(readFileSync(file)));
      if (this.known.get(file)?.stamp !== stamp) {
        if (defer && stats.size > BACKGROUND_ABOVE_BYTES) defer(this.readInBackground(file, stamp));
        else this.known.set(file, { stamp, document: this.readNow(file) });
      }
      return this.known.get(file)?.document;
    } catch (error) {
      return brokenDocument(1, whyUnreadable(error));
    }
  }

  private readNow(file: string): ConfigDocument {
    const steps = this.steps(readFileSync(file));
    for (;;) {
      const step = steps.next();
      if (step.done) return step.value;
    }
  }

  private readInBackground(file: string, stamp: string): Promise<void> {
    const work = async (): Promise<ConfigDocument> => {
      const steps = this.steps(await readFile(file));
      for (; ; await nextTurn()) {
        const step = steps.next();
        if (step.done) return step.value;
      }
    };
    const done =
      this.reading.get(file) ??
      work()
        .catch((error: unknown) => brokenDocument(1, whyUnreadable(error)))
        .then((document) => {
          this.known.set(file, { stamp, document });
          this.reading.delete(file);
        });
    this.reading.set(file, done);
    return done;
  }

  private *steps(bytes: Buffer): Generator<void, ConfigDocument> {
    // Skimming looks only at punctuation, so it would find nothing in another encoding and say nothing.
    decodeText(bytes.subarray(0, KB), { partial: true });
    return skimmedDocument(yield* skim(bytes, (path) => this.keys.has(path.at(-1) ?? '')));
  }
}

export function isToml(file: string): boolean {
  return /\.toml$/i.test(file);
}

export function jsoncDocument(text: string): ConfigDocument {
  const parsed = parseJsonc(text);
  return { ...parsed, get: (path) => valueAt(parsed.value, path) };
}

export function tomlDocument(text: string): ConfigDocument {
  try {
    const value = parseToml(text, { integersAsBigInt: 'asNeeded' });
    const lines = tomlLines(text);
    return {
      ...plainDocument(value),
      lineOf: (path) => path.map((_, cut) => lines.get(path.slice(0, path.length - cut).join('.'))).find(Boolean) ?? 1,
    };
  } catch (error) {
    // The rest of the library's message quotes the file, which may hold tokens.
    const line = error instanceof TomlError ? error.line : 1;
    const curly = /[=[,]\s*[“”‘’]/.test(text.split('\n')[line - 1] ?? '')
      ? ' Text must be in straight quotes (").'
      : '';
    return brokenDocument(line, `${messageOf(error).split('\n')[0]}.${curly}`);
  }
}

export function valueAt(value: unknown, path: JsonPath): unknown {
  return path.reduce((item, key) => (isObject(item) && Object.hasOwn(item, key) ? item[key] : undefined), value);
}

/** The first line of each table and key, by dotted path. The TOML library keeps no positions. */
function tomlLines(text: string): Map<string, number> {
  const lines = new Map<string, number>();
  let table: string[] = [];
  text.split('\n').forEach((line, index) => {
    const [, header, key] = /^\s*(?:\[+([^\]]+)\]|([\w"'][^=#]*)=)/.exec(line) ?? [];
    const steps = Array.from(
      (header ?? key ?? '').matchAll(/"([^"]*)"|'([^']*)'|[\w-]+/g),
      (m) => m[1] ?? m[2] ?? m[0],
    );
    if (header) table = steps;
    const path = header ? steps : [...table, ...steps];
    path.forEach((_, last) => {
      const dotted = path.slice(0, last + 1).join('.');
      if (!lines.has(dotted)) lines.set(dotted, index + 1);
    });
  });
  return lines;
}

function plainDocument(value: unknown): ConfigDocument {
  return {
    errors: [],
    get: (path) => valueAt(value, path),
    lineOf: () => 1,
    errorIn: () => undefined,
    repeatedKeys: () => [],
  };
}

function brokenDocument(line: number, message: string): ConfigDocument {
  return { ...plainDocument(undefined), errors: [{ line, message }] };
}

/** Parses a section when it is first asked for, so `errors` is complete only after the reads. */
function skimmedDocument({ sections, error }: Skimmed): ConfigDocument {
  const errors = error ? [error] : [];
  const byPath = new Map(sections.map((section) => [JSON.stringify(section.path), section]));
  const parsed = new Map<Section, ConfigDocument>();

  const within = <T>(
    path: JsonPath,
    ask: (part: ConfigDocument, rest: JsonPath, above: number) => T,
  ): T | undefined => {
    const section = path.map((_, last) => byPath.get(JSON.stringify(path.slice(0, last + 1)))).find(Boolean);
    if (!section) return undefined;
    let part = parsed.get(section);
    if (!part) {
      parsed.set(section, (part = parseSection(section)));
      errors.push(...part.errors.map(({ line, message }) => ({ line: line + section.line - 1, message })));
    }
    return ask(part, path.slice(section.path.length), section.line - 1);
  };

  return {
    errors,
    get: (path) => within(path, (part, rest) => part.get(rest)),
    lineOf: (path) => within(path, (part, rest, above) => above + part.lineOf(rest)) ?? 1,
    repeatedKeys: (path) => within(path, (part, rest) => part.repeatedKeys(rest)) ?? [],
    errorIn: (path) =>
      within(path, (part, rest, above) => {
        const found = part.errorIn(rest);
        return found && { ...found, line: above + found.line };
      }),
  };
}

function parseSection({ path, bytes }: Section): ConfigDocument {
  if (bytes.length > MAX_PARSED_BYTES) {
    return brokenDocument(1, `"${path.at(-1)}" is larger than ${formatBytes(MAX_PARSED_BYTES)}.`);
  }
  try {
    return jsoncDocument(decodeText(bytes));
  } catch (error) {
    return brokenDocument(1, whyUnreadable(error));
  }
}
