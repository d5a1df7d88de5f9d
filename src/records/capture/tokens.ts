import { estimateTokenCount } from 'tokenx';
import { isObject, type JsonObject, textOf } from '../../base/json.ts';
import { omittedBytes } from './outline.ts';

const SAMPLE_CHARACTERS = 1000;

/** About how many tokens a model is sent to learn of a tool. */
export function estimateToolTokens({ name, description, inputSchema }: JsonObject): number {
  return estimateTokenCount(JSON.stringify({ name, description, inputSchema }));
}

/** About how many tokens the text of a tool's result costs a model. Long text is judged by its start. */
export function estimateResultTokens({ content, structuredContent }: JsonObject): number {
  const texts = (Array.isArray(content) ? (content as unknown[]) : [])
    .map((block) => (isObject(block) && isObject(block.resource) ? block.resource : block))
    .map((block) => (isObject(block) ? block.text : omittedBytes(block) > 0 && block))
    .filter((text) => typeof text === 'string');
  if (texts.length === 0 && structuredContent !== undefined) texts.push(textOf(structuredContent));
  const length = texts.reduce((sum, text) => sum + text.length + omittedBytes(text), 0);
  let sample = '';
  for (const text of texts) sample += text.slice(0, SAMPLE_CHARACTERS - sample.length);
  return length === 0 ? 0 : Math.round((estimateTokenCount(sample) * length) / sample.length);
}
