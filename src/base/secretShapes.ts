/** A credential that can be told by its form alone. */
export interface TokenShape {
  /** In plain words. */
  kind: string;
  starts: string[];
  /** The source of a regular expression for what follows. */
  rest: string;
}

// Every repeat is bounded, so that no input makes a scan slower than linear.
export const TOKEN_SHAPES: readonly TokenShape[] = [
  { kind: 'a GitHub token', starts: ['ghp_', 'gho_', 'ghu_', 'ghs_', 'ghr_'], rest: '[A-Za-z0-9]{30,255}' },
  { kind: 'a GitHub token', starts: ['github_pat_'], rest: '\\w{40,255}' },
  { kind: 'a GitLab token', starts: ['glpat-'], rest: '[\\w-]{20,300}(?:\\.\\w{2}\\.\\w{9})?' },
  { kind: 'an Anthropic key', starts: ['sk-'], rest: 'ant-[\\w-]{20,300}' },
  {
    kind: 'an API key',
    starts: ['sk-'],
    rest: '(?:(?:proj|svcacct|admin|or-v1|live|test)-[\\w-]{20,300}|[A-Za-z0-9]{20,300})',
  },
  { kind: 'a Stripe key', starts: ['sk_live_', 'sk_test_', 'rk_live_', 'rk_test_'], rest: '[A-Za-z0-9]{16,255}' },
  { kind: 'a webhook secret', starts: ['whsec_'], rest: '[A-Za-z0-9+/=]{24,255}' },
  { kind: 'an AWS access key', starts: ['AKIA', 'ASIA'], rest: '[A-Z0-9]{16}(?![A-Za-z0-9+])' },
  { kind: 'a Google API key', starts: ['AIza'], rest: '[\\w-]{35}(?![\\w+/-])' },
  { kind: 'a Google client secret', starts: ['GOCSPX-'], rest: '[\\w-]{24,64}' },
  { kind: 'a Google access token', starts: ['ya29.'], rest: '[\\w.-]{30,4096}' },
  {
    kind: 'a Slack token',
    starts: ['xoxa-', 'xoxb-', 'xoxe-', 'xoxo-', 'xoxp-', 'xoxr-', 'xoxs-'],
    rest: '\\d[A-Za-z0-9-]{10,255}',
  },
  { kind: 'a Slack token', starts: ['xapp-'], rest: '\\d-[A-Za-z0-9-]{10,255}' },
  { kind: 'a Slack webhook', starts: ['hooks.'], rest: 'slack\\.com/services/T\\w{2,20}/B\\w{2,20}/\\w{16,64}' },
  { kind: 'an npm token', starts: ['npm_'], rest: '[A-Za-z0-9]{36,64}' },
  { kind: 'a PyPI token', starts: ['pypi-'], rest: 'AgE[\\w-]{50,1024}' },
  { kind: 'a Hugging Face token', starts: ['hf_'], rest: '[A-Za-z0-9]{34,64}' },
  { kind: 'a Groq key', starts: ['gsk_'], rest: '[A-Za-z0-9]{48,64}' },
  { kind: 'a SendGrid key', starts: ['SG.'], rest: '[\\w-]{20,24}\\.[\\w-]{39,50}' },
  { kind: 'a Shopify token', starts: ['shpat_', 'shpca_', 'shppa_', 'shpss_'], rest: '[A-Za-z0-9]{32,64}' },
  { kind: 'a Linear key', starts: ['lin_api_'], rest: '[A-Za-z0-9]{32,128}' },
  { kind: 'a Notion token', starts: ['ntn_'], rest: '[A-Za-z0-9]{40,64}' },
  { kind: 'a Docker token', starts: ['dckr_pat_'], rest: '[\\w-]{27,64}' },
  { kind: 'a Vault token', starts: ['hvs.', 'hvb.', 'hvr.'], rest: '[\\w-]{24,512}' },
  { kind: 'a Postern token', starts: ['postern_'], rest: '[\\da-f]{8}_[\\da-f]{64}' },
  { kind: 'a JSON Web Token', starts: ['eyJ'], rest: '[\\w-]{8,2048}\\.eyJ[\\w-]{4,16384}\\.[\\w-]{8,2048}' },
];

/** The source of a regular expression for any of the starts, in which only a dot needs escaping. */
export function anyOf(starts: string[]): string {
  return `(?:${starts.join('|').replaceAll('.', '\\.')})`;
}

/** The source of one with a group for each shape of token. */
export function anyShape(): string {
  return `(?:${TOKEN_SHAPES.map(({ starts, rest }) => `(${anyOf(starts)}${rest})`).join('|')})`;
}

/**
 * How much a name says of its value. Any value under a `password` name is secret. One under a `credential` name is,
 * unless it is short or prose. One under a `vague` name, such as `token`, must also look generated.
 */
export type KeyStrength = 'password' | 'credential' | 'vague';

const SUFFIX = '_base|_value|_\\d\\d?|(?<=secret)string';

/** The last word of every secret name, for scans to look for. */
export const KEY_WORDS =
  'password passwd passphrase pass pwd secret token key credentials credential authorization auth cookie _pat'.split(
    ' ',
  );
export const KEY_ENDINGS = `${anyOf(KEY_WORDS)}(?:${SUFFIX})?`;

const ENDING = new RegExp(`(?:${KEY_ENDINGS})$`, 'i');
const SUFFIXED = new RegExp(`(?:${SUFFIX})$`, 'i');
const NOT_A_VALUE = /^(?:is|has|use|show|hide|require[sd]?|needs?|enable|allow|no|access_control)_/;
const PASSWORD = /(?:password|passwd|passphrase)$|_pwd$|(?:^|_)(?:db|smtp|mail|user|admin|root|redis|mysql|pg)_pass$/;
const POSITION_TOKEN =
  /(?:page|paging|pagination|next|prev|previous|progress|continuation|continue|cursor|sync|delta|resume|resumption|cancel|cancellation|idempotency|change|start|end|stop|result|done|bos|eos|pad|unk|sep|cls|mask|max|per|design)_?token$/;
const CREDENTIAL =
  /secret$|.token$|(?:api|access|secret|private|signing|encryption|master|account|license|auth|subscription|role)_?key$|(?:^|_)(?:authorization|cookie)$/;
const LOOKUP_KEY =
  /(?:public|publishable|primary|foreign|sort|partition|cache|storage|idempotency|project|object)_key$/;

/** A text or a list of records uses the same few names over and over. */
const weighed = new Map<string, KeyStrength | undefined>();
const MAX_WEIGHED = 256;

export function keyStrength(name: string): KeyStrength | undefined {
  if (name.length > 100 || !ENDING.test(name)) return undefined;
  if (!weighed.has(name)) {
    if (weighed.size === MAX_WEIGHED) weighed.clear();
    // A copy, since a name that was cut from a large text would keep all of that text in memory.
    const own = name.split('').join('');
    weighed.set(own, weigh(own));
  }
  return weighed.get(name);
}

function weigh(given: string): KeyStrength | undefined {
  const name = given.replace(SUFFIXED, '');
  const words = name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[-. ]/g, '_')
    .toLowerCase();
  if (NOT_A_VALUE.test(words) || POSITION_TOKEN.test(words) || LOOKUP_KEY.test(words)) return undefined;
  if (PASSWORD.test(words) || /_PASS$|^Pwd$/.test(name)) return 'password';
  if (CREDENTIAL.test(words)) return 'credential';
  return /^token$|(?:^|_)(?:credentials?|auth)$/.test(words) || /^KEY$|_(?:KEY|PAT)$/.test(name) ? 'vague' : undefined;
}

/** Whether a variable, header or field of this name holds a secret: `GITHUB_TOKEN` does, `nextPageToken` does not. */
export function isSecretKey(name: string): boolean {
  return keyStrength(name) !== undefined;
}

/** The source of a regular expression for a token of any known shape. */
export function anyToken(): string {
  return `(?<![\\w-])${anyShape()}`;
}

let wholeShape: RegExp | undefined;

/** Whether a value is a credential by its form, whatever its name: a known token, a private key, a URL's password. */
export function looksSecret(value: string): boolean {
  wholeShape ??= new RegExp(
    anyToken() + '|PRIVATE KEY(?: BLOCK)?-----|://[^\\s/@:]{0,256}:[^\\s/@]{1,256}@|^Bearer \\S{8}',
  );
  return wholeShape.test(value);
}
