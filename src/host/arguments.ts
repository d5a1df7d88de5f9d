import { PosternError, type FieldError } from '../base/errors.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { describeFields } from '../base/schema.ts';

const MAX_DEPTH = 100;
const MAX_VALUES = 1_000_000;
const MAX_CHARACTERS = 64 * 1024 * 1024;

/**
 * A private copy of a caller's arguments as plain JSON, so that what is approved is what is sent whatever the caller
 * does with its own object meanwhile.
 */
export function takeArguments(args: unknown = {}): JsonObject {
  if (!isObject(args)) throw invalid('', 'must be a JSON object');
  let values = 0;
  let characters = 0;
  const keys: Array<string | number> = [];
  const refuse = (message: string): PosternError => invalid(keys.map((key) => `/${key}`).join(''), message);
  const child = (key: string | number, value: unknown): unknown => {
    if (keys.push(key) > MAX_DEPTH) throw tooMuch(`are nested more than ${MAX_DEPTH} levels deep`);
    const copied = copy(value);
    keys.pop();
    return copied;
  };
  const copy = (value: unknown): unknown => {
    if (++values > MAX_VALUES) throw tooMuch('hold more than a million values');
    if (typeof value === 'string') {
      if ((characters += value.length) > MAX_CHARACTERS) throw tooMuch('hold more than 64 MiB of text');
    } else if (typeof value === 'number') {
      if (!Number.isFinite(value)) throw refuse('is not a finite number');
      if (wasRounded(value)) throw refuse('is too large to be sent exactly; pass it as a string');
    } else if (Array.isArray(value)) return Array.from(value, (item, index) => child(index, item ?? null));
    else if (isObject(value)) {
      if (typeof value.toJSON === 'function') return copy((value.toJSON as () => unknown)());
      const present = Object.entries(value).filter(([, item]) => item !== undefined);
      return Object.fromEntries(present.map(([key, item]) => [key, child(key, item)]));
    } else if (value !== null && typeof value !== 'boolean') throw refuse('is not a JSON value');
    return value;
  };
  return copy(args) as JsonObject;
}

/** A 64-bit id has lost its last digits by the time it is a number, and would name something else. */
function wasRounded(value: number): boolean {
  const size = Math.abs(value);
  return size > Number.MAX_SAFE_INTEGER && size <= 2 ** 64 && Number(value.toPrecision(15)) !== value;
}

function invalid(path: string, message: string): PosternError {
  const subject = path ? `The argument "${path.slice(1)}"` : 'The arguments';
  return new PosternError('invalid_arguments', `${subject} ${message}.`, 'Correct the arguments and call again.', {
    fields: [{ path, message }],
  });
}

function tooMuch(what: string): PosternError {
  return new PosternError('limit_exceeded', `The arguments ${what}.`, 'Send less in one call.');
}

export function misfit(name: string, fields: FieldError[]): PosternError {
  const message = `The arguments do not fit ${name}: ${describeFields(fields, 'the whole')}.`;
  return new PosternError('invalid_arguments', message, 'Correct these fields and try again.', { fields });
}
