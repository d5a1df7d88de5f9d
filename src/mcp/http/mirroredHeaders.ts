import type { JSONRPCRequest } from '@modelcontextprotocol/client';
import { isObject, type JsonObject, valueAt } from '../../base/json.ts';
import { SCHEMA_MAPS } from '../../base/schemaWalk.ts';

// From 2026-07-28, parts of a request are repeated in its headers, so that gateways can route it unparsed.

const VERSION_KEY = 'io.modelcontextprotocol/protocolVersion';
const MARK = 'x-mcp-header';
const TOKEN = /^[!#$%&'*+\-.^_`|~0-9A-Za-z]+$/;
const PRIMITIVES = new Set<unknown>(['string', 'integer', 'boolean']);
const VALUES = new Set(['const', 'enum', 'default', 'examples']);
const NAMED_BY = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
]);

/** Nothing for a message of an earlier revision. */
export function standardHeaders(
  message: Pick<JSONRPCRequest, 'method' | 'params'>,
): Record<string, string> | undefined {
  const { method, params } = message;
  const version = params?._meta?.[VERSION_KEY];
  if (typeof version !== 'string') return undefined;
  const name = params?.[NAMED_BY.get(method) ?? ''];
  const headers = { 'mcp-protocol-version': version, 'mcp-method': method };
  return typeof name === 'string' ? { ...headers, 'mcp-name': encode(name) } : headers;
}

/** The path of the argument behind each header that a tool asks for, or what is wrong with how it asks. */
export function declaredHeaders(inputSchema: unknown): Map<string, string[]> | string {
  const declared = new Map<string, string[]>();
  // A schema has a path only where nothing but `properties` leads to it.
  const queue: Array<{ schema: unknown; path?: string[] }> = [{ schema: inputSchema, path: [] }];
  for (const { schema, path } of queue) {
    if (Array.isArray(schema)) for (const item of schema) queue.push({ schema: item });
    if (!isObject(schema)) continue;
    if (MARK in schema) {
      const name = schema[MARK];
      if (typeof name !== 'string' || !TOKEN.test(name)) return `${MARK} is not a header name`;
      if (!path?.length) return `${MARK} "${name}" is not on a plain property`;
      if (!PRIMITIVES.has(schema.type)) return `${MARK} "${name}" is not on a string, an integer or a boolean`;
      if (declared.has(name.toLowerCase())) return `${MARK} "${name}" is used twice`;
      declared.set(name.toLowerCase(), path);
    }
    for (const [keyword, value] of Object.entries(schema)) {
      if (SCHEMA_MAPS.has(keyword) && isObject(value)) {
        const base = keyword === 'properties' ? path : undefined;
        for (const [key, child] of Object.entries(value)) queue.push({ schema: child, path: base && [...base, key] });
      } else if (typeof value === 'object' && !VALUES.has(keyword)) queue.push({ schema: value });
    }
  }
  return declared;
}

export function argumentHeaders(inputSchema: unknown, args: JsonObject): Record<string, string> {
  const declared = declaredHeaders(inputSchema);
  const headers: Record<string, string> = {};
  for (const [name, path] of typeof declared === 'string' ? [] : declared) {
    const value = valueAt(args, path);
    if (typeof value === 'string' || typeof value === 'boolean' || Number.isSafeInteger(value)) {
      headers[`mcp-param-${name}`] = encode(String(value));
    }
  }
  return headers;
}

function encode(value: string): string {
  const plain = /^[\t -~]+$/.test(value) && value === value.trim() && !/^=\?base64\?.*\?=$/.test(value);
  return plain ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`;
}
