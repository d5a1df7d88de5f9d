import { isWithin } from '../../base/realPath.ts';
import { publicName } from '../../gateway/names.ts';
import type { ApprovalAnswer, ApprovalRequest } from '../../host/types.ts';
import { textGlob } from '../../policy/globs.ts';
import { toolRisk } from '../../policy/risk.ts';

/**
 * Answers for the absent user. It says yes only where all that asks is that the tool may write, and the user has named
 * the tool in `allowed`. Whatever else the gate finds, such as an ask rule or a path outside the copy, is a no.
 */
export function answerUnattended(request: ApprovalRequest, copy: string, allowed: string[]): ApprovalAnswer {
  const { server, tool, rule, risks, paths } = request;
  const onlyWrites = !rule && toolRisk(tool) !== 'read' && risks.length === 1;
  if (!onlyWrites || !paths.every((path) => isWithin(path, copy))) {
    const why = rule ? `The rule "${rule.summary}" asks.` : risks.join(' ');
    return { choice: 'deny', message: `Nobody is there to approve this in an evaluation. ${why}` };
  }
  const name = publicName(server, tool.name);
  if (allowed.some((glob) => textGlob(glob)(name))) return { choice: 'once', flag: true };
  return { choice: 'deny', message: `It may act outside the copy, and the evaluation has no --allow ${name}.` };
}
