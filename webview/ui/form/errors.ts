import type { FieldError } from '../../../src/base/errors.ts';
import { childOf, type Shape, type ShapeOf } from './shape.ts';
import { pointerTo } from './typed.ts';
import { fits } from './values.ts';

export function errorsUnder(errors: FieldError[], path: string): FieldError[] {
  return errors.filter((error) => error.path === path || error.path.startsWith(`${path}/`));
}

/** The errors that none of the drawn children will show, each with the way from here to its field. */
export function ownErrors(errors: FieldError[], path: string, children: string[]): string[] {
  const drawn = new Set(children.flatMap((child) => errorsUnder(errors, child)));
  const own = errors.filter((error) => !drawn.has(error));
  return [
    ...new Set(
      own.map((error) =>
        error.path === path ? error.message : `${error.path.slice(path.length + 1)}: ${error.message}`,
      ),
    ),
  ];
}

/**
 * When a union fails, ajv reports what each of its branches wanted. This keeps the errors of the branch in the form,
 * or all of them if that would leave none.
 */
export function branchErrors(
  { shape, value, path, errors }: { shape: Shape; value: unknown; path: string; errors: FieldError[] },
  shapeOf: ShapeOf,
): FieldError[] {
  const fields = new Map(
    shape.kind === 'object' ? shape.fields.map((field) => [pointerTo(path, field.name), field]) : [],
  );
  const ofOtherBranch = (error: FieldError): boolean => {
    if (error.path === path)
      return /^must match (?:a|exactly one) schema/.test(error.message) || contradicts(shape, value, error.message);
    if (error.path.lastIndexOf('/') !== path.length) return false;
    const field = fields.get(error.path);
    if (error.message === 'is required') return !field?.required;
    if (!field) return false;
    return (
      error.message === 'is not a known field' ||
      contradicts(shapeOf(field.schema), childOf(value, field.name), error.message)
    );
  };
  const own = errors.filter((error) => !ofOtherBranch(error));
  return own.length > 0 ? own : errors;
}

/** Whether the message asks for another type or constant, although the value suits this shape. */
function contradicts(shape: Shape, value: unknown, message: string): boolean {
  const wanted = /^must be (null|string|number|integer|boolean|object|array|".*"|one of .*)$/.exec(message)?.[1];
  return wanted !== undefined && wanted !== shape.kind && shape.kind !== 'json' && fits(shape, value);
}
