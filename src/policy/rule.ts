import { compileCondition, type CallTest } from './conditions.ts';
import { textGlob, type TextMatcher } from './globs.ts';
import type { Condition, Rule, RuleView } from './types.ts';

export interface CompiledRule {
  view: RuleView;
  /** Whether it is about this caller and tool, whatever the arguments. */
  covers(caller: string, server: string, tool: string): boolean;
  matches: CallTest;
}

export async function compileRule(view: RuleView): Promise<CompiledRule> {
  const { rule } = view;
  const name = (glob: string | undefined): TextMatcher => (glob === undefined ? () => true : textGlob(glob));
  const [caller, server, tool] = [name(rule.caller), name(rule.server), name(rule.tool)];
  const conditions = await Promise.all(
    Object.entries(rule.args ?? {}).map(([argument, condition]) =>
      compileCondition(argument, condition, rule.action === 'allow'),
    ),
  );
  const covers: CompiledRule['covers'] = (callerName, serverName, toolName) =>
    tool(toolName) && server(serverName) && caller(callerName);
  return {
    view,
    covers,
    matches: (call) => covers(call.caller.name, call.server, call.tool.name) && conditions.every((test) => test(call)),
  };
}

/** A rule in plain words. */
export function describeRule({ action, server, tool, caller, args }: Rule): string {
  const verb = { allow: 'Allow', ask: 'Ask before', deny: 'Deny' }[action];
  const conditions = Object.entries(args ?? {}).flatMap(([name, condition]) => describeCondition(name, condition));
  return [
    `${verb} ${tool ?? 'any tool'}`,
    server !== undefined && `on ${server}`,
    caller !== undefined && `for ${caller}`,
    conditions.length > 0 && `when ${conditions.join(' and ')}`,
  ]
    .filter(Boolean)
    .join(' ');
}

function describeCondition(name: string, condition: Condition): string[] {
  return [
    condition.within !== undefined && `${name} is within ${condition.within}`,
    condition.glob !== undefined && `${name} matches ${condition.glob}`,
    'equals' in condition && `${name} is ${JSON.stringify(condition.equals)}`,
    condition.schema !== undefined && `${name} fits a schema`,
  ].filter((part) => part !== false);
}
