import { PosternError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';

/** A server as a command line gives it: an entry, or JSON that the line only passes on. */
export type Typed = { name?: string } & ({ entry: JsonObject } | { json: string });

const URL_START = /^(?:https?|tcp|unix|wss?):\/\//i;
const ASSIGNMENT = /^[A-Za-z_]\w*=/;

/** The options of `claude mcp add`, `codex mcp add` and `gemini mcp add`, all of which take a value. */
const OPTIONS = new Map<string, (value: string) => JsonObject>([
  ['--scope', () => ({})],
  ['--description', () => ({})],
  ['--transport', (type) => ({ type })],
  ['--url', (url) => ({ url })],
  ['--env', (pair) => ({ env: pairOf(pair, '=') })],
  ['--header', (pair) => ({ headers: pairOf(pair, ':') })],
  ['--timeout', (ms) => ({ timeoutMs: Number(ms) })],
  ['--bearer-token-env-var', (name) => ({ headers: { Authorization: `Bearer \${env:${name}}` } })],
  ['--client-id', (clientId) => ({ oauth: { clientId } })],
  ['--callback-port', (port) => ({ oauth: { callbackPort: Number(port) } })],
]);
const SHORT_OPTIONS = new Map([
  ['-s', '--scope'],
  ['-t', '--transport'],
  ['-e', '--env'],
  ['-H', '--header'],
]);

/** Reads a URL, a command with its arguments, or another host's command for adding a server. */
export function fromWords(words: string[]): Typed {
  const [, second, third, ...rest] = words;
  if (second === '--add-mcp' && third) return { json: third };
  if (!isHostsCommand(words)) return { entry: launchOf(words) };
  const { options, positionals } = readOptions(rest);
  const [name, ...launch] = positionals;
  if (third === 'add-json' && launch[0]) return { name, json: launch[0] };
  if (third !== 'add' || (launch.length === 0 && !options.url)) {
    throw new PosternError('usage', 'The line lacks a name, or a command or URL.', 'Paste the whole line.');
  }
  return { name, entry: mergeEntries(launch.length > 0 ? launchOf(launch) : {}, options) };
}

/** Such as `claude mcp add`. */
export function isHostsCommand([program = '', second, third = '']: string[]): boolean {
  return /^(?:claude|codex|gemini|copilot)$/.test(program) && second === 'mcp' && third.startsWith('add');
}

/** `b` wins, except that objects such as `env` are joined. */
export function mergeEntries(a: JsonObject, b: JsonObject): JsonObject {
  const joined = ['env', 'headers', 'oauth']
    .filter((key) => a[key] && b[key])
    .map((key) => [key, { ...(a[key] as object), ...(b[key] as object) }]);
  return { ...a, ...b, ...(Object.fromEntries(joined) as JsonObject) };
}

/** `NAME=VALUE` or `Name: value`. */
export function pairOf(text: string, separator: '=' | ':'): Record<string, string> {
  const at = text.indexOf(separator);
  if (at > 0) return { [text.slice(0, at).trim()]: text.slice(at + 1).trim() };
  const form = separator === '=' ? 'A variable must be written NAME=VALUE.' : 'A header must be written "Name: value".';
  throw new PosternError('usage', form, 'Correct it, then try again.');
}

function launchOf(words: string[]): JsonObject {
  const start = words.findIndex((word) => !ASSIGNMENT.test(word) && word !== 'env');
  const [command, ...args] = start === -1 ? [] : words.slice(start);
  if (!command) throw new PosternError('usage', 'There is no command in it.', 'Give JSON, a command line or a URL.');
  if (URL_START.test(command) || /^(?:localhost|[\d.]{7,}):\d+/.test(command)) {
    if (args.length > 0) throw new PosternError('usage', 'There is more text after the URL.', 'Give the URL alone.');
    return { url: URL_START.test(command) ? command : `http://${command}` };
  }
  const env = words.slice(0, start).flatMap((word) => (word === 'env' ? [] : Object.entries(pairOf(word, '='))));
  return { command, ...(args.length > 0 && { args }), ...(env.length > 0 && { env: Object.fromEntries(env) }) };
}

// Not util.parseArgs: `--env` takes several values, and an option that is unknown after the command is the command's.
function readOptions(words: string[]): { options: JsonObject; positionals: string[] } {
  let options: JsonObject = {};
  const positionals: string[] = [];
  const queue = [...words];
  for (let word = queue.shift(); word !== undefined && word !== '--'; word = queue.shift()) {
    const [written = '', inline] = word.split(/=(.*)/s);
    const option = SHORT_OPTIONS.get(written) ?? written;
    const read = OPTIONS.get(option);
    if (read) {
      options = mergeEntries(options, read(inline ?? queue.shift() ?? ''));
      if (option === '--env' && ASSIGNMENT.test(queue[0] ?? '')) queue.unshift(option);
    } else if (!word.startsWith('-')) {
      positionals.push(word);
      // Options may follow a URL, but what follows a command is its own.
      if (positionals.length === 2 && !URL_START.test(word)) break;
    } else if (word !== '--trust') {
      throw new PosternError('usage', `The option ${oneLine(written, 40)} is not known.`, 'Leave it out.');
    }
  }
  const separator = positionals.length === 2 && queue[0] === '--' ? 1 : 0;
  return { options, positionals: [...positionals, ...queue.slice(separator)] };
}
