import type { CallFacts } from './facts.ts';
import { departures, plannedTool, type PlanScope } from './plan.ts';
import { bindingRisksOf, leaksOf, risksOf } from './risk.ts';
import type { CompiledRule } from './rule.ts';
import type { Action, RuleView } from './types.ts';

export interface Policy {
  rules: CompiledRule[];
  /** Why a policy file can't be used. While it is set, nothing is allowed. */
  unreadable?: string;
}

export interface Decision {
  action: Action;
  why: string;
  /** The rule or grant that made the decision. */
  rule?: RuleView;
  /** For `allow`: the plan allows the call, which uses up one of its calls. */
  planned?: boolean;
  /** For `ask`: what the user should weigh. */
  risks: string[];
  /** For `ask`: whether an allow rule could spare the question next time. */
  avoidable: boolean;
}

/**
 * Deny beats ask beats allow, in any order; with no rule, the call's risk decides. A plan in force takes the place of
 * the allow rules: what keeps to it runs, and what leaves it asks. A harmless read needs no plan.
 */
export function decide(call: CallFacts, policy: Policy, plan?: PlanScope): Decision {
  if (policy.unreadable) return { action: 'deny', why: policy.unreadable, risks: [], avoidable: false };
  const first = (action: Action): RuleView | undefined =>
    policy.rules.find((rule) => rule.view.rule.action === action && rule.matches(call))?.view;

  const denying = first('deny');
  if (denying) return { action: 'deny', why: cite(denying), rule: denying, risks: [], avoidable: false };

  const binding = bindingRisksOf(call);
  const asking = first('ask');
  if (asking || binding.length > 0) {
    const risks = [...binding, ...risksOf(call)];
    return { action: 'ask', why: asking ? cite(asking) : binding.join(' '), rule: asking, risks, avoidable: false };
  }

  const allowing = first('allow');
  const planned = plan && !plan.over ? decideInPlan(call, plan, allowing) : undefined;
  if (planned) return planned;
  if (allowing) return { action: 'allow', why: cite(allowing), rule: allowing, risks: [], avoidable: false };

  const risks = risksOf(call);
  if (risks.length === 0)
    return { action: 'allow', why: 'A read-only tool of a trusted server.', risks, avoidable: false };
  if (plan?.over && plannedTool(plan, call)) risks.unshift(plan.over);
  return { action: 'ask', why: risks.join(' '), risks, avoidable: true };
}

function decideInPlan(call: CallFacts, plan: PlanScope, allowing: RuleView | undefined): Decision | undefined {
  const risks = risksOf(call);
  if (risks.length === 0) return undefined;
  const outside = departures(plan, call);
  if (outside.length > 0)
    return { action: 'ask', why: outside.join(' '), risks: [...outside, ...risks], avoidable: false };
  const leaks = leaksOf(call);
  if (leaks.length > 0 && !allowing) {
    const why = `${leaks.join(' ')} No plan covers that.`;
    return { action: 'ask', why, risks: [...leaks, 'No plan covers that.'], avoidable: true };
  }
  const why = `Plan ${plan.id}.${leaks.length > 0 ? ` ${cite(allowing!)}` : ''}`;
  return { action: 'allow', why, planned: true, risks: [], avoidable: false };
}

/** The tools of a server for which no arguments could get a call past the rules. It reads the rules once, for all. */
export function alwaysDenied(policy: Policy, caller: string, server: string): (tool: string) => boolean {
  const denials = policy.rules.filter(
    ({ view: { rule }, reaches }) =>
      rule.action === 'deny' && reaches(caller, server) && Object.keys(rule.args ?? {}).length === 0,
  );
  return (tool) => denials.some(({ covers }) => covers(caller, server, tool));
}

function cite({ summary, file, line }: RuleView): string {
  return file ? `Rule "${summary}" (${file}:${line}).` : `Grant "${summary}", until the window closes.`;
}
