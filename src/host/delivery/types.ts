import type { PosternError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import type { Audit } from '../../records/audit/audit.ts';
import type { Redactor } from '../../records/redactor.ts';
import type { Call } from '../callRecord.ts';
import type { Judge, Judgement } from '../judge.ts';
import type { ServerSet } from '../servers.ts';
import type { Stages } from '../stages.ts';
import type { CallRequest, CallResult, HostOptions } from '../types.ts';

/** What becomes of a call between its being taken in and its being recorded. */
export type Course = (call: Call) => Promise<CallToolResult>;

/** After a failed attempt: resolves to the judgement for the next one, or throws. */
export type Again = (failure: PosternError) => Promise<Judgement>;

/** The pipeline's steps. Delivery chooses when to take them, and has no other way to a tool. */
export interface Gate {
  call(request: CallRequest, course: Course): Promise<CallResult>;
  decide(call: Call): Promise<Judgement>;
  run(call: Call, judgement: Judgement, again?: Again): Promise<CallToolResult>;
}

export interface DeliveryParts {
  options: HostOptions;
  gate: Gate;
  servers: ServerSet;
  judge: Judge;
  stages: Stages;
  audit: Audit;
  redactor: Redactor;
}

/** A call in the outbox, as shells show it. Plain JSON, with no secret in it. */
export interface QueuedCall {
  id: string;
  /** The first five are open, and the rest have ended. `held` needs an approval; `settled` ran, says the user. */
  state:
    | 'queued'
    | 'held'
    | 'sending'
    | 'unknown'
    | 'unreadable'
    | 'answered'
    | 'failed'
    | 'refused'
    | 'cancelled'
    | 'expired'
    | 'settled';
  /** Why it is in that state. */
  note: string;
  /** ISO 8601: when it was queued. */
  time: string;
  /** These are absent from one that is `unreadable`. */
  caller?: string;
  server?: string;
  tool?: string;
  /** Shortened, as in the audit. */
  args?: JsonObject;
  reason?: string;
  /** The workspace that it was made in. Only a host on those folders sends it. */
  folders?: string[];
  /** Whether this host is one. */
  here: boolean;
  /** ISO 8601. Set while it waits. */
  expiresAt?: string;
}

/** What the user found out about a call whose outcome was unknown. */
export type Settlement = 'ran' | 'not-run' | 'resend';
