import { setTimeout as sleep } from 'node:timers/promises';
import { LOG_LEVEL_META_KEY, ProtocolError } from '@modelcontextprotocol/client';
import { abortError } from '../../base/abort.ts';
import { PosternError } from '../../base/errors.ts';
import { InFlight } from '../../base/inFlight.ts';
import type { JsonObject } from '../../base/json.ts';
import { formatDuration, oneLine } from '../../base/text.ts';
import type { Clock } from '../../base/clock.ts';
import type { ConnectOptions, Progress } from '../types.ts';
import type { Channel } from './channel.ts';
import type { AnsweringClient } from './client.ts';
import { invalidResult, requestFailure } from './failures.ts';
import { readResultType } from './resultTypes.ts';
import { Wait } from './wait.ts';

const MAX_INPUT_ROUNDS = 20;
const EMPTY_ROUND_MS = 250;

/** Sends requests, times their silence, routes their progress, and turns each failure into one of ours. */
export class Requests {
  readonly modern: boolean;
  /** Ends once the server has heard of the tasks that were cancelled. */
  farewell?: Promise<void>;
  private readonly waits = new InFlight<number, Wait>();
  private readonly meta: JsonObject | undefined;
  private readonly envelope: JsonObject | undefined;
  private nextToken = 1;

  constructor(
    readonly client: AnsweringClient,
    private readonly channel: Channel,
    private readonly clock: Clock,
    readonly options: Pick<ConnectOptions, 'name' | 'timeoutMs'>,
  ) {
    this.modern = client.getProtocolEra() === 'modern';
    this.envelope = client.envelope;
    this.meta = this.modern && client.getServerCapabilities()?.logging ? { [LOG_LEVEL_META_KEY]: 'debug' } : undefined;
    // The tokens are ours, not the SDK's, because a task's progress goes on after its request is answered.
    client.setNotificationHandler('notifications/progress', ({ params }) => {
      const { progressToken, progress, total, message } = params;
      const wait = this.waits.get(Number(progressToken));
      if (!wait) return;
      this.report(wait, { progress, ...(total !== undefined && { total }), ...(message !== undefined && { message }) });
    });
    void channel.whenClosed.then(() => {
      for (const wait of this.waits.values()) wait.giveUp('Closed');
    });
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
      wait.giveUp(why.code === 'timeout' ? 'Timed out' : 'Cancelled');
    };
    const cancel = (): void => signal && stop(abortError(signal));
    signal?.addEventListener('abort', cancel);
    const { strayError } = channel;
    wait.silence = this.clock.watch(timeoutMs, () =>
      stop(
        silent(name, method, timeoutMs, channel.strayError === strayError ? undefined : channel.strayError?.message),
      ),
    );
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

  send(wait: Wait, method: string, own?: JsonObject, headers?: Record<string, string>): Promise<JsonObject> {
    const { channel, envelope, modern } = this;
    return new Promise((resolve, reject) => {
      if (wait.reason !== undefined || channel.closed) throw new Error(wait.reason ?? 'Not connected');
      const { call } = wait.options;
      // Where each request has a stream of its own, closing that is how it is cancelled.
      const stream = modern && channel.transport.hasPerRequestStream ? new AbortController() : undefined;
      const params = envelope ? { ...own, _meta: { ...envelope, ...(own?._meta as JsonObject) } } : own;
      const id = channel.request(
        method,
        params,
        { call, headers, waiting: wait, requestSignal: stream?.signal },
        (outcome) => {
          wait.open.delete(id);
          if (outcome instanceof Error) return reject(outcome);
          if ('error' in outcome)
            return reject(ProtocolError.fromError(outcome.error.code, outcome.error.message, outcome.error.data));
          const result = readResultType(method, outcome.result, modern);
          if (typeof result === 'string') return reject(invalidResult(this.options.name, method, result));
          wait.answers++;
          wait.silence?.touch();
          resolve(result);
        },
      );
      if (wait.answers === 0) wait.options.onRequest?.(id);
      wait.open.set(id, (reason) => {
        channel.settle(id, new Error(reason));
        if (stream) return stream.abort();
        const notice = { requestId: id, reason, ...(envelope && { _meta: envelope }) };
        channel.transport
          .send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: notice }, { call })
          .catch(() => undefined);
      });
    });
  }

  /** Sends a request that may report progress, and sends it again with whatever the server asks for first. */
  async converse(wait: Wait, method: string, own: JsonObject, headers?: Record<string, string>): Promise<JsonObject> {
    const params = { ...own, _meta: { ...(own._meta as JsonObject), ...this.meta, progressToken: wait.token } };
    let result = await this.send(wait, method, params, headers);
    while (result.resultType === 'input_required') {
      if (wait.answers > MAX_INPUT_ROUNDS) {
        const message = `"${this.options.name}" still asks for more input after ${MAX_INPUT_ROUNDS} rounds.`;
        throw new PosternError('protocol_error', message, "Report this to the server's author.");
      }
      const { signal } = wait;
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

function silent(name: string, method: string, timeoutMs: number, strayError?: string): PosternError {
  const doubt = method === 'tools/call' ? ' The tool may have run, or may still be running.' : '';
  return new PosternError(
    'timeout',
    `"${name}" sent no answer and no progress for ${formatDuration(timeoutMs)}, so ${method} was cancelled.${doubt}`,
    strayError === undefined
      ? 'Look at its log. If it is only slow, raise its "timeoutMs".'
      : `Look at its frames. Meanwhile there was an error that names no request: ${oneLine(strayError, 4000)}`,
  );
}
