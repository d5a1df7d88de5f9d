import { isWithin, realPath } from '../../base/realPath.ts';
import { publicName } from '../../gateway/names.ts';
import type { PlanAnswer, PlanRequest } from '../../host/plans/types.ts';
import { isPlainChange } from '../../host/question.ts';
import type { ApprovalAnswer, ApprovalRequest, Shell } from '../../host/types.ts';
import { textGlob } from '../../policy/globs.ts';
import { startsOf } from '../../policy/planPaths.ts';

/** Answers for the absent user, who lets the tools that match `allowed` write in the copy, and nothing more. */
export function unattendedShell(copy: string, allowed: string[]): Shell {
  const matchers = allowed.map(textGlob);
  const refusalOf = (name: string): string | undefined =>
    matchers.some((matches) => matches(name))
      ? undefined
      : `${name} may act outside the copy, and the evaluation has no --allow ${name}.`;
  const isInside = (path: string): boolean => isWithin(realPath(path), copy);

  const answerCall = (request: ApprovalRequest): ApprovalAnswer => {
    const { server, tool, rule, risks, paths } = request;
    const onlyWrites = isPlainChange(request) && paths.every(isInside);
    const message = onlyWrites
      ? refusalOf(publicName(server, tool.name))
      : `Nobody is there to approve this in an evaluation. ${rule ? `The rule "${rule.summary}" asks.` : risks.join(' ')}`;
    return message ? { choice: 'deny', message } : { choice: 'once', flag: true };
  };

  // Calls inside a plan don't ask, so a plan is held to the same bounds.
  const answerPlan = ({ proposal, tools }: PlanRequest): PlanAnswer => {
    const outside = proposal.paths.filter((path) => !startsOf(path, { folders: [copy] }).every(isInside));
    const objections = [
      ...tools.flatMap(({ name, reach }) => (reach === 'read' ? [] : (refusalOf(name) ?? []))),
      ...outside.map((path) => `${path} is outside the workspace.`),
    ];
    if (objections.length === 0) return { choice: 'approve', flag: true };
    return { choice: 'counter', message: `Leave this out: ${objections.join(' ')}` };
  };

  return { approve: async (request) => answerCall(request), approvePlan: async (request) => answerPlan(request) };
}
