import { createAnthropic } from '@ai-sdk/anthropic';
import type { LanguageModelV4 } from '@ai-sdk/provider';
import type { Endpoint } from './endpoint.ts';

export function provider({ url, model }: Endpoint, key: string | undefined, send: typeof fetch): LanguageModelV4 {
  // Given no key at all, the library would send ANTHROPIC_API_KEY to any address.
  return createAnthropic({ baseURL: url, apiKey: key ?? '', fetch: send })(model);
}
