import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, relative } from 'node:path';
import { abortError } from '../../base/abort.ts';
import { ERROR_CODES, PosternError } from '../../base/errors.ts';
import { typedPath } from '../../base/home.ts';
import { unwritable } from '../../base/lock.ts';
import { formatDuration, oneLine } from '../../base/text.ts';
import { findCallFiles } from '../../doctor/savedCalls/find.ts';
import { junitXml } from '../../doctor/savedCalls/junit.ts';
import { readCalls } from '../../doctor/savedCalls/read.ts';
import { runSavedCall } from '../../doctor/savedCalls/run.ts';
import { CALLS_SUFFIX, type CallRun, type SavedCall } from '../../doctor/savedCalls/types.ts';
import type { Command } from '../command.ts';
import { print } from '../output.ts';
import { answeringOnce } from '../shell.ts';
import { verdictText } from '../verdictText.ts';

export const command: Command = {
  options: { name: { type: 'string' }, junit: { type: 'string' }, yes: { type: 'boolean', short: 'y' } },
  positionals: [0, Infinity],
  async run(context) {
    const { values, signal, json, positionals } = context;
    const calls = await callsIn(positionals.length > 0 ? positionals : ['.'], values.name as string | undefined);
    const host = await context.host(values.yes ? { shell: answeringOnce() } : {});
    const runs: CallRun[] = [];
    const failedStarts = new Map<string, PosternError>();
    for (const call of calls) {
      const run = await runSavedCall(host, call, { caller: { name: 'cli', kind: 'user' }, signal, failedStarts });
      if (signal.aborted) throw abortError(signal);
      runs.push(run);
      if (!json) print(false, undefined, () => describe(run));
    }
    if (typeof values.junit === 'string') await save(typedPath(values.junit), junitXml(runs, shortPath));
    const having = (wanted: CallRun['status']): number => runs.filter(({ status }) => status === wanted).length;
    const totals = { passed: having('passed'), failed: having('failed'), errored: having('errored') };
    context.print(
      { ...totals, calls: runs.map(plain) },
      () => `\n${totals.passed} passed, ${totals.failed} failed, ${totals.errored} with no result.`,
    );
    return runs.reduce((worst, run) => Math.max(worst, exitStatusOf(run)), 0);
  },
};

/** Every file is checked before any call runs. Finding nothing is a failure, or a mistyped path would pass in CI. */
async function callsIn(paths: string[], name = ''): Promise<SavedCall[]> {
  const found = await Promise.all(paths.map((path) => findCallFiles(typedPath(path))));
  const files = [];
  for (const file of new Set(found.flat())) files.push(await readCalls(file));
  const problems = files.flatMap((file) => file.problems);
  if (problems.length > 0) {
    const lines = problems.map(({ file, line, message }) => `${shortPath(file)}:${line}: ${message}`);
    throw new PosternError('invalid_config', lines.join('\n'), 'No call was made. Correct the file, then try again.');
  }
  const calls = files.flatMap((file) => file.calls).filter((call) => call.name.includes(name));
  if (calls.length > 0) return calls;
  const which = name && ` with ${JSON.stringify(name)} in its name`;
  throw new PosternError('not_found', `No saved call${which} was found.`, `Calls are saved in *${CALLS_SUFFIX} files.`);
}

function exitStatusOf({ status, failure }: CallRun): number {
  if (status === 'passed') return 0;
  return failure ? ERROR_CODES[failure.code] : 1;
}

function plain({ call: { file, line, name, server, tool }, result: _result, ...run }: CallRun): object {
  return { file: shortPath(file), line, name, server, tool, ...run };
}

function describe({ call, status, misses, failure, durationMs }: CallRun): string {
  const file = shortPath(call.file);
  const head = `${oneLine(call.name)} (${file}:${call.line}, ${formatDuration(durationMs)})`;
  const details = misses.map(({ line, message }) => `${file}:${line}: ${message}`);
  if (failure && status === 'errored') details.push(failure.message, failure.suggestion);
  return verdictText(status, head, details);
}

function shortPath(file: string): string {
  return relative('.', file);
}

async function save(file: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, text);
  } catch (error) {
    throw unwritable(file, error);
  }
}
