import type { FilterTerm } from './filter.ts';

/** Fields that both lines of a call have, and that a term matches by their exact text. */
const KEYS = new Set(['id', 'trace', 'server', 'tool', 'caller']);

/** Texts of which every matching call's lines hold one, so that a reader need not parse the others. */
export function cluesOf(terms: FilterTerm[]): string[] | undefined {
  const shortest = (clues: string[]): number => Math.min(...clues.map(({ length }) => length));
  return terms
    .filter(({ key = '', negated }) => !negated && KEYS.has(key))
    .map(({ value }) => value.split(',').map(longestPart))
    .sort((a, b) => shortest(b) - shortest(a))[0];
}

/** Without its stars, as JSON spells it. Half of a surrogate pair is spelled otherwise than the whole. */
function longestPart(pattern: string): string {
  const parts = pattern.split(/[*\p{Surrogate}]/u);
  return JSON.stringify(parts.reduce((a, b) => (b.length > a.length ? b : a))).slice(1, -1);
}
