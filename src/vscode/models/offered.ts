import { json } from 'node:stream/consumers';
import type { Endpoint } from '../../agent/models/endpoint.ts';
import { isObject } from '../../base/json.ts';
import { proxiedFetch } from '../../mcp/http/proxy.ts';
import { networkFailure } from '../../mcp/transport/network.ts';

const WAIT_MS = 10_000;
const MAX_BYTES = 8 * 1024 ** 2;
const MAX_NAMES = 1000;

/** The models that an endpoint lists, or why it lists none. Not all have a list, so that is no failure. */
export async function offeredModels(
  { api, url, origin }: Endpoint,
  key: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<{ names: string[]; problem?: string }> {
  const headers: Record<string, string> =
    api === 'anthropic'
      ? { 'anthropic-version': '2023-06-01', ...(key && { 'x-api-key': key }) }
      : { ...(key && { authorization: `Bearer ${key}` }) };
  const signal = AbortSignal.timeout(WAIT_MS);
  try {
    // A redirect would take the key along.
    const response = await proxiedFetch(env)(`${url}/models`, { headers, signal, redirect: 'manual' });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      const refused = response.status === 401 || response.status === 403;
      const what = refused ? (key ? 'refused the key' : 'wants a key') : 'lists no models';
      return { names: [], problem: `${origin} ${what} (${response.status}).` };
    }
    const list = await json(head(response.body)).catch(() => undefined);
    const entries: unknown[] = isObject(list) && Array.isArray(list.data) ? list.data.slice(0, MAX_NAMES) : [];
    const names = entries.flatMap((entry) => (isObject(entry) && typeof entry.id === 'string' ? [entry.id] : []));
    return names.length > 0 ? { names } : { names, problem: `${origin} lists no models.` };
  } catch (error) {
    return { names: [], problem: signal.aborted ? `${origin} did not answer.` : networkFailure(origin, error).message };
  }
}

async function* head(body: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let bytes = 0;
  for await (const chunk of body) {
    if ((bytes += chunk.length) > MAX_BYTES) return;
    yield chunk;
  }
}
