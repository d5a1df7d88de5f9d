import type { PlanView } from '../../host/plans/types.ts';
import { describeLimits, describePath } from '../../host/plans/words.ts';
import { dateAndTime, type Row, Tooltip } from '../rows.ts';

export type PlanRow = Row & { planId: string };

/** The plans in force, as a group in the Rules view. */
export function planRows(plans: PlanView[]): Row[] {
  if (plans.length === 0) return [];
  const children = (): Row[] => plans.map(planRow);
  return [{ label: 'Plans', icon: 'checklist', description: String(plans.length), expanded: true, children }];
}

function planRow(plan: PlanView): PlanRow {
  const { id, goal, caller, tools, paths, approvedAt } = plan;
  return {
    planId: id,
    label: goal,
    description: caller,
    icon: 'pass',
    color: 'testing.iconPassed',
    context: 'plan',
    command: ['postern.showPlan', id],
    tooltip: () =>
      new Tooltip()
        .title(goal, caller)
        .text(`At most ${describeLimits(plan)}, from ${dateAndTime(approvedAt)}.`)
        .code(tools.join('\n'))
        .text(paths.length > 0 ? `Paths: ${paths.map(describePath).join(', ')}` : 'No paths.'),
  };
}
