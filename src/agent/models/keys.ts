import { PosternError } from '../../base/errors.ts';
import type { HostOptions } from '../../host/types.ts';
import { isLoopback } from '../../mcp/oauth/addresses.ts';
import type { ModelSettings } from '../types.ts';
import { ANTHROPIC, OPENAI } from './endpoint.ts';

/** Each vendor's key, and the variable by which its own tools are told that the key is for another address. */
const VENDORS = [
  { key: 'ANTHROPIC_API_KEY', address: 'ANTHROPIC_BASE_URL', origin: ANTHROPIC },
  { key: 'OPENAI_API_KEY', address: 'OPENAI_BASE_URL', origin: OPENAI },
];

/** Where the secret store has the key for an endpoint. It is bound to the scheme, host and port. */
export function keyName(url: string): string {
  return `model-key:${new URL(url).origin}`;
}

/** The key that was meant for this endpoint, and no other. */
export async function keyFor(
  { url, keyVariable }: ModelSettings,
  { env, secrets }: Pick<HostOptions, 'env' | 'secrets'>,
): Promise<string | undefined> {
  const target = new URL(url);
  const vendor = VENDORS.find(({ key, address, origin }) => {
    const meant = env[address] || origin;
    return env[key] && URL.canParse(meant) && new URL(meant).origin === target.origin;
  });
  const found = keyVariable ? env[keyVariable] : ((await secrets.get(keyName(url))) ?? (vendor && env[vendor.key]));
  const key = found?.trim();
  if (!key) {
    if (!keyVariable) return undefined;
    // The name is left out, since people give the key itself in its place.
    throw invalid("The variable that was named for the model's key is not set.", 'Give its name, and not the key.');
  }
  if (/[^!-~]/.test(key)) throw invalid("The model's key holds a space or a stray character.", 'Copy it again.');
  if (target.protocol === 'https:' || isLoopback(target)) return key;
  throw invalid(`The key would go to ${target.origin} unencrypted.`, 'Use https, or a tunnel to localhost.');
}

function invalid(message: string, suggestion: string): PosternError {
  return new PosternError('invalid_config', message, suggestion);
}
