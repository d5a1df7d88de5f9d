import type { Block } from '../../../webview/messages.ts';
import { stringifyExact } from '../../base/exactIntegers.ts';
import { isObject } from '../../base/json.ts';
import type { CallToolResult, GetPromptResult } from '../../mcp/types.ts';

/** What one page draws. Whatever is past these opens in an editor or is saved to a file. */
export const LIMITS = { parts: 200, text: 100_000, json: 1_000_000, allText: 2_000_000, allMedia: 16_000_000 };

/** One part of a result, whole. */
export type Part = Pick<Block, 'role' | 'caption'> &
  (
    | { kind: 'text'; text: string; mimeType?: string }
    | { kind: 'data'; base64: string; mimeType: string }
    | { kind: 'link'; uri: string; name: string; description?: string }
  );

export function toolParts({ content, structuredContent }: CallToolResult): Part[] {
  const parts = (Array.isArray(content) ? content : []).map(partOf);
  return structuredContent === undefined ? parts : [...parts, jsonPart('Structured content', structuredContent)];
}

export function promptParts({ messages }: GetPromptResult): Part[] {
  return messages.map(({ role, content }) => ({ ...partOf(content), role }));
}

function partOf(content: unknown): Part {
  const item = isObject(content) ? content : {};
  const embedded = item.type === 'resource' && isObject(item.resource) ? item.resource : undefined;
  const string = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  const caption = string(embedded?.uri);
  const mimeType = string((embedded ?? item).mimeType);
  const text = string(item.type === 'text' ? item.text : embedded?.text);
  if (text !== undefined) return { kind: 'text', text, mimeType, caption };
  const base64 = string(item.type === 'image' || item.type === 'audio' ? item.data : embedded?.blob);
  if (base64 !== undefined) return { kind: 'data', base64, mimeType: mimeType ?? 'application/octet-stream', caption };
  const uri = item.type === 'resource_link' ? string(item.uri) : undefined;
  if (uri)
    return {
      kind: 'link',
      uri,
      name: string(item.title) ?? string(item.name) ?? uri,
      description: string(item.description),
    };
  return jsonPart(`Content of an unknown kind${typeof item.type === 'string' ? `: ${item.type}` : ''}`, content);
}

function jsonPart(caption: string, value: unknown): Part {
  return { kind: 'text', caption, text: stringifyExact(value), mimeType: 'application/json' };
}

export function formatOf({ text, mimeType }: { text: string; mimeType?: string }): 'plain' | 'markdown' | 'json' {
  if (mimeType?.includes('json') || /^\s*(?:\{\s*["}]|\[\s*[\d"[\]{-])/.test(text)) return 'json';
  if (mimeType) return mimeType.includes('markdown') ? 'markdown' : 'plain';
  // Markdown swallows the `*` and `#` of source code and the spaces of a listing, so it takes two signs of it.
  const start = text.slice(0, 10_000);
  const signs = [
    /^#{1,6} \S/m,
    /^```/m,
    /(?<!\w)\*\*[\p{L}`][^*\n]*\*\*/u,
    /\]\(https?:/,
    /^\|? ?:?-{3,}:? ?\|/m,
    /^(?:[-*]|1\.) \S/m,
  ];
  return signs.filter((sign) => sign.test(start)).length >= 2 ? 'markdown' : 'plain';
}

export function blocksOf(parts: Part[]): Block[] {
  let text = LIMITS.allText;
  let media = LIMITS.allMedia;
  return parts.slice(0, LIMITS.parts).map((part): Block => {
    const { role, caption } = part;
    if (part.kind === 'link') return part;
    if (part.kind === 'text') {
      const format = formatOf(part);
      const whole = format === 'json' && part.text.length <= Math.min(text, LIMITS.json);
      const shown = whole ? part.text : part.text.slice(0, Math.min(text, LIMITS.text));
      text -= shown.length;
      return { role, caption, kind: 'text', text: shown, format, length: part.text.length };
    }
    const [, kind, subtype] = /^(image|audio)\/([\w.+-]+)\s*(?:;|$)/.exec(part.mimeType.toLowerCase()) ?? [];
    if ((kind === 'image' || kind === 'audio') && part.base64.length <= media) {
      media -= part.base64.length;
      return { role, caption, kind, source: `data:${kind}/${subtype};base64,${part.base64}` };
    }
    return { role, caption, kind: 'binary', mimeType: part.mimeType, bytes: Buffer.byteLength(part.base64, 'base64') };
  });
}
