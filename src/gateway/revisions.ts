import { isObject, type JsonObject, withoutNulls } from '../base/json.ts';
import { MODERN_REVISION } from '../base/revisions.ts';
import type { CallToolResult } from '../mcp/types.ts';

export const RESERVED_META = 'io.modelcontextprotocol/';

type Block = CallToolResult['content'][number];

/** The first revision that has each kind of content. */
const SINCE = new Map([
  ['text', '2024-11-05'],
  ['image', '2024-11-05'],
  ['resource', '2024-11-05'],
  ['audio', '2025-03-26'],
  ['resource_link', '2025-06-18'],
]);

/** A client fails a whole result over one block that it does not know, so such a block travels as text. */
export function blockFor(revision: string, block: Block): Block {
  const since = SINCE.get(block.type);
  if (since !== undefined && since <= revision) return strictBlock(block);
  if (block.type !== 'audio') return { type: 'text', text: JSON.stringify(block) };
  return { type: 'resource', resource: { uri: 'postern:audio', mimeType: block.mimeType, blob: block.data } };
}

/** It does the same over `null` for an optional field, as Python's and Go's servers write it, or a link with no name. */
function strictBlock(block: Block): Block {
  const isUsual = block.type === 'text' && block.annotations === undefined && block._meta === undefined;
  if (isUsual) return block;
  const tidy = withoutNulls(block);
  for (const key of ['annotations', 'resource']) if (isObject(tidy[key])) tidy[key] = withoutNulls(tidy[key]);
  if (block.type === 'resource_link') tidy.name ??= block.uri;
  return tidy as Block;
}

/** A result from a server of any revision, as a client of this one reads it. */
export function resultFor(revision: string, result: CallToolResult): JsonObject {
  const { content, structuredContent, isError, _meta } = result;
  const modern = revision >= MODERN_REVISION;
  const wrap = !modern && structuredContent !== undefined && !isObject(structuredContent);
  return {
    resultType: modern ? 'complete' : undefined,
    content: content.map((block) => blockFor(revision, block)),
    structuredContent: wrap ? { result: structuredContent } : structuredContent,
    isError,
    _meta: _meta && ownMeta(_meta),
  };
}

/** The part of a `_meta` that is not about the one connection that it came over. */
export function ownMeta(meta: JsonObject): JsonObject | undefined {
  const own = Object.entries(meta).filter(([key]) => key !== 'progressToken' && !key.startsWith(RESERVED_META));
  return own.length > 0 ? Object.fromEntries(own) : undefined;
}
