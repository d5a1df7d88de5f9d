import { setTimeout as sleep } from 'node:timers/promises';
import { LOG_LEVEL_META_KEY } from '@modelcontextprotocol/client';
import { abortError } from '../../base/abort.ts';
import { PosternError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { formatDuration } from '../../base/text.ts';
import type { CallTag } from '../../base/wire.ts';
import type { Clock, Silence } from '../../base/clock.ts';
import type { ConnectOptions, Progress, RequestOptions } from '../types.ts';
import type { Channel } from './channel.ts';
import type { AnsweringClient } from './client.ts';
import { requestFailure } from './failures.ts';
import { schemaOf } from './shapes.ts';

/** The SDK's timer can't be held while the user acts, so ours is the only one that fires. */
export const NO_SDK_TIMEOUT = 2 ** 31 - 1;

const MAX_INPUT_ROUNDS = 20;
const EMPTY_ROUND_MS = 250;
const UNCHECKED = schemaOf((result) => result);

/** One thing that a caller waits for. It may take several requests. */
export class Wait {
  readonly abort = new AbortController();
  /** How many of its requests have been answered. */
  answers = 0;
  silence?: Silence;
  progress?: Progress;

  constructor(
    readonly token: number,
    readonly options: RequestOptions & { call?: CallTag },
  ) {}
}

/** Sends requests, times their silence, routes their progress, and turns each failure into one of ours. */
export class Requests {
  readonly modern: boolean;
  /** Ends once the server has heard of the tasks that were cancelled. */
  farewell?: Promise<void>;
  private readonly waits = new Map<number, Wait>();
  private readonly meta: JsonObject | undefined;
  private nextToken = 1;

  constructor(
    readonly client: AnsweringClient,
    private readonly channel: Channel,
    private readonly clock: Clock,
    readonly options: Pick<ConnectOptions, 'name' | 'timeoutMs'>,
  ) {
    this.modern = client.getProtocolEra() === 'modern';
    this.meta = this.modern && client.getServerCapabilities()?.logging ? { [LOG_LEVEL_META_KEY]: 'debug' } : undefined;
    // The tokens are ours, not the SDK's, because a task's progress goes on after its request is answered.
    client.setNotificationHandler('notifications/progress', ({ params }) => {
      const { progressToken, progress, total, message } = params;
      const wait = this.waits.get(Number(progressToken));
      if (!wait) return;
      this.report(wait, { progress, ...(total !== undefined && { total }), ...(message !== undefined && { message }) });
    });
    void channel.whenClosed.then(() => this.waits.forEach((wait) => wait.abort.abort()));
  }

  /** One request that needs nothing from the user. */
  ask(method: string, params?: JsonObject, options: Wait['options'] = {}): Promise<JsonObject> {
    return this.run(method, options, (wait) => this.send(wait, method, params));
  }

  /** A request whose answer nobody waits for, and whose failure changes nothing. */
  tell(method: string, params: JsonObject, about?: Wait): void {
    const told = this.ask(method, params, { call: about?.options.call }).catch(() => undefined);
    if (about) this.farewell = Promise.all([this.farewell, told]).then(() => undefined);
  }

  /** Runs `work` until it ends, the caller cancels, or the server is silent for too long. */
  async run<T>(method: string, options: Wait['options'], work: (wait: Wait) => Promise<T>): Promise<T> {
    const { channel } = this;
    const { name, timeoutMs } = this.options;
    const { signal } = options;
    if (signal?.aborted) throw abortError(signal);
    if (channel.closed) {
      const message = channel.transport.failure?.message ?? `"${name}" is stopped.`;
      throw new PosternError('server_unreachable', message, 'Start it, then try again.');
    }
    const wait = new Wait(this.nextToken++, options);
    let stopped: PosternError | undefined;
    const stop = (why: PosternError): void => {
      stopped ??= why;
      channel.tagged({ call: options.call }, () =>
        wait.abort.abort(why.code === 'timeout' ? 'Timed out' : 'Cancelled'),
      );
    };
    const cancel = (): void => signal && stop(abortError(signal));
    signal?.addEventListener('abort', cancel);
    wait.silence = this.clock.watch(timeoutMs, () => stop(silent(name, method, timeoutMs)));
    this.waits.set(wait.token, wait);
    try {
      return await work(wait);
    } catch (error) {
      throw stopped ?? requestFailure(error, { name, method, channel, begun: wait.answers > 0 });
    } finally {
      this.waits.delete(wait.token);
      wait.silence.stop();
      signal?.removeEventListener('abort', cancel);
    }
  }

  async send(wait: Wait, method: string, params?: JsonObject, headers?: Record<string, string>): Promise<JsonObject> {
    const options = { signal: wait.abort.signal, timeout: NO_SDK_TIMEOUT, allowInputRequired: true, headers };
    const request = params ? { method, params } : { method };
    const context = { call: wait.options.call, waiting: wait.abort.signal };
    const result = await this.channel.tagged(context, () => this.client.request(request, UNCHECKED, options));
    wait.answers++;
    wait.silence?.touch();
    return result;
  }

  /** Sends a request that may report progress, and sends it again with whatever the server asks for first. */
  async converse(wait: Wait, method: string, own: JsonObject, headers?: Record<string, string>): Promise<JsonObject> {
    const { signal } = wait.abort;
    const params = { ...own, _meta: { ...(own._meta as JsonObject), ...this.meta, progressToken: wait.token } };
    let result = await this.send(wait, method, params, headers);
    while (result.resultType === 'input_required') {
      if (wait.answers > MAX_INPUT_ROUNDS) {
        const message = `"${this.options.name}" still asks for more input after ${MAX_INPUT_ROUNDS} rounds.`;
        throw new PosternError('protocol_error', message, "Report this to the server's author.");
      }
      const inputResponses = await this.client.answer(result.inputRequests, signal);
      const asked = Object.keys(inputResponses).length > 0;
      if (!asked) await sleep(EMPTY_ROUND_MS, undefined, { signal });
      const again = { ...params, ...(asked && { inputResponses }), requestState: result.requestState };
      result = await this.send(wait, method, again, headers);
    }
    return result;
  }

  report(wait: Wait, progress: Progress): void {
    wait.silence?.touch();
    wait.progress = progress;
    wait.options.onProgress?.(progress);
  }
}

function silent(name: string, method: string, timeoutMs: number): PosternError {
  const doubt = method === 'tools/call' ? ' The tool may have run, or may still be running.' : '';
  return new PosternError(
    'timeout',
    `"${name}" sent no answer and no progress for ${formatDuration(timeoutMs)}, so ${method} was cancelled.${doubt}`,
    'Look at its log. If it is only slow, raise its "timeoutMs".',
  );
}
