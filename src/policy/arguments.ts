import { existsSync } from 'node:fs';
import { PosternError } from '../base/errors.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { type Steps, tiresOf } from '../base/steps.ts';
import { patchPaths } from '../base/patch/parse.ts';
import { wordsIn } from '../base/text.ts';
import { MAX_PATH_LENGTH, type Locate, type Location } from './locate.ts';
import { isSensitiveName } from './sensitiveFiles.ts';

/** A string somewhere in a call's arguments. */
export interface ArgumentText {
  /** Its keys from the top, joined by dots. List positions are left out, as in a rule. */
  argument: string;
  /** The last word of its own key, in lower case: `path` for `repoPath`. */
  word: string;
  text: string;
}

export interface NamedPath extends Location {
  argument: string;
  text: string;
}

const PATH_WORD = /^((file|dir|folder)?(path|name)s?(?<!^names?)|files?|dirs?|director(y|ies)|folders?|cwd|workdir)$/;
const MAYBE_PATH_WORD = /^(sources?|src|destination|dest|dst|targets?|from|to|input|output|root|location|repo)$/;
const DESTINATION_WORD = /^(destination|dest|dst|target|to)$/;
const BARE_NAME = /^[^@:\n]{1,255}$/;
const PROSE_WORD = /^(contents?|text|body|message|string|str|pattern|query|description|prompt|title|regex|sql)$/;
const PATCH_WORD = /^(patch|patches|diff|input)$/;
/** What a call is to keep away from, as in `excludePatterns: ['.env']`. */
const EXCLUDING = /(?:^|\.)(?:exclud|ignor)[^.]*$/i;
/** Reads like a secret file, but is more often a name in code or in a database. */
const IDENTIFIER = /^(?:credentials|(?:[\w$]+\.)+(?:env|key))$/i;
const MAX_PATHS = 10_000;
/** The work of looking a path up on the disk, in characters read. */
const LOOKING_UP = 4096;
/** The rest of a command line, where a tool takes it apart from the program. */
export const OPERANDS_WORD = /^(args|argv|arguments)$/;
export const COMMAND_WORD = /^(commands?|cmd|script|shell|code|sql|statement|query)$/;

export function textsOf(args: JsonObject): ArgumentText[] {
  const texts: ArgumentText[] = [];
  const visit = (value: unknown, argument: string, word: string): void => {
    if (typeof value === 'string') texts.push({ argument, word, text: value });
    else if (Array.isArray(value)) for (const item of value) visit(item, argument, word);
    else if (isObject(value)) {
      for (const key of Object.keys(value)) {
        // Some tools take a map from file name to content.
        if (argument && PATH_WORD.test(word) && /[./\\]/.test(key)) texts.push({ argument, word, text: key });
        visit(value[key], argument ? `${argument}.${key}` : key, /[./\\]/.test(key) ? 'content' : lastWord(key));
      }
    }
  };
  visit(args, '', '');
  return texts;
}

/** What an argument is for, as far as its name alone tells. */
export function roleOf(key: string): 'path' | 'command' | 'source' | 'destination' | undefined {
  const word = lastWord(key);
  if (PATH_WORD.test(word) || (PATCH_WORD.test(word) && word !== 'input')) return 'path';
  if (COMMAND_WORD.test(word)) return 'command';
  if (DESTINATION_WORD.test(word)) return 'destination';
  return /^(sources?|src)$/.test(word) ? 'source' : undefined;
}

function lastWord(key: string): string {
  const words = wordsIn(key.slice(-64));
  const last = words.at(-1) ?? '';
  return /^names?$/.test(last) && /^(file|dir|folder)$/.test(words.at(-2) ?? '') ? 'filename' : last;
}

/** The files that a call's arguments name, told by the name of the argument or by the shape of its value. */
export function* namedPaths(texts: ArgumentText[], locate: Locate): Steps<NamedPath[]> {
  const paths: NamedPath[] = [];
  const exists = (text: string): boolean => locate(text).existing.length > 0;
  // Beside a path, a destination is a file too, even with a bare name where nothing is yet.
  const destinations: ArgumentText[] = [];
  for (const item of texts) {
    const found = pathsIn(item, exists);
    if (found.length === 0 && DESTINATION_WORD.test(item.word) && BARE_NAME.test(item.text)) destinations.push(item);
    for (const text of found) {
      if (paths.push({ argument: item.argument, text, ...locate(text) }) > MAX_PATHS) {
        throw new PosternError(
          'limit_exceeded',
          'The arguments name more than 10,000 files.',
          'Send less in one call.',
        );
      }
      if (tiresOf(LOOKING_UP)) yield;
    }
    if (tiresOf(MAYBE_PATH_WORD.test(item.word) ? LOOKING_UP : 64)) yield;
  }
  const [destination] = destinations;
  if (destination && destinations.length === 1 && paths.length > 0) {
    paths.push({ argument: destination.argument, text: destination.text, ...locate(destination.text) });
  }
  return paths;
}

function pathsIn({ argument, word, text }: ArgumentText, exists: (text: string) => boolean): string[] {
  if (text.includes('\n') && PATCH_WORD.test(word)) return patchPaths(text);
  if (text === '' || /^(?!file:)[a-z][a-z\d+.-]+:\/\/(?!.*\.\.)/i.test(text)) return [];
  if (PATH_WORD.test(word)) return [text];
  if (PROSE_WORD.test(word) || text.length > MAX_PATH_LENGTH || text.includes('\n')) return [];
  if (/^(file:|~[/\\]|[a-z]:[/\\]|\\\\)|(^|[/\\])\.\.([/\\]|$)/i.test(text)) return [text];
  if (isSensitiveName(text) && !EXCLUDING.test(argument.slice(-64)) && (!IDENTIFIER.test(text) || exists(text))) {
    return [text];
  }
  // `/v1/users` is a route, and `/etc/hosts` a file.
  if (text.startsWith('/')) return MAYBE_PATH_WORD.test(word) || existsSync(/^\/+[^/]*/.exec(text)![0]) ? [text] : [];
  return MAYBE_PATH_WORD.test(word) && ((/[./\\]/.test(text) && !text.includes('@')) || exists(text)) ? [text] : [];
}
