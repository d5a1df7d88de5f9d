import { once } from 'node:events';
import { errnoOf, messageOf, PosternError } from '../../base/errors.ts';
import { count, formatDuration, oneLine } from '../../base/text.ts';
import { cluesOf } from '../../records/audit/clues.ts';
import { compileFilter, type FilterTerm, parseFilter } from '../../records/audit/filter.ts';
import { latestCalls, readAudit } from '../../records/audit/read.ts';
import { readTrace, treesOf } from '../../records/audit/tree.ts';
import { verifyAudit } from '../../records/audit/verify.ts';
import type { AuditEntry } from '../../records/types.ts';
import { checkpointStates } from '../../records/undo/shelf.ts';
import { callText } from '../callText.ts';
import type { Command, CommandContext } from '../command.ts';
import { wholeNumber } from '../numberOption.ts';
import { jsonLine } from '../output.ts';
import { traceText } from '../traceText.ts';

const FIELDS = ['server', 'tool', 'caller', 'outcome', 'decision', 'id'];
const UNITS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export const command: Command = {
  options: {
    ...Object.fromEntries(
      [...FIELDS, 'filter', 'since', 'until', 'last', 'trace'].map((name) => [name, { type: 'string' }]),
    ),
    changed: { type: 'boolean' },
  },
  positionals: [0, 1],
  async run(context) {
    const [word] = context.positionals;
    if (word !== undefined && word !== 'verify') {
      const suggestion = 'Use "postern audit" or "postern audit verify". To see one call, add --id ID.';
      throw new PosternError('usage', `There is no audit command ${JSON.stringify(word)}.`, suggestion);
    }
    try {
      return await (word ? verify(context) : context.values.trace === undefined ? list(context) : trace(context));
    } catch (error) {
      if (error instanceof PosternError || !errnoOf(error)) throw error;
      throw new PosternError('state_unreadable', `Can't read the audit: ${messageOf(error)}`, 'Check its permissions.');
    }
  },
};

async function verify(context: CommandContext): Promise<number> {
  const verdict = await verifyAudit(context.home);
  const { files, lines, problems } = verdict;
  const checked = `${count(lines, 'line')} in ${count(files, 'file')}`;
  context.print({ ok: problems.length === 0, ...verdict }, () =>
    [
      ...problems.map(({ file, line, message }) => `${file}:${line}: ${message}`),
      problems.length > 0
        ? `${count(problems.length, 'problem')} among ${checked}.`
        : `The audit is intact: ${checked}.`,
    ].join('\n'),
  );
  return problems.length > 0 ? 1 : 0;
}

async function trace(context: CommandContext): Promise<number> {
  const other = Object.keys(context.values).find((name) => name !== 'trace' && name in command.options!);
  if (other) {
    const suggestion = 'To narrow a trace, use --filter trace:ID in place of --trace.';
    throw new PosternError('usage', `--trace shows a whole trace, so it can't go with --${other}.`, suggestion);
  }
  const calls = await readTrace(context.home, String(context.values.trace));
  if (context.json) process.stdout.write(calls.toReversed().map(jsonLine).join(''));
  else context.print(undefined, () => treesOf(calls).map(traceText).join('\n'));
  return 0;
}

async function list({ values, home, json, signal }: CommandContext): Promise<number> {
  const terms: FilterTerm[] = parseFilter(String(values.filter ?? ''));
  for (const key of FIELDS) if (values[key] !== undefined) terms.push({ key, value: String(values[key]) });
  if (values.changed) terms.push({ key: 'is', value: 'changed' });
  const matches = compileFilter(terms);
  const range = { since: timeOf('since', values.since), until: timeOf('until', values.until), holding: cluesOf(terms) };
  const last = wholeNumber({ values }, 'last', 1);
  const batches =
    last === undefined ? readAudit(home, range) : [(await latestCalls(home, last, matches, range)).reverse()];

  const states = checkpointStates(home);
  const format = json || !process.stdout.isTTY ? jsonLine : textLine;
  for await (const batch of batches) {
    const shown = batch.filter(matches);
    for (const entry of shown) if (states.get(entry.id) === 'undone') entry.undone = true;
    const roomLeft = process.stdout.write(shown.map(format).join(''));
    if (!roomLeft) await once(process.stdout, 'drain', { signal }).catch(() => undefined);
    if (signal.aborted) break;
  }
  return 0;
}

function textLine({
  id,
  time,
  caller,
  server,
  tool,
  outcome,
  durationMs,
  errorCode,
  effect,
  undone,
  retried,
  replayOf,
}: AuditEntry): string {
  const files = (effect?.changed.length ?? 0) + (effect?.unlisted ?? 0);
  const delivery = replayOf ? 'replayed' : retried && count(retried.length + 1, 'attempt');
  const notes = [errorCode, delivery, files > 0 && `${count(files, 'file')} changed`, effect?.flag, undone && 'undone'];
  const cells = [
    oneLine(id.slice(0, 8)),
    new Date(time).toLocaleString('sv-SE'),
    oneLine(String(outcome)).padEnd(9),
    formatDuration(Number(durationMs)).padStart(7),
    callText([caller], server, tool),
    oneLine(notes.filter(Boolean).join(', ')),
  ];
  return `${cells.join('  ').trimEnd()}\n`;
}

function timeOf(option: string, given: unknown): string | undefined {
  if (typeof given !== 'string') return undefined;
  const [, amount, unit = ''] = /^(\d+)([smhd])$/.exec(given) ?? [];
  // A day alone is the user's own day, all of it. `Date` would take it as midnight in UTC.
  const moment = given.length === 10 ? `${given}T${option === 'since' ? '00:00' : '23:59:59.999'}` : given;
  const date = new Date(amount ? Date.now() - Number(amount) * (UNITS[unit] ?? 0) : moment);
  if ((amount || /^\d{4}-\d\d-\d\d/.test(given)) && !Number.isNaN(date.getTime())) return date.toISOString();
  const suggestion = 'Give an age such as 30m, 2h or 7d, or a time such as 2027-01-31 or 2027-01-31T09:00.';
  throw new PosternError('usage', `--${option} can't be ${JSON.stringify(given)}.`, suggestion);
}
