import { PosternError } from '../../base/errors.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { type Dialect, DIALECTS, POSTERN } from '../dialects.ts';
import { type ConfigDocument, jsoncDocument, tomlDocument } from '../document.ts';
import { repeatedKeyIn } from '../jsoncFaults.ts';
import { checkEntry, type Entry } from '../keys.ts';
import { urlFault } from '../launch.ts';
import { findSecrets } from '../secrets.ts';
import { likeliest, looksLikeEntry, recognize, translate } from '../translate.ts';
import { fromWords, mergeEntries, type Typed } from './commandLine.ts';
import { shellWords } from './shellWords.ts';

/** A server on its way into one of our files. */
export interface Draft {
  name: string;
  entry: Entry;
  /** The declarations of the inputs that it uses, each with its answer where that is known. */
  inputs: Array<{ declaration: JsonObject & { id: string }; answer?: string }>;
}

const MAX_SNIPPET_LENGTH = 256 * 1024;
const RUNNER =
  /^(?:npx|bunx?|pnpm|pnpx|yarn|uvx?|pipx|node|deno|tsx|python[\d.]*|py|docker|podman|dotnet|dnx|java|cmd)(?:\.exe)?$/;

/**
 * Reads what a server's README gives: JSON or TOML in any host's dialect, with or without its wrapper, a command
 * line, another host's command for adding it, or a URL. `extra` is laid over each entry.
 */
export function parseSnippet(snippet: string | string[], extra: JsonObject = {}): Draft[] {
  const drafts = typeof snippet === 'string' ? fromText(snippet) : fromTyped(fromWords(snippet));
  return drafts.map((draft) => ({ ...draft, entry: checked(mergeEntries({ ...draft.entry }, extra)) }));
}

/** Whether a word is a program that only runs another, and so is no name for a server. */
export function isRunner(word: string): boolean {
  return RUNNER.test(word);
}

/** One entry of any dialect as a draft. `declared` is its file's `inputs`. */
export function toDraft(name: string | undefined, dialect: Dialect, raw: JsonObject, declared?: unknown): Draft {
  const entry = checked(translate(dialect, raw).entry);
  const used = new Set(Array.from(JSON.stringify(entry).matchAll(/\$\{input:([^{}]*)\}/g), ([, id = '']) => id));
  const inputs = [...used].map((id) => {
    const found: unknown = [declared].flat().find((input) => isObject(input) && input.id === id);
    // A README often leaves `inputs` out of its snippet.
    return { declaration: { ...(isObject(found) ? found : { type: 'promptString', password: true }), id } };
  });
  return { name: name ?? guessName(entry), entry, inputs };
}

function fromText(snippet: string): Draft[] {
  if (snippet.length > MAX_SNIPPET_LENGTH) {
    throw new PosternError('limit_exceeded', 'The text is longer than 256 KB.', "Paste just the server's entry.");
  }
  const text = snippet
    .trim()
    .replace(/^```(?:jsonc?|json5|toml|bash|sh|shell|zsh|console|powershell|text)?|```$/g, '')
    .trim()
    .replace(/^[$>] +/, '');
  if (/^\s*\[mcp_servers\b/m.test(text)) return fromDocument(tomlDocument(text));
  if (/^(?:\/[/*][\s/*]|[{[]|["“][^"”]*["”]\s*:)/.test(text)) return fromJson(text);
  return fromTyped(fromWords(shellWords(text)));
}

function fromTyped(typed: Typed): Draft[] {
  if ('json' in typed) return fromJson(typed.json.replaceAll('${$}{', '${'), typed.name);
  return [toDraft(typed.name, POSTERN, typed.entry)];
}

function fromJson(text: string, name?: string): Draft[] {
  const whole = jsoncDocument(text.replace(/,$/, ''));
  const isFragment = typeof whole.get([]) === 'string';
  return fromDocument(isFragment ? jsoncDocument(`{${text}\n}`) : whole, name);
}

function fromDocument(document: ConfigDocument, name?: string): Draft[] {
  const [error] = document.errors;
  if (error) throw new PosternError('usage', `Line ${error.line}: ${error.message}`, 'Correct it, then try again.');
  const root = document.get([]);
  const twice = repeatedKeyIn({ ...document, value: root });
  if (twice)
    throw new PosternError('usage', `Line ${twice.line}: ${twice.message}`, 'Remove or rename one of the two.');
  if (looksLikeEntry(root)) {
    const named = name ?? (typeof root.name === 'string' ? root.name : undefined);
    return [toDraft(named, likeliest(DIALECTS, [root]), root, root.inputs)];
  }
  const { dialect, path } = recognize(document);
  const servers = document.get(path);
  const inputs = document.get([...path.slice(0, -1), 'inputs']);
  const entries = Object.entries(isObject(servers) ? servers : {}).filter(([, entry]) => looksLikeEntry(entry));
  if (entries.length === 0) {
    throw new PosternError('usage', 'There is no server in it.', 'A server has a "command" (a string) or a "url".');
  }
  return entries.map(([key, entry]) => toDraft(key, dialect, entry as JsonObject, inputs));
}

function checked(raw: JsonObject): Entry {
  const refuse = (_key: unknown, message: string): never => {
    throw new PosternError('usage', message, 'Correct it, then try again.');
  };
  const entry = checkEntry(raw, { problem: refuse, warning: () => undefined });
  const { url, command = '', args = [] } = entry;
  const fault = url && !url.includes('${') && urlFault(url.replace(/[<> ]/g, ''), /^(?:tcp|unix):/i.test(url));
  if (fault) refuse('url', fault);
  // Some hosts take a whole command line here, so READMEs give one.
  if (!/^[^\s\\/]+\s+\S/.test(command) || command.startsWith('${')) return entry;
  const [program, ...rest] = shellWords(command);
  return { ...entry, command: program, args: [...rest, ...args] };
}

function guessName({ url, command = '', args = [], ...rest }: Entry): string {
  if (url) {
    const labels = /^\w+:\/\/(?:[^/@]*@)?([^/:?]*)/.exec(url)?.[1]?.split('.') ?? [];
    return labels.length > 1 && !/^\d+$/.test(labels.at(-1) ?? '') ? (labels.at(-2) ?? 'server') : 'local';
  }
  const secrets = findSecrets({ ...rest, args }).map(({ value }) => value);
  const words = [command, ...args].filter(
    (word, index, all) =>
      !/^(?:-|\/c$|(?:run|dlx|exec|tool|x)$)|=|\$\{(?:env|input)/.test(word) &&
      !/^(?:-[evp]|--(?:env|volume|mount|name|network|from|with|python|directory))$/.test(all[index - 1] ?? '') &&
      !isRunner(word.split(/[\\/]/).at(-1) ?? '') &&
      !secrets.some((secret) => word.includes(secret)),
  );
  const parts = (words[0] ?? '').split(/[\\/]/).map((part) =>
    part
      .replace(/^@|[@:].*$|\.(?:[cm]?[jt]s|py|exe|jar|sh)$/g, '')
      .split(/[-_]/)
      .filter((piece) => !/^(?:mcp|server|index|main|cli|dist|build|src|bin|\.*|\$\{.*)$/i.test(piece))
      .join('-'),
  );
  return parts.findLast(Boolean) ?? 'server';
}
