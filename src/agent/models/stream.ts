import type { JSONObject, LanguageModelV4, LanguageModelV4Message, LanguageModelV4StreamPart } from '@ai-sdk/provider';
import type { ModelMessage, ModelPart, ModelRequest } from '../types.ts';
import { ANTHROPIC, type Endpoint } from './endpoint.ts';
import { streamFailure } from './http.ts';
import type { Thoughts } from './thoughts.ts';

interface Source {
  model: LanguageModelV4;
  endpoint: Endpoint;
  thoughts: Thoughts;
}

/** Only text goes to the provider, so it has nothing to download. */
export async function* streamFrom(
  source: Source,
  request: ModelRequest,
  signal: AbortSignal,
): AsyncIterable<ModelPart> {
  const { model, thoughts } = source;
  const { origin } = source.endpoint;
  const { system, messages, tools, maxTokens, temperature, stopSequences } = request;
  const prompt = messages.map((message) => toProvider(message, thoughts));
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
    let thought = '';
    for await (const part of stream) {
      if (part.type === 'reasoning-delta') thought += part.delta;
      if (part.type === 'tool-call') thoughts.keep(part.toolCallId, thought);
      yield fromProvider(part);
    }
  } catch (error) {
    if (!thoughts.areAskedFor(error)) throw streamFailure(origin, error);
    yield* streamFrom(source, request, signal);
  }
}

function toProvider(message: ModelMessage, thoughts: Thoughts): LanguageModelV4Message {
  // A text that was cut may end in half of a surrogate pair, over which endpoints refuse each later request.
  const text = message.text.toWellFormed();
  if (message.role === 'user') return { role: 'user', content: [{ type: 'text', text }] };
  if (message.role === 'tool') {
    const { callId: toolCallId, name: toolName, isError } = message;
    const output = { type: isError ? 'error-text' : 'text', value: text } as const;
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
  const thought = thoughts.behind(message.calls[0]?.id);
  const reasoning = thought ? [{ type: 'reasoning' as const, text: thought }] : [];
  const words = text.trim() ? [{ type: 'text' as const, text }] : [];
  return { role: 'assistant', content: [...reasoning, ...words, ...calls] };
}

function fromProvider(part: LanguageModelV4StreamPart): ModelPart {
  switch (part.type) {
    case 'text-delta':
      return { type: 'text', text: part.delta };
    case 'tool-call': {
      const { toolCallId: id, toolName: name, input, providerMetadata } = part;
      return { type: 'call', id, name, input, opaque: providerMetadata?.endpoint };
    }
    case 'finish': {
      const { unified } = part.finishReason;
      // With no finish, the answer counts as broken off.
      if (unified === 'interrupted') return { type: 'working' };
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
