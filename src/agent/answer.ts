import { setTimeout as sleep } from 'node:timers/promises';
import { abortable, abortError } from '../base/abort.ts';
import { Clock } from '../base/clock.ts';
import { PosternError } from '../base/errors.ts';
import { formatBytes, formatDuration, oneLine } from '../base/text.ts';
import type { Redactor } from '../records/redactor.ts';
import { ModelError } from './modelError.ts';
import type { Model, ModelPart, ModelRequest } from './types.ts';

const MAX_RETRIES = 4;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 2 * 60_000;
/** A model on a CPU may read a long prompt for minutes before its first word. Node's `fetch` waits no longer. */
const SILENCE_MS = 5 * 60_000;
const MAX_CHARACTERS = 4 * 1024 ** 2;

export type AnswerCall = Extract<ModelPart, { type: 'call' }>;

export interface Answer extends Omit<Extract<ModelPart, { type: 'finish' }>, 'type'> {
  text: string;
  calls: AnswerCall[];
}

export interface AnswerOptions {
  signal: AbortSignal;
  redactor: Redactor;
  /** Told all the text so far. It returns true when that is enough. */
  onText?(text: string): boolean | void | Promise<boolean>;
  /** The text so far is void. */
  onRetry?(notice: string): void;
}

/** One whole answer. Its calls are handed over only once it has ended, so no retry can repeat one. */
export async function answerOf(model: Model, request: ModelRequest, options: AnswerOptions): Promise<Answer> {
  const { signal, redactor } = options;
  for (let retries = 0; ; retries++) {
    try {
      return await attempt(model, request, options);
    } catch (error) {
      if (signal.aborted) throw abortError(signal);
      const { code, message: raw, suggestion } = PosternError.from(error);
      const message = oneLine(redactor.mask(raw), 500);
      if (!(error instanceof ModelError)) throw new PosternError(code, message, suggestion);
      if (error.kind === 'overflow' || retries === MAX_RETRIES) throw new ModelError(error.kind, message);
      const pauseMs = error.retryAfterMs ?? FIRST_PAUSE_MS * (error.kind === 'busy' ? 4 : 2) ** retries;
      const pause = formatDuration(pauseMs);
      if (pauseMs > LONGEST_PAUSE_MS) throw new ModelError('busy', `${message} (It asks for a pause of ${pause}.)`);
      options.onRetry?.(`${message} (Trying again${pauseMs > 0 ? ` in ${pause}` : ''}.)`);
      await abortable(sleep(pauseMs, undefined, { signal }), signal);
    }
  }
}

async function attempt(model: Model, request: ModelRequest, options: AnswerOptions): Promise<Answer> {
  const over = new AbortController();
  const signal = AbortSignal.any([options.signal, over.signal]);
  const silenceMs = model.silenceMs ?? SILENCE_MS;
  const silence = new Clock().watch(silenceMs, () =>
    over.abort(new ModelError('dropped', `${model.name} sent nothing for ${formatDuration(silenceMs)}.`)),
  );
  const read = async (): Promise<Answer> => {
    const calls: AnswerCall[] = [];
    let text = '';
    let size = 0;
    for await (const part of model.stream(request, signal)) {
      signal.throwIfAborted();
      silence.touch();
      if (part.type === 'finish') return { ...part, text, calls };
      if (part.type === 'working') continue;
      if ((size += part.type === 'text' ? part.text.length : part.input.length + 100) > MAX_CHARACTERS) {
        const message = `${model.name} answered with more than ${formatBytes(MAX_CHARACTERS)}.`;
        throw new PosternError('limit_exceeded', message, 'Try again, or use another model.');
      }
      if (part.type === 'call') calls.push(part);
      else text += part.text;
      if (part.type === 'text' && (await options.onText?.(text))) return { reason: 'end', text, calls };
    }
    throw new ModelError('dropped', `The answer from ${model.name} broke off.`);
  };
  try {
    return await abortable(read(), signal);
  } finally {
    silence.stop();
    over.abort();
  }
}
