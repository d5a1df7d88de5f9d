import { isObject } from '../../base/json.ts';
import { type Finding, finding } from './rules.ts';

/** The one revision that allowed several messages in an array. */
const BATCH_REVISION = '2025-03-26';

export function checkBatch(revision: string | undefined): Finding[] {
  if (revision === undefined || revision === BATCH_REVISION) return [];
  return [finding('schema-violation', `This is a batch, which revision ${revision} does not allow.`)];
}

/** What breaks JSON-RPC itself, in any revision. */
export function checkEnvelope(message: unknown): Finding | undefined {
  const fault = envelopeFault(message);
  return fault === undefined ? undefined : finding('invalid-envelope', fault);
}

function envelopeFault(message: unknown): string | undefined {
  if (!isObject(message)) return 'A message must be a JSON object.';
  const { jsonrpc, id, method, params, result, error } = message;
  if (jsonrpc !== '2.0') return 'The message lacks "jsonrpc": "2.0".';
  const hasId = typeof id === 'string' || Number.isInteger(id);
  if (method !== undefined) {
    if (typeof method !== 'string') return '"method" is not a string.';
    if (id !== undefined && !hasId) return 'The id of a request must be a string or an integer.';
    return params === undefined || isObject(params) ? undefined : '"params" is not an object.';
  }
  if (result !== undefined && error !== undefined) return 'The response has both "result" and "error".';
  if (error !== undefined) {
    const whole = isObject(error) && Number.isInteger(error.code) && typeof error.message === 'string';
    return whole ? undefined : '"error" needs an integer "code" and a string "message".';
  }
  if (result === undefined) return 'The message has no "method", "result" or "error".';
  if (!hasId) return 'The result has no id.';
  return isObject(result) ? undefined : '"result" is not an object.';
}
