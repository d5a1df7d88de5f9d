import type { ModelSettings, TaskLimits } from '../agent/types.ts';
import { PosternError } from '../base/errors.ts';
import type { CommandContext } from './command.ts';
import { wholeNumber } from './numberOption.ts';

type Values = CommandContext['values'];

export const MODEL_OPTIONS = {
  'model-url': { type: 'string' },
  model: { type: 'string' },
  'model-api': { type: 'string' },
  'key-env': { type: 'string' },
  'context-tokens': { type: 'string' },
  'answer-tokens': { type: 'string' },
  'model-timeout': { type: 'string' },
} as const;

export const LIMIT_OPTIONS = { 'max-steps': { type: 'string' }, 'max-tokens': { type: 'string' } } as const;

/** Only the command line names the endpoint, so no file in a workspace can. */
export function modelSettingsOf(values: Values): ModelSettings {
  const { 'model-url': url, model } = values;
  if (typeof url !== 'string' || typeof model !== 'string') {
    const suggestion = 'Give both, as in --model-url http://localhost:11434/v1 --model qwen3.';
    throw new PosternError('usage', 'A model needs --model-url and --model.', suggestion);
  }
  const seconds = wholeNumber({ values }, 'model-timeout', 1);
  return {
    url,
    model,
    api: values['model-api'] as ModelSettings['api'],
    keyVariable: values['key-env'] as string | undefined,
    contextTokens: wholeNumber({ values }, 'context-tokens', 1),
    answerTokens: wholeNumber({ values }, 'answer-tokens', 1),
    silenceMs: seconds && seconds * 1000,
  };
}

export function taskLimitsOf(values: Values): Partial<TaskLimits> {
  const [steps, tokens] = [wholeNumber({ values }, 'max-steps', 1), wholeNumber({ values }, 'max-tokens', 1)];
  return { ...(steps && { steps }), ...(tokens && { tokens }) };
}
