import { dirname } from 'node:path';
import { isFolder, isWithin } from '../base/realPath.ts';
import { isSecretFile } from '../base/secretFiles.ts';
import { COMMAND_WORD, OPERANDS_WORD } from './arguments.ts';
import { ALL_PATHS } from './conditions.ts';
import type { CallFacts } from './facts.ts';
import { literalGlob } from './globs.ts';
import { compileRule, describeRule } from './rule.ts';
import type { Condition, Rule } from './types.ts';

export interface Offer {
  rule: Rule;
  summary: string;
}

// Nobody could read a longer rule before agreeing to it.
const MAX_COMMAND_IN_A_RULE = 500;
const MAX_CONDITIONS = 20;
const MAX_SUMMARY = 2000;

/** The allow rules that would cover this call, narrowest first. None of them holds a secret. */
export async function offersFor(call: CallFacts): Promise<Offer[]> {
  const base: Rule = {
    action: 'allow',
    server: literalGlob(call.server),
    tool: literalGlob(call.tool.name),
    caller: literalGlob(call.caller.name),
  };
  const fixed = call.secret ? [] : textConditions(call);
  const offers = new Map<string, Offer>();
  for (const conditions of [
    [...pathConditions(call, false), ...fixed],
    [...pathConditions(call, true), ...fixed],
    [],
  ]) {
    if (conditions.length > MAX_CONDITIONS || conditions.some(([name]) => name === ALL_PATHS)) continue;
    const rule = conditions.length > 0 ? { ...base, args: Object.fromEntries(conditions) } : base;
    const summary = describeRule(rule);
    if (rule.args && summary.length > MAX_SUMMARY) continue;
    const compiled = await compileRule({ id: '', rule, summary, origin: 'window' });
    if (compiled.matches(call)) {
      offers.set(summary, { rule, summary: rule.args ? summary : `${summary}, with any arguments` });
    }
  }
  return [...offers.values()];
}

/** The same command, and the same site. */
function textConditions({ texts, args }: CallFacts): Array<[string, Condition]> {
  const runs = texts.some(({ word }) => COMMAND_WORD.test(word));
  const lastOfEach = new Map(texts.map((item) => [item.argument, item]));
  return [...lastOfEach.values()].flatMap(({ argument, word, text }): Array<[string, Condition]> => {
    if (COMMAND_WORD.test(word) || (runs && OPERANDS_WORD.test(word))) {
      // A command in a list of words is the whole list.
      const value = Object.hasOwn(args, argument) ? args[argument] : text;
      return JSON.stringify(value).length <= MAX_COMMAND_IN_A_RULE ? [[argument, { equals: value }]] : [];
    }
    if (!/^https?:\/\//.test(text) || !URL.canParse(text) || !/^ur[li]s?$/.test(word)) return [];
    const { origin } = new URL(text);
    return [[argument, { glob: `${literalGlob(origin)}${text === origin ? '{,/*}' : '/*'}` }]];
  });
}

/** The folder that each path argument is in, or with `wide` its workspace folder. Elsewhere, that one path. */
function pathConditions({ paths, places }: CallFacts, wide: boolean): Array<[string, Condition]> {
  const readings = new Map<string, string[]>();
  for (const { argument, real } of paths) {
    if (!readings.get(argument)?.push(...real)) readings.set(argument, [...real]);
  }
  return [...readings].map(([argument, real]) => {
    const first = real[0]!;
    const workspace = places.folders.find((folder) => real.every((path) => isWithin(path, folder)));
    if (real.length === 1 && (!workspace || isSecretFile(first))) return [argument, { equals: first }];
    if (wide && workspace) return [argument, { within: workspace }];
    let folder = isFolder(first) ? first : dirname(first);
    while (folder !== dirname(folder) && !real.every((path) => isWithin(path, folder))) folder = dirname(folder);
    return [argument, { within: folder }];
  });
}
