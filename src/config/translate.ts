import { isObject, type JsonObject, valueAt } from '../base/json.ts';
import { COMMON_KEYS, type Dialect, DIALECTS, type KeyRule, POSTERN } from './dialects.ts';
import type { ConfigDocument } from './document.ts';
import { withNumbersAsTyped } from './jsonc.ts';
import { isEntryKey } from './keys.ts';
import { mapStrings, toOwnSyntax } from './variables.ts';

export interface Translation {
  /** In our own dialect, and not yet checked. */
  entry: JsonObject;
  /** The file's own key for each of ours. */
  spellings: Map<string, string>;
}

/** The keys whose strings may hold variables. */
const EXPANDED = new Set(['command', 'args', 'env', 'envFile', 'cwd', 'url', 'headers', 'oauth', 'watch']);
/** The keys whose items a server gets as text. */
const WORDS = new Set(['args', 'env', 'headers']);

/** Rewrites another host's entry as one of ours. */
export function translate(dialect: Dialect, raw: JsonObject): Translation {
  const spellings = new Map<string, string>();
  if (dialect === POSTERN) {
    const own = Object.entries(raw).map(([key, value]) => [key, asWords(key, value)]);
    return { entry: Object.fromEntries(own) as JsonObject, spellings };
  }
  const entry: JsonObject = {};
  const rules: Array<[string, KeyRule]> = [
    ...COMMON_KEYS.map((key): [string, KeyRule] => [key, key]),
    ...Object.entries(dialect.keys),
  ];
  for (const [theirs, rule] of rules) {
    const written = valueAt(raw, theirs.split('.'));
    if (written === undefined || written === null || written === '') continue;
    const [ours, convert] = typeof rule === 'string' ? [rule] : rule;
    const [key = ours, inner] = ours.split('.');
    let value: unknown = written;
    if (convert) value = convert(written);
    else if (EXPANDED.has(key))
      value = mapStrings(asWords(key, written), (text) => toOwnSyntax(text, dialect.variables));
    if (value === undefined) continue;
    if (inner) value = { [inner]: value };
    const earlier = entry[key];
    if (earlier !== undefined && !isObject(earlier)) continue;
    entry[key] = isObject(earlier) && isObject(value) ? { ...value, ...earlier } : value;
    spellings.set(key, theirs);
  }
  if (dialect.untypedUrl && entry.url && !entry.command) entry.type ??= dialect.untypedUrl;
  return { entry, spellings };
}

function asWords(key: string, value: unknown): unknown {
  return WORDS.has(key) ? withNumbersAsTyped(value) : value;
}

export function looksLikeEntry(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  const places = ['command', 'url', 'serverUrl', 'httpUrl', 'command.path', 'transport.command', 'transport.url'];
  return places.some((key) => typeof valueAt(value, key.split('.')) === 'string');
}

/** The dialect and the place of the servers in a file or snippet whose path says nothing. */
export function recognize(document: ConfigDocument): { dialect: Dialect; path: string[] } {
  const wrappers = [...DIALECTS.map(({ key }) => [key]), ['mcp', 'servers']];
  const path = wrappers.find((wrapper) => document.get(wrapper) !== undefined) ?? [];
  const candidates = DIALECTS.filter(({ key }) => path.length === 0 || key === path.at(-1));
  const servers = document.get(path);
  const entries = Object.values(isObject(servers) ? servers : {}).filter(isObject);
  return { dialect: likeliest(candidates, entries), path };
}

// Approvals are never read, but they do tell whose file it is, and so what unit its `timeout` has.
const TELLS = new Map([
  ['cline', 'autoApprove'],
  ['roo', 'alwaysAllow'],
  ['gemini', 'trust'],
]);

/** The first of the dialects that understands the most keys of the entries. */
export function likeliest(candidates: Dialect[], entries: JsonObject[]): Dialect {
  const score = (dialect: Dialect, entry: JsonObject): number => {
    if (dialect === POSTERN) return Object.keys(entry).filter((key) => isEntryKey(key)).length;
    const known = [...COMMON_KEYS, ...Object.keys(dialect.keys), TELLS.get(dialect.id) ?? ''];
    const found = known.filter((key) => valueAt(entry, key.split('.')) !== undefined);
    // Nobody means a time-out of under a second.
    const wrongUnit = dialect.keys.timeout === 'timeoutMs' && Number(entry.timeout) < 1000;
    return new Set(found.map((key) => key.split('.')[0])).size - Number(wrongUnit);
  };
  const totals = candidates.map((dialect) => entries.reduce((sum, entry) => sum + score(dialect, entry), 0));
  const best = candidates[totals.indexOf(Math.max(...totals))] ?? POSTERN;
  // A guess is no ground for ruling out Streamable HTTP, which falls back to SSE anyway.
  return best.untypedUrl ? { ...best, untypedUrl: undefined } : best;
}
