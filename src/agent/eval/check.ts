import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { messageOf, PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { textGlob } from '../../policy/globs.ts';
import { carryOver, layOut } from './copy.ts';
import type { EvalTask, RunCommand, TaskResult } from './types.ts';

/** On the script's first line, so that line numbers stay. Node would print its own frames and every field of the error. */
const BRIEF_ERRORS =
  "process.on('uncaughtException', (error) => {" +
  String.raw`console.error(String(error?.stack ?? error).replace(/\n +at .*\bnode:.*/g, '')); process.exit(1); });`;

/** What a model left behind. */
export interface Attempt {
  /** The copy that it worked in. */
  work: string;
  answer: string;
  calls: TaskResult['calls'];
}

export interface CheckPlace {
  /** A folder to make the check's own copy in. */
  root: string;
  home: string;
  runCommand: RunCommand;
}

/** What is wrong with an attempt: nothing, if it passes. */
export async function missesOf(
  task: EvalTask,
  { work, answer, calls }: Attempt,
  { root, home, runCommand }: CheckPlace,
  signal: AbortSignal,
): Promise<string[]> {
  const { script, command, changes } = task.check;
  const answered = calls.filter(({ status }) => status === 'ok' || status === 'error').map(({ name }) => name);
  const misses = [
    ...task.tools.filter((tool) => !answered.some(textGlob(tool))).map((tool) => `No call of ${tool} was answered.`),
    ...task.check.answer
      .filter((text) => !answer.toLowerCase().includes(text.toLowerCase()))
      .map((text) => `The last reply lacks ${JSON.stringify(text)}.`),
  ];
  if (!script && !command) return misses;

  // A fresh copy, so that an edited test, manifest or runner's config counts for nothing.
  const folder = join(root, 'check');
  await layOut(task, folder);
  try {
    await carryOver(changes, work, folder);
  } catch (error) {
    return [...misses, `What the model left can't be copied: ${messageOf(error)}`];
  }
  const run = async (label: string, words: string[], mark = ''): Promise<void> => {
    const { failure, output } = await runCommand(words, { folder, home }, signal);
    const why = failure ?? (output.includes(mark) ? undefined : 'it exited before its end');
    if (why) misses.push(`The ${label} failed: ${why}.\n${stripVTControlCharacters(output)}`.trimEnd());
  };
  if (script) {
    // Code under test that calls `process.exit(0)` would otherwise pass.
    const mark = randomUUID();
    const module = `${BRIEF_ERRORS}${script}\n;process.stdout.write('${mark}');`;
    await run("check's script", [process.execPath, '--input-type=module', `--eval=${module}`], mark);
  }
  if (command) await run("check's command", command);
  return misses;
}

/** Throws where no check could run, as on a machine with no sandbox. That would otherwise look like a failed task. */
export async function tryNode(
  runCommand: RunCommand,
  place: Parameters<RunCommand>[1],
  signal: AbortSignal,
): Promise<void> {
  const { failure, output } = await runCommand([process.execPath, '--version'], place, signal);
  if (!failure) return;
  const message = `Node can't be run in the copy: ${failure}. ${oneLine(output, 500)}`;
  throw new PosternError('sandbox_unavailable', message, 'Install Node where a sandbox can read it.');
}
