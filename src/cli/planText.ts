import { isAbsolute, relative } from 'node:path';
import { count, oneLine } from '../base/text.ts';
import type { PlanReport } from '../host/plans/types.ts';
import { comparisonOf, describeStep, standingOf, stepsOutside, summaryOf } from '../host/plans/words.ts';
import { columns, indent } from './output.ts';

const FILE_WORDS = { create: 'created', modify: 'modified', delete: 'deleted', move: 'moved' };

export function shortPath(path: string): string {
  const near = relative(process.cwd(), path);
  return oneLine(near.startsWith('..') || isAbsolute(near) ? path : near, 1000);
}

/** What was promised against what was done. `diff` takes the place of the hint on how to see it. */
export function reportText(report: PlanReport, diff?: string): string {
  const { plan, files, gaps, undo } = report;
  const id = plan.id.slice(0, 8);
  const outside = stepsOutside(report).map((step) => `${describeStep(step)}: ${oneLine(step.why, 400)}`);
  const changed = files.map(({ kind, path, movedTo, outside: stray }) => [
    FILE_WORDS[kind],
    shortPath(path) + (movedTo ? ` to ${shortPath(movedTo)}` : ''),
    stray ? '(outside the plan)' : '',
  ]);
  const rows = comparisonOf(report).map(({ name, promised, done }) => [name, oneLine(promised, 60), done]);
  const next = [
    diff === undefined && files.length > 0 && `To see the diff: postern plans ${id}`,
    undo === 'possible' && `To undo all: postern plans ${id} --undo`,
    undo === 'done' && 'All of it has been undone.',
  ];
  return [
    `Plan ${id} of ${oneLine(plan.caller)}: ${oneLine(plan.goal, 300)}\n${standingOf(plan)} ${summaryOf(report)}`,
    indent(columns([['', 'Promised', 'Done'], ...rows])),
    outside.length > 0 && `Beyond the plan:\n${indent(outside.join('\n'))}`,
    files.length > 0 && `${count(files.length, 'file')} changed:\n${indent(columns(changed))}`,
    diff,
    [...gaps, ...next].filter(Boolean).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
