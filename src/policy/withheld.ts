// A search names no path, or one above a denied folder, so no rule stops it. The built-in server is told the rules'
// conditions on paths, and leaves out each file that the same call could not have named.
import type { NamedPath } from './arguments.ts';
import { ALL_PATHS, compileCondition, type CallTest } from './conditions.ts';
import type { CallFacts, ConditionFacts } from './facts.ts';
import { locator, type Locate } from './locate.ts';
import type { CompiledRule } from './rule.ts';
import type { Condition } from './types.ts';

/** In the `_meta` of a call to the built-in server. */
export const WITHHELD_META = 'postern/withheld';
/** The argument that says where a search starts. */
const SCOPE = 'path';

export interface Withheld {
  places: ConditionFacts['places'];
  /** For each rule, its conditions by argument. */
  rules: Array<Array<[string, Condition]>>;
}

/** A rule that the call meets as it stands has had its say: it refused the call, or the user was asked. */
export function withheldFrom(call: CallFacts, rules: CompiledRule[]): Withheld | undefined {
  const pending = rules.flatMap(({ view: { rule }, matches, matchesApartFrom }) => {
    if (rule.action === 'allow' || !matchesApartFrom([ALL_PATHS, SCOPE], call) || matches(call)) return [];
    const onPaths = Object.entries(rule.args ?? {}).filter(([name]) => name === ALL_PATHS || name === SCOPE);
    return onPaths.some(([, { schema }]) => schema !== undefined) ? [] : [onPaths];
  });
  const { folders, userHome } = call.places;
  return pending.length > 0 ? { places: { folders, userHome }, rules: pending } : undefined;
}

/** Tells whether a file is withheld, by its real path and by its path in the workspace. */
export async function withholding({ places, rules }: Withheld): Promise<(file: string, text: string) => boolean> {
  const compile = (conditions: Array<[string, Condition]>): Promise<CallTest[]> =>
    Promise.all(conditions.map(([name, condition]) => compileCondition(name, condition, false)));
  const tests = await Promise.all(rules.map(compile));
  const onDisk = locator(() => places.folders, places.userHome);
  let named: NamedPath;
  const locate: Locate = (text) => (text === named.text ? named : onDisk(text));
  return (file, text) => {
    // A search follows no link, so the disk has nothing to add about the file.
    named = { argument: SCOPE, text, real: [file], written: [], existing: [file] };
    const facts: ConditionFacts = { args: { [SCOPE]: text }, paths: [named], locate, places };
    return tests.some((conditions) => conditions.every((test) => test(facts)));
  };
}
