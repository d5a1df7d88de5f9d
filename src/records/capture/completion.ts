import { asValue, CHOICES, FILTER_KEYS, type FilterKey, splitQuery } from './query.ts';

/** The names that occur in a capture. */
export type KnownNames = Record<'server' | 'caller' | 'method' | 'tool', string[]>;

export interface Completion {
  label: string;
  hint?: string;
  /** The whole query with this completion taken. */
  query: string;
}

const EXAMPLES = { duration: ['>100', '>1s', '<10'], size: ['>10kb', '>1mb'] };
const LIMIT = 50;
const MAX_NAMES = 5000;

export function knownNames(shapes: ReadonlyArray<Record<keyof KnownNames, string>>): KnownNames {
  const distinct = (key: keyof KnownNames): string[] =>
    [...new Set(shapes.map((shape) => shape[key]))].filter(Boolean).slice(0, MAX_NAMES).sort();
  return { server: distinct('server'), caller: distinct('caller'), method: distinct('method'), tool: distinct('tool') };
}

/** Ways to finish the last word of a query. */
export function completeQuery(query: string, names: KnownNames): Completion[] {
  const last = splitQuery(query).find(({ end }) => end === query.length);
  const bareMinus = last?.value === '-' && !last.key && !last.negated;
  const before = query.slice(0, last?.start) + (last?.negated || bareMinus ? '-' : '');
  const typed = bareMinus ? '' : (last?.value.toLowerCase() ?? '');
  if (!last?.key) {
    return Object.entries(FILTER_KEYS)
      .filter(([key]) => !last?.quoted && key.startsWith(typed))
      .map(([key, hint]) => ({ label: `${key}:`, hint, query: `${before}${key}:` }));
  }
  const values: Partial<Record<FilterKey, readonly string[]>> = { ...CHOICES, ...EXAMPLES, ...names };
  const settled = last.quoted ? '' : last.value.slice(0, last.value.lastIndexOf(',') + 1);
  const part = typed.slice(settled.length);
  return (values[last.key] ?? [])
    .filter((value) => value.toLowerCase().includes(part) && value.toLowerCase() !== part)
    .slice(0, LIMIT)
    .map((value) => ({
      label: value,
      query: `${before}${last.key}:${asValue(value) === value ? settled + value : asValue(value)} `,
    }));
}
