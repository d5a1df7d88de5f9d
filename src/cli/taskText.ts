import { failureIn } from '../agent/act.ts';
import { progressLines } from '../agent/progress.ts';
import type { CallCard, TaskEvent, TaskState } from '../agent/types.ts';
import { count, oneLine, revealHidden } from '../base/text.ts';
import { say } from './terminal.ts';

/** The model's words go to standard output as they come, and all else to standard error. */
export function taskPrinter(): (event: TaskEvent) => void {
  let midLine = false;
  let announced: number | undefined;
  return (event) => {
    if (event.type === 'text') {
      process.stdout.write(revealHidden(event.text));
      midLine = !event.text.endsWith('\n');
      return;
    }
    if (midLine) process.stdout.write('\n');
    midLine = false;
    if (event.type !== 'entry') return;
    const { entry } = event;
    if (entry.kind === 'notice') say(`postern: ${entry.text}`);
    if (entry.kind !== 'call') return;
    if (announced !== entry.id) say(`> ${entry.name} ${oneLine(JSON.stringify(entry.args), 100)}`);
    announced = entry.id;
    if (entry.result !== undefined) say(`  ${outcomeOf(entry)}`);
  };
}

function outcomeOf({ status, result = '', errorCode }: CallCard): string {
  const failure = errorCode && failureIn(result);
  return `${status}: ${failure ? oneLine(failure.message, 300) : oneLine(result.split('\n', 1)[0]!, 100)}`;
}

export function summaryOf(state: TaskState): string {
  const { id, status, steps, usage } = state;
  const tokens = `${usage.estimated ? 'about ' : ''}${count(usage.inputTokens + usage.outputTokens, 'token')}`;
  return [`\nTask ${id}: ${status}, after ${count(steps, 'step')} and ${tokens}.`, ...progressLines(state)].join('\n');
}
