import { subscribe } from 'node:diagnostics_channel';
import type { FetchLike } from '@modelcontextprotocol/client';

interface CreatedRequest {
  origin: string | URL;
  /** A whole URL, where the request goes to a proxy. */
  path: string;
  headersTimeout?: number;
  bodyTimeout?: number;
}

let underWay: Set<{ href: string }> | undefined;

/**
 * Lifts the five minutes after which `fetch` gives up on a silent response: `timeoutMs` is the limit on a request, and
 * an event stream has none. It is done on each request, because VS Code replaces any dispatcher that we would pass.
 */
export function patient(fetch: FetchLike): FetchLike {
  const ours = (underWay ??= watchRequests());
  return (target, init) => {
    const { origin, pathname, search } = new URL(target);
    const request = { href: origin + pathname + search };
    ours.add(request);
    return fetch(target, init).finally(() => ours.delete(request));
  };
}

function watchRequests(): Set<{ href: string }> {
  const ours = new Set<{ href: string }>();
  subscribe('undici:request:create', (message) => {
    const { request } = message as { request: CreatedRequest };
    const url = request.path.startsWith('/') ? String(request.origin).replace(/\/$/, '') + request.path : request.path;
    for (const { href } of ours) if (href === url) request.headersTimeout = request.bodyTimeout = 0;
  });
  return ours;
}
