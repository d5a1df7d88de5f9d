import { PosternError } from '../base/errors.ts';
import type { DecidedBy } from '../records/types.ts';
import type { Judgement } from './judge.ts';

/** How a call was settled. With `refusal` it must not be sent. */
export interface Verdict {
  judgement: Judgement;
  by: DecidedBy;
  why: string;
  refusal?: PosternError;
}

/** The verdict on a call that policy allows or denies by itself. */
export function verdictOf(judgement: Judgement): Verdict {
  const { action, rule, why, planned } = judgement.decision;
  if (judgement.policyUnreadable) {
    const refusal = new PosternError('policy_unreadable', why, 'No call is allowed until the user fixes that file.');
    return { judgement, by: 'host', why, refusal };
  }
  const by = planned ? 'plan' : !rule ? 'risk' : rule.origin === 'window' ? 'grant' : 'rule';
  if (action === 'allow') return { judgement, by, why };
  const suggestion = 'Do not retry this call. Only the user can change the rule.';
  return { judgement, by, why, refusal: new PosternError('denied', `Denied by policy. ${why}`, suggestion) };
}

/**
 * The refusal for an allowed call that has waited, if the user or the server has since taken back what allowed it.
 * A plan that has only run out has not: the call was counted in it.
 */
export function takenBack({ by, judgement: before }: Verdict, now: Judgement): Verdict | undefined {
  const { action, avoidable, why } = now.decision;
  if (action === 'deny') return verdictOf(now);
  const lapsed =
    by === 'plan'
      ? !avoidable || before.plan?.view.end?.why === 'revoked'
      : before.decision.action === 'allow' || (now.facts.changed && !before.facts.changed);
  if (action === 'allow' || !lapsed) return undefined;
  const message = `The call waited for its turn, and what allowed it has changed or ended since. ${why}`;
  const refusal = new PosternError(
    'approval_required',
    message,
    'It did not run. Make it again if it is still needed.',
  );
  return { judgement: now, by: 'host', why: message, refusal };
}

export function changedAfterYes(judgement: Judgement): Verdict {
  const why = 'The call, its tool or a file that it names changed after --yes had answered for it.';
  const refusal = new PosternError('approval_required', why, 'It did not run. Make it again if it is still needed.');
  return { judgement, by: 'host', why, refusal };
}

export function denial(judgement: Judgement, message: string | undefined): Verdict {
  const denied = message ? `The user denied the call, saying: ${message}` : 'The user denied the call.';
  // The agent and the plan's report both need to know why a plan did not cover it.
  const why = judgement.plan ? `${judgement.decision.why} ${denied}` : denied;
  const suggestion = message ? "Follow the user's message." : 'Do not retry it. Ask the user how to go on.';
  return { judgement, by: 'user', why, refusal: new PosternError('denied', why, suggestion) };
}
