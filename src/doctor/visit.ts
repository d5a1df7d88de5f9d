import { PosternError } from '../base/errors.ts';
import { isObject, type JsonObject } from '../base/json.ts';
import { formatDuration } from '../base/text.ts';
import { VERSION } from '../base/version.ts';
import type { WireEvent } from '../base/wire.ts';
import type { Probe, ProbeMethod } from '../host/probe.ts';
import type { DoctorRule } from './rules.ts';
import type { Transcript } from './transcript.ts';
import type { Observation } from './types.ts';

export const CLIENT = { name: 'postern-doctor', version: VERSION };

/** How a request ended. With no `result`, `error` or `failure`, it met silence. */
export interface Outcome {
  method: ProbeMethod;
  result?: JsonObject;
  error?: { code: number; message: string; data?: unknown };
  /** The connection ended, or HTTP refused the request. */
  failure?: PosternError;
  ms: number;
  frames: WireEvent[];
}

export interface Question {
  id?: string | number;
  params?: JsonObject;
  waitMs?: number;
}

/** One connection to the server under examination, and what was seen on it. */
export class Visit {
  readonly observations: Observation[] = [];
  readonly openedAt = performance.now();
  /** The first request that the end of the connection left unanswered. */
  fatal: Outcome | undefined;
  /** Set in the modern era, where each request states it. */
  statedRevision: string | undefined;
  private lastId = 0;

  constructor(
    readonly probe: Probe,
    readonly transcript: Transcript,
    private readonly waitMs: number,
  ) {}

  /** Throws only for what is not the server's doing: a cancellation, or a sign-in that is needed. */
  async ask(
    method: ProbeMethod,
    { id = ++this.lastId, params, waitMs = this.waitMs }: Question = {},
  ): Promise<Outcome> {
    const startedAt = performance.now();
    const sent = this.statedRevision ? { _meta: metaFor(this.statedRevision), ...params } : params;
    const ending = await this.probe.within(waitMs, this.probe.ask(id, method, sent)).catch(serversFault);
    const outcome: Outcome = { method, ms: performance.now() - startedAt, frames: this.transcript.exchange(id) };
    if (ending instanceof PosternError) outcome.failure = ending;
    else if (ending && 'result' in ending) outcome.result = ending.result;
    else if (ending) outcome.error = ending.error;
    if (outcome.failure?.code === 'server_exited') this.fatal ??= outcome;
    return outcome;
  }

  /** A request that a crash cut short proves nothing but the crash. */
  note(rule: DoctorRule, message: string, { frames, failure }: Pick<Outcome, 'frames' | 'failure'>): void {
    if (failure?.code !== 'server_exited') this.observations.push({ rule, message, frames });
  }
}

export function metaFor(revision: string): JsonObject {
  return {
    'io.modelcontextprotocol/protocolVersion': revision,
    'io.modelcontextprotocol/clientInfo': CLIENT,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
}

export function serversFault(error: unknown): PosternError {
  const failure = PosternError.from(error);
  if (['cancelled', 'sign_in_required', 'internal'].includes(failure.code)) throw failure;
  return failure;
}

export function objectOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** The end of a sentence whose subject is the request. */
export function howItWent({ result, error, failure, ms }: Outcome): string {
  if (result) return 'got a result.';
  if (error) return `got the error ${error.code}: ${error.message.replace(/\.$/, '')}.`;
  return failure ? `failed: ${failure.message}` : `got no answer in ${formatDuration(ms)}.`;
}
