import { setTimeout as sleep } from 'node:timers/promises';
import type { Sampler, Shell } from '../../host/types.ts';
import type { Editor } from '../editor.ts';
import { editorModels } from '../models/listed.ts';
import { SavedModels } from '../models/saved.ts';

const MODEL_WAIT_MS = 2000;

export function samplingShell({ host }: Editor): Pick<Shell, 'sampler'> {
  let loaded: Promise<Sampler> | undefined;
  const sampler: Sampler = async (...request) =>
    (await (loaded ??= import('./sample.ts').then(({ editorSampler }) => editorSampler(host))))(...request);
  let inEditor = false;
  return {
    async sampler() {
      if (hasEndpoint(host.options.home)) return sampler;
      const listed = editorModels().then((models) => (inEditor = models.length > 0));
      // A slow provider must not hold up a server's start, so the last answer stands in for a late one.
      await Promise.race([listed, sleep(MODEL_WAIT_MS)]);
      return inEditor ? sampler : undefined;
    },
  };
}

function hasEndpoint(home: string): boolean {
  try {
    return new SavedModels(home).read().endpoints.length > 0;
  } catch {
    // Whatever uses a model reports the damaged file. It is no reason for a server not to start.
    return false;
  }
}
