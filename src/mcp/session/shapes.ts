import { specTypeSchemas, type StandardSchemaV1 } from '@modelcontextprotocol/client';
import { isObject, type JsonObject, withoutNulls } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';

export type SpecType = 'Tool' | 'Prompt' | 'Resource' | 'ResourceTemplate';

const MAX_DEPTH = 500;

/** The fields that each kind of content must have as text. A kind that is not here passes as it is. */
const TEXT_FIELDS = new Map<unknown, string[]>([
  ['text', ['text']],
  ['image', ['data', 'mimeType']],
  ['audio', ['data', 'mimeType']],
  ['resource_link', ['uri']],
]);

const isText = (value: unknown): boolean => typeof value === 'string';

const ORDINARY_FIELDS = new Map<string, (value: unknown) => boolean>([
  ['name', isText],
  ['title', isText],
  ['description', isText],
  [
    'inputSchema',
    (schema) =>
      isObject(schema) &&
      schema.type === 'object' &&
      (schema.properties === undefined || isObject(schema.properties)) &&
      (schema.required === undefined || (Array.isArray(schema.required) && schema.required.every(isText))),
  ],
  ['outputSchema', (schema) => isObject(schema) && (schema.$schema === undefined || isText(schema.$schema))],
  [
    'annotations',
    (hints) =>
      isObject(hints) &&
      Object.keys(hints).every((key) => typeof hints[key] === (key === 'title' ? 'string' : 'boolean')),
  ],
]);

/** A result schema for the SDK that refuses nothing. */
export function schemaOf(read: (result: JsonObject) => JsonObject): StandardSchemaV1<unknown, JsonObject> {
  return {
    '~standard': { version: 1, vendor: 'postern', validate: (value) => ({ value: read(value as JsonObject) }) },
  };
}

/** The answer to `initialize`. Only its revision is needed, so the rest may be missing or malformed. */
export function readGreeting({ protocolVersion, capabilities, serverInfo, instructions }: JsonObject): JsonObject {
  const text = (value: unknown): string => (typeof value === 'string' ? value : '');
  const { name, version, title } = isObject(serverInfo) ? serverInfo : ({} as JsonObject);
  // In some languages an empty map is written as `[]`, and an absent field as `null`.
  const declared = Object.entries(isObject(capabilities) && !faultInDepth(capabilities) ? capabilities : {})
    .filter(([, settings]) => settings)
    .map(([capability, settings]) => [capability, isObject(settings) ? withoutNulls(settings) : {}]);
  return {
    protocolVersion: text(protocolVersion),
    capabilities: Object.fromEntries(declared),
    serverInfo: { name: text(name), version: text(version), title: text(title) },
    instructions: text(instructions),
  };
}

/** `JSON.parse` takes any depth, but what walks the value afterwards does not. */
export function faultInDepth(value: unknown): string | undefined {
  return isDeeperThan(MAX_DEPTH, value) ? `its nesting is deeper than ${MAX_DEPTH} levels` : undefined;
}

/** The item as the server sent it, or without its `null` fields if only those are wrong, or else what is wrong. */
export function checkItem(type: SpecType, item: unknown): JsonObject | string {
  const deep = faultInDepth(item);
  if (deep) return deep;
  const fault = type === 'Tool' && isOrdinaryTool(item) ? undefined : faultIn(type, item);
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

/** Most tools have only these fields, and are spared the SDK's schema, which is many times slower. */
export function isOrdinaryTool(item: unknown): boolean {
  if (!isObject(item) || !isText(item.name) || item.inputSchema === undefined) return false;
  for (const key in item) if (!ORDINARY_FIELDS.get(key)?.(item[key])) return false;
  return true;
}

function faultIn(type: SpecType, item: unknown): string | undefined {
  const issue = specTypeSchemas[type]['~standard'].validate(outlineOf(item)).issues?.[0];
  const path = issue?.path?.map((step) => String(typeof step === 'object' ? step.key : step)).join('.');
  return issue && oneLine(path ? `${path}: ${issue.message}` : issue.message, 300);
}

/** Most of the SDK's time would go on proving that the properties of a parsed schema are JSON. */
function outlineOf(item: unknown): unknown {
  if (!isObject(item) || !isObject(item.inputSchema) || !isObject(item.inputSchema.properties)) return item;
  const [outline, inputSchema] = [{ ...item }, { ...item.inputSchema }];
  inputSchema.properties = {};
  outline.inputSchema = inputSchema;
  return outline;
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  for (const part of Array.isArray(value) ? value : Object.values(value))
    if (isDeeperThan(levels - 1, part)) return true;
  return false;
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
