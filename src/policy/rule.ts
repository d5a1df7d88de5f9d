import type { FieldError } from '../base/errors.ts';
import { ALL_PATHS, compileCondition, misfitsOf } from './conditions.ts';
import type { CallFacts } from './facts.ts';
import { textGlob, type TextMatcher } from './globs.ts';
import { SchemaShelf } from './schemaShelf.ts';
import type { Condition, Rule, RuleView } from './types.ts';

export interface CompiledRule {
  view: RuleView;
  /** Whether it is about this caller and tool, whatever the arguments. */
  covers: (caller: string, server: string, tool: string) => boolean;
  /** Whether it is about this caller and any tool of this server. */
  reaches: (caller: string, server: string) => boolean;
  matches: (call: CallFacts) => boolean;
  /** As `matches`, whatever these arguments hold. */
  matchesApartFrom: (names: string[], call: CallFacts) => boolean;
  /** For a call that meets all of the rule but its schemas: what breaks them. */
  misfits: (call: CallFacts) => FieldError[];
}

export async function compileRule(view: RuleView, schemas = new SchemaShelf([])): Promise<CompiledRule> {
  const { rule } = view;
  const loosens = rule.action === 'allow';
  const conditions = await Promise.all(
    Object.entries(rule.args ?? {}).map(async ([argument, { schema, ...rest }]) => {
      const validate = schema === undefined ? undefined : await schemas.compile(schema);
      return { argument, validate, test: await compileCondition(argument, rest, loosens, validate) };
    }),
  );
  const { covers, reaches } = coverageOf(rule, loosens);
  const isAbout = (call: CallFacts): boolean => covers(call.caller.name, call.server, call.tool.name);
  const matchesApartFrom: CompiledRule['matchesApartFrom'] = (names, call) =>
    isAbout(call) && conditions.every(({ argument, test }) => names.includes(argument) || test(call));
  return {
    view,
    covers,
    reaches,
    matches: (call) => matchesApartFrom([], call),
    matchesApartFrom,
    misfits: (call) =>
      isAbout(call) && conditions.every(({ test, validate }) => validate ?? test(call))
        ? conditions.flatMap(({ argument, validate }) => (validate ? misfitsOf(argument, validate, call) : []))
        : [],
  };
}

type Scope = Pick<Rule, 'server' | 'tool' | 'caller'>;

export function coverageOf(scope: Scope, loosens: boolean): Pick<CompiledRule, 'covers' | 'reaches'> {
  const name = (glob: string | undefined): TextMatcher => (glob === undefined ? () => true : textGlob(glob));
  const [caller, server, tool] = [name(scope.caller), name(scope.server), name(scope.tool)];
  const reaches: CompiledRule['reaches'] = (callerName, serverName) => server(serverName) && caller(callerName);
  // Agents and plans show a tool as SERVER__TOOL, and a deny that was copied from there must hold.
  const mayBeJoined = !loosens && scope.tool?.includes('__') === true;
  const covers: CompiledRule['covers'] = (callerName, serverName, toolName) =>
    (tool(toolName) || (mayBeJoined && tool(`${serverName}__${toolName}`))) && reaches(callerName, serverName);
  return { reaches, covers };
}

export function describeScope({ server, tool = 'any tool', caller }: Scope): string {
  return [tool, server !== undefined && `on ${server}`, caller !== undefined && `for ${caller}`]
    .filter(Boolean)
    .join(' ');
}

/** A rule in plain words. */
export function describeRule({ action, args, ...scope }: Rule): string {
  const verb = { allow: 'Allow', ask: 'Ask before', deny: 'Deny' }[action];
  const conditions = Object.entries(args ?? {}).flatMap(([name, condition]) =>
    describeCondition(name === ALL_PATHS ? (action === 'allow' ? 'every path' : 'any path') : name, condition),
  );
  return `${verb} ${describeScope(scope)}${conditions.length > 0 ? ` when ${conditions.join(' and ')}` : ''}`;
}

function describeCondition(name: string, condition: Condition): string[] {
  return [
    condition.within !== undefined && `${name} is within ${condition.within}`,
    condition.glob !== undefined && `${name} matches ${condition.glob}`,
    'equals' in condition && `${name} is ${JSON.stringify(condition.equals)}`,
    condition.schema !== undefined &&
      `${name} fits ${typeof condition.schema === 'string' ? condition.schema : 'a schema'}`,
  ].filter((part) => part !== false);
}
