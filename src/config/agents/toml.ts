import { parse, stringify } from 'smol-toml';
import { isObject, type JsonObject } from '../../base/json.ts';

/**
 * Sets or removes the table at `path` in valid TOML, and keeps every other line, comments too. The library can only
 * write a whole file anew. An unusual layout may defeat this, so the caller checks what the result means.
 */
export function setTomlTable(text: string, path: string[], value: JsonObject | undefined): string {
  const eol = /\r?\n/.exec(text)?.[0] ?? '\n';
  const bom = text.startsWith('\uFEFF') ? '\uFEFF' : '';
  const kept: string[] = [];
  let table: string[] = [];
  for (const { source, keys } of statementsOf(text.slice(bom.length))) {
    const header = /^\s*\[/.test(source);
    if (header) table = keys;
    const full = header ? keys : [...table, ...keys];
    if (keys.length === 0 || !path.every((key, index) => full[index] === key)) kept.push(source);
    else if (header && kept.at(-1)?.trim() === '') kept.pop();
  }
  const rest = kept.join('');
  if (!value) return bom + rest;
  const added = stringify(path.reduceRight((inner, key) => ({ [key]: inner }), value));
  const gap = rest.trim() === '' || /\n\r?\n$/.test(rest) ? '' : rest.endsWith('\n') ? eol : eol + eol;
  return bom + rest + gap + `${added.trim()}\n`.replaceAll('\n', eol);
}

/** A statement is the fewest whole lines that parse, so a `[table]` inside a long string is not taken for one. */
function* statementsOf(text: string): Generator<{ source: string; keys: string[] }> {
  let source = '';
  for (const line of text.split(/(?<=\n)/)) {
    const continued = source !== '';
    source += line;
    if (continued && !/[\]}]|"""|'''/.test(line)) continue;
    let value: unknown;
    try {
      value = parse(source, { integersAsBigInt: 'asNeeded' });
    } catch {
      continue;
    }
    yield { source, keys: onlyKeys(value) };
    source = '';
  }
  if (source) yield { source, keys: [] };
}

function onlyKeys(value: unknown): string[] {
  const [first, ...others] = isObject(value) ? Object.entries(value) : [];
  return first && others.length === 0 ? [first[0], ...onlyKeys(first[1])] : [];
}
