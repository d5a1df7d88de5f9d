import { PosternError } from '../../base/errors.ts';
import type { AuditEntry, CallIdentity } from '../types.ts';
import { fitsParts } from '../wildcard.ts';

const NAMES = ['server', 'tool', 'caller'] as const;
const CHOICES = {
  outcome: ['ok', 'error', 'refused', 'failed', 'cancelled', 'unknown', 'queued', 'pending'],
  decision: ['allow', 'deny'],
  is: ['changed', 'flagged', 'stalled'],
};
const TERM = /(-)?(?:(server|tool|caller|outcome|decision|is|id|trace):)?(?:"([^"]*)"?|(\S+))/g;
/** The inspector's keys, which would be taken for text here and match nothing. */
const FRAME_KEY = /^(status|call|method|duration|size):/;

export interface FilterTerm {
  /** Without one, the value is text to find anywhere in the record. */
  key?: string;
  value: string;
  negated?: boolean;
}

type Test = (entry: CallIdentity & Partial<AuditEntry>) => boolean;

/** Reads `server:files tool:write_* -outcome:ok "some text"`. */
export function parseFilter(query: string): FilterTerm[] {
  return [...query.matchAll(TERM)].map(([, minus, key, quoted, bare]) => {
    const foreign = !key && FRAME_KEY.exec(bare ?? '')?.[0];
    if (!foreign) return { key, value: quoted ?? bare ?? '', negated: minus !== undefined };
    const suggestion = 'Use server:, tool:, caller:, outcome:, decision:, is:, id: or trace:, or put text in quotes.';
    throw new PosternError('usage', `${foreign} filters frames, not calls.`, suggestion);
  });
}

/** A call must meet every term. Commas part the alternatives within one. */
export function compileFilter(terms: FilterTerm[]): Test {
  const tests = terms.map(({ key, value, negated = false }): Test => {
    const choices = key ? value.split(',').map((choice) => testOf(key, choice)) : [mentions(value)];
    return (entry) => choices.some((test) => test(entry)) !== negated;
  });
  return (entry) => tests.every((test) => test(entry));
}

function testOf(key: string, value: string): Test {
  const name = NAMES.find((candidate) => candidate === key);
  if (name) {
    const parts = value.split('*');
    return (entry) => fitsParts(entry[name], parts);
  }
  if (key === 'id' || key === 'trace') return (entry) => entry[key === 'id' ? 'id' : 'traceId'].startsWith(value);
  const choice = key as keyof typeof CHOICES;
  if (!CHOICES[choice].includes(value)) {
    throw new PosternError('usage', `"${value}" is no value for ${key}.`, `Use ${CHOICES[choice].join(', ')}.`);
  }
  if (choice !== 'is') return (entry) => entry[choice] === value;
  if (value === 'stalled') return ({ stalled }) => stalled === true;
  return ({ effect }) => Boolean(value === 'changed' ? effect?.changed.length : effect?.flag);
}

function mentions(text: string): Test {
  const wanted = JSON.stringify(text).slice(1, -1).toLowerCase();
  return (entry) => JSON.stringify(Object.values(entry)).toLowerCase().includes(wanted);
}
