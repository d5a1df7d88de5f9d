import { isObject, type JsonObject } from '../base/json.ts';
import type { Framing, Launch, OAuthSettings } from '../base/launch.ts';
import { oneLine } from '../base/text.ts';
import { sandboxFault, type SandboxSetting } from './sandbox.ts';
import type { OutboxSettings, RetrySettings } from './types.ts';
import { between, flag, listOf, mapOf, someOf, type Test, text, word } from './valueTests.ts';

/** An entry of our own `mcp.json`, once checked. */
export interface Entry {
  type?: string;
  command?: string;
  args?: string[];
  env?: Record<string, string | boolean | null>;
  envFile?: string;
  cwd?: string;
  url?: string;
  headers?: Record<string, string>;
  headersHelper?: string;
  oauth?: OAuthSettings;
  framing?: Framing;
  disabled?: boolean;
  timeoutMs?: number;
  enabledTools?: string[];
  disabledTools?: string[];
  watch?: string | string[];
  sandbox?: SandboxSetting;
  retry?: Partial<RetrySettings>;
  outbox?: boolean | Partial<OutboxSettings>;
}

/** Where findings about an entry go. `key` is the one they are about. */
export interface Report {
  problem(key: string | undefined, message: string): void;
  warning(key: string | undefined, message: string): void;
}

export const TRANSPORTS = new Map<unknown, Launch['transport']>([
  ['stdio', 'stdio'],
  ['local', 'stdio'],
  ['http', 'http'],
  ['streamable-http', 'http'],
  ['streamableHttp', 'http'],
  ['sse', 'sse'],
  ['socket', 'socket'],
]);

/** The longest delay that a timer takes. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

const oauth = someOf<OAuthSettings>({
  clientId: text,
  clientSecret: text,
  clientMetadataUrl: text,
  scopes: listOf(text),
  callbackPort: between(1, 65_535),
});
const retry = someOf<RetrySettings>({
  maxAttempts: between(1, 20),
  backoffFactor: (value) => typeof value === 'number' && value >= 1 && value <= 10,
  jitterMs: between(0, 60_000),
});
const outbox = someOf<OutboxSettings>({ expireAfterMs: between(1, 7 * 24 * 3_600_000) });

/** To add a key: one row here, its type in `Entry`, and the same in media/schemas/mcp.schema.json. */
const KEYS: Record<keyof Entry, [test: Test, expected: string]> = {
  type: [(value) => TRANSPORTS.has(value), '"stdio", "http", "sse" or "socket"'],
  command: [text, 'the name or path of a program, such as "npx"'],
  args: [listOf(word), 'a list of strings, such as ["-y", "some-package"]'],
  env: [
    mapOf(/^[^=]+$/, (value) => word(value) || flag(value) || value === null),
    'an object of strings, such as {"NAME": "value"}',
  ],
  envFile: [text, 'the path of a file'],
  cwd: [text, 'the path of a folder'],
  url: [text, 'a URL, such as "https://example.com/mcp"'],
  headers: [mapOf(/^[\w!#$%&'*+.^`|~-]+$/, word), 'an object of header names and strings, such as {"X-Team": "web"}'],
  headersHelper: [text, 'a shell command'],
  oauth: [
    oauth,
    'an object with any of clientId, clientSecret, clientMetadataUrl, scopes (a list) and callbackPort (a number)',
  ],
  framing: [(value) => value === 'newline' || value === 'content-length', '"newline" or "content-length"'],
  disabled: [flag, 'true or false, without quotes'],
  timeoutMs: [
    between(1, MAX_TIMEOUT_MS),
    'a number without quotes: at least 1 ms and at most 24 days, in whole milliseconds',
  ],
  enabledTools: [listOf(text), 'a list of tool names'],
  disabledTools: [listOf(text), 'a list of tool names'],
  watch: [(value) => text(value) || listOf(text)(value), 'a glob or a list of globs'],
  sandbox: [(value) => !sandboxFault(value), 'true, false or an object'],
  retry: [retry, 'an object with any of maxAttempts (1 to 20), backoffFactor (1 to 10) and jitterMs (0 to 60000)'],
  outbox: [
    (value) => flag(value) || outbox(value),
    'true, false, or an object with expireAfterMs (whole milliseconds, up to 7 days)',
  ],
};

const HINTS = new Map([
  ['timeout', 'Use "timeoutMs".'],
  ['enabled', 'Use "disabled".'],
  ['serverUrl', 'Use "url".'],
  ['httpUrl', 'Use "url".'],
  ...['autoApprove', 'alwaysAllow', 'trust'].map((key) => [key, 'Rules go in policy.json.'] as const),
  ['retries', 'Use "retry".'],
]);

export function isEntryKey(key: string): key is keyof Entry {
  return Object.hasOwn(KEYS, key);
}

/** The keys that are valid. `spelling` gives a key as the file has it. */
export function checkEntry(raw: JsonObject, report: Report, spelling = (key: string): string => key): Entry {
  const entry: JsonObject = {};
  for (const [key, value] of Object.entries(raw)) {
    if (isEntryKey(key)) {
      const [test, expected] = KEYS[key];
      if (test(value)) entry[key] = value;
      else if (key === 'sandbox' && isObject(value)) report.problem(key, sandboxFault(value)!);
      else report.problem(key, `"${spelling(key)}" must be ${expected}.`);
    } else {
      const ours = limitMeantBy(key, value);
      // To run it without that limit would give less safety than was asked for.
      if (ours) report.problem(key, `There is no key "${oneLine(key, 40)}". Use "${ours}".`);
      else report.warning(key, `The key "${oneLine(key, 40)}" is ignored. ${hintFor(key)}`.trim());
    }
  }
  return entry;
}

function lettersOf(key: string): string {
  return key.toLowerCase().replace(/[^a-z]/g, '');
}

/** Our key for the limit that an unknown one sets. */
function limitMeantBy(key: string, value: unknown): keyof Entry | undefined {
  const typed = lettersOf(key);
  if (/^sandbox(ed|enabled)?$/.test(typed)) return 'sandbox';
  if (value === true ? /^disabled?$/.test(typed) : value === false && /^enabled?$/.test(typed)) return 'disabled';
  if (!Array.isArray(value) || value.length === 0) return undefined;
  if (/^(disabled?|excluded?|blocked|denied|disallowed)tools$/.test(typed)) return 'disabledTools';
  return /^(enabled?|included?|allowed)tools$/.test(typed) ? 'enabledTools' : undefined;
}

function hintFor(key: string): string {
  const typed = lettersOf(key);
  const near = Object.keys(KEYS).find((known) => [typed, `${typed}s`, `${typed}d`].includes(known.toLowerCase()));
  return HINTS.get(key) ?? (near ? `Did you mean "${near}"?` : '');
}
