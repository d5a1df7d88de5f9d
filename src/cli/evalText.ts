import type { Change, EvalRun, TaskResult, Totals } from '../agent/eval/types.ts';
import { count, formatDuration, oneLine } from '../base/text.ts';
import { columns } from './output.ts';
import { verdictText } from './verdictText.ts';

const SOURCES = { model: 'The model gave no usable answer', setup: 'The task could not be set up' };

export function taskText(task: TaskResult): string {
  const { name, status, steps, misses, error, calls, kept } = task;
  const tokens = `${task.tokensEstimated ? 'about ' : ''}${count(task.inputTokens + task.outputTokens, 'token')}`;
  const refusals = calls.filter(({ why }) => why).map((call) => oneLine(`Refused ${call.name}: ${call.why}`, 400));
  const details = [
    ...(error ? [`${SOURCES[error.source]}. ${error.message}`, error.suggestion] : []),
    ...new Set(refusals),
    // Every quoted line is marked, so that a check's output can't pass for a line of the report.
    ...misses.map((miss) => miss.replaceAll('\n', '\n  | ')),
    ...(kept ? [`Kept in ${kept}`] : []),
  ];
  const head = `${oneLine(name)} (${count(steps, 'step')}, ${tokens}, ${formatDuration(task.durationMs)})`;
  return verdictText(status, head, details);
}

export function runText(run: EvalRun): string {
  const { model, errored, steps, tokens, tasks, change } = run;
  const about = tasks.some(({ tokensEstimated }) => tokensEstimated) ? 'about ' : '';
  return [
    `\n${oneLine(model)}: ${rate(run)} passed, in ${count(steps, 'step')} and ${about}${count(tokens, 'token')}.`,
    ...(errored > 0 ? [`${count(errored, 'task')} had no verdict, and the rate leaves that out.`] : []),
    ...(change ? changeLines(change) : []),
  ].join('\n');
}

function changeLines({ model, time, before, after, regressed, fixed, notCompared }: Change): string[] {
  const row = (label: string, key: 'passed' | 'steps' | 'tokens'): string[] => [
    `  ${label}`,
    `${before[key].toLocaleString('en-US')} -> ${after[key].toLocaleString('en-US')}`,
    (after[key] - before[key]).toLocaleString('en-US', { signDisplay: 'exceptZero' }),
  ];
  const list = (label: string, names: string[]): string[] =>
    names.length > 0 ? [`  ${label}: ${names.map((name) => oneLine(name)).join(', ')}`] : [];
  return [
    `\nAgainst ${oneLine(model)} at ${oneLine(time)}, over ${count(after.passed + after.failed, 'task')}:`,
    columns([row('Passed', 'passed'), row('Steps', 'steps'), row('Tokens', 'tokens')]),
    ...list('Regressed', regressed),
    ...list('Fixed', fixed),
    ...list('New, changed or with no verdict', notCompared),
  ];
}

function rate({ passed, failed, passRate }: Totals): string {
  return `${passed} of ${passed + failed}${passRate === null ? '' : ` (${Number((passRate * 100).toFixed(1))}%)`}`;
}
