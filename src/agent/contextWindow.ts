import { jsonSize } from '../base/json.ts';
import type { ModelRequest } from './types.ts';

const COMPACT_AT = 0.7;
const MAX_ANSWER_TOKENS = 16_384;
/** How llama.cpp, OpenAI and vLLM, and Anthropic state their window when they refuse a request. */
const STATED = /(?:context size \(|context length is |tokens > )(\d{4,})/;

/** How much a model can be sent. Sizes are reckoned from bytes, at the rate that the model's own counts show. */
export class ContextWindow {
  private bytesPerToken = 3.5;

  constructor(public tokens: number) {}

  tokensIn(value: unknown): number {
    return Math.ceil(jsonSize(value) / this.bytesPerToken);
  }

  /** The bytes that the conversation may take beside `fixed`, before it is compacted. */
  room(fixed: unknown): number {
    return this.tokens * COMPACT_AT * this.bytesPerToken - jsonSize(fixed);
  }

  answerTokens(requestTokens: number): number {
    return Math.floor(Math.min(MAX_ANSWER_TOKENS, this.tokens / 4, this.tokens - requestTokens));
  }

  /** The bounds guard against an endpoint that leaves out what it had cached, or what it cut off. */
  learn(request: ModelRequest, tokens: number): void {
    this.bytesPerToken = Math.min(4, Math.max(1.5, jsonSize(request) / tokens));
  }

  /** The model refused a request of this size as too long. */
  shrink(requestTokens: number, refusal: string): void {
    const stated = Number(STATED.exec(refusal)?.[1]);
    this.tokens = stated < this.tokens ? stated : Math.floor(Math.min(this.tokens, requestTokens) * 0.9);
  }
}
