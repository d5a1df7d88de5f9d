import { PosternError } from '../../base/errors.ts';
import { isWithin } from '../../base/realPath.ts';
import { count, formatBytes, oneLine } from '../../base/text.ts';
import { byPath, offsetOf, PAGE, paged, snippet, spread } from '../answers.ts';
import type { Folders } from '../folders.ts';
import { readIfThere } from '../read.ts';
import { linesOf } from './names.ts';
import type { Definition } from './parse.ts';
import { MAX_SOURCE_BYTES, type Indexed, type SymbolIndex } from './symbolIndex.ts';

export interface SymbolQuery {
  query: string;
  path?: string;
  cursor?: string;
}

interface Place {
  file: string;
  entry: Indexed;
  line: number;
  definition?: Definition;
}

const MINOR_KINDS = new Set(['field', 'member', 'declaration', 'constructor']);

export function findSymbol(
  folders: Folders,
  index: SymbolIndex,
  { query, path, cursor }: SymbolQuery,
  signal: AbortSignal,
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
    const files = [...index.files].filter(([file]) => !scope || isWithin(file, scope));
    const id = index.names.idOf(name);
    const definitionsWhere = (fits: (definition: Definition & { id: number }) => boolean): Place[] => {
      const places: Place[] = [];
      for (const [file, entry] of files) {
        for (const definition of entry.symbols?.definitions ?? []) {
          if (fits(definition)) places.push({ file, entry, line: definition.line, definition });
        }
      }
      return places;
    };

    let definitions = definitionsWhere((definition) => definition.id === id);
    const owned = definitions.filter(({ definition }) => owner && definition!.owner === owner);
    if (owned.length > 0) definitions = owned;
    const users = files
      .flatMap(([file, entry]) => {
        const lines = entry.symbols && id !== undefined ? linesOf(entry.symbols, id) : [];
        return lines.length > 0 ? [{ file, entry, lines, path: entry.path, amount: lines.length }] : [];
      })
      .sort((a, b) => a.entry.remoteness - b.entry.remoteness || byPath(a, b));
    const uses = users.reduce((sum, { amount }) => sum + amount, 0);
    let summary = `${name}: ${count(definitions.length, 'definition')}, and ${count(uses, 'reference')} in ${count(users.length, 'file')}.`;
    if (definitions.length + uses === 0) {
      const lower = name.toLowerCase();
      definitions = definitionsWhere((definition) => definition.name.toLowerCase().includes(lower));
      summary = `No symbol is named ${name}. ${count(definitions.length, 'definition')} with that in the name.`;
    }
    const skipped = files
      .filter(([file, { symbols }]) => !symbols && index.isSkipped(file))
      .map(([, entry]) => entry.path);
    const why = `over ${formatBytes(MAX_SOURCE_BYTES)} or unreadable`;
    const notes =
      skipped.length > 0 ? [`Not indexed, being ${why}: ${count(skipped.length, 'file')}, such as ${skipped[0]}`] : [];
    const total = definitions.length + uses;
    if (total === 0) return [`No symbol is named ${name}, or has it in its name. Try grep_text.`, ...notes].join('\n');

    const offset = offsetOf(cursor, total);
    const places = definitions.sort(bestFirst).slice(0, offset + PAGE);
    for (const { file, entry, lines } of users) {
      for (const line of lines.slice(0, offset + PAGE - places.length)) places.push({ file, entry, line });
    }
    const where = spread([...definitions.map(({ entry }) => ({ path: entry.path, amount: 1 })), ...users]);
    return paged([summary, where, ...notes], rowsOf(folders, places.slice(offset), name), offset, total);
  });
}

function bestFirst(a: Place, b: Place): number {
  const rank = ({ entry, definition }: Place): number =>
    entry.remoteness * 2 + Number(MINOR_KINDS.has(definition!.kind));
  return rank(a) - rank(b) || a.definition!.name.length - b.definition!.name.length || byPath(a.entry, b.entry);
}

function rowsOf(folders: Folders, places: Place[], name: string): string[] {
  const texts = new Map<string, string[]>();
  return places.map(({ file, entry, line, definition }) => {
    if (!texts.has(file)) texts.set(file, readIfThere(folders, file)?.split('\n') ?? []);
    const label = definition ? `[${definition.kind}${definition.owner ? ` in ${definition.owner}` : ''}] ` : '';
    return `${entry.path}:${line}: ${label}${snippet(texts.get(file)![line - 1] ?? '', name)}`;
  });
}
