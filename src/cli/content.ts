import { stringifyExact } from '../base/exactIntegers.ts';
import { formatBytes } from '../base/text.ts';
import type { CallToolResult, ReadResourceResult } from '../mcp/types.ts';

type Block = CallToolResult['content'][number];

export function resultText({ content, structuredContent }: CallToolResult): string {
  const structured = content.length === 0 && structuredContent !== undefined;
  return structured ? stringifyExact(structuredContent, 2) : content.map(blockText).join('\n');
}

export function blockText(block: Block): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'image':
    case 'audio':
      return binary(block.mimeType, block.data);
    case 'resource_link':
      return `${block.name}: ${block.uri}`;
    case 'resource':
      return resourceText(block.resource);
    default:
      return JSON.stringify(block);
  }
}

export function resourceText(resource: ReadResourceResult['contents'][number]): string {
  return 'text' in resource ? resource.text : binary(resource.mimeType ?? 'binary', resource.blob);
}

function binary(type: string, base64: string): string {
  return `[${type}, ${formatBytes(Buffer.byteLength(base64, 'base64'))}; --json prints the data]`;
}
