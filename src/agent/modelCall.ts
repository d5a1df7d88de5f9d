import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { sha256 } from '../base/digest.ts';
import { messageOf, PosternError } from '../base/errors.ts';
import { canonicalJson, isObject, type JsonObject } from '../base/json.ts';
import { CALL_TOOL } from '../gateway/searchTools.ts';
import { takeArguments } from '../host/arguments.ts';
import type { Tool } from '../mcp/types.ts';
import type { Redactor } from '../records/redactor.ts';
import type { AnswerCall } from './answer.ts';
import type { StepCall } from './conversation.ts';
import { REASON, takesReason } from './instructions.ts';

/** One call of the model's, understood. Only `kept` is masked, and only that is stored. */
export interface WantedCall {
  kept: StepCall;
  name: string;
  args: JsonObject;
  /** The arguments of the tool that it reaches, which differ from `args` for `call_tool`. */
  toolArgs: JsonObject;
  reason?: string;
  /** Why it can't be made. */
  fault?: PosternError;
}

export interface Surroundings {
  tools: Tool[];
  folders: string[];
  redactor: Redactor;
  /** The ids of the calls so far. The new one is added. */
  ids: Set<string>;
}

export function understand(
  call: AnswerCall,
  cutOff: boolean,
  { tools, folders, redactor, ids }: Surroundings,
): WantedCall {
  const { name, opaque } = call;
  const { written = {}, fault } = argumentsIn(call.input, cutOff);
  const wraps = name === CALL_TOOL.name && typeof written.name === 'string';
  const tool = wraps ? (written.name as string) : name;
  const definition = tools.find((other) => other.name === tool);
  const given = wraps && isObject(written.arguments) ? written.arguments : wraps ? {} : written;
  const { [REASON]: stated, ...rest } = given;
  // A model also gives a reason to tools that were offered without one.
  const toolArgs = definition && !takesReason(definition) ? given : rest;
  const args = wraps ? { ...written, ...(isObject(written.arguments) && { arguments: toolArgs }) } : toolArgs;
  const reason = [stated, wraps && written.reason, written[REASON]].find((text) => typeof text === 'string');

  // The conversation goes back to an API that refuses odd names, and ids that are odd or used twice.
  const id = /^[\w-]{1,40}$/.test(call.id) && !ids.has(call.id) ? call.id : `call_${randomBytes(8).toString('hex')}`;
  ids.add(id);
  const plain = (text: string): string =>
    redactor
      .mask(text)
      .replace(/[^\w-]/g, '_')
      .slice(0, 64) || '_';
  const kept: StepCall = {
    id,
    name: plain(name),
    args: redactor.maskValue(written),
    opaque,
    tool: plain(tool),
    key: sha256(canonicalJson([tool, fault ? call.input : toolArgs])),
    path: typeof toolArgs.path === 'string' ? resolve(folders[0] ?? '/', redactor.mask(toolArgs.path)) : undefined,
  };
  return { kept, name, args, toolArgs, reason, fault };
}

/** Broken JSON is never repaired: a guess at the rest of a patch would be run as if the model had meant it. */
function argumentsIn(input: string, cutOff: boolean): { written?: JsonObject; fault?: PosternError } {
  const invalid = (message: string, suggestion: string): { fault: PosternError } => ({
    fault: new PosternError('invalid_arguments', message, suggestion),
  });
  if (cutOff) return invalid('The answer reached its length limit in this call.', 'Do it in smaller calls.');
  try {
    return { written: takeArguments(input.trim() ? (JSON.parse(input) ?? {}) : {}) };
  } catch (error) {
    if (error instanceof PosternError) return { fault: error };
    // The parser's message quotes a piece of the text, which could be a piece of a secret.
    const where = / at position \d+/.exec(messageOf(error))?.[0] ?? '';
    return invalid(`The arguments are not valid JSON${where}.`, 'Make the call again with one JSON object.');
  }
}
