import { sep } from 'node:path';
import { PosternError } from '../../base/errors.ts';
import { count, formatBytes, oneLine } from '../../base/text.ts';
import { byPath, offsetOf, PAGE, paged, snippet, spread } from '../answers.ts';
import type { Folders } from '../folders.ts';
import { readIfThere } from '../read.ts';
import type { Search } from '../tool.ts';
import { linesOf } from './names.ts';
import type { Definition } from './parse.ts';
import { MAX_SOURCE_BYTES, type Indexed, type SymbolIndex } from './symbolIndex.ts';

export interface SymbolQuery {
  query: string;
  path?: string;
  cursor?: string;
}

interface User {
  entry: Indexed;
  path: string;
  lines: number[];
  amount: number;
}

interface Place {
  entry: Indexed;
  line: number;
  definition?: Definition;
}

const MINOR_KINDS = new Set(['field', 'member', 'declaration', 'constructor']);

export function findSymbol(
  folders: Folders,
  index: SymbolIndex,
  { query, path, cursor }: SymbolQuery,
  { signal, shows }: Search,
): Promise<string> {
  const [name = '', owner] = query
    .trim()
    .replace(/\(\)$/, '')
    .split(/\.|::|->/)
    .reverse();
  if (!/^[#$\p{ID_Continue}]+$/u.test(name)) {
    const message = `"${oneLine(query)}" is not a name.`;
    throw new PosternError(
      'invalid_arguments',
      message,
      'Give a name such as parse or Parser.parse, or use grep_text.',
    );
  }
  const scope = path && folders.scopes(path)[0];
  return index.about(name, signal, () => {
    const all = [...index.files.values()];
    const files = scope ? all.filter(({ file }) => file === scope || file.startsWith(scope + sep)) : all;
    // Rules are tried on the few files that have something to say.
    const shown = <T extends { entry: Indexed }>(found: T[]): T[] => found.filter(({ entry }) => shows(entry.file));
    const id = index.names.idOf(name);
    let definitions = id === undefined ? [] : shown(definitionsOf(files, [id], index.names.size));
    const owned = definitions.filter(({ definition }) => owner && definition!.owner === owner);
    if (owned.length > 0) definitions = owned;
    const users = id === undefined ? [] : shown(usersOf(files, id));
    const uses = users.reduce((sum, { amount }) => sum + amount, 0);
    const used = `${count(uses, 'reference')} in ${count(users.length, 'file')}`;
    let summary = `${name}: ${count(definitions.length, 'definition')}, and ${used}.`;
    if (definitions.length + uses === 0) {
      definitions = shown(definitionsOf(files, index.names.idsLike(name), index.names.size));
      summary = `No symbol is named ${name}. ${count(definitions.length, 'definition')} with that in the name.`;
    }
    const notes = skippedNote(files.filter((entry) => index.isSkipped(entry) && shows(entry.file)));
    const total = definitions.length + uses;
    if (total === 0) return [`No symbol is named ${name}, or has it in its name. Try grep_text.`, ...notes].join('\n');

    const offset = offsetOf(cursor, total);
    const places = definitions.sort(bestFirst).slice(0, offset + PAGE);
    for (const { entry, lines } of users) {
      for (const line of lines.slice(0, offset + PAGE - places.length)) places.push({ entry, line });
    }
    const where = spread([...definitions.map(({ entry }) => ({ path: entry.path, amount: 1 })), ...users]);
    return paged([summary, where, ...notes], rowsOf(folders, places.slice(offset), name), offset, total);
  });
}

function definitionsOf(files: Indexed[], ids: number[], names: number): Place[] {
  const wanted = new Uint8Array(names);
  for (const id of ids) wanted[id] = 1;
  const places: Place[] = [];
  for (const entry of files) {
    if (!entry.symbols) continue;
    const { defined, definitions } = entry.symbols;
    for (let at = 0; at < defined.length; at++) {
      if (wanted[defined[at]!]) places.push({ entry, line: definitions[at]!.line, definition: definitions[at] });
    }
  }
  return places;
}

function usersOf(files: Indexed[], id: number): User[] {
  const users: User[] = [];
  for (const entry of files) {
    const lines = entry.symbols && linesOf(entry.symbols, id);
    if (lines?.length) users.push({ entry, lines, path: entry.path, amount: lines.length });
  }
  return users.sort((a, b) => a.entry.remoteness - b.entry.remoteness || byPath(a, b));
}

function skippedNote(files: Indexed[]): string[] {
  const why = `over ${formatBytes(MAX_SOURCE_BYTES)} or unreadable`;
  return files[0] ? [`Not indexed, being ${why}: ${count(files.length, 'file')}, such as ${files[0].path}`] : [];
}

function bestFirst(a: Place, b: Place): number {
  const rank = ({ entry, definition }: Place): number =>
    entry.remoteness * 2 + Number(MINOR_KINDS.has(definition!.kind));
  return rank(a) - rank(b) || a.definition!.name.length - b.definition!.name.length || byPath(a.entry, b.entry);
}

function rowsOf(folders: Folders, places: Place[], name: string): string[] {
  const texts = new Map<string, string[]>();
  return places.map(({ entry: { file, path }, line, definition }) => {
    if (!texts.has(file)) texts.set(file, readIfThere(folders, file)?.split('\n') ?? []);
    const label = definition ? `[${definition.kind}${definition.owner ? ` in ${definition.owner}` : ''}] ` : '';
    return `${path}:${line}: ${label}${snippet(texts.get(file)![line - 1] ?? '', name)}`;
  });
}
