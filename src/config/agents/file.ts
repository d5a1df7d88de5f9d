import { readFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { PosternError } from '../../base/errors.ts';
import { canonicalJson, isObject, type JsonObject, valueAt } from '../../base/json.ts';
import { formatBytes } from '../../base/text.ts';
import { decodeText } from '../../base/utf8.ts';
import {
  isToml,
  jsoncDocument,
  MAX_FILE_BYTES,
  MAX_PARSED_BYTES,
  SKIM_ABOVE_BYTES,
  tomlDocument,
  type ConfigDocument,
} from '../document.ts';
import type { SyntaxProblem } from '../jsonc.ts';
import { applyJsonEdits } from '../textEdit.ts';
import { statReadable, whyUnreadable } from '../textFile.ts';
import { outlineOf, type Outline } from './outline.ts';
import { setTomlTable } from './toml.ts';

/** Sets a server's entry, or with `undefined` removes it. */
export interface EntryEdit {
  path: string[];
  value: JsonObject | undefined;
}

export interface FileChange {
  file: string;
  before: string;
  after: string;
  /** For a diff of a large file: both sides, less the parts that have nothing to do with the change. */
  outlines?: { before: string; after: string };
}

/** Another agent's config file as it stands. One that does not parse is refused, and a missing one is empty. */
export class AgentFile {
  private readonly root: unknown;

  /** Only `paths` may then be read or edited: Claude Code keeps megabytes of history beside its servers. */
  static async read(file: string, paths: string[][]): Promise<AgentFile> {
    const { bytes, text } = await contentOf(file);
    const large = bytes.length > SKIM_ABOVE_BYTES && !isToml(file);
    return new AgentFile(file, text, large ? await outlineOf(bytes, paths) : { text, restore: (same) => same });
  }

  private constructor(
    readonly file: string,
    readonly text: string,
    private readonly outline: Outline,
  ) {
    const faulty = ({ line, message }: SyntaxProblem): PosternError => refusal(`${file}:${line}: ${message}`);
    if (outline.error) throw faulty(outline.error);
    if (outline.text.length > MAX_PARSED_BYTES) {
      throw refusal(`The servers and plain settings in ${file} take more than ${formatBytes(MAX_PARSED_BYTES)}.`);
    }
    const document = this.parse(outline.text);
    const [error] = document.errors;
    if (error) {
      const upToIt = outline.restore(outline.text.split('\n', error.line).join('\n'));
      throw faulty({ ...error, line: upToIt.split('\n').length });
    }
    this.root = document.get([]) ?? {};
    if (!isObject(this.root)) throw refusal(`${file} must hold an object.`);
  }

  get(path: string[]): unknown {
    return valueAt(this.root, path);
  }

  /** The entries under a key, by name. */
  section(path: string[]): JsonObject {
    const section = this.get(path) ?? {};
    if (isObject(section)) return section;
    throw refusal(`In ${this.file}, "${path.at(-1)}" must have each server under its name.`);
  }

  /** The text with these edits, once it is seen to mean them and nothing more. */
  change(edits: EntryEdit[]): FileChange {
    const { file, outline } = this;
    const { text } = outline;
    const after = isToml(file)
      ? edits.reduce((current, { path, value }) => setTomlTable(current, path, value), text)
      : applyJsonEdits(text, edits);
    const document = this.parse(after);
    const root = document.get([]) ?? {};
    const others = (value: unknown): unknown => edits.reduce((rest, { path }) => without(rest, path), value);
    const sound =
      document.errors.length === 0 &&
      edits.every(({ path, value }) => sameJson(valueAt(root, path), value)) &&
      isDeepStrictEqual(others(root), others(this.root));
    if (sound) return { file, before: this.text, after: outline.restore(after), outlines: { before: text, after } };
    throw refusal(
      `${file} has a server's name twice, or its servers in one inline table, so it can't be edited safely.`,
    );
  }

  private parse(text: string): ConfigDocument {
    return (isToml(this.file) ? tomlDocument : jsoncDocument)(text.replace(/^\uFEFF/, ''));
  }
}

export async function contentOf(file: string): Promise<{ bytes: Buffer; text: string }> {
  try {
    const bytes = statReadable(file, MAX_FILE_BYTES) ? await readFile(file) : Buffer.alloc(0);
    return { bytes, text: decodeText(bytes, { keepBom: true }) };
  } catch (error) {
    throw refusal(`${file}: ${whyUnreadable(error)}`);
  }
}

/** A copy with nothing at the path, and without the parents that this leaves empty. */
function without(value: unknown, [key, ...deeper]: string[]): unknown {
  if (!isObject(value)) return value;
  const { [key!]: inner, ...rest } = value;
  const left = deeper.length > 0 ? without(inner, deeper) : undefined;
  return isObject(left) && Object.keys(left).length > 0 ? { ...rest, [key!]: left } : rest;
}

function refusal(cause: string): PosternError {
  return new PosternError('invalid_config', cause, 'Nothing was changed. Correct the file, or edit it by hand.');
}

/** Nothing counts as `null`. */
export function sameJson(a: unknown, b: unknown): boolean {
  return canonicalJson(a ?? null) === canonicalJson(b ?? null);
}
