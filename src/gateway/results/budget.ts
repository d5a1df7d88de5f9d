import { estimateTokenCount } from 'tokenx';
import { stringifyExact } from '../../base/exactIntegers.ts';
import { sha256 } from '../../base/digest.ts';
import { isObject, jsonSize } from '../../base/json.ts';
import { formatBytes } from '../../base/text.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import { chunkOf, type ResultStore } from './store.ts';

type Block = CallToolResult['content'][number];

const SAMPLES = 8;
const SAMPLE_LENGTH = 2000;
const HEAD_SHARE = 0.1;
const PAGE_SHARE = 0.7;

/** The structured content of a result that was stored rather than returned. */
export const STORED_RESULT_SCHEMA = { type: 'object', required: ['storedResult'] };

/** A result over the budget is kept whole, and its size, head and handle stand in for it. Media stay as they are. */
export function withinBudget(
  result: CallToolResult,
  tokens: number,
  caller: string,
  store: ResultStore,
): CallToolResult {
  // No token is shorter than a byte.
  if (jsonSize(result) <= tokens) return result;
  const text = wholeText(result);
  const estimate = estimateTokens(text);
  if (estimate <= tokens) return result;

  const bytes = Buffer.from(text);
  const budgetBytes = (bytes.length / estimate) * tokens;
  const handle = store.keep({ caller, bytes, pageBytes: Math.floor(budgetBytes * PAGE_SHARE) });
  const head = chunkOf(bytes, 0, Math.floor(budgetBytes * HEAD_SHARE));
  const facts = {
    handle,
    totalBytes: bytes.length,
    estimatedTokens: estimate,
    sha256: sha256(bytes),
    nextOffset: head.length,
  };
  const note =
    `This result is ${formatBytes(bytes.length)}, over the budget of ${tokens} tokens, so only its head follows. ` +
    'It is kept whole: call read_result with its handle to page through it or search it.';
  return {
    ...result,
    content: [
      { type: 'text', text: `${note}\n${JSON.stringify(facts)}` },
      { type: 'text', text: head.text },
      ...result.content.filter((block) => textOf(block) === undefined),
    ],
    // Some agents show the model the structured content alone.
    structuredContent:
      result.structuredContent === undefined ? undefined : { storedResult: { note, ...facts, head: head.text } },
  };
}

function textOf(block: Block): string | undefined {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return JSON.stringify(block);
  return block.type === 'resource' && 'text' in block.resource
    ? `${block.resource.uri}\n${block.resource.text}`
    : undefined;
}

/** All the text of a result, with its structured content unless that only repeats the text. */
export function wholeText({ content, structuredContent: structured }: CallToolResult): string {
  const texts = content.flatMap((block) => textOf(block) ?? []);
  const wrapsText = isObject(structured) && Object.values(structured).every((value) => texts.includes(value as string));
  if (structured === undefined || (wrapsText && texts.length > 0)) return texts.join('\n');
  const forms = [stringifyExact(structured), stringifyExact(structured, 2)];
  return (forms.some((form) => texts.includes(form)) ? texts : [...texts, forms[0]]).join('\n');
}

/** Counting is slow, so a long text is judged by samples from all along it. */
function estimateTokens(text: string): number {
  const sampled = SAMPLES * SAMPLE_LENGTH;
  if (text.length <= sampled) return estimateTokenCount(text);
  const step = Math.floor(text.length / SAMPLES);
  const samples = Array.from({ length: SAMPLES }, (_, index) => text.slice(index * step, index * step + SAMPLE_LENGTH));
  // A run of spaces or digits counts as one token however long it is, which no model's tokenizer would grant.
  return Math.ceil(Math.max((estimateTokenCount(samples.join(' ')) / sampled) * text.length, text.length / 8));
}
