import { PosternError } from '../base/errors.ts';

/** How OpenAI, Anthropic, llama.cpp, vLLM and the editor's models say that a request is too long. */
export const OVERFLOW =
  /context[ _](length|size|window|limit)|prompt is too long|too many (input )?tokens|token limit/i;

const ADVICE = {
  busy: 'Wait a while, then resume the task.',
  dropped: 'Check that the model is running and reachable, then resume the task.',
  overflow: 'Use a model with a larger context window, or give it less to read.',
};

/** A failure that another request may get past. */
export class ModelError extends PosternError {
  /** `busy` is a rate limit or an overload, and `overflow` a request that is too long for the model's window. */
  constructor(
    readonly kind: keyof typeof ADVICE,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(kind === 'overflow' ? 'limit_exceeded' : 'server_unreachable', message, ADVICE[kind]);
  }
}
