import { isObject, type JsonObject } from '../../base/json.ts';

/** A result with a `resultType` that its era and method allow, or else what is wrong with it. */
export function readResultType(method: string, result: JsonObject, modern: boolean): JsonObject | string {
  // The specification says that an absent type means `complete`.
  const { resultType } = result;
  if (!resultType || resultType === 'complete' || (resultType === 'task' && method === 'tools/call')) return result;
  if (!modern) return withoutResultType(result);
  if (typeof resultType !== 'string') return 'resultType is not text';
  if (resultType !== 'input_required') return `Unsupported result type '${resultType}' for ${method}`;
  const inputRequests = isObject(result.inputRequests) ? result.inputRequests : {};
  const requestState = typeof result.requestState === 'string' ? result.requestState : undefined;
  if (Object.keys(inputRequests).length > 0 || requestState !== undefined)
    return { resultType, inputRequests, requestState };
  return 'input_required carries neither inputRequests nor requestState';
}

/** A copy without what only the wire needs. The original is the tap's. */
export function withoutResultType({ resultType: _resultType, ...result }: JsonObject): JsonObject {
  return result;
}
