import { keyStrength, type KeyStrength } from '../../base/secretShapes.ts';
import { MASK, matchAt, type Span } from './span.ts';

const STAND_IN =
  /^(?:\$[{(]|\$[A-Za-z_]+$|\$\d$|\{.*\}$|<.*>$|%[\w()]+%?$|#\{|[*x•.:#_-]+$|your[-_ ]|\[?redacted\]?$|(?:true|false|null|nil|none|undefined|string|str|text|number|boolean|required|optional|password|secret|token)$)/i;
const VERSION_OR_PATH =
  /^(?:[\^~<>=]*\d+\.[\dx]+\.[\dx]+(?![A-Za-z\d])|[\^~]\d+(?:\.\d+)?$|(?:workspace|npm|file):|(?:\.{1,2}|~)\/|(?:\/[a-z.][a-z\d_.-]*)+$)/;
const DOTTED_WORDS = /^[A-Za-z_$]+(?:[?!]?(?:\.|::|->)[A-Za-z_$]+\d{0,2})+$/;
const VARIABLE_NAME = /^[A-Z]+(?:_[A-Z]+)+$/;
const MENTIONS_SECRET = /pass(?:word|phrase|wd)|secret|token|key/i;
const SCHEME = /^(?:bearer|basic|token|bot|apikey) +/i;

export function isStandIn(value: string): boolean {
  return value === '' || value === MASK || STAND_IN.test(value);
}

function looksGenerated(value: string): boolean {
  return /^[\w+/=.~:|-]{8,}$/.test(value) && /\d/.test(value) && /[a-z]/i.test(value);
}

function lettersOf(text: string): string {
  return text.replace(/[_-]/g, '').toLowerCase();
}

function isSecretValue(name: string, strength: KeyStrength, whole: string): boolean {
  const value = whole.slice(0, 256).replace(SCHEME, '');
  if (isStandIn(value) || VERSION_OR_PATH.test(value) || lettersOf(value) === lettersOf(name) || value.includes('${'))
    return false;
  if (VARIABLE_NAME.test(value) && MENTIONS_SECRET.test(value)) return false;
  if (/cookie$/i.test(name)) return /^[\w.-]+=[^\s;]{6}/.test(value);
  const prose = /\s/.test(value);
  if (strength === 'password') {
    // A phrase under `forgotPassword`, or one that speaks of passwords, is a label.
    return !prose || (/^(?:pass\w+|[A-Z\d_]+)$/.test(name) && !MENTIONS_SECRET.test(value));
  }
  if (prose || DOTTED_WORDS.test(value) || /^https?:\/\//.test(value)) return false;
  if (strength === 'credential') return value.length >= 8 || (value.length >= 6 && /\d/.test(value));
  if (/^0x[\da-f]{40}$/i.test(value)) return false; // A blockchain token's address.
  return looksGenerated(value) || (name.toLowerCase() === 'token' && value.length >= 16);
}

/** `NAME=value` in capitals is a setting and hardly ever code, so nearly any value counts. */
function isSecretSetting(name: string, strength: KeyStrength, value: string): boolean {
  if (isStandIn(value) || value.includes('${') || lettersOf(value) === lettersOf(name)) return false;
  if (strength === 'password') return true;
  return (
    (strength === 'credential' || name === 'TOKEN') && value.length >= 3 && !/^(?:[~.]*\/[a-z.]|https?:)/.test(value)
  );
}

/** The kind of secret that a field holds, judged by its name and value together. */
export function namedSecret(name: string, value: string): string | undefined {
  const strength = keyStrength(name);
  return strength && isSecretValue(name, strength, value) ? kindOf(strength) : undefined;
}

function kindOf(strength: KeyStrength): string {
  return strength === 'password' ? 'a password' : 'a key or token';
}

const NAME_BEFORE = /(?<=([\w.-]{1,80}))/y;
const SEPARATOR = /(\\{0,7}["']|)\]?([ \t]{0,32}(?::=|=>|=(?!=)|:(?!:))[ \t]{0,32})(\\{0,7}["'`]|)/y;
const WORD = /(?:(?:bearer|basic|token) )?(?:(?!\\[nr"])[^\s"'`]){1,128}/iy;
const PARAMETER = /[^\s"'`&;\\<>)#]{1,128}/y;
const REST_OF_LINE = /(?:(?!\\[nr"]|[ \t]#)[^\r\n"']){1,128}/y;
/** A value is judged by its start. Only a secret is followed to its end. */
const JUDGED = 128;
const REMAINDER = /(?:[^\s"'`\\]|(?<=;) ){0,16384}/y;
const LINE_ENDS = /[ \t]{0,80}(?:$|[\r\n#]|\\[nr])/y;
const CODE = /^[\w$.?!:>-]*[([<{]|^[!&*@|~-]+[A-Za-z_.]*$|[,;:({[]$/;
const SIZED_NAME = /^[A-Za-z_.]+(?:8|16|32|64|128|256|512)[A-Za-z_]*$|^[a-z]\d$|^\d{1,3}$/;

/**
 * The secret in `NAME=value`, `name: value` or `"name": "value"`, where the name ends at `nameEnd`.
 * Source code assigns expressions to such names all the time, so a value without quotes must not read as one.
 */
export function assignedSecret(text: string, nameEnd: number): Span | undefined {
  const separator = matchAt(SEPARATOR, text, nameEnd);
  if (!separator) return undefined;
  let name = matchAt(NAME_BEFORE, text, nameEnd)?.[1] ?? '';
  if (text[nameEnd - name.length - 1] === '\\') name = name.slice(1);
  const strength = keyStrength(name);
  if (!strength) return undefined;

  const [whole, nameQuote, sign = '', quote] = separator;
  const start = nameEnd + whole.length;
  const before = text.slice(Math.max(0, nameEnd - name.length - 16), nameEnd - name.length);
  // The two arms of `shown ? 'password' : 'text'`.
  if (sign.includes(':') && /\? ["']?$/.test(before)) return undefined;
  const value = quote ? quoted(text, start, quote) : nameQuote ? undefined : bare(text, start, name, sign, before);
  const inEnvFile = sign === '=' && !nameQuote && /^[A-Z][A-Z\d_]*$/.test(name);
  if (!value || !((inEnvFile && isSecretSetting(name, strength, value)) || isSecretValue(name, strength, value))) {
    return undefined;
  }
  // A constant that spells out a name, as in `BAD_TOKEN = 'invalid_token'`.
  const inCode = !nameQuote && sign !== '=';
  if (inCode && /^_?[A-Za-z]*(?:[a-z][A-Z]|_)[A-Za-z_]+$/.test(value) && MENTIONS_SECRET.test(value)) return undefined;
  const end = start + value.length;
  const rest = quote || value.length < JUDGED ? '' : (matchAt(REMAINDER, text, end)?.[0] ?? '');
  return { start, end: end + rest.length, kind: kindOf(strength) };
}

function quoted(text: string, start: number, quote: string): string | undefined {
  // In `"password: " + value + "."` the quote ends a string.
  if (/[\s,;)\]}]/.test(text.charAt(start))) return undefined;
  const window = text.slice(start, start + 16_384);
  let end = window.indexOf(quote);
  while (end > 0 && window[end - 1] === '\\' && window[end - 2] !== '\\') end = window.indexOf(quote, end + 1);
  const cutOff = end === -1 && start + window.length === text.length;
  const value = cutOff ? window : window.slice(0, Math.max(0, end));
  return value.includes('\n') || /^[+.].*[+.]$/.test(value) ? undefined : value;
}

function bare(text: string, start: number, name: string, sign: string, before: string): string | undefined {
  const startsLine = /(?:^|\n|\\n)(?:export )?$/.test(before);
  if (sign === ':') return undefined;
  if (sign === '=' && /[?&;]$|\S#$/.test(before)) {
    const parameter = matchAt(PARAMETER, text, start)?.[0] ?? '';
    return name.includes('.') || /^!|[({[,]/.test(parameter) || DOTTED_WORDS.test(parameter) ? undefined : parameter;
  }
  if (sign === ': ' && /cookie$/i.test(name)) return matchAt(REST_OF_LINE, text, start)?.[0];
  const word = matchAt(WORD, text, start)?.[0];
  if (!word || SCHEME.test(word)) return word;
  const variable = /^[A-Z][A-Z\d_]*$/.test(name);
  if (sign === '=' && (variable || startsLine || name.startsWith('--'))) {
    if (/^[A-Za-z_.]+[([](?:$|.*[)\]][,;]?$)|^(?:process\.env|os\.environ|self|this)\.|^\w+[,)]$/.test(word)) {
      return undefined;
    }
    // In a .env file the value may hold spaces. On a shell's line the next word is another variable or a command.
    const line = startsLine ? (matchAt(REST_OF_LINE, text, start)?.[0].trimEnd() ?? word) : word;
    return /^[\w ]+$/.test(line) && /PASS/.test(name) ? line : word;
  }
  const isPassword = /^password$/i.test(name);
  const mayBeSecret = /\d/.test(word) || (variable && name.includes('PASS'));
  if (!mayBeSecret && !isPassword) return undefined;
  if (CODE.test(word) || DOTTED_WORDS.test(word) || SIZED_NAME.test(word) || /[()[\]{},]/.test(word)) return undefined;
  // One of several pairs on a line, as in `host=db password=swordfish`.
  if (sign === '=' && /[\w:] $/.test(before) && isPassword && !MENTIONS_SECRET.test(word)) return word;
  if (sign !== '=' && word.length < JUDGED && !matchAt(LINE_ENDS, text, start + word.length)) return undefined;
  if (/^[A-Za-z_$.]+\d?$/.test(word) && MENTIONS_SECRET.test(word)) return undefined;
  return mayBeSecret ? word : undefined;
}
