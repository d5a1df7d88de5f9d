import { specTypeSchemas } from '@modelcontextprotocol/client';
import { isObject, type JsonObject } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';

export type SpecType = 'Tool' | 'Prompt' | 'Resource' | 'ResourceTemplate';

/** The fields that each kind of content must have as text. A kind that is not here passes as it is. */
const TEXT_FIELDS = new Map<unknown, string[]>([
  ['text', ['text']],
  ['image', ['data', 'mimeType']],
  ['audio', ['data', 'mimeType']],
  ['resource_link', ['uri']],
]);

/** The item as the server sent it, or without its `null` fields if only those are wrong, or else what is wrong. */
export function checkItem(type: SpecType, item: unknown): JsonObject | string {
  const fault = faultIn(type, item);
  if (!fault) return item as JsonObject;
  if (!isObject(item)) return fault;
  const tidied = withoutNulls(item);
  if (isObject(tidied.annotations)) tidied.annotations = withoutNulls(tidied.annotations);
  if (isObject(tidied.inputSchema)) tidied.inputSchema = withoutNulls(tidied.inputSchema);
  return faultIn(type, tidied) ?? tidied;
}

// Results are checked by hand: the SDK's schemas refuse unknown content, and decode every byte of base64.

export function faultInToolResult(result: JsonObject): string | undefined {
  if (result.isError !== undefined && typeof result.isError !== 'boolean') return 'isError is not true or false';
  return faultInList(result, 'content', faultInContent);
}

export function faultInResource(result: JsonObject): string | undefined {
  return faultInList(result, 'contents', faultInContents);
}

export function faultInPrompt(result: JsonObject): string | undefined {
  return faultInList(result, 'messages', ({ role, content }) => {
    if (typeof role !== 'string') return 'role is not text';
    const fault = isObject(content) ? faultInContent(content) : 'type is missing';
    return fault && `content.${fault}`;
  });
}

export function withoutNulls(holder: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(holder).filter(([, value]) => value !== null));
}

function faultIn(type: SpecType, item: unknown): string | undefined {
  try {
    const issue = specTypeSchemas[type]['~standard'].validate(item).issues?.[0];
    const path = issue?.path?.map((step) => String(typeof step === 'object' ? step.key : step)).join('.');
    return issue && oneLine(path ? `${path}: ${issue.message}` : issue.message, 300);
  } catch {
    return 'it is nested too deeply';
  }
}

function faultInList(
  result: JsonObject,
  key: string,
  check: (item: JsonObject) => string | undefined,
): string | undefined {
  const list = result[key];
  if (!Array.isArray(list)) return `${key} is not a list`;
  for (const [index, item] of list.entries()) {
    if (!isObject(item)) return `${key}[${index}] is not an object`;
    const fault = check(item);
    if (fault) return `${key}[${index}].${fault}`;
  }
  return undefined;
}

function faultInContent(block: JsonObject): string | undefined {
  if (typeof block.type !== 'string') return 'type is missing';
  if (block.type === 'resource') {
    const fault = isObject(block.resource) ? faultInContents(block.resource) : 'uri is not text';
    return fault && `resource.${fault}`;
  }
  const field = TEXT_FIELDS.get(block.type)?.find((name) => typeof block[name] !== 'string');
  return field && `${field} is not text`;
}

function faultInContents({ uri, text, blob }: JsonObject): string | undefined {
  if (typeof uri !== 'string') return 'uri is not text';
  return typeof text === 'string' || typeof blob === 'string' ? undefined : 'text is missing, and so is blob';
}
