import { platformOf, type Platform } from './platform.ts';

const PROXIES = ['HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY'];
const CERTIFICATES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE'];

/**
 * What a program that we start is given: a fixed list of our variables, then its `own`, where `null` removes one.
 * Nothing else passes, so neither the user's tokens nor the editor's `ELECTRON_*` and `VSCODE_*` variables do.
 */
export function baseEnvironment(
  ours: NodeJS.ProcessEnv,
  own: Record<string, string | null> = {},
  platform: Platform = platformOf(),
): Record<string, string> {
  const proxies = [...PROXIES, ...PROXIES.map((name) => name.toLowerCase())];
  const passed = new Set([...platform.systemVariables, ...proxies, ...CERTIFICATES]);
  const env = new Map<string, [string, string]>();
  for (const name of Object.keys(ours)) {
    const key = platform.variableKey(name);
    const value = passed.has(key) ? ours[name] : undefined;
    if (value !== undefined) env.set(key, [key, value]);
  }
  for (const [name, value] of Object.entries(own)) {
    const key = platform.variableKey(name);
    if (value === null) env.delete(key);
    else env.set(key, [passed.has(key) ? key : name, value]);
  }
  return Object.fromEntries(env.values());
}
