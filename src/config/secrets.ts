import { isSecretKey, looksSecret } from '../base/secretShapes.ts';
import type { Entry } from './keys.ts';

export interface FoundSecret {
  /** The variable, header, option or parameter that it is the value of. */
  name: string;
  value: string;
}

/** Masking anything shorter would blot out ordinary words and numbers. */
const MIN_LENGTH = 6;
const PLAIN_WORD =
  /^(?:true|false|enabled|disabled|required|optional|default|production|development|staging|bearer|basic|oauth2?|password|secret|postgres|localhost|example|changeme)$/i;
const PATH =
  /^(?:[~.]{0,2}\/[\w .@-]*(?:\/[^+=]*|\.\w+)$|[~.]{1,2}[\\/]|[A-Za-z]:[\\/]|\\\\)|\.(?:json|pem|key|txt|ya?ml|p12)$/;

/** The secrets in a launch or an entry. */
export function findSecrets(entry: Pick<Entry, 'args' | 'env' | 'headers' | 'url' | 'oauth'>): FoundSecret[] {
  const named = { ...entry.env, ...entry.headers, url: entry.url, clientSecret: entry.oauth?.clientSecret };
  const args = (entry.args ?? []).map(String);
  return [
    ...Object.entries(named).flatMap(([name, value]) => (typeof value === 'string' ? secretsIn(name, value) : [])),
    ...args.flatMap((arg, index) => {
      // --token=X, TOKEN=X after `docker -e`, and "Authorization: Bearer X" after `--header`.
      const [, name, value = ''] = /^-{0,2}([\w.-]+)(?:=|:(?!\/\/)\s*)(.*)$/s.exec(arg) ?? [];
      const own = name ? secretsIn(name, value) : [];
      if (own.length > 0 || arg.startsWith('-')) return own;
      return secretsIn(/^--?([\w-]+)$/.exec(args[index - 1] ?? '')?.[1] ?? '', arg);
    }),
  ];
}

/** The secret parts of one named value: all of it, the token after `Bearer`, or pieces of a URL. */
export function secretsIn(name: string, text: string): FoundSecret[] {
  if (/^[a-z][\w+.:-]*:\/\//i.test(text)) return secretsInUrl(text);
  const value = text.replace(/^(?:bearer|basic|token) +/i, '').trim();
  if (value.includes('${') || value.length < MIN_LENGTH) return [];
  const byName = (value !== text.trim() || isSecretKey(name)) && !PLAIN_WORD.test(value) && !isPath(value);
  return byName || looksSecret(value) ? [{ name: name || 'token', value }] : [];
}

/** A base64 key may start with a slash too, but has far more capitals than a path. */
function isPath(value: string): boolean {
  return (
    PATH.test(value) && !(/^[A-Za-z\d/]{32,}$/.test(value) && value.replace(/[^A-Z]/g, '').length > value.length / 5)
  );
}

// Not by `new URL`: the pieces must be as written, and a URL with variables in it may not parse.
function secretsInUrl(url: string): FoundSecret[] {
  const [, user = '', password] = /^[^/]*\/\/([^/:@]*)(?::([^/]*))?@/.exec(url) ?? [];
  const parameters = Array.from(url.matchAll(/[?&;]([^=&;#]+)=([^&;#]*)/g));
  const segments = url
    .replace(/[?#].*/s, '')
    .split('/')
    .slice(3);
  return [
    ...(password ? secretsIn('password', password) : secretsIn('', user)),
    ...parameters.flatMap(([, name = '', value = '']) => secretsIn(name === 'key' ? 'api_key' : name, value)),
    ...segments.flatMap((segment) => secretsIn('', segment)),
  ];
}
