import { PosternError } from '../../base/errors.ts';
import { isObject, jsonOrNothing, textOf } from '../../base/json.ts';
import { patient } from '../../mcp/http/patience.ts';
import { proxiedFetch } from '../../mcp/http/proxy.ts';
import { isEventStream } from '../../mcp/http/responses.ts';
import { networkFailure } from '../../mcp/transport/network.ts';
import { ModelError, OVERFLOW } from '../modelError.ts';
import type { Endpoint } from './endpoint.ts';

const MAX_ERROR_BYTES = 64 * 1024;
const MAX_STREAM_BYTES = 64 * 1024 ** 2;
const CHECK_URL = "Check the model's URL and name, and that its server is running.";

/** The `fetch` that a provider is lent. It follows no redirect, since the key and the prompt would go along. */
export function modelFetch({ origin }: Endpoint, hasKey: boolean, env: NodeJS.ProcessEnv): typeof fetch {
  const send = patient(proxiedFetch(env));
  return async (url, init) => {
    const response = await send(url as string, { ...init, redirect: 'manual' }).catch((error: unknown) => {
      const { code, message } = networkFailure(origin, error);
      if (code === 'outcome_unknown') throw new ModelError('dropped', message);
      throw error instanceof PosternError ? error : new PosternError(code, message, CHECK_URL);
    });
    if (isEventStream(response)) {
      return bounded(response, MAX_STREAM_BYTES, origin);
    }
    const body = await bounded(response, MAX_ERROR_BYTES, origin)
      .text()
      .catch(() => '');
    throw refusal(origin, hasKey, response, body);
  };
}

/** For an error that comes inside a stream, where there is no status to go by. */
export function streamFailure(origin: string, error: unknown): PosternError {
  if (error instanceof PosternError) return error;
  const detail = detailOf(error);
  return new ModelError(
    OVERFLOW.test(detail) ? 'overflow' : 'dropped',
    `The answer from ${origin} broke off: ${detail}`,
  );
}

function refusal(origin: string, hasKey: boolean, { status, headers }: Response, body: string): PosternError {
  if (status < 300) return new PosternError('protocol_error', `${origin} did not answer with a stream.`, CHECK_URL);
  if (status < 400) {
    const message = `${origin} redirects to ${headers.get('location')}, and a model's redirect is not followed.`;
    return new PosternError('server_unreachable', message, "If you trust that address, make it the model's URL.");
  }
  const message = `${origin} answered ${status}: ${detailOf(jsonOrNothing(body) ?? body)}`;
  if (status === 401 || status === 403) {
    const suggestion = hasKey
      ? 'Check the key, and that it may use this model.'
      : 'No key was sent. Store one for this endpoint, or name the variable that holds it.';
    return new PosternError('sign_in_required', message, suggestion);
  }
  if (body.includes('insufficient_quota')) return new PosternError('denied', message, "Check the account's credit.");
  if (status !== 429 && (status === 413 || OVERFLOW.test(body))) return new ModelError('overflow', message);
  if (status === 408 || status === 429 || status >= 500) return new ModelError('busy', message, retryAfterMs(headers));
  return new PosternError('invalid_config', message, "Check the model's URL and name, and that it can call tools.");
}

function retryAfterMs(headers: Headers): number | undefined {
  const value = headers.get('retry-after') ?? '';
  const ms = /^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

function bounded(response: Response, maxBytes: number, origin: string): Response {
  let bytes = 0;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      if ((bytes += chunk.length) <= maxBytes) return controller.enqueue(chunk);
      controller.error(new PosternError('frame_too_large', `${origin} sent an answer without end.`, CHECK_URL));
    },
  });
  return new Response(response.body?.pipeThrough(meter), { headers: response.headers });
}

function detailOf(error: unknown): string {
  const inner = isObject(error) ? (error.error ?? error.cause ?? error.message) : undefined;
  return inner ? detailOf(inner) : textOf(error);
}
