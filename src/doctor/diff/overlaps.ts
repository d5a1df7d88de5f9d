import { mapSchema } from '../../base/schemaWalk.ts';
import { admits, fieldsOf, requiredOf, TYPES, valuesOf } from './forms.ts';
import type { Form, JsonType, SchemaForms } from './forms.ts';

const NOTES = ['title', 'description', 'default', 'deprecated', 'examples', '$comment'];
/** Trying a choice costs far less than a step of the comparison, and a `oneOf` of constants has hundreds. */
const STEPS_PER_CHOICE = 0.1;

/**
 * The other choices of a `oneOf` that a value of this form might fit too, and would be refused for. Where there are
 * none, `oneOf` means the same as `anyOf`.
 */
export function overlapsOf(form: Form, type: JsonType, document: SchemaForms): string[] {
  return document.choicesIn(form).flatMap(({ all, index, discriminator }) => {
    document.spend(all.length * STEPS_PER_CHOICE);
    const meets = (other: Form): boolean =>
      mayShare(form, other, type) && !(type === 'object' && differInAField(form, other, discriminator, document));
    return all
      .filter(({ forms }, at) => at !== index && forms.some(meets))
      .map(({ schema }) => document.textOf(schema, withoutNotes));
  });
}

function mayShare(one: Form, other: Form, type: JsonType): boolean {
  const [mine, theirs] = [possibleValues(one, type), possibleValues(other, type)];
  if (!mine || !theirs) return mine?.length !== 0 && theirs?.length !== 0;
  return mine.some((value) => theirs.includes(value));
}

const known = new WeakMap<Form, Map<JsonType, string[] | undefined>>();

/** Nothing where they are not listed. */
function possibleValues(form: Form, type: JsonType): string[] | undefined {
  let byType = known.get(form);
  if (!byType) known.set(form, (byType = new Map()));
  if (!byType.has(type)) {
    const values = admits(form, type) ? valuesOf(form, type) : [];
    byType.set(type, values && [...values]);
  }
  return byType.get(type);
}

/** Whether a field that must be there can't suit both. */
function differInAField(one: Form, other: Form, discriminator: unknown, document: SchemaForms): boolean {
  const both = [...one, ...other];
  const fields = fieldsOf(both);
  const required = [...(typeof discriminator === 'string' ? [discriminator] : []), ...requiredOf(both)];
  const closed = both.filter((part) => part.additionalProperties === false && !part.patternProperties);
  return required.some(
    (name) =>
      closed.some((part) => !fieldsOf([part]).has(name)) ||
      !document.formsOf(fields.get(name) ?? []).some((form) => TYPES.some((type) => admits(form, type))),
  );
}

function withoutNotes(schema: unknown): unknown {
  return mapSchema(schema, (part) => Object.fromEntries(Object.entries(part).filter(([key]) => !NOTES.includes(key))));
}
