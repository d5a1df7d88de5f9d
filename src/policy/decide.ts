import type { CallFacts } from './facts.ts';
import { bindingRisksOf, risksOf } from './risk.ts';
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
  /** For `ask`: what the user should weigh. */
  risks: string[];
  /** For `ask`: whether an allow rule could spare the question next time. */
  avoidable: boolean;
}

/** Deny beats ask beats allow, in any order; with no rule, the call's risk decides. */
export function decide(call: CallFacts, policy: Policy): Decision {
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
  if (allowing) return { action: 'allow', why: cite(allowing), rule: allowing, risks: [], avoidable: false };

  const risks = risksOf(call);
  return risks.length > 0
    ? { action: 'ask', why: risks.join(' '), risks, avoidable: true }
    : { action: 'allow', why: 'A read-only tool of a trusted server.', risks, avoidable: false };
}

/** Whether no arguments could get a call of this tool past the rules. */
export function alwaysDenied(policy: Policy, caller: string, server: string, tool: string): boolean {
  return policy.rules.some(
    (rule) =>
      rule.view.rule.action === 'deny' &&
      Object.keys(rule.view.rule.args ?? {}).length === 0 &&
      rule.covers(caller, server, tool),
  );
}

function cite({ summary, file, line }: RuleView): string {
  return file ? `Rule "${summary}" (${file}:${line}).` : `Grant "${summary}", until the window closes.`;
}
