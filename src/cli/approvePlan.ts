import { oneLine, revealHidden } from '../base/text.ts';
import type { PlanAnswer, PlanRequest, PlanTerms } from '../host/plans/types.ts';
import { describeLimits, describePath, STILL_ASKS } from '../host/plans/words.ts';
import { indent, QUOTE } from './output.ts';
import { askLine, confirm, say } from './terminal.ts';

/** The plan panel's question, in a terminal. Anything but a clear yes denies. */
export async function approvePlanInTerminal(request: PlanRequest, signal: AbortSignal): Promise<PlanAnswer> {
  say(describe(request));
  for (;;) {
    say('\ny = approve, e = narrow it, c = counter-propose, N = deny');
    const choice = (await askLine('Approve? ', signal))?.trim().toLowerCase();
    if (choice === 'y' || choice === 'yes') return { choice: 'approve' };
    if (choice === 'c') {
      const message = (await askLine('What should it propose instead? ', signal))?.trim();
      if (message) return { choice: 'counter', message };
    } else if (choice === 'e') {
      const terms = await narrow(request.rejected?.terms ?? request.proposal, signal);
      if (terms && (await confirm('Approve it as narrowed?', signal))) {
        return { choice: 'approve', terms };
      }
    } else return { choice: 'deny' };
  }
}

/** Each line starts out as the agent wrote it. */
async function narrow(from: PlanTerms, signal: AbortSignal): Promise<PlanTerms | undefined> {
  const ask = (label: string, initial: string): Promise<string | undefined> =>
    askLine(`${label}: `, signal, { initial: revealHidden(initial) });
  const tools = await ask('Tools', from.tools.join(' '));
  say('Edit each path, or clear it (Ctrl+U) to drop it. For several, put " | " between them.');
  const paths: string[] = [];
  for (const path of from.paths) paths.push(...((await ask('Path', path))?.split(' | ') ?? []));
  const calls = await ask('Calls', String(from.calls));
  const minutes = await ask('Minutes', String(from.minutes));
  if (tools === undefined || calls === undefined || minutes === undefined) return undefined;
  return {
    tools: tools.split(/[\s,]+/).filter(Boolean),
    paths: paths.filter((path) => path.trim() !== ''),
    calls: Number(calls),
    minutes: Number(minutes),
  };
}

function describe({ caller, proposal, tools, warnings, replaces, countered, rejected }: PlanRequest): string {
  const lines = [
    `\n${oneLine(caller)} proposes a plan:\n${indent(proposal.goal, QUOTE)}`,
    countered && `  You had answered:\n${indent(countered, QUOTE)}`,
    replaces && `  It replaces its plan in force:\n${indent(replaces, QUOTE)}`,
    '\n  Tools:',
    ...tools.flatMap(({ name, reach, meaning, runs, warnings: own }) => [
      `  ${reach === 'open' ? '!' : '-'} ${name}: ${meaning}`,
      runs.length > 0 && indent(runs.join('\n'), QUOTE),
      ...own.map((warning) => `    ! ${warning}`),
    ]),
    `\n  Paths:${proposal.paths.length === 0 ? ' none' : ''}`,
    ...proposal.paths.map((path) => `  - ${describePath(path)}`),
    ...warnings.map((warning) => `  ! ${warning}`),
    `\n  At most ${describeLimits(proposal)}.`,
    `  ${STILL_ASKS}`,
    rejected && `\n  Your answer was not taken. ${rejected.why}`,
  ];
  return lines.filter(Boolean).join('\n');
}
