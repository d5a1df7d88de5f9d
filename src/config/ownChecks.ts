import { isObject } from '../base/json.ts';
import { CHECK_KINDS, type CheckKind } from '../base/workspaceServer.ts';

const MAX_TIME_LIMIT_MS = 24 * 3_600_000;

/** What is wrong with the user's commands, which are given by folder and then by kind. */
export function checksFault(checks: unknown): string | undefined {
  if (!isObject(checks) || !Object.values(checks).every(isObject)) {
    return '"checks" must have an object of commands under the path of each folder.';
  }
  for (const [kind, words] of Object.values(checks).flatMap((commands) => Object.entries(commands as object))) {
    if (!CHECK_KINDS.includes(kind as CheckKind))
      return `${JSON.stringify(kind)} is not one of ${CHECK_KINDS.join(', ')}.`;
    if (!Array.isArray(words) || !words[0] || !words.every((word) => typeof word === 'string')) {
      return `"${kind}" must be a list of a program and its arguments, such as ["make", "test"].`;
    }
    const slot = words.findIndex((word) => /\{(name|pattern)\}/.test(word));
    if (kind === 'testCase' && slot < 1) return '"testCase" must have {name} or {pattern} in an argument.';
  }
  return undefined;
}

export function timeLimitFault(ms: unknown): string | undefined {
  const fits = typeof ms === 'number' && ms >= 1 && ms <= MAX_TIME_LIMIT_MS;
  return fits ? undefined : `The time limit must be from 1 to ${MAX_TIME_LIMIT_MS} milliseconds.`;
}
