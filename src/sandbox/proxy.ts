// The library's own entry keeps global state and makes mounts that we don't want, so its parts are used one by one.
import { once } from 'node:events';
import { matchesDomainPatternWithPort } from '@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js';
import { createHttpProxyServer } from '@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js';
import {
  canonicalizeHost,
  isValidHost,
  resolveParentProxy,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js';
import { createResolvedAddressGuard } from '@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js';

export function isAllowed(host: string, port: number, domains: string[]): boolean {
  if (!isValidHost(host)) return false;
  return domains.some((domain) => matchesDomainPatternWithPort(canonicalizeHost(host) ?? host, port, domain));
}

/** The only way out of the sandbox: an HTTP proxy on a socket file. It goes through the user's own proxy, if any. */
export async function openProxy(socket: string, domains: string[], onRefused: (target: string) => void): Promise<void> {
  // A name that is allowed must not lead to this machine or to a link-local address.
  const guard = createResolvedAddressGuard({ allowedDomains: domains });
  const server = createHttpProxyServer({
    filter(port, host) {
      const allowed = isAllowed(host, port, domains);
      if (!allowed) onRefused(`${host}:${port}`);
      return allowed;
    },
    lookupFor: (port) => guard.lookupFor(port),
    parentProxy: resolveParentProxy(),
  });
  await once(server.listen(socket), 'listening');
}
