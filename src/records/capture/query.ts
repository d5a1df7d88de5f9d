import { PosternError } from '../../base/errors.ts';
import { RULES } from '../findings/rules.ts';
import { FRAME_KINDS } from './format.ts';

export const STATUSES = ['pending', 'ok', 'error', 'cancelled', 'unanswered', 'allowed', 'denied'] as const;
export type Status = (typeof STATUSES)[number];

export const FILTER_KEYS = {
  server: 'Name of the server',
  caller: 'Who made the call',
  method: 'Part of the method',
  tool: 'Name of the tool',
  status: 'Outcome, or a code',
  dir: 'Into or out of Postern',
  id: 'JSON-RPC id',
  trace: 'Trace id',
  call: 'Call id, as in the audit',
  duration: 'Such as >100 or <2s',
  size: 'Such as >1mb',
  kind: 'Kind of frame',
  side: 'Server’s or agent’s connection',
  finding: 'A rule, or any',
} as const;

export type FilterKey = keyof typeof FILTER_KEYS;
type AmountKey = 'duration' | 'size';
export type Comparison = '>' | '>=' | '<' | '<=' | '=';

/** The keys that take only these values. */
export const CHOICES: Partial<Record<FilterKey, readonly string[]>> = {
  status: STATUSES,
  dir: ['in', 'out'],
  side: ['server', 'agent'],
  kind: ['request', 'response', 'notification', ...FRAME_KINDS],
  finding: ['any', 'error', 'warning', ...Object.keys(RULES)],
};

const UNITS: Record<AmountKey, Record<string, number>> = {
  duration: { '': 1, ms: 1, s: 1000, m: 60_000, min: 60_000 },
  size: { '': 1, b: 1, k: 1024, kb: 1024, m: 1024 ** 2, mb: 1024 ** 2, gb: 1024 ** 3 },
};

export type Term = { negated: boolean } & (
  | { key: 'text'; text: string }
  | { key: AmountKey; comparison: Comparison; amount: number }
  | { key: Exclude<FilterKey, AmountKey>; values: string[] }
);

export interface Word {
  start: number;
  end: number;
  negated: boolean;
  key: FilterKey | undefined;
  /** Without its key. */
  value: string;
  quoted: boolean;
}

const MAX_LENGTH = 2000;

/** A word whose start is no key, such as a URL, is free text. A quote that is still open runs to the end. */
export function splitQuery(query: string): Word[] {
  return [
    ...query.matchAll(
      new RegExp(`(-(?=\\S))?(?:(${Object.keys(FILTER_KEYS).join('|')}):)?(?:"([^"]*)(?:"(?!\\S)|$)|(\\S*))`, 'gi'),
    ),
  ]
    .filter(([whole]) => whole !== '')
    .map(({ 0: whole, 1: minus, 2: key, 3: quoted, 4: bare, index }) => ({
      start: index,
      end: index + whole.length,
      negated: minus !== undefined,
      key: key?.toLowerCase() as FilterKey | undefined,
      value: quoted ?? bare ?? '',
      quoted: quoted !== undefined,
    }));
}

/** A name as a filter's value. */
export function asValue(name: string): string {
  return /[\s,]/.test(name) ? `"${name}"` : name;
}

/** A frame matches when it meets every term. A key with no value yet is left out. */
export function parseQuery(query: string): Term[] {
  if (query.length > MAX_LENGTH) {
    throw new PosternError('limit_exceeded', `The filter is over ${MAX_LENGTH} characters long.`, 'Shorten it.');
  }
  return splitQuery(query).flatMap(({ negated, key, value, quoted }): Term[] => {
    if (value === '') return [];
    if (key === undefined) return [{ negated, key: 'text', text: value }];
    if (key === 'duration' || key === 'size') return [{ negated, key, ...parseAmount(key, value) }];
    const values = quoted ? [value] : value.split(',').filter(Boolean);
    const choices = CHOICES[key];
    const isCode = (one: string): boolean => key === 'status' && /^(-?\d+|sig\w+)$/i.test(one);
    const wrong = choices && values.find((one) => !choices.includes(one.toLowerCase()) && !isCode(one));
    if (wrong) throw new PosternError('usage', `"${wrong}" is no value for ${key}:.`, `Use ${choices.join(', ')}.`);
    return values.length > 0 ? [{ negated, key, values }] : [];
  });
}

function parseAmount(key: AmountKey, value: string): { comparison: Comparison; amount: number } {
  const [, comparison = '>=', digits, unit = ''] =
    /^([<>]=?|=)?(\d+(?:\.\d+)?|\.\d+)([a-z]*)$/.exec(value.toLowerCase()) ?? [];
  const amount = Number(digits) * Number(UNITS[key][unit]);
  if (!Number.isNaN(amount)) return { comparison: comparison as Comparison, amount };
  const examples = key === 'size' ? 'size:>1mb or size:<500' : 'duration:>100 or duration:<2s';
  throw new PosternError('usage', `"${value}" is no ${key}.`, `Write it as in ${examples}.`);
}
