import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { abortError } from '../../base/abort.ts';
import { errnoOf, messageOf, PosternError, type Failure } from '../../base/errors.ts';
import { realPath } from '../../base/realPath.ts';
import type { Host } from '../../host/host.ts';
import { Agent } from '../agent.ts';
import { openModel } from '../models/open.ts';
import type { Entry, ModelSettings, Task, TaskLimits } from '../types.ts';
import { missesOf, tryNode } from './check.ts';
import { layOut } from './copy.ts';
import { scratchHost, startServers, type ScratchSettings } from './scratchHost.ts';
import type { EvalTask, RunCommand, TaskResult } from './types.ts';

export interface EvalSettings extends ScratchSettings {
  model: ModelSettings;
  limits: TaskLimits;
  runCommand: RunCommand;
  /** Leave each task's copy and records on the disk. */
  keep: boolean;
}

type Verdict = Pick<TaskResult, 'status' | 'misses' | 'error'>;

const MAX_MISS_LENGTH = 2000;
const OUR_FAULT = /^(internal|state_)/;

/** Runs one task from a fresh copy. It throws only when it is cancelled. */
export async function runTask(task: EvalTask, settings: EvalSettings, signal: AbortSignal): Promise<TaskResult> {
  const began = performance.now();
  const root = realPath(await mkdtemp(join(tmpdir(), 'postern-eval-')));
  const [work, home] = [join(root, 'work'), join(root, 'state')];
  const { userHost, limits, runCommand, keep } = settings;
  let host: Host | undefined;
  let attempt: Task | undefined;

  const judge = async (): Promise<Verdict> => {
    await layOut(task, work);
    host = await scratchHost(work, home, settings);
    try {
      await startServers(host, userHost, signal);
      // A check that can't be confined must stop the task before the model is paid for it.
      if (!userHost.options.configFile || task.check.changes.length > 0) {
        await tryNode(runCommand, { folder: work, home }, signal);
      }
      // This host must learn the model's key, to mask it.
      const model = await openModel(settings.model, host);
      attempt = new Agent(host).create();
      await attempt.run({ model, limits, signal, input: { text: task.prompt } });
    } finally {
      await host.close();
    }
    const { status, failure } = attempt.state;
    if (status === 'failed' && failure) return errored(OUR_FAULT.test(failure.code) ? 'setup' : 'model', failure);
    const left = { work, answer: lastReply(attempt.entries), calls: callsIn(attempt.entries) };
    const misses = await missesOf(task, left, { root, home, runCommand }, signal);
    if (status !== 'done') misses.unshift(failure?.message ?? 'The model did not finish.');
    return { status: misses.length > 0 ? 'failed' : 'passed', misses };
  };

  const verdict = await judge().catch((error: unknown) => errored('setup', setupFailure(error).toJSON()));
  // A test may leave what we can't remove, and that must not cost the whole run.
  const kept = keep || (await rm(root, { recursive: true, force: true, maxRetries: 3 }).catch(() => true));
  if (signal.aborted) throw abortError(signal);
  const { misses, ...masked } = (host ?? userHost).redactor.maskValue(verdict);
  const { steps = 0, usage } = attempt?.state ?? {};
  return {
    name: task.name,
    digest: task.digest,
    ...masked,
    misses: misses.map(shortened),
    steps,
    inputTokens: usage?.inputTokens ?? 0,
    outputTokens: usage?.outputTokens ?? 0,
    tokensEstimated: usage?.estimated ?? false,
    durationMs: Math.round(performance.now() - began),
    calls: callsIn(attempt?.entries ?? []),
    ...(kept && { kept: root }),
  };
}

function errored(source: 'model' | 'setup', failure: Failure): Verdict {
  return { status: 'errored', misses: [], error: { ...failure, source } };
}

function setupFailure(error: unknown): PosternError {
  if (error instanceof PosternError || !errnoOf(error)) return PosternError.from(error);
  const advice = "Check the task's folder and files, and the room in the temporary folder.";
  return new PosternError('invalid_config', `The copy can't be made: ${messageOf(error)}`, advice);
}

function lastReply(entries: readonly Entry[]): string {
  const last = entries.findLast(({ kind }) => kind !== 'notice');
  return last?.kind === 'assistant' ? last.text : '';
}

function callsIn(entries: readonly Entry[]): TaskResult['calls'] {
  return entries
    .filter((entry) => entry.kind === 'call')
    .map(({ name, status, decision, result }) => ({
      name,
      status,
      ...(status === 'refused' && { why: decision?.why ?? result }),
    }));
}

/** Runners put their failures first or last. */
function shortened(text: string): string {
  const half = MAX_MISS_LENGTH / 2;
  return text.length > MAX_MISS_LENGTH ? `${text.slice(0, half)}\n…\n${text.slice(-half)}` : text;
}
