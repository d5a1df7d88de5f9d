import { messageOf, PosternError } from '../base/errors.ts';
import { isObject, textOf, type JsonObject } from '../base/json.ts';
import { parseJsonc } from '../config/jsonc.ts';
import { repeatedKeyIn } from '../config/jsoncFaults.ts';
import { takeArguments } from '../host/arguments.ts';
import type { CommandContext } from './command.ts';
import { readAtFile } from './fileOption.ts';

/** A longer text comes from a program, which gives no key twice. */
const MAX_TYPED_LENGTH = 64 * 1024;

/** The value of an option that takes JSON, `@FILE`, or `@-` for standard input. */
export async function jsonOption({ values, signal }: CommandContext, name: string): Promise<unknown> {
  const option = values[name];
  if (typeof option !== 'string') return {};
  const file = option.startsWith('@') ? option.slice(1) : undefined;
  return parse(file === undefined ? option : await read(file, signal), file ?? `--${name}`, name);
}

export async function argumentsOf(context: CommandContext): Promise<JsonObject> {
  const value = await jsonOption(context, 'args');
  if (isObject(value)) return value;
  throw new PosternError(
    'invalid_arguments',
    'The arguments must be a JSON object.',
    `Write --args '{"name": "value"}'.`,
  );
}

/** A prompt's arguments are all text, and `null` leaves one out. */
export async function promptArgumentsOf(context: CommandContext): Promise<Record<string, string>> {
  const given = Object.entries(takeArguments(await argumentsOf(context))).filter(([, value]) => value !== null);
  return Object.fromEntries(given.map(([key, value]) => [key, textOf(value)]));
}

async function read(file: string, signal: AbortSignal): Promise<string> {
  try {
    return await readAtFile(file, signal);
  } catch (error) {
    if (error instanceof PosternError) throw error;
    throw new PosternError(
      'usage',
      `Can't read ${file}: ${messageOf(error)}`,
      'Name a JSON file that is saved as UTF-8.',
    );
  }
}

function parse(text: string, source: string, option: string): unknown {
  if (text.trim() === '')
    throw new PosternError('invalid_arguments', `${source} is empty.`, 'For no values, write {}.');
  if (text.length > MAX_TYPED_LENGTH) {
    try {
      return JSON.parse(text);
    } catch {
      // The slower reader takes comments and trailing commas, and says on which line a fault is.
    }
  }
  const parsed = parseJsonc(text);
  const [error] = parsed.errors;
  if (error) {
    throw new PosternError(
      'invalid_arguments',
      `${source} is not valid JSON, on line ${error.line}: ${error.message}`,
      `Check your shell's quoting, as in --${option} '{"name": "value"}', or use --${option} @FILE.`,
    );
  }
  const twice = repeatedKeyIn(parsed);
  if (!twice) return parsed.value;
  throw new PosternError(
    'invalid_arguments',
    `${source}, line ${twice.line}: ${twice.message}`,
    'Remove one of the two.',
  );
}
