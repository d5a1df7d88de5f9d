import { isObject, type JsonObject } from '../../base/json.ts';
import { containsMask, type Redactor } from '../redactor.ts';
import type { CallRecord } from '../types.ts';

const MAX_TEXT = 2000;
const MAX_TOTAL = 8000;
const MAX_DEPTH = 16;
/** Text is cut this far past its limit before it is masked, so that no secret is cut in two and missed. */
const MASKING_MARGIN = 20_000;

/** The arguments as the audit keeps them: masked, and shortened to about 8,000 characters. */
export function summarizeArguments(args: unknown, redactor: Redactor): Pick<CallRecord, 'args' | 'argsComplete'> {
  const whole = isObject(args) ? args : { value: args };
  const near = shorten(whole, MASKING_MARGIN, MAX_TOTAL * 8);
  const summary = shorten(redactor.maskValue(near), MAX_TEXT, MAX_TOTAL);
  return { args: summary, argsComplete: summary === args };
}

/** A remark as the audit keeps it. */
export function summarizeText(text: string, redactor: Redactor): string {
  return redactor.mask(text.slice(0, MASKING_MARGIN)).slice(0, MAX_TEXT);
}

/** Whether a value in a summary shows no sign of having been shortened or masked. */
export function isIntact(value: unknown): boolean {
  return !containsMask(value) && !JSON.stringify(value).includes('…"');
}

/** The same object where it fits. */
function shorten(args: JsonObject, maxText: number, maxTotal: number): JsonObject {
  let room = maxTotal;
  let cuts = 0;
  const text = (value: string, limit: number): string => {
    room -= Math.min(value.length, limit);
    if (value.length <= limit) return value;
    cuts++;
    return `${value.slice(0, limit)}…`;
  };
  const visit = (value: unknown, depth: number): unknown => {
    room -= 4;
    if (typeof value === 'string') return text(value, maxText);
    if (typeof value !== 'object' || value === null) return value;
    const entries: Array<[string, unknown]> = [];
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      if (room <= 0 || depth > MAX_DEPTH) {
        cuts++;
        entries.push(['…', '…']);
        break;
      }
      entries.push([typeof key === 'string' ? text(key, maxText) : '', visit((value as JsonObject)[key], depth + 1)]);
    }
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  };
  const short = visit(args, 0) as JsonObject;
  return cuts === 0 ? args : short;
}
