import { oneLine } from '../../base/text.ts';
import { isWhole, type Form, type JsonType, type SchemaForms } from './forms.ts';
import { overlapsOf } from './overlaps.ts';
import type { SchemaChange } from './types.ts';

export type Difference = Omit<SchemaChange, 'path'>;

/** A form, and the document that its references point into. */
export interface Side {
  form: Form;
  document: SchemaForms;
}

const SIZES: Partial<Record<JsonType, [least: string, most: string]>> = {
  string: ['minLength', 'maxLength'],
  number: ['minimum', 'maximum'],
  array: ['minItems', 'maxItems'],
  object: ['minProperties', 'maxProperties'],
};
const EXCLUSIVE: Record<string, string> = { minimum: 'exclusiveMinimum', maximum: 'exclusiveMaximum' };

/** Of two values of one of these keywords, neither is taken to be the looser. */
const OPAQUE: Partial<Record<JsonType, string[]>> = {
  string: ['pattern', 'format'],
  number: ['multipleOf'],
  array: ['uniqueItems', 'contains', 'minContains', 'maxContains', 'unevaluatedItems'],
  object: ['propertyNames', 'patternProperties', 'dependentRequired', 'dependentSchemas', 'dependencies'],
};
const OPAQUE_FOR_ALL = ['not', 'if', 'then', 'else', '$dynamicRef', '$recursiveRef', '$ref'];
/** More of a limit in one of these may refuse less. */
const TWO_EDGED = new Set(['patternProperties', 'minContains']);
const DETAILS = ['title', 'description', 'default', 'deprecated'];
const VALUES_SHOWN = 8;

export function compareValues(before: Set<string> | undefined, after: Set<string> | undefined): Difference[] {
  if (!before) return after ? [{ kind: 'narrowed', phrase: `can now only be ${some([...after])}` }] : [];
  if (!after) return [{ kind: 'widened', phrase: `is no longer limited to ${some([...before])}` }];
  return compareSets([...before], [...after]);
}

/** What a value could be before, against what it can be now. */
export function compareSets(before: string[], after: string[]): Difference[] {
  const lost = without(before, after);
  const gained = without(after, before);
  const differences: Difference[] = [];
  if (lost.length > 0) differences.push({ kind: 'narrowed', phrase: `can no longer be ${some(lost)}` });
  if (gained.length > 0) differences.push({ kind: 'widened', phrase: `can now be ${some(gained)}` });
  return differences;
}

export function compareLimits(type: JsonType, before: Side, after: Side): Difference[] {
  const [least, most] = SIZES[type] ?? [];
  const whole = type === 'number' && isWhole(before.form) && isWhole(after.form);
  const differences = [
    ...(least ? compareBound(least, 1, before.form, after.form, whole) : []),
    ...(most ? compareBound(most, -1, before.form, after.form, whole) : []),
    ...[...(OPAQUE[type] ?? []), ...OPAQUE_FOR_ALL].flatMap((keyword) => compareOpaque(keyword, before, after)),
    ...compareOverlaps(type, before, after),
  ];
  if (type !== 'number' || isWhole(before.form) === isWhole(after.form)) return differences;
  return isWhole(after.form)
    ? [{ kind: 'narrowed', phrase: 'must now be a whole number' }, ...differences]
    : [{ kind: 'widened', phrase: 'need no longer be a whole number' }, ...differences];
}

export function compareDetails(before: Form[], after: Form[]): Difference[] {
  const texts = (forms: Form[], keyword: string): string =>
    [...new Set(forms.flat().map((part) => JSON.stringify(part[keyword]) ?? ''))].sort().join('');
  return DETAILS.filter((keyword) => texts(before, keyword) !== texts(after, keyword)).map((keyword) => ({
    kind: 'detail-changed',
    phrase: `has another "${keyword}"`,
  }));
}

/** `sign` is 1 where a higher value is the tighter. Among `whole` numbers, "over 0" is "at least 1". */
function compareBound(keyword: string, sign: 1 | -1, before: Form, after: Form, whole: boolean): Difference[] {
  type Bound = { value: number; open: boolean };
  const firstWhole = ({ value, open }: Bound): number =>
    open ? Math.floor(sign * value) + 1 : Math.ceil(sign * value);
  const order = (a: Bound, b: Bound): number =>
    whole ? firstWhole(a) - firstWhole(b) || 0 : sign * (a.value - b.value) || Number(a.open) - Number(b.open);
  const none: Bound = { value: sign === 1 && keyword !== 'minimum' ? 0 : -sign * Infinity, open: false };
  const tightest = (form: Form): Bound =>
    form
      .flatMap((part) => {
        const exclusive = EXCLUSIVE[keyword] && part[EXCLUSIVE[keyword]];
        return [
          { value: part[keyword], open: exclusive === true },
          { value: exclusive, open: true },
        ];
      })
      .filter((bound): bound is Bound => typeof bound.value === 'number')
      .reduce((a, b) => (order(b, a) > 0 ? b : a), none);
  const [was, is] = [tightest(before), tightest(after)];
  const tighter = order(is, was);
  if (tighter === 0) return [];
  const shown = (bound: Bound): string =>
    bound === none ? 'none' : `${bound.value}${bound.open ? ', exclusive' : ''}`;
  const phrase = `has its "${keyword}" changed from ${shown(was)} to ${shown(is)}`;
  return [{ kind: tighter > 0 ? 'narrowed' : 'widened', phrase }];
}

function compareOpaque(keyword: string, before: Side, after: Side): Difference[] {
  const texts = ({ form, document }: Side): string[] =>
    form
      .map((part) => part[keyword])
      .filter((value) => value !== undefined && (keyword !== 'uniqueItems' || value === true))
      .filter((value) => keyword !== '$ref' || (typeof value === 'string' && document.resolve(value) === undefined))
      .map((value) => document.textOf(value));
  const [was, is] = [texts(before), texts(after)];
  const [lost] = without(was, is);
  const [gained] = without(is, was);
  if (!lost && !gained) return [];
  const phrase = `has its "${keyword}" changed from ${oneLine(lost ?? 'none', 60)} to ${oneLine(gained ?? 'none', 60)}`;
  if ((lost && gained) || TWO_EDGED.has(keyword)) return [{ kind: 'constraint-changed', phrase }];
  return [{ kind: gained ? 'narrowed' : 'widened', phrase }];
}

function compareOverlaps(type: JsonType, before: Side, after: Side): Difference[] {
  const was = overlapsOf(before.form, type, before.document);
  const is = overlapsOf(after.form, type, after.document);
  const [lost, gained] = [without(was, is).length > 0, without(is, was).length > 0];
  if (lost && gained) return [{ kind: 'constraint-changed', phrase: 'has changed "oneOf" choices that may overlap' }];
  if (gained) return [{ kind: 'narrowed', phrase: 'can no longer be a value that fits two choices of its "oneOf"' }];
  return lost ? [{ kind: 'widened', phrase: 'can now be a value that fitted two choices of its "oneOf"' }] : [];
}

function without(items: string[], others: string[]): string[] {
  const known = new Set(others);
  return items.filter((item) => !known.has(item));
}

function some(values: string[]): string {
  const shown = values.slice(0, VALUES_SHOWN).map((value) => oneLine(value, 60));
  if (values.length > VALUES_SHOWN) shown.push(`${values.length - VALUES_SHOWN} more`);
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} or ${shown.at(-1)}` : shown.join('');
}
