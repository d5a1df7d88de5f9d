import type { FetchLike } from '@modelcontextprotocol/client';
import { PosternError } from '../../base/errors.ts';
import { isLoopbackHost } from '../../base/loopback.ts';

/**
 * The `fetch` that goes through the user's proxy. VS Code replaces the global one with its own, which follows the
 * `http.*` settings and the system's certificates. Node's own ignores the proxy variables, so there we read them.
 */
export function proxiedFetch(env: NodeJS.ProcessEnv = process.env): FetchLike {
  const direct: FetchLike = (url, init) => globalThis.fetch(url, init);
  const any = env.all_proxy || env.ALL_PROXY;
  const httpProxy = env.http_proxy || env.HTTP_PROXY || any;
  const httpsProxy = env.https_proxy || env.HTTPS_PROXY || httpProxy;
  if (!httpsProxy || '__vscodeOriginalFetch' in globalThis) return direct;
  let proxied: Promise<FetchLike> | undefined;
  return async (url, init) => {
    if (isLoopbackHost(new URL(url).hostname)) return direct(url, init);
    proxied ??= throughProxy(httpProxy, httpsProxy, env.no_proxy || env.NO_PROXY || '');
    return (await proxied)(url, init);
  };
}

async function throughProxy(http: string | undefined, https: string, noProxy: string): Promise<FetchLike> {
  const { Dispatcher1Wrapper, EnvHttpProxyAgent } = await import('undici');
  const settings = { httpProxy: http ? proxyUrl(http) : '', httpsProxy: proxyUrl(https), noProxy, proxyTunnel: false };
  // The wrapper suits the `fetch` of Node 22 too, on which the launcher runs.
  const dispatcher = new Dispatcher1Wrapper(new EnvHttpProxyAgent(settings)) as unknown as RequestInit['dispatcher'];
  return (url, init) => globalThis.fetch(url, { ...init, dispatcher });
}

/** As curl has it, a proxy with no scheme is an HTTP proxy. */
function proxyUrl(value: string): string {
  const url = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(url) && URL.canParse(url)) return url;
  throw new PosternError(
    'invalid_config',
    'HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not the address of an HTTP proxy.',
    'Write it as http://HOST:PORT, or list the server in NO_PROXY.',
  );
}
