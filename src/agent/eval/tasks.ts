import { homedir } from 'node:os';
import { dirname, posix, resolve } from 'node:path';
import evalSchema from '../../../media/schemas/eval.schema.json' with { type: 'json' };
import { digestOf } from '../../base/digest.ts';
import { messageOf, PosternError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { isFolder, isWithin, realPath } from '../../base/realPath.ts';
import { oneLine } from '../../base/text.ts';
import { parseJsonc, type JsonPath, type SyntaxProblem } from '../../config/jsonc.ts';
import { faultsIn } from '../../config/jsoncFaults.ts';
import { textGlob } from '../../policy/globs.ts';
import type { EvalTask } from './types.ts';

type Text = string | string[];

interface Start {
  folder?: string;
  files?: Record<string, Text>;
}

interface TaskEntry extends Start {
  name: string;
  prompt: Text;
  tools?: string[];
  check: { answer?: string[]; script?: Text; command?: string[]; changes?: string[] };
}

interface EvalFile extends Start {
  tasks: TaskEntry[];
}

type Fault = [path: JsonPath, message: string];

const MAX_SHOWN_PROBLEMS = 20;
/** It travels as one argument, and Windows takes about 32,000 characters in all. */
const MAX_SCRIPT_LENGTH = 24_000;

export async function shippedTasks(): Promise<EvalTask[]> {
  const { default: shipped } = await import('../../../media/eval/coding.mcp-eval.json', { with: { type: 'json' } });
  return parseTasks('coding.mcp-eval.json', JSON.stringify(shipped));
}

/** The whole file is checked first, since a task with a mistyped check would pass. */
export async function parseTasks(file: string, text: string): Promise<EvalTask[]> {
  const refuse = (problems: SyntaxProblem[]): void => {
    if (problems.length === 0) return;
    const lines = problems.slice(0, MAX_SHOWN_PROBLEMS).map(({ line, message }) => `${file}:${line}: ${message}`);
    throw new PosternError('invalid_config', lines.join('\n'), 'No task was run. Correct the file, then try again.');
  };
  const parsed = parseJsonc(text);
  const { value } = parsed;
  refuse(parsed.errors);
  if (value === undefined) refuse([{ line: 1, message: 'It is empty. List the tasks under "tasks".' }]);
  if (isObject(value) && typeof value.version === 'number' && value.version > 1) {
    refuse([{ line: parsed.lineOf(['version']), message: 'It is for a newer Postern. Update Postern.' }]);
  }
  refuse(await faultsIn(parsed, evalSchema, 'The file'));
  const written = value as EvalFile;
  const evalFile = realPath(resolve(file));
  refuse([...faultsOf(written, evalFile)].map(([path, message]) => ({ line: parsed.lineOf(path), message })));
  return written.tasks.map((entry) => taskOf(entry, written, evalFile));
}

function taskOf(entry: TaskEntry, shared: Start, evalFile: string): EvalTask {
  const { name, prompt, tools = [], folder = shared.folder, check } = entry;
  const files = Object.entries({ ...shared.files, ...entry.files }).map(
    ([path, text]) => [path, joined(text)] as const,
  );
  const task = {
    name,
    prompt: joined(prompt).trim(),
    files: Object.fromEntries(files),
    tools,
    check: { answer: [], changes: [], ...check, script: check.script === undefined ? '' : joined(check.script) },
  };
  return {
    ...task,
    digest: digestOf([task, folder ?? null]).slice(0, 16),
    source: folder === undefined ? undefined : { folder: sourceFolder(folder, evalFile), evalFile },
  };
}

function joined(text: Text): string {
  return typeof text === 'string' ? text : text.map((line) => `${line}\n`).join('');
}

function sourceFolder(folder: string, evalFile: string): string {
  return realPath(resolve(dirname(evalFile), folder));
}

function* faultsOf(file: EvalFile, evalFile: string): Iterable<Fault> {
  yield* startFaults(file, [], evalFile);
  const names = new Set<string>();
  for (const [index, task] of file.tasks.entries()) {
    const at = ['tasks', index];
    if (names.has(task.name)) yield [[...at, 'name'], `Two tasks are named "${oneLine(task.name)}".`];
    names.add(task.name);
    if (!joined(task.prompt).trim()) yield [[...at, 'prompt'], '"prompt" is empty.'];
    yield* startFaults(task, at, evalFile);
    for (const message of globFaults(task.tools ?? [])) yield [[...at, 'tools'], message];
    for (const message of checkFaults(task.check)) yield [[...at, 'check'], message];
  }
}

function* startFaults({ folder, files = {} }: Start, at: JsonPath, evalFile: string): Iterable<Fault> {
  for (const path of Object.keys(files)) {
    if (!isInCopy(path)) yield [[...at, 'files', path], notInCopy(path)];
  }
  if (folder === undefined) return;
  const real = sourceFolder(folder, evalFile);
  const fault = (why: string): Fault => [[...at, 'folder'], `${oneLine(real, 300)} can't be copied: ${why}.`];
  // What is copied is shown to the model, and the file may be a stranger's.
  if (!isWithin(real, dirname(evalFile))) yield fault("it is outside this file's folder");
  else if (isWithin(realPath(homedir()), real)) yield fault('it holds the whole home folder');
  else if (!isFolder(real)) yield fault('there is no such folder');
}

function* checkFaults({ answer, script, command, changes }: TaskEntry['check']): Iterable<string> {
  const runs = script !== undefined || command !== undefined;
  if (!runs && !answer) yield '"check" needs an "answer", a "script" or a "command".';
  if (runs && !changes) yield '"check" needs "changes": the files and folders where the model\'s work counts.';
  if (!runs && changes) yield '"changes" has no effect without a "script" or a "command".';
  if (script !== undefined && !joined(script).trim()) yield '"script" is empty.';
  if (joined(script ?? '').length > MAX_SCRIPT_LENGTH) {
    yield `"script" is over ${MAX_SCRIPT_LENGTH} characters. Put it in a file, and run that with "command".`;
  }
  for (const path of changes ?? []) {
    if (!isInCopy(path)) yield notInCopy(path);
    else if (path.includes('*')) yield `"changes" takes files and folders, and "${oneLine(path)}" is a pattern.`;
  }
}

export function* globFaults(globs: string[]): Iterable<string> {
  for (const glob of globs) {
    try {
      textGlob(glob);
    } catch (error) {
      yield `"${oneLine(glob)}" is not a glob: ${messageOf(error)}`;
    }
  }
}

function isInCopy(path: string): boolean {
  return !/[\\:]/.test(path) && !path.includes('\0') && !/^(\/|\.\.?\/?$|\.\.\/)/.test(posix.normalize(path));
}

function notInCopy(path: string): string {
  return `"${oneLine(path)}" must name something inside the copy, by a relative path with / between its parts.`;
}
