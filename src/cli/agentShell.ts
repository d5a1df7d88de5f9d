import { PosternError } from '../base/errors.ts';
import { isPlainChange } from '../host/question.ts';
import type { Shell } from '../host/types.ts';
import { terminalShell } from './shell.ts';

/**
 * The shell for `postern agent`. `--yes` is said before the model has chosen anything, so it answers one ask and no
 * more, and only one that carries no warning: a plan, or a single change.
 */
export function agentShell(yes: boolean): Shell {
  const shell = terminalShell();
  let unspent = yes;
  const spend = (plain: boolean): boolean => {
    if (!unspent || !plain) return false;
    unspent = false;
    return true;
  };
  const nobody = (what: 'call' | 'plan'): never => {
    const why = !yes ? '' : unspent ? ' --yes answers no ask that has a warning.' : ' --yes has had its one use.';
    throw new PosternError(
      'approval_required',
      `This ${what} needs the user's approval, and nobody is there to give it.${why}`,
      what === 'plan'
        ? 'Go on without a new plan: reads, and calls that a rule allows, still run.'
        : 'The user can run the task in a terminal, approve one plan with --yes, or add an allow rule.',
    );
  };
  return {
    ...shell,
    async approve(request, signal) {
      if (spend(isPlainChange(request))) return { choice: 'once', flag: true };
      return shell.approve?.(request, signal) ?? nobody('call');
    },
    async approvePlan(request, signal) {
      const plain = [request, ...request.tools].every(({ warnings }) => warnings.length === 0);
      if (spend(plain)) return { choice: 'approve', flag: true };
      return shell.approvePlan?.(request, signal) ?? nobody('plan');
    },
  };
}
