import { abortError } from '../../base/abort.ts';
import { PosternError, type ErrorCode } from '../../base/errors.ts';
import { Emitter } from '../../base/events.ts';
import type { JsonObject } from '../../base/json.ts';
import type { Hold } from '../../records/delivery/ledger.ts';
import type { OutboxStep, Parcel, Payload, Slot } from '../../records/delivery/outboxStore.ts';
import type { Call } from '../callRecord.ts';
import { CONTEXT_META } from '../context.ts';
import type { Judgement } from '../judge.ts';
import type { CallRequest } from '../types.ts';
import { verdictOf, type Verdict } from '../verdict.ts';
import { Attempts, stillHolding } from './attempts.ts';
import { withDeadline } from './deadline.ts';
import { bindingOf } from './enqueue.ts';
import { endingOf, isOutage } from './failures.ts';
import { requireTrust } from './offline.ts';
import { answerOf, keepAnswer } from './outcomes.ts';
import type { Context, Parcels } from './parcels.ts';

const POLL_MS = 50;

/** These are about the call itself. Any other failure to send it may pass, so it stays in the outbox. */
const REFUSALS = new Set<ErrorCode>([
  'denied',
  'unknown_tool',
  'invalid_arguments',
  'invalid_context',
  'invalid_result',
  'contract_mismatch',
  'loop_detected',
  'server_error',
  'usage',
]);

export function requestOf({ envelope }: Parcel, { args, meta }: Payload): CallRequest {
  const { server, tool, caller, source, reason } = envelope;
  return { server, tool, args, caller, source, reason, meta };
}

/** Sends a server's queued calls, one at a time and oldest first, each through the whole pipeline. */
export class Courier {
  private readonly advanced = new Emitter<string>();
  /** It is the turn of another of this server's calls. */
  readonly onDidAdvance = this.advanced.event;
  private readonly passes = new Map<string, Promise<PosternError | undefined>>();

  constructor(
    private readonly parts: Context,
    private readonly parcels: Parcels,
  ) {}

  /** Resolves to what keeps the rest from being sent, or to nothing once none is left. It asks nobody anything. */
  drain(server: string): Promise<PosternError | undefined> {
    let pass = this.passes.get(server);
    if (!pass) this.passes.set(server, (pass = this.pass(server).finally(() => this.passes.delete(server))));
    return pass;
  }

  /** With `attended`, the user is there, and is asked about each call that needs it. */
  async pass(name: string, attended?: AbortSignal): Promise<PosternError | undefined> {
    const { servers, lifetime } = this.parts;
    const { parcels } = this;
    const signal = attended ?? lifetime.closing;
    let line: Slot[] = [];
    let head: string | undefined;
    try {
      for (;;) {
        if (signal.aborted) throw abortError(signal);
        const server = servers.find(name);
        const lane = parcels.laneOf(server);
        const parcel =
          (await parcels.next(line[0]?.lane === lane ? line : [])) ??
          (await parcels.next((line = parcels.lineOf(lane))));
        if (!parcel) return undefined;
        if (head !== (head = parcel.slot.id)) this.advanced.fire(name);
        if (parcel.last.state === 'sending') await lifetime.pause(POLL_MS, attended);
        else {
          if (!attended) requireTrust(server);
          await server.supervisor.ready(signal);
          await this.offer(parcel, attended);
        }
      }
    } catch (error) {
      return servers.masked(error);
    }
  }

  /** Looks before it takes the call, so that one which can only wait leaves no trail of failed tries. */
  private async offer(parcel: Parcel, attended: AbortSignal | undefined): Promise<void> {
    const { judge, lifetime } = this.parts;
    const payload = await this.parcels.store.payloadOf(parcel);
    const request = requestOf(parcel, payload);
    const judged = await judge.judge({ ...request, signal: lifetime.closing }, payload.args).catch((error: unknown) => {
      // The pipeline will come to the same refusal, and record it.
      if (!REFUSALS.has(PosternError.from(error).code)) throw error;
    });
    if (judged?.policyUnreadable) throw verdictOf(judged).refusal!;
    const stored = judged ? await storedVerdict(parcel, judged) : undefined;
    const asks = judged?.decision.action === 'ask' && !stored;
    if (asks && !attended) {
      const failure = needsApproval(parcel, judged);
      if (parcel.last.state === 'queued' && (await this.parcels.move(parcel, waiting(parcel, failure)))) {
        this.parts.report(failure);
      }
      throw failure;
    }
    lifetime.closing.throwIfAborted();
    await lifetime.attend(this.send(parcel, { ...request, signal: attended }, stored, asks));
  }

  /** While the user is being asked, the call is not yet taken: it can be cancelled, and a crash leaves it as it was. */
  private async send(parcel: Parcel, request: CallRequest, stored: Verdict | undefined, asks: boolean): Promise<void> {
    const { gate, servers, report } = this.parts;
    let hold: Hold<OutboxStep> | undefined;
    const take = async (): Promise<boolean> => {
      if (!this.parcels.lapseOf(parcel)) hold = await parcel.ledger.hold(parcel.last, { state: 'sending' });
      if (hold) await this.parcels.moved();
      return hold !== undefined;
    };
    if (!asks && !(await take())) return;

    let made: Call | undefined;
    let step: OutboxStep | undefined;
    let failure: PosternError | undefined;
    const course = async (call: Call): ReturnType<typeof gate.run> => {
      const given = (made = call).args;
      call.standing = (judgement) => {
        const verdict = stillHolding(call.verdict ?? stored, judgement);
        if (!verdict && judgement.decision.action === 'ask' && !request.signal) throw needsApproval(parcel, judgement);
        return verdict;
      };
      const attempts = new Attempts(this.parts, call, servers.find(request.server).definition.retry, true);
      const judgement = await attempts.decide();
      if (!hold && !(await take())) throw movedOn();
      const result = await attempts.run(judgement);
      step = await keepAnswer(this.parts, call.tag.callId, answerOf(call, given, result));
      return result;
    };
    await gate
      .call(withTimeLeft(parcel, request), (call) => withDeadline(call, () => course(call)))
      .catch((error: PosternError) => (failure = error));
    step ??= made?.sent ? endingOf(made, failure!) : unsent(parcel, failure!);

    if (!hold && !(await this.parcels.move(parcel, step))) return;
    const unsaved = await hold?.end(step);
    if (hold) await this.parcels.moved(unsaved ? undefined : parcel.slot, step);
    if (unsaved) report(unsaved);
    if (step.state === 'queued' || step.state === 'held') throw failure!;
    if (failure && hold) report(lost(parcel, failure, step));
    if (unsaved) throw unsaved;
  }
}

async function storedVerdict({ envelope: { approval } }: Parcel, judgement: Judgement): Promise<Verdict | undefined> {
  if (!approval || approval.binds !== (await bindingOf(judgement))) return undefined;
  return { judgement, by: approval.by, why: `Approved when it was queued. ${approval.why}` };
}

/** A call that the user had sent again has a new expiry, and no deadline. */
function withTimeLeft({ envelope, last }: Parcel, request: CallRequest): CallRequest {
  if (envelope.deadlineAt === undefined || !('expiresAt' in last) || last.expiresAt !== envelope.expiresAt)
    return request;
  const deadlineMs = Math.max(1, envelope.deadlineAt - Date.now());
  const context = { ...(request.meta?.[CONTEXT_META] as JsonObject), deadlineMs };
  return { ...request, meta: { ...request.meta, [CONTEXT_META]: context } };
}

function unsent(parcel: Parcel, failure: PosternError): OutboxStep {
  const { code, message, suggestion } = failure;
  if (code === 'deadline_exceeded') return { state: 'expired', failure: { code: 'expired', message, suggestion } };
  const turnedAway = code === 'server_unreachable' && !isOutage(failure);
  if (!REFUSALS.has(code) && !turnedAway) return waiting(parcel, failure);
  // The host's own hint may name tools that are hidden from the caller.
  const next = code === 'unknown_tool' ? 'List the tools again.' : suggestion;
  return { state: 'refused', failure: { code, message: `The queued call did not run. ${message}`, suggestion: next } };
}

function waiting({ last, envelope }: Parcel, { code, message }: PosternError): OutboxStep {
  const held =
    code === 'approval_required' || code === 'approval_expired' || (code === 'cancelled' && last.state === 'held');
  return {
    state: held ? 'held' : 'queued',
    note: message,
    expiresAt: ('expiresAt' in last ? last : envelope).expiresAt,
  };
}

function needsApproval({ envelope: { id, tool, server } }: Parcel, { decision }: Judgement): PosternError {
  return new PosternError(
    'approval_required',
    `A queued call of ${tool} on ${server} needs approval, since what allowed it has changed or ended. ${decision.why}`,
    'Calls after it wait. Send or cancel it in the Outbox view, or run: postern outbox send',
    { outboxId: id },
  );
}

function movedOn(): PosternError {
  return new PosternError(
    'cancelled',
    'The queued call was sent, was cancelled or expired meanwhile.',
    'See: postern outbox',
  );
}

function lost(
  { envelope: { id, tool, server } }: Parcel,
  { code, message, suggestion }: PosternError,
  { state }: OutboxStep,
): PosternError {
  const how = state === 'unknown' ? 'got no answer' : 'failed';
  return new PosternError(code, `A queued call of ${tool} on ${server} ${how}. ${message}`, suggestion, {
    outboxId: id,
  });
}
