import { PosternError, type FieldError } from '../base/errors.ts';
import { isObject, jsonSize, type JsonObject } from '../base/json.ts';
import { describeFields } from '../base/schema.ts';
import { takeArguments } from './arguments.ts';

export const CONTEXT_META = 'postern/context';
export const MAX_HOPS = 16;
const MAX_DEADLINE_MS = 7 * 24 * 3_600_000;
const MAX_DATA_BYTES = 64 * 1024;
const MAX_REASON = 20_000;

/** What a caller says of its call. All of it is the caller's claim, and none of it can make a rule allow the call. */
export interface CallContext {
  /** The call that led to this one. */
  parentId?: string;
  reason?: string;
  /** How long the caller will wait, counted from when the host got the call. */
  deadlineMs?: number;
  idempotencyKey?: string;
  data?: JsonObject;
  /** The agents before the caller, first one first. */
  chain?: string[];
  /** The ids of the gateways that the call has passed. */
  via?: string[];
}

const isText = (value: unknown, most: number): boolean =>
  typeof value === 'string' && value.length > 0 && value.length <= most && !/\p{Cc}/u.test(value);
const isList = (value: unknown): boolean =>
  Array.isArray(value) && value.length <= MAX_HOPS && Array.from(value).every((item) => isText(item, 200));

const FIELDS: Record<keyof CallContext, [holds: (value: unknown) => boolean, rule: string]> = {
  parentId: [(value) => isText(value, 128), 'must be the id of a call: 1 to 128 visible characters'],
  reason: [
    (value) => typeof value === 'string' && value.length <= MAX_REASON,
    `must be text of up to ${MAX_REASON} characters`,
  ],
  deadlineMs: [
    (value) => typeof value === 'number' && value > 0 && value <= MAX_DEADLINE_MS,
    'must be a number of milliseconds from now, above 0 and up to 7 days',
  ],
  idempotencyKey: [(value) => isText(value, 256), 'must be text of 1 to 256 visible characters'],
  data: [isObject, 'must be a JSON object'],
  chain: [isList, `must be a list of up to ${MAX_HOPS - 1} names, each of 1 to 200 visible characters`],
  via: [isList, `must be a list of up to ${MAX_HOPS - 1} ids, each of 1 to 200 visible characters`],
};

/** A private, checked copy. An unknown field is refused: a misspelt key or deadline must not pass for none. */
export function contextOf(meta: JsonObject | undefined): CallContext {
  const given = meta?.[CONTEXT_META] ?? undefined;
  if (given === undefined) return {};
  if (!isObject(given)) throw invalid([{ path: '', message: 'must be a JSON object' }]);
  // Many languages write an unset field as null.
  const entries = Object.entries(given).filter(([, value]) => value !== undefined && value !== null);
  const fields = entries.flatMap(([key, value]): FieldError[] => {
    const path = `/${key.slice(0, 100)}`;
    if (!Object.hasOwn(FIELDS, key)) return [{ path, message: 'is not a known field' }];
    const [holds, message] = FIELDS[key as keyof CallContext];
    return holds(value) ? [] : [{ path, message }];
  });
  if (fields.length > 0) throw invalid(fields.slice(0, 10));
  const context: CallContext = copyOf(Object.fromEntries(entries));
  if (context.data && jsonSize(context.data) > MAX_DATA_BYTES) {
    throw invalid([{ path: '/data', message: 'must be no larger than 64 KiB' }]);
  }
  return context;
}

function copyOf(context: JsonObject): JsonObject {
  try {
    return takeArguments(context);
  } catch (error) {
    throw invalid(PosternError.from(error).fields ?? [{ path: '/data', message: 'is too large or nested too deeply' }]);
  }
}

function invalid(fields: FieldError[]): PosternError {
  return new PosternError(
    'invalid_context',
    `The call's context is not valid: ${describeFields(fields, `"${CONTEXT_META}"`)}.`,
    'Correct it and call again. Its fields are parentId, reason, deadlineMs, idempotencyKey, data and chain.',
    { fields },
  );
}
