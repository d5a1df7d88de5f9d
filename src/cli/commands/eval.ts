import { dirname } from 'node:path';
import { changeFrom, totalsOf } from '../../agent/eval/compare.ts';
import { runTask, type EvalSettings } from '../../agent/eval/run.ts';
import { prepareSave, readRun, saveRun } from '../../agent/eval/savedRun.ts';
import { globFaults, parseTasks, shippedTasks } from '../../agent/eval/tasks.ts';
import { RUN_VERSION, type EvalRun, type EvalTask, type RunCommand, type TaskResult } from '../../agent/eval/types.ts';
import { openModel } from '../../agent/models/open.ts';
import { DEFAULT_TASK_LIMITS } from '../../agent/types.ts';
import { ERROR_CODES, PosternError } from '../../base/errors.ts';
import { realPath } from '../../base/realPath.ts';
import { count, oneLine } from '../../base/text.ts';
import { timeLimitFault } from '../../config/ownChecks.ts';
import { readNamedFile } from '../../config/textFile.ts';
import { textGlob } from '../../policy/globs.ts';
import { runCheck } from '../../workspace/checks/run.ts';
import type { Command, CommandContext } from '../command.ts';
import { confinement } from '../confinement.ts';
import { runText, taskText } from '../evalText.ts';
import { pathOption } from '../fileOption.ts';
import { badUsage } from '../help.ts';
import { LIMIT_OPTIONS, MODEL_OPTIONS, modelSettingsOf, taskLimitsOf } from '../modelOptions.ts';
import { print } from '../output.ts';

const MAX_FILE_BYTES = 64 * 1024 ** 2;
/** An endpoint that is down would otherwise be retried for every task. */
const MAX_ERRORS_IN_A_ROW = 3;

export const command: Command = {
  options: {
    ...MODEL_OPTIONS,
    ...LIMIT_OPTIONS,
    task: { type: 'string', multiple: true, default: [] },
    list: { type: 'boolean' },
    save: { type: 'string' },
    baseline: { type: 'string' },
    'regressions-only': { type: 'boolean' },
    allow: { type: 'string', multiple: true, default: [] },
    'no-sandbox': { type: 'boolean' },
    'time-limit-ms': { type: 'string', default: '120000' },
    keep: { type: 'boolean' },
  },
  positionals: [0, 1],
  async run(context) {
    const { values, json, signal, positionals } = context;
    const file = pathOption(positionals[0]);
    const all = await (file === undefined
      ? shippedTasks()
      : parseTasks(file, await readNamedFile(file, MAX_FILE_BYTES)));
    const [fault] = globFaults([values.task, values.allow].flat() as string[]);
    if (fault) throw badUsage('eval', fault);
    const tasks = chosen(all, values.task as string[]);
    if (values.list) {
      const rows = tasks.map(({ name, prompt, tools }) => ({ name, prompt, tools }));
      return context.print(rows, () =>
        rows.map(({ name, prompt }) => `${oneLine(name)}: ${oneLine(prompt)}`).join('\n'),
      );
    }
    if (values.capture && tasks.length > 1)
      throw badUsage('eval', '--capture takes one task. Choose it with --task, or use --keep.');
    if (values['regressions-only'] && !values.baseline) throw badUsage('eval', '--regressions-only needs --baseline.');
    const baseline = await readRun(pathOption(values.baseline));
    const settings = await settingsOf(context);
    const target = pathOption(values.save);
    if (target !== undefined) await prepareSave(target);

    const results: TaskResult[] = [];
    for (const task of tasks) {
      const stuck = repeatedError(results);
      const result = stuck ? notTried(task, stuck) : await runTask(task, settings, signal);
      if (result.error?.code === 'sandbox_unavailable') {
        const advice = `${result.error.suggestion} With --no-sandbox, the model's code runs with all your rights.`;
        throw new PosternError('sandbox_unavailable', result.error.message, advice);
      }
      results.push(result);
      if (!json) print(false, undefined, () => taskText(result));
    }
    const run: EvalRun = {
      postern: 'eval',
      version: RUN_VERSION,
      time: new Date().toISOString(),
      model: settings.model.model,
      limits: settings.limits,
      ...totalsOf(results),
      tasks: results,
      ...(baseline && { change: changeFrom(baseline, results) }),
    };
    context.print(run, () => runText(run));
    // A run with no verdict at all must not replace a baseline.
    if (target !== undefined && run.passRate !== null) await saveRun(target, run);
    return exitStatusOf(run, values['regressions-only'] === true);
  },
};

async function settingsOf(context: CommandContext): Promise<EvalSettings> {
  const { values } = context;
  const timeLimitMs = Number(values['time-limit-ms']);
  const fault = timeLimitFault(timeLimitMs);
  if (fault) throw badUsage('eval', fault);
  const [model, limits] = [modelSettingsOf(values), { ...DEFAULT_TASK_LIMITS, ...taskLimitsOf(values) }];
  const userHost = await context.host({ recording: false, captureFile: undefined, shell: {} });
  const { unreadable } = await userHost.rules.current();
  if (unreadable) throw new PosternError('policy_unreadable', unreadable, 'Fix that file, then try again.');
  // Bad settings or a missing key are told once, and not for each task.
  await openModel(model, userHost);
  const sandbox = !values['no-sandbox'];
  const dist = dirname(realPath(process.argv[1]!));
  const runCommand: RunCommand = (words, { folder, home }, signal) =>
    runCheck({ words, env: {}, cwd: folder, confine: confinement(sandbox, [folder], home, dist) }, timeLimitMs, signal);
  return {
    userHost,
    model,
    limits,
    allowed: values.allow as string[],
    sandbox,
    timeLimitMs,
    runCommand,
    keep: values.keep === true,
    captureFile: pathOption(values.capture),
  };
}

/** A pattern that matches nothing is refused, or a mistyped name would pass in CI. */
function chosen(tasks: EvalTask[], globs: string[]): EvalTask[] {
  const matching = globs.flatMap((glob) => {
    const matches = textGlob(glob);
    const found = tasks.filter(({ name }) => name === glob || matches(name));
    if (found.length > 0) return found;
    throw new PosternError('not_found', `No task matches ${JSON.stringify(glob)}.`, 'See their names with --list.');
  });
  return globs.length > 0 ? tasks.filter((task) => matching.includes(task)) : tasks;
}

function repeatedError(results: TaskResult[]): TaskResult['error'] {
  const latest = results.slice(-MAX_ERRORS_IN_A_ROW).filter(({ error }) => error?.source === 'model');
  return latest.length === MAX_ERRORS_IN_A_ROW ? latest[0]?.error : undefined;
}

function notTried({ name, digest }: EvalTask, cause: NonNullable<TaskResult['error']>): TaskResult {
  const error = { ...cause, message: `Not tried, after ${count(MAX_ERRORS_IN_A_ROW, 'such error')} in a row.` };
  const nothing = { steps: 0, inputTokens: 0, outputTokens: 0, tokensEstimated: false, durationMs: 0 };
  return { name, digest, status: 'errored', misses: [], error, ...nothing, calls: [] };
}

function exitStatusOf({ tasks, change }: EvalRun, regressionsOnly: boolean): number {
  const known = ({ name }: TaskResult): boolean =>
    regressionsOnly && !change?.regressed.includes(name) && !change?.notCompared.includes(name);
  const statuses = tasks.map((task) =>
    task.error ? ERROR_CODES[task.error.code] : Number(task.status === 'failed' && !known(task)),
  );
  return Math.max(...statuses);
}
