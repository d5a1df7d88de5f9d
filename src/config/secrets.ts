import { anyToken, isSecretKey, looksSecret } from '../base/secretShapes.ts';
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

/** `Password=X;` in a connection string, `"apiKey": "X"` in JSON, `TOKEN=X` or `--token X` in a script. */
const NAMED_PART =
  /(?<![\w.-])(?:([\w.-]{1,100})["']? ?[=:]\s{0,8}|--([\w-]{1,100}) )(?=(?:"([^"\\]*)"|'([^']*)'|((?:bearer |basic )?[^\s"';&|`]{1,4096})))/gi;
const INNER_URL = /(?<![\w+.-])[a-z][\w+.-]{0,30}:\/\/[^\s"']+/gi;
/** After these comes a script, of which a secret must not hide the rest from the user's review. */
const SCRIPT_OPTION = /^(?:-[il]*c|\/c|-command)$/i;

/** The secrets in a launch or an entry. */
export function findSecrets(
  entry: Pick<Entry, 'command' | 'args' | 'env' | 'headers' | 'url' | 'oauth'>,
): FoundSecret[] {
  const named = { ...entry.env, ...entry.headers, url: entry.url, clientSecret: entry.oauth?.clientSecret };
  const { args = [] } = entry;
  return [
    ...Object.entries(named).flatMap(([name, value]) => (value ? secretsIn(name, String(value)) : [])),
    // A whole command line typed into `command` is refused, but it is still shown.
    ...secretParts(entry.command ?? ''),
    ...args.flatMap((arg, index) => {
      if (SCRIPT_OPTION.test(args[index - 1] ?? '')) return secretParts(arg);
      // --token=X, TOKEN=X after `docker -e`, and "Authorization: Bearer X" after `--header`.
      const [, name, value = ''] = /^-{0,2}([\w.-]+)(?:=|:(?!\/\/)\s*)(.*)$/s.exec(arg) ?? [];
      const own = name ? secretsIn(name, value) : [];
      if (own.length > 0 || arg.startsWith('-')) return own;
      return secretsIn(/^--?([\w-]+)$/.exec(args[index - 1] ?? '')?.[1] ?? '', arg);
    }),
  ];
}

/** The secret parts of one named value: all of it, the token after `Bearer`, or pieces of a longer text. */
export function secretsIn(name: string, text: string): FoundSecret[] {
  if (name === 'url' || /^[a-z][\w+.:-]*:\/\//i.test(text)) return secretsInUrl(text);
  const whole = wholeSecret(name, text);
  return whole.length > 0 ? whole : secretParts(text);
}

function secretParts(written: string): FoundSecret[] {
  const text = written.replace(/\$\{[^{}]*\}/g, '${}');
  const found = [
    ...[...text.matchAll(NAMED_PART)].flatMap(([, key, option, ...values]) =>
      wholeSecret(key ?? option ?? '', values.find(Boolean) ?? ''),
    ),
    ...(text.match(INNER_URL) ?? []).flatMap(secretsInUrl),
    ...tokensIn(text).map((value) => ({ name: 'token', value })),
  ];
  return found.filter(({ value }) => !value.startsWith('$'));
}

function wholeSecret(name: string, text: string): FoundSecret[] {
  const value = text.replace(/^(?:bearer|basic|token) +/i, '').trim();
  if (value.includes('${') || value.length < MIN_LENGTH) return [];
  const byName = (value !== text.trim() || isSecretKey(name)) && !PLAIN_WORD.test(value) && !isPath(value);
  // In a sentence or a script, only the token itself is the secret.
  const byShape = (/^[\w.+/=~-]+$/.test(value) || value.includes('PRIVATE KEY')) && looksSecret(value);
  return byName || byShape ? [{ name: name || 'token', value }] : [];
}

let tokenShapes: RegExp | undefined;

function tokensIn(text: string): string[] {
  tokenShapes ??= new RegExp(anyToken(), 'g');
  return text.match(tokenShapes) ?? [];
}

/** A base64 key may start with a slash too, but has far more capitals than a path. */
function isPath(value: string): boolean {
  return (
    PATH.test(value) && !(/^[A-Za-z\d/]{32,}$/.test(value) && value.replace(/[^A-Z]/g, '').length > value.length / 5)
  );
}

// Not by `new URL`: the pieces must be as written, and a URL with variables in it may not parse.
function secretsInUrl(url: string): FoundSecret[] {
  // The scheme may be missing, and a password that was not escaped may hold a slash. Digits and a slash are a port.
  const [, password = ''] = /^(?:[^/@]*\/\/)?[^/:@]*:(?!\/\/|(?:\d+|\$\{[^}]*\})\/)([^/]*|[^@]*)@/.exec(url) ?? [];
  const parameters = Array.from(url.matchAll(/[?&;]([^=&;#]+)=([^&;#]*)/g));
  return [
    ...wholeSecret('password', password),
    ...parameters.flatMap(([, name = '', value = '']) => wholeSecret(name === 'key' ? 'api_key' : name, value)),
    ...tokensIn(url).map((value) => ({ name: 'token', value })),
  ];
}
