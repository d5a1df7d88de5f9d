import { canonicalJson } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import { compareDetails, compareLimits, compareSets, compareValues, type Difference } from './constraints.ts';
import { admits, fieldsOf, listOf, requiredOf, SchemaForms, TooIntricate, TYPES, valuesOf } from './forms.ts';
import type { Form, JsonType } from './forms.ts';
import { overlapsOf } from './overlaps.ts';
import type { SchemaChange } from './types.ts';

export type Flow = 'input' | 'output';

/** A caller's old input must still be taken, and the output must still be what an old reader takes. */
const BREAKS: Record<Flow, Set<SchemaChange['kind']>> = {
  input: new Set(['narrowed', 'now-required', 'field-removed', 'constraint-changed']),
  output: new Set(['widened', 'now-optional', 'field-removed', 'constraint-changed']),
};

const NOUNS: Record<JsonType, string> = {
  string: 'a string',
  number: 'a number',
  boolean: 'a boolean',
  null: 'null',
  array: 'a list',
  object: 'an object',
};

export function breaks(flow: Flow, { kind }: SchemaChange): boolean {
  return BREAKS[flow].has(kind);
}

/** How two JSON Schemas differ in meaning. What can't be told counts as a change that may break. */
export function diffSchemas(before: unknown, after: unknown, flow: Flow): SchemaChange[] {
  try {
    if (canonicalJson(before) === canonicalJson(after)) return [];
    const comparison = new Comparison(new SchemaForms(before), new SchemaForms(after), flow);
    const changes = comparison.schemas([before], [after], '');
    const distinct = new Map(changes.map((change) => [`${change.path} ${change.phrase}`, change]));
    if (distinct.size > 0) return [...distinct.values()];
    return [{ kind: 'detail-changed', path: '', phrase: 'has another layout or other notes in its schema' }];
  } catch (error) {
    if (!(error instanceof TooIntricate || error instanceof RangeError)) throw error;
    return [{ kind: 'constraint-changed', path: '', phrase: 'has a changed schema that is too intricate to compare' }];
  }
}

class Comparison {
  constructor(
    private readonly before: SchemaForms,
    private readonly after: SchemaForms,
    private readonly flow: Flow,
    /** The pairs of lists and objects that were entered. Each is reported once, so a cycle ends. */
    private readonly entered = new Set<string>(),
  ) {}

  schemas(before: unknown[], after: unknown[], path: string): SchemaChange[] {
    const [was, is] = [this.before.formsOf(before), this.after.formsOf(after)];
    const typesOf = (forms: Form[]): JsonType[] => TYPES.filter((type) => forms.some((form) => admits(form, type)));
    const [oldTypes, newTypes] = [typesOf(was), typesOf(is)];
    const nouns = (types: JsonType[]): string[] => types.map((type) => NOUNS[type]);
    const shared = oldTypes.filter((type) => newTypes.includes(type));
    return [
      ...at(path, compareSets(nouns(oldTypes), nouns(newTypes))),
      ...shared.flatMap((type) => {
        const ofType = (forms: Form[]): Form[] => forms.filter((form) => admits(form, type));
        return this.alternatives(type, ofType(was), ofType(is), path);
      }),
      ...at(path, compareDetails(was, is)),
    ];
  }

  private alternatives(type: JsonType, was: Form[], is: Form[], path: string): SchemaChange[] {
    if (was.length === 1 && is.length === 1) return this.forms(type, was[0]!, is[0]!, path);
    const [oldValues, newValues] = [listedValues(was, type, this.before), listedValues(is, type, this.after)];
    if (oldValues && newValues) return at(path, compareValues(oldValues, newValues));

    // Each old input needs a new form that takes it. Each new output needs an old form that took it.
    const input = this.flow === 'input';
    const [oldTags, newTags] = [tagsOf(was, this.before), tagsOf(is, this.after)];
    const [needs, offers] = input ? [oldTags, newTags] : [newTags, oldTags];
    const unused = new Set(offers.keys());
    const changes: SchemaChange[] = [];
    const unmatched = (tags: Tags | undefined, kind: 'narrowed' | 'widened'): void => {
      const [tag] = tags ?? [];
      const form = tag ? `the form whose ${oneLine(`"${tag[0]}" is ${tag[1]}`)}` : `one form of ${NOUNS[type]}`;
      changes.push({ kind, path, phrase: `can ${kind === 'narrowed' ? 'no longer' : 'now'} be ${form}` });
    };
    for (const [form, tags] of needs) {
      this.before.spend(offers.size);
      const rivals = [...offers].filter(([, others]) => agree(tags, others)).map(([other]) => other);
      const trials = rivals.map((rival) => {
        const trial = rivals.length === 1 ? this : this.fork();
        const found = input ? trial.forms(type, form, rival, path) : trial.forms(type, rival, form, path);
        return { rival, found, harm: found.filter((change) => breaks(this.flow, change)).length };
      });
      const [best] = trials.sort((a, b) => a.harm - b.harm || a.found.length - b.found.length);
      if (!best) unmatched(tags, input ? 'narrowed' : 'widened');
      else if (unused.delete(best.rival) || best.harm > 0) changes.push(...best.found);
    }
    for (const form of unused) unmatched(offers.get(form), input ? 'widened' : 'narrowed');
    return changes;
  }

  /** A trial that loses must leave no pair marked as entered. */
  private fork(): Comparison {
    this.before.spend(this.entered.size);
    return new Comparison(this.before, this.after, this.flow, new Set(this.entered));
  }

  private forms(type: JsonType, was: Form, is: Form, path: string): SchemaChange[] {
    const own = at(path, [
      ...compareValues(valuesOf(was, type), valuesOf(is, type)),
      ...compareLimits(type, { form: was, document: this.before }, { form: is, document: this.after }),
    ]);
    if (type !== 'object' && type !== 'array') return own;
    const shaping = (form: Form): Form => form.filter((part) => SHAPING.some((keyword) => keyword in part));
    const pair = `${type} ${this.before.keyOf(shaping(was))} ${this.after.keyOf(shaping(is))}`;
    if (this.entered.has(pair)) return own;
    this.entered.add(pair);
    return [...own, ...(type === 'object' ? this.fields(was, is, path) : this.items(was, is, path))];
  }

  private fields(was: Form, is: Form, path: string): SchemaChange[] {
    const [oldFields, newFields] = [fieldsOf(was), fieldsOf(is)];
    const [oldRequired, newRequired] = [requiredOf(was), requiredOf(is)];
    const [oldRest, newRest] = [restOf(was), restOf(is)];
    const below = (name: string): string => (path ? `${path}.${name}` : name);
    const names = new Set([...oldFields.keys(), ...newFields.keys(), ...oldRequired, ...newRequired]);
    const changes = [...names].flatMap((name): SchemaChange[] => {
      const [before, after] = [oldFields.get(name), newFields.get(name)];
      const change = (kind: SchemaChange['kind'], phrase: string): SchemaChange[] =>
        at(below(name), [{ kind, phrase }]);
      const demanded = newRequired.has(name) && !oldRequired.has(name);
      if (before && !after) return change('field-removed', 'is gone');
      if (after && !before) {
        return demanded ? change('now-required', 'is new and required') : change('field-added', 'is new');
      }
      return [
        ...(demanded ? change('now-required', 'is now required') : []),
        ...(oldRequired.has(name) && !newRequired.has(name) ? change('now-optional', 'is now optional') : []),
        ...(before && after ? this.schemas(before, after, below(name)) : []),
      ];
    });
    const [wasClosed, isClosed] = [oldRest.includes(false), newRest.includes(false)];
    if (isClosed && !wasClosed) changes.push({ kind: 'narrowed', path, phrase: 'can no longer have other fields' });
    else if (wasClosed && !isClosed) changes.push({ kind: 'field-added', path, phrase: 'can now have other fields' });
    else if (!isClosed) changes.push(...this.schemas(oldRest, newRest, below('*')));
    return changes;
  }

  private items(was: Form, is: Form, path: string): SchemaChange[] {
    const tupleOf = (part: Form[number]): unknown[] => listOf(part.prefixItems ?? part.items);
    const itemAt = (form: Form, index: number): unknown[] =>
      form.map((part) => tupleOf(part)[index] ?? (Array.isArray(part.items) ? part.additionalItems : part.items));
    const length = Math.max(0, ...[...was, ...is].map((part) => tupleOf(part).length));
    return Array.from({ length: length + 1 }, (_, index) =>
      this.schemas(itemAt(was, index), itemAt(is, index), `${path}[${index < length ? index : ''}]`),
    ).flat();
  }
}

/** The keywords that say what is inside a list or an object. */
const SHAPING = ['properties', 'required', 'additionalProperties', 'unevaluatedProperties', 'items', 'prefixItems'];

/** The fields that have one fixed value, which tell the forms of a union apart. */
type Tags = Map<string, string>;

function tagsOf(forms: Form[], document: SchemaForms): Map<Form, Tags> {
  const tags = (form: Form): Array<[string, string]> =>
    [...fieldsOf(form)].flatMap(([name, schemas]) => {
      const [only, ...others] = document.formsOf(schemas);
      const values = only && others.length === 0 ? [...(valuesOf(only, 'string') ?? [])] : [];
      return values.length === 1 ? [[name, values[0]!]] : [];
    });
  return new Map(forms.map((form) => [form, new Map(tags(form))]));
}

function agree(tags: Tags, others: Tags): boolean {
  return [...tags].every(([name, value]) => (others.get(name) ?? value) === value);
}

/** The values of a union that does nothing but list them. */
function listedValues(forms: Form[], type: JsonType, document: SchemaForms): Set<string> | undefined {
  const lists = forms.map((form) => valuesOf(form, type));
  if (lists.includes(undefined) || forms.some((form) => overlapsOf(form, type, document).length > 0)) return undefined;
  return new Set(lists.flatMap((values) => [...(values ?? [])]));
}

function restOf(form: Form): unknown[] {
  return form.map((part) => part.additionalProperties ?? part.unevaluatedProperties);
}

function at(path: string, differences: Difference[]): SchemaChange[] {
  return differences.map((difference) => ({ ...difference, path }));
}
