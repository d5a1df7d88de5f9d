import { dirname, join } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { LiveFile } from '../base/liveFile.ts';
import { compileSchema, type Validator } from '../base/schema.ts';
import { mapSchema } from '../base/schemaWalk.ts';
import { oneLine } from '../base/text.ts';
import { parseJsonc } from '../config/jsonc.ts';
import { repeatedKeyIn } from '../config/jsoncFaults.ts';
import type { SchemaOrName } from './types.ts';

const MAX_FILES = 256;
const MAX_BYTES = 1024 ** 2;
/** One file name and no path, so that no reference leads out of its folder. */
const REFERENCE = /^(?:\.\/)?([\p{L}\p{N}_][\p{L}\p{N}_. -]{0,127}?)(?:\.json)?(#.*)?$/u;
const HOW_TO_REFER = 'Name a file in the schemas folder, as in "order.json". Nothing is fetched.';

export type SchemaOwner = 'user' | 'workspace';

/** Where the policy file's named schemas are looked for, in order. The user's never include a workspace's. */
export function schemaFolders(policyFile: string, origin: SchemaOwner, home: string): Array<[SchemaOwner, string]> {
  const own: [SchemaOwner, string] = ['user', join(home, 'schemas')];
  return origin === 'user' ? [own] : [['workspace', join(dirname(policyFile), 'schemas')], own];
}

/**
 * The named schemas that one reading of one policy file uses. What the user wrote is resolved in the state folder
 * alone, and by file name alone, so no file in a workspace can stand in for it, whatever its name or its `$id`.
 */
export class SchemaShelf {
  private readonly seen = new Map<string, { file: LiveFile<{ text?: string }>; was: unknown }>();

  constructor(private readonly folders: Array<[SchemaOwner, string]>) {}

  /** Every file that was looked for, found or not. */
  get files(): string[] {
    return [...this.seen.keys()];
  }

  isStale(since?: number): boolean {
    for (const { file, was } of this.seen.values()) if (attempt(file, since) !== was) return true;
    return false;
  }

  /** Throws when a schema is missing, is not one, or can't be checked exactly. */
  async compile(given: SchemaOrName): Promise<Validator> {
    const referenced = new Map<string, unknown>();
    const used: string[] = [];
    const link = (schema: unknown, folders: typeof this.folders): unknown => {
      const ownIds = new Set<unknown>();
      mapSchema(schema, (subschema) => (ownIds.add(subschema.$id), subschema));
      return mapSchema(schema, (subschema) => {
        const { $ref } = subschema;
        if (typeof $ref !== 'string' || $ref.startsWith('#') || ownIds.has($ref.split('#')[0])) return subschema;
        return { ...subschema, $ref: take($ref, folders) };
      });
    };
    const take = (reference: string, folders: typeof this.folders): string => {
      const [, name, fragment = ''] = REFERENCE.exec(reference) ?? [];
      if (!name) throw new Error(`"${oneLine(reference)}" is not a schema's name. ${HOW_TO_REFER}`);
      const { index, path, text } = this.find(name, folders);
      const key = `postern://${folders[index]![0]}/${Buffer.from(name).toString('hex')}`;
      if (!referenced.has(key)) {
        referenced.set(key, true);
        used.push(path);
        referenced.set(key, link(parseSchema(path, text), folders.slice(index)));
      }
      return key + fragment;
    };

    const key = typeof given === 'string' ? take(given, this.folders) : undefined;
    // A schema without a `$ref` is checked faster, so a whole file is used as it is.
    const root = key === undefined ? link(given, this.folders) : (referenced.get(key) ?? { $ref: key });
    try {
      return await compileSchema(root, { exact: true, referenced });
    } catch (error) {
      const message = messageOf(error).replace(/postern:\/\/\w+\/([\da-f]+)/g, (_key, name: string) =>
        Buffer.from(name, 'hex').toString(),
      );
      throw new Error(used.length > 0 ? `${message}, in ${used.slice(0, 5).join(' or ')}` : message, { cause: error });
    }
  }

  private find(name: string, folders: typeof this.folders): { index: number; path: string; text: string } {
    for (const [index, [, folder]] of folders.entries()) {
      const path = join(folder, `${name}.json`);
      const found = this.read(path);
      if (typeof found === 'string') throw new Error(`${path} can't be read: ${found}`);
      if (found.text !== undefined) return { index, path, text: found.text };
    }
    const places = folders.map(([, folder]) => join(folder, `${name}.json`)).join(' or ');
    const only = folders[0]?.[0] === 'user' ? " Your own rules and schemas never use a workspace's schemas." : '';
    throw new Error(`There is no schema "${name}". Create ${places}.${only}`);
  }

  private read(path: string): { text?: string } | string {
    let known = this.seen.get(path);
    if (!known) {
      if (this.seen.size >= MAX_FILES) throw new Error(`A policy may use up to ${MAX_FILES} schema files.`);
      const file = new LiveFile(path, (text) => ({ text }), MAX_BYTES);
      this.seen.set(path, (known = { file, was: attempt(file) }));
    }
    return known.was as { text?: string } | string;
  }
}

/** The same object while the file is unchanged, or why it can't be read. */
function attempt(file: LiveFile<{ text?: string }>, since?: number): { text?: string } | string {
  try {
    return file.read(since);
  } catch (error) {
    return messageOf(error);
  }
}

function parseSchema(path: string, text: string): JsonObject | boolean {
  const parsed = parseJsonc(text);
  const fault = parsed.errors[0] ?? repeatedKeyIn(parsed);
  if (fault) throw new Error(`${path}:${fault.line}: ${fault.message}`);
  if (typeof parsed.value === 'boolean') return parsed.value;
  if (!isObject(parsed.value)) throw new Error(`${path} must hold a JSON Schema, such as { "type": "object" }.`);
  const { $id, ...schema } = parsed.value;
  // It is known by its file's name. Its own references to its `$id` are references to itself.
  return mapSchema(schema, (subschema) => {
    const [base, fragment = ''] = typeof subschema.$ref === 'string' ? subschema.$ref.split('#') : [];
    return base && base === $id ? { ...subschema, $ref: `#${fragment}` } : subschema;
  }) as JsonObject;
}
