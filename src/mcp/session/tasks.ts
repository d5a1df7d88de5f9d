import { setTimeout as sleep } from 'node:timers/promises';
import { PosternError } from '../../base/errors.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import { invalidResult, ServerError } from './failures.ts';
import type { Requests } from './requests.ts';
import type { Wait } from './wait.ts';

const DEFAULT_POLL_MS = 1000;
const SHORTEST_POLL_MS = 50;

/** Follows a tool call that became a task, in either era, to its result. Each answered poll is a sign of life. */
export async function followTask(requests: Requests, wait: Wait, created: JsonObject): Promise<JsonObject> {
  const { name, timeoutMs } = requests.options;
  const { taskId } = created;
  if (typeof taskId !== 'string') throw invalidResult(name, 'tools/call', 'the task has no taskId');
  const answered = new Set<string>();
  let task = created;
  let said: unknown;
  /** In the first era the result has a request of its own, which also carries the server's questions. */
  let result: Promise<JsonObject> | undefined;

  try {
    for (;;) {
      const { status, statusMessage } = task;
      if (typeof statusMessage === 'string' && statusMessage !== said) {
        requests.report(wait, { ...(wait.progress ?? { progress: 0 }), message: statusMessage });
      }
      said = statusMessage;
      if (status === 'cancelled') {
        const message = `"${name}" cancelled the task${typeof said === 'string' ? `: ${oneLine(said, 500)}` : '.'}`;
        throw new PosternError('cancelled', message, 'Make the call again if you still need it.');
      }
      const ended = status === 'completed' || status === 'failed';
      if (!requests.modern) {
        if (status !== 'working') result ??= requests.send(wait, 'tasks/result', { taskId });
        if (result && ended) return await result;
      } else if (ended && task !== created) {
        return outcomeOf(name, task);
      } else if (isObject(task.inputRequests)) {
        // A poll can show a question again before the server has seen its answer.
        const fresh = Object.entries(task.inputRequests).filter(([key]) => !answered.has(key));
        for (const [key] of fresh) answered.add(key);
        const inputResponses = await requests.client.answer(Object.fromEntries(fresh), wait.signal);
        if (fresh.length > 0) await requests.send(wait, 'tasks/update', { taskId, inputResponses });
      }
      const asked = Number(task.pollIntervalMs ?? task.pollInterval ?? DEFAULT_POLL_MS) || 0;
      const pollMs = ended ? 0 : Math.min(Math.max(asked, SHORTEST_POLL_MS), timeoutMs / 2);
      const pause = sleep(pollMs, undefined, { signal: wait.signal });
      const early = await (result ? Promise.race([result, pause]) : pause);
      if (early) return early;
      task = await requests.send(wait, 'tasks/get', { taskId });
    }
  } catch (error) {
    if (task.status === 'working' || task.status === 'input_required') requests.tell('tasks/cancel', { taskId }, wait);
    throw error;
  }
}

function outcomeOf(name: string, { status, result, error, statusMessage }: JsonObject): JsonObject {
  if (status === 'completed') {
    if (isObject(result)) return result;
    throw invalidResult(name, 'tasks/get', 'the task is completed and has no result');
  }
  const { code, message = statusMessage, data } = isObject(error) ? error : ({} as JsonObject);
  const text = typeof message === 'string' ? message : 'the task failed';
  throw new ServerError(name, 'tools/call', { code: Number(code ?? -32603), message: text, data });
}
