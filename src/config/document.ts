import { parse as parseToml, TomlError } from 'smol-toml';
import { messageOf } from '../base/errors.ts';
import { valueAt } from '../base/json.ts';
import { type JsonPath, type ParsedJsonc, parseJsonc } from './jsonc.ts';

/** A config file of any format and size. */
export interface ConfigDocument extends Omit<ParsedJsonc, 'value'> {
  get(path: JsonPath): unknown;
}

const KB = 1024;
export const MAX_FILE_BYTES = 256 * KB * KB;
export const MAX_PARSED_BYTES = 2 * KB * KB;
export const SKIM_ABOVE_BYTES = 128 * KB;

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

export function brokenDocument(line: number, message: string): ConfigDocument {
  return { ...plainDocument(undefined), errors: [{ line, message }] };
}
