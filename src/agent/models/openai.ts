import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { LanguageModelV4 } from '@ai-sdk/provider';
import type { JsonObject } from '../../base/json.ts';
import { OPENAI, type Endpoint } from './endpoint.ts';

export function provider(endpoint: Endpoint, key: string | undefined, send: typeof fetch): LanguageModelV4 {
  return createOpenAICompatible({
    name: 'endpoint',
    baseURL: endpoint.url,
    apiKey: key,
    fetch: send,
    includeUsage: true,
    transformRequestBody: endpoint.origin === OPENAI ? forOpenAi : undefined,
  }).chatModel(endpoint.model);
}

/** OpenAI's reasoning models refuse the older name, which is the one that every other server knows. */
function forOpenAi({ max_tokens: limit, ...body }: JsonObject): JsonObject {
  return { ...body, max_completion_tokens: limit };
}
