import { stripVTControlCharacters } from 'node:util';
import { cutShort, formatDuration } from '../../base/text.ts';
import { fitting, PAGE } from '../answers.ts';
import type { Remainders } from './remainders.ts';
import type { CheckRun } from './run.ts';

const FAILURE_ROOM = 12_000;
const TAIL_ROOM = 1500;
const LINES_PER_FAILURE = 25;
const LINE_LENGTH = 400;

/** Where a failed test's account begins. */
const FAILED_TEST = [
  /^\s*not ok \d/, // TAP
  /^\s*[✖●] (?!failing tests|Console|\d+ problem)/, // Node, Jest
  /^ FAIL .* > /, // Vitest
  /^ {2}\d+\) /, // Mocha
  /^_{3,} .+ _{3,}$/, // pytest
  /^\s*--- FAIL: |^panic: /, // Go
  /^---- .+ stdout ----$/, // Cargo
  /^\[ERROR\] (?!Tests run).*<<< (FAILURE|ERROR)/, // Maven
];
/** The same for a compiler or a linter. */
const DIAGNOSTIC = [/^(error|warning)(\[\w+\])?: /, /^(\[ERROR\] )?\S+\.\w+(:\[?|\()\d+/, /^\*\*\* Error/];
/** Where an account ends, if no other has begun. */
const MOVES_ON =
  /^\s*(ok \d|# Subtest|[✔✓ℹ] |--- PASS|=== RUN|1\.\.\d)|^(ok {2}|FAIL\b|PASS\b|={3,} |failures:|\[INFO\])/;
/** Blank lines, timings, and stack frames in a runtime or a test runner. */
const NOISE = /^\s*(at .*\bnode:|(async )?\S+ \(node:|at (org\.junit|org\.apache\.maven|java\.base)|duration_ms: |$)/;
const TOTALS =
  /^\s*(Tests:? +\d|[#ℹ] (pass|fail) \d|\d+ (passing|failing)|test result: |=+ .*\b(passed|failed|error).* in )|Tests run: \d+.*Skipped: \d+$|^(Found \d+ error|✖ \d+ problem)/;

/** The verdict and the totals, then the failures, then how the output ended, then a cursor for the rest. */
export function report(commandLine: string, { failure, output, durationMs }: CheckRun, remainders: Remainders): string {
  const lines = stripVTControlCharacters(output)
    .trimEnd()
    .split(/\r?\n/)
    // A progress bar rewrites its line.
    .map((line) => line.slice(line.lastIndexOf('\r') + 1))
    .map((line) => (line.length > LINE_LENGTH ? cutShort(line, LINE_LENGTH) : line))
    .filter((line) => !NOISE.test(line));
  const verdict = `${failure ? `Failed (${failure})` : 'Passed'} after ${formatDuration(durationMs)}: ${commandLine}`;
  const totals = lines
    .filter((line) => TOTALS.test(line))
    .slice(-5)
    .map((line) => line.trim());
  const failures = failure ? failuresIn(lines) : [];
  const shown = fitting(failures.slice(0, PAGE), FAILURE_ROOM);
  const tail = fitting(lines.toReversed(), failure && shown.length === 0 ? FAILURE_ROOM : TAIL_ROOM).reverse();
  const some = shown.length < failures.length ? `, the first ${shown.length} of ${failures.length}` : '';
  const end = tail.length < lines.length ? `The last ${tail.length} of ${lines.length} lines of output:` : 'Output:';
  const unshown = failures.slice(shown.length);
  const rest = [...(unshown.length > 0 ? ['The other failures:', ...unshown, ''] : []), 'The whole output:', ...lines];
  return [
    [verdict, ...totals].join('\n'),
    ...(shown.length > 0 ? [`Failures${some}:\n${shown.join('\n\n')}`] : []),
    output.trim() === '' ? 'No output.' : `${end}\n${tail.join('\n')}`,
    ...(tail.length < lines.length || unshown.length > 0 ? [remainders.keep(rest)] : []),
  ].join('\n\n');
}

function failuresIn(lines: string[]): string[] {
  const tests = accounts(lines, FAILED_TEST);
  if (tests.length > 0) return tests;
  const isWarning = (account: string): number => Number(/^warning|: warning\b/.test(account.split('\n', 1)[0]!));
  return accounts(lines, DIAGNOSTIC).sort((a, b) => isWarning(a) - isWarning(b));
}

/** Some runners tell of a failure twice, so each heading keeps its longest account. */
function accounts(lines: string[], starts: RegExp[]): string[] {
  const found = new Map<string, string[]>();
  const begins = (line: string): boolean => starts.some((start) => start.test(line));
  for (const [at, line] of lines.entries()) {
    if (!begins(line)) continue;
    const following = lines.slice(at + 1, at + LINES_PER_FAILURE * 4);
    const end = following.findIndex((next) => begins(next) || MOVES_ON.test(next) || TOTALS.test(next));
    const body = following.slice(0, end === -1 ? undefined : end);
    const kept =
      body.length > LINES_PER_FAILURE ? [...body.slice(0, LINES_PER_FAILURE - 10), '…', ...body.slice(-10)] : body;
    // Cargo gives many errors one heading, and says where on the next line.
    const key = line.trim() + (/^\s*--> /.test(body[0] ?? '') ? body[0] : '');
    if (kept.length >= (found.get(key)?.length ?? 0)) found.set(key, [line, ...kept]);
  }
  return [...found.values()].map((account) => account.join('\n'));
}
