import { sha256 } from '../../base/digest.ts';
import type { Failure } from '../../base/errors.ts';
import { revealHidden } from '../../base/text.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import { tryParse } from '../../records/capture/frame.ts';
import { indent } from '../../records/capture/jsonText.ts';

const MAX_LENGTH = 256 * 1024;

/** How a call ended, in lines that compare well. Give it what is already masked. */
export function outcomeText({ result, failure }: { result?: CallToolResult; failure?: Failure }): string {
  const json = (value: unknown): string => JSON.stringify(value, undefined, 2);
  const readable = (text: string): string =>
    text.length <= MAX_LENGTH && typeof tryParse(text) === 'object' ? indent(text) : text;
  const whole = [
    ...(failure ? [`Failed with ${failure.code}: ${failure.message}`] : []),
    ...(result?.isError ? ['The tool reported an error.'] : []),
    ...(result?.content.map((block) => (block.type === 'text' ? readable(block.text) : json(block))) ?? []),
    ...(result?.structuredContent === undefined ? [] : [`structuredContent: ${json(result.structuredContent)}`]),
  ].join('\n');
  // The digest lets a difference past the cut still show as one.
  const rest = whole.length > MAX_LENGTH ? `\n… cut short. The whole has the SHA-256 ${sha256(whole)}.` : '';
  return `${revealHidden(whole.slice(0, MAX_LENGTH))}${rest}\n`;
}
