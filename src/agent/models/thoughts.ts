import { PosternError } from '../../base/errors.ts';

const MAX_KEPT = 500;

/**
 * A model's reasoning, for the endpoint that sent it, and never stored. DeepSeek and Kimi refuse a conversation without
 * it, and Groq one with it, so it goes back only to an endpoint that has asked.
 */
export class Thoughts {
  private readonly byCall = new Map<string, string>();
  private wanted = false;

  keep(callId: string, thought: string): void {
    if (this.byCall.size >= MAX_KEPT) this.byCall.delete(this.byCall.keys().next().value!);
    this.byCall.set(callId, thought);
  }

  /** What led to a call. Those endpoints take a space for what is no longer known, but not an empty text. */
  behind(callId = ''): string | undefined {
    return this.wanted ? this.byCall.get(callId) || ' ' : undefined;
  }

  /** Whether this refusal is the endpoint's first request for them. */
  areAskedFor(refusal: unknown): boolean {
    if (this.wanted || !(refusal instanceof PosternError)) return false;
    return (this.wanted = refusal.code === 'invalid_config' && refusal.message.includes('reasoning_content'));
  }
}
