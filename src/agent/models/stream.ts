import type { JSONObject, LanguageModelV3, LanguageModelV3Message, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import type { ModelMessage, ModelPart, ModelRequest } from '../types.ts';
import { ANTHROPIC, type Endpoint } from './endpoint.ts';
import { streamFailure } from './http.ts';

/** Only text goes to the provider, so it has nothing to download. */
export async function* streamFrom(
  model: LanguageModelV3,
  { origin }: Endpoint,
  { system, messages, tools, maxTokens, temperature, stopSequences }: ModelRequest,
  signal: AbortSignal,
): AsyncIterable<ModelPart> {
  const prompt = messages.map(toProvider);
  // Anthropic keeps a prompt for the next step only up to such a mark.
  if (origin === ANTHROPIC && tools.length > 0) {
    prompt.at(-1)!.providerOptions = { anthropic: { cacheControl: { type: 'ephemeral' } } };
  }
  try {
    const { stream } = await model.doStream({
      prompt: system ? [{ role: 'system', content: system }, ...prompt] : prompt,
      tools: tools.map((tool) => ({ type: 'function', ...tool })),
      maxOutputTokens: maxTokens,
      temperature,
      stopSequences: stopSequences?.length ? stopSequences : undefined,
      abortSignal: signal,
    });
    for await (const part of stream) yield fromProvider(part);
  } catch (error) {
    throw streamFailure(origin, error);
  }
}

function toProvider(message: ModelMessage): LanguageModelV3Message {
  if (message.role === 'user') return { role: 'user', content: [{ type: 'text', text: message.text }] };
  if (message.role === 'tool') {
    const { callId: toolCallId, name: toolName, text: value, isError } = message;
    const output = { type: isError ? 'error-text' : 'text', value } as const;
    return { role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName, output }] };
  }
  const calls = message.calls.map(({ id: toolCallId, name: toolName, args: input, opaque }) => ({
    type: 'tool-call' as const,
    toolCallId,
    toolName,
    input,
    // Gemini's signature arrives under our name for the provider, and is looked for under Google's.
    providerOptions: opaque && { google: opaque as JSONObject },
  }));
  return { role: 'assistant', content: message.text.trim() ? [{ type: 'text', text: message.text }, ...calls] : calls };
}

function fromProvider(part: LanguageModelV3StreamPart): ModelPart {
  switch (part.type) {
    case 'text-delta':
      return { type: 'text', text: part.delta };
    case 'tool-call': {
      const { toolCallId: id, toolName: name, input, providerMetadata } = part;
      return { type: 'call', id, name, input, opaque: providerMetadata?.endpoint };
    }
    case 'finish': {
      const { unified } = part.finishReason;
      return {
        type: 'finish',
        reason: unified === 'length' ? 'length' : unified === 'content-filter' ? 'refusal' : 'end',
        inputTokens: part.usage.inputTokens.total,
        outputTokens: part.usage.outputTokens.total,
      };
    }
    case 'error':
      throw part.error;
    default:
      return { type: 'working' };
  }
}
