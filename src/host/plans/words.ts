import { count, oneLine } from '../../base/text.ts';
import type { CallRecord } from '../../records/types.ts';
import type { PlanEnd, PlanReport, PlanStep, PlanTerms, PlanView } from './types.ts';

// What the editor and the terminal both say of a plan.

export const ENDS: Record<PlanEnd, string> = {
  finished: 'The agent ended the plan.',
  calls: 'The plan used all its calls. Later ones are no part of it.',
  time: 'The plan ran out of time. Later calls are no part of it.',
  replaced: 'A newer plan replaced it.',
  revoked: 'The plan was revoked.',
  disconnected: 'The agent disconnected.',
  interrupted: 'Postern stopped while the plan was in force.',
};

export const STILL_ASKS =
  'Reads in the workspace run as ever, and are not counted. Any other call outside the plan asks. ' +
  'Your ask and deny rules hold, and secrets, outside addresses and config files still ask.';

/** A plan's decision or its end, as against a call that was made under it. */
export function isPlanRecord({ planId, server, tool }: CallRecord): boolean {
  return planId !== undefined && server === 'postern' && /^(propose|end)_plan$/.test(tool);
}

export function standingOf({ end }: PlanView): string {
  return end ? ENDS[end.why] : 'The plan is in force.';
}

export function describePath(path: string): string {
  return path === '.' ? '. (the whole workspace)' : path;
}

export function describeLimits({ calls, minutes }: PlanTerms): string {
  return `${count(calls, 'call')} in ${count(minutes, 'minute')}`;
}

function describeElapsed(ms: number): string {
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** The calls that the plan did not allow, whatever became of them. */
export function stepsOutside({ steps }: PlanReport): PlanStep[] {
  return steps.filter(({ standing }) => standing !== 'plan');
}

export function summaryOf(report: PlanReport): string {
  const outside = stepsOutside(report);
  const allowed = outside.filter(({ standing }) => standing === 'allowed').length;
  const kept =
    outside.length === 0
      ? 'Every call kept to the plan.'
      : `${count(outside.length, 'call')} went beyond it: ${allowed} allowed, ${outside.length - allowed} refused.`;
  return `${report.calls} of ${count(report.plan.calls, 'call')} used, ${count(report.files.length, 'file')} changed. ${kept}`;
}

export function describeStep({ server, tool, standing }: PlanStep): string {
  return `${standing === 'allowed' ? 'Allowed' : 'Refused'} ${oneLine(tool)} on ${oneLine(server)}`;
}

/** Promised against done, a row for each term. */
export function comparisonOf(report: PlanReport): Array<{ name: string; promised: string; done: string }> {
  const { plan, calls, reads, elapsedMs, tools, files } = report;
  const strays = files.filter(({ outside }) => outside).length;
  return [
    { name: 'Calls', promised: `up to ${plan.calls}`, done: `${calls}${reads ? `, and ${count(reads, 'read')}` : ''}` },
    { name: 'Time', promised: `up to ${plan.minutes} min`, done: describeElapsed(elapsedMs) },
    {
      name: 'Paths',
      promised: plan.paths.map(describePath).join(', ') || 'none',
      done: `${count(files.length, 'file')} changed${strays ? `, ${strays} from outside the plan` : ''}`,
    },
    ...tools.map((tool, index) => ({
      name: index === 0 ? 'Tools' : '',
      promised: tool.name,
      done: tool.calls ? count(tool.calls, 'call') : 'not used',
    })),
  ];
}
