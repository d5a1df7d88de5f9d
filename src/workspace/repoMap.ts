import { basename } from 'node:path';
import { estimateTokenCount } from 'tokenx';
import { isWithin } from '../base/realPath.ts';
import { count } from '../base/text.ts';
import { byPath } from './answers.ts';
import { DEPENDENCIES } from './dependencies.ts';
import type { Folders } from './folders.ts';
import { readIfThere } from './read.ts';
import type { Ripgrep } from './ripgrep.ts';
import { tally } from './symbols/names.ts';
import type { Indexed, SymbolIndex } from './symbols/symbolIndex.ts';
import type { Search } from './tool.ts';

const INDEX_PATIENCE_MS = 5000;
const SYMBOLS_PER_FILE = 8;
const PACKAGES_PER_MANIFEST = 30;
const MAX_MANIFESTS = 200;
/** Members are left out: without types, each `get` would count as a use of every other. */
const MEMBERS = new Set(['method', 'field', 'member', 'constructor', 'declaration', 'namespace', 'module']);

interface Sources {
  folders: Folders;
  ripgrep: Ripgrep;
  index: SymbolIndex;
}

export async function repoMap(
  { folders, ripgrep, index }: Sources,
  scopes: string[],
  maxTokens: number,
  { signal, shows }: Search,
): Promise<string> {
  const files = (await ripgrep.files(scopes, undefined, signal)).filter(shows);
  const inScope = (file: string): boolean => scopes.some((scope) => isWithin(file, scope));
  const { symbols, unread } = await index.within(INDEX_PATIENCE_MS, inScope, signal, () => {
    const sources = [...index.files.values()].filter(({ file }) => inScope(file) && shows(file));
    return {
      symbols: keySymbols(index, sources),
      unread: sources.filter((entry) => !entry.symbols && !index.isSkipped(entry)).length,
    };
  });
  const note = unread > 0 ? ` The symbols of ${count(unread, 'file')} are still being indexed.` : '';
  const lines = [`${count(files.length, 'file')}.${note}`];
  let left = maxTokens - cost(lines[0]!);

  /** Adds the first rows that fit a share of what is left. */
  const section = (title: string, rows: string[], share: number, sorted = false): void => {
    const frame = cost(`\n${title}\n(${rows.length} more)`);
    let room = left * share - frame;
    const end = rows.findIndex((row) => (room -= cost(row)) < 0);
    const kept = end === -1 ? rows : rows.slice(0, end);
    if (kept.length === 0) return;
    left -= kept.reduce((sum, row) => sum + cost(row), frame);
    lines.push('', title, ...(sorted ? kept.sort() : kept), ...(end === -1 ? [] : [`(${rows.length - end} more)`]));
  };
  section('Folders, with their numbers of files:', folderRows(files.map((file) => folders.show(file))), 0.3, true);
  section('Dependencies:', dependencyRows(folders, files), 0.4);
  section('Most used symbols:', symbols, 1);
  return lines.join('\n');
}

function cost(line: string): number {
  return estimateTokenCount(line) + 1;
}

/** The top folders, then the largest. */
function folderRows(paths: string[]): string[] {
  const totals = new Map<string, number>();
  for (const path of paths) {
    for (let at = path.indexOf('/', 1); at !== -1; at = path.indexOf('/', at + 1)) {
      const folder = path.slice(0, at + 1);
      totals.set(folder, (totals.get(folder) ?? 0) + 1);
    }
  }
  return [...totals]
    .map(([path, amount]) => ({ path, amount, nested: Number(path.indexOf('/') < path.length - 1) }))
    .sort((a, b) => a.nested - b.nested || b.amount - a.amount || byPath(a, b))
    .map(({ path, amount }) => `${path} ${amount}`);
}

function dependencyRows(folders: Folders, files: string[]): string[] {
  return files
    .filter((file) => Object.hasOwn(DEPENDENCIES, basename(file)))
    .map((file) => ({ file, path: folders.show(file) }))
    .sort((a, b) => a.path.split('/').length - b.path.split('/').length || byPath(a, b))
    .slice(0, MAX_MANIFESTS)
    .flatMap(({ file, path }) => {
      try {
        const names = [...new Set(DEPENDENCIES[basename(file)]!(readIfThere(folders, file) ?? ''))];
        const rest = names.length > PACKAGES_PER_MANIFEST ? ` and ${names.length - PACKAGES_PER_MANIFEST} more` : '';
        return names.length > 0 ? [`${path}: ${names.slice(0, PACKAGES_PER_MANIFEST).join(', ')}${rest}`] : [];
      } catch {
        return [`${path}: does not parse`];
      }
    });
}

/** A symbol weighs as much as the files that use its name, shared among all that define it. */
function keySymbols(index: SymbolIndex, sources: Indexed[]): string[] {
  const users = new Uint32Array(index.names.size);
  const definers = new Uint32Array(index.names.size);
  for (const { symbols } of index.files.values()) {
    if (symbols) tally(symbols, users);
    for (const id of symbols?.defined ?? []) definers[id]!++;
  }
  return sources
    .map(({ path, remoteness, symbols }) => {
      const best = (symbols?.definitions ?? [])
        .map(({ name, kind, owner }, at) => ({ name, kind, owner, id: symbols!.defined[at]! }))
        .filter(({ kind, owner }) => !MEMBERS.has(kind) && (!owner || /^(class|struct|enum)$/.test(kind)))
        // A short lower-case name is most often somebody's local variable.
        .map(({ id, name, kind }) => ({
          name,
          kind,
          weight: (users[id]! + 1) / definers[id]! / (/^[a-z_]{1,8}$/.test(name) ? 20 : 1),
        }))
        .sort((a, b) => b.weight - a.weight)
        .slice(0, SYMBOLS_PER_FILE);
      return {
        path,
        best,
        weight: best.reduce((sum, { weight }) => sum + Math.sqrt(weight), 0) / (1 + remoteness * 4),
      };
    })
    .filter(({ best }) => best.length > 0)
    .sort((a, b) => b.weight - a.weight || byPath(a, b))
    .map(
      ({ path, best }) =>
        `${path}: ${[...new Set(best.map(({ name, kind }) => (kind === 'function' ? `${name}()` : name)))].join(', ')}`,
    );
}
