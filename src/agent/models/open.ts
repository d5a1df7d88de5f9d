import type { Host } from '../../host/host.ts';
import type { Model, ModelSettings } from '../types.ts';
import { endpointOf } from './endpoint.ts';
import { modelFetch } from './http.ts';
import { keyFor } from './keys.ts';
import { streamFrom } from './stream.ts';
import { Thoughts } from './thoughts.ts';

/** A model behind an endpoint. Nothing is contacted until it is asked. */
export async function openModel(
  settings: ModelSettings,
  { options, redactor }: Pick<Host, 'options' | 'redactor'>,
): Promise<Model> {
  const endpoint = endpointOf(settings);
  const key = await keyFor(settings, options);
  if (key) redactor.add(key);
  const { provider } = await (endpoint.api === 'anthropic' ? import('./anthropic.ts') : import('./openai.ts'));
  const model = provider(endpoint, key, modelFetch(endpoint, key !== undefined, options.env));
  const thoughts = new Thoughts();
  return {
    name: endpoint.model,
    contextTokens: endpoint.contextTokens,
    answerTokens: settings.answerTokens,
    silenceMs: settings.silenceMs,
    stream: (request, signal) => streamFrom({ model, endpoint, thoughts }, request, signal),
  };
}
