import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { stampOf } from '../base/fileStamp.ts';
import { atOnce, inTurns, type Steps } from '../base/steps.ts';
import { formatBytes } from '../base/text.ts';
import { decodeText } from '../base/utf8.ts';
import {
  brokenDocument,
  type ConfigDocument,
  isToml,
  jsoncDocument,
  MAX_FILE_BYTES,
  MAX_PARSED_BYTES,
  SKIM_ABOVE_BYTES,
  tomlDocument,
} from './document.ts';
import type { JsonPath } from './jsonc.ts';
import { type Section, skim, type Skimmed } from './skim.ts';
import { statReadable, whyUnreadable } from './textFile.ts';

const HEAD_BYTES = 1024;
const BACKGROUND_ABOVE_BYTES = 1024 ** 2;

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
        else this.known.set(file, { stamp, document: atOnce(this.steps(readFileSync(file))) });
      }
      return this.known.get(file)?.document;
    } catch (error) {
      return brokenDocument(1, whyUnreadable(error));
    }
  }

  private readInBackground(file: string, stamp: string): Promise<void> {
    const done =
      this.reading.get(file) ??
      readFile(file)
        .then((bytes) => inTurns(this.steps(bytes)))
        .catch((error: unknown) => brokenDocument(1, whyUnreadable(error)))
        .then((document) => {
          this.known.set(file, { stamp, document });
          this.reading.delete(file);
        });
    this.reading.set(file, done);
    return done;
  }

  private *steps(bytes: Buffer): Steps<ConfigDocument> {
    // Skimming looks only at punctuation, so it would find nothing in another encoding and say nothing.
    decodeText(bytes.subarray(0, HEAD_BYTES), { partial: true });
    return skimmedDocument(yield* skim(bytes, (path) => this.keys.has(path.at(-1) ?? '')));
  }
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
