import { PosternError } from '../../base/errors.ts';
import type { ModelSettings } from '../types.ts';

export const ANTHROPIC = 'https://api.anthropic.com';
export const OPENAI = 'https://api.openai.com';
const LEAST_CONTEXT_TOKENS = 4096;

/** No endpoint says how large its window is. Too large a guess is put right by the first overflow. */
const WINDOWS: Record<string, number> = { [ANTHROPIC]: 200_000, [OPENAI]: 128_000 };
const OTHER_WINDOW = 32_768;

export interface Endpoint extends Required<Omit<ModelSettings, 'keyVariable' | 'answerTokens' | 'silenceMs'>> {
  origin: string;
}

/** Checks the settings, and fills in what they leave out. */
export function endpointOf({ api, url: given, model, contextTokens }: ModelSettings): Endpoint {
  const url = typeof given === 'string' && URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalid("The model's URL is not an http or https address.", 'Write it like http://localhost:11434/v1.');
  }
  if (url.username || url.password || url.search) {
    throw invalid("The model's URL holds a user name, a password or a query.", 'Give the base URL alone.');
  }
  if (typeof model !== 'string' || !model.trim()) throw invalid('The model has no name.', 'Name the model.');
  if (api !== undefined && api !== 'openai' && api !== 'anthropic') {
    throw invalid(`There is no model API ${JSON.stringify(api)}.`, 'Use "openai" or "anthropic".');
  }
  if (contextTokens !== undefined && !(Number.isInteger(contextTokens) && contextTokens >= LEAST_CONTEXT_TOKENS)) {
    throw invalid("The model's context window is too small.", `Give a whole number from ${LEAST_CONTEXT_TOKENS}.`);
  }
  const { origin } = url;
  // People paste the bare host and the whole route as often as the base.
  const [, base, route] = /^(.*?)(?:\/(chat\/completions|messages))?\/*$/.exec(url.pathname)!;
  return {
    api: api ?? (origin === ANTHROPIC || route === 'messages' ? 'anthropic' : 'openai'),
    url: origin + (base || (route ? '' : '/v1')),
    origin,
    model: model.trim(),
    contextTokens: contextTokens ?? WINDOWS[origin] ?? OTHER_WINDOW,
  };
}

function invalid(message: string, suggestion: string): PosternError {
  return new PosternError('invalid_config', message, suggestion);
}
