import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { abortable, abortError } from '../../base/abort.ts';
import { PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { checkAgentName } from '../../policy/callers.ts';
import { pinnedPart } from '../../policy/pins.ts';
import type { PlannedTool } from '../../policy/plan.ts';
import { compilePath } from '../../policy/planPaths.ts';
import { newOwner } from '../../records/owner.ts';
import type { CallOutcome, CallRecord } from '../../records/types.ts';
import { traceOf } from '../trace.ts';
import type { CallRequest } from '../types.ts';
import { PLAN_LIMITS } from './limits.ts';
import type { PlanParts } from './plans.ts';
import { describeTool } from './reach.ts';
import { planRecord } from './record.ts';
import { RunningPlan } from './running.ts';
import type { PlanSession } from './session.ts';
import { savePlan, type StoredPlan } from './store.ts';
import { narrowed, pathWarnings, plainTerms } from './terms.ts';
import type { PlanAnswer, PlanRequest, PlanTerms, PlanView, Proposal, ProposedTool } from './types.ts';

export interface ProposalRequest extends Pick<
  CallRequest,
  'signal' | 'onBegin' | 'onStage' | 'onEnd' | 'meta' | 'reason'
> {
  proposal: Proposal;
  /** What each of the proposal's tools stands for. */
  targets: Array<{ name: string; server: string; tool: string }>;
}

export type Outcome = { approved: true; plan: PlanView } | { approved: false; message: string; terms?: PlanTerms };

type Hold = (stored: StoredPlan, start: (onEnd: () => void) => RunningPlan) => void;
type Shown = Array<ProposedTool & PlannedTool>;
interface Settled {
  answer: PlanAnswer;
  shown: Shown;
}

/** Puts one plan to the user, records the decision, and brings an approved plan into force. */
export async function propose(
  parts: PlanParts,
  session: PlanSession,
  request: ProposalRequest,
  hold: Hold,
): Promise<Outcome> {
  const { audit, redactor, options, judge } = parts;
  const caller = checkAgentName(session.caller);
  const id = randomUUID();
  const { traceId } = traceOf(id, request.meta);
  const time = new Date().toISOString();
  const recordOf = (allowed: boolean, decidedBy: CallRecord['decidedBy'], why: string, args: object): CallRecord => {
    const { reason } = request;
    const approvalMs = Date.now() - Date.parse(time);
    const decision = allowed ? 'allow' : 'deny';
    const fields = { id, time, caller, tool: 'propose_plan', args, reason, decidedBy, why, approvalMs, traceId };
    return planRecord({ ...fields, decision, planId: id }, redactor);
  };
  const finish = (record: CallRecord, ending: Pick<CallOutcome, 'outcome' | 'errorCode'>): void => {
    const outcome = { ...ending, durationMs: 0, resultBytes: 0 };
    audit.finish(record, outcome);
    request.onEnd?.({ ...record, ...outcome });
  };
  let decidedBy: CallRecord['decidedBy'] = 'host';
  try {
    request.onBegin?.({ callId: id, caller, traceId });
    const proposed = plainTerms(request.proposal, judge.places);
    const proposal = { goal: request.proposal.goal, ...proposed };
    const { answer, shown } = await settle(parts, session, { ...request, proposal }, id);
    decidedBy = answer.choice === 'approve' && answer.flag ? 'flag' : 'user';
    session.countered = undefined;
    if (answer.choice !== 'approve') {
      const message = answer.message?.trim().slice(0, PLAN_LIMITS.text) ?? '';
      if (answer.choice === 'deny') throw denial(message);
      session.countered = message || 'Other tools, paths or limits.';
      const record = recordOf(false, decidedBy, `The user made a counter-proposal. ${message}`.trim(), {
        ...proposal,
        counterProposal: answer.terms,
      });
      finish(record, { outcome: 'refused' });
      return { approved: false, message, terms: answer.terms };
    }

    const terms = answer.terms ?? proposed;
    const isNarrower = !isDeepStrictEqual(terms, proposed);
    const paths = await Promise.all(terms.paths.map((path) => compilePath(path, judge.places)));
    const view: PlanView = {
      ...redactor.maskValue({ goal: proposal.goal, ...terms, ...(isNarrower && { proposed }) }),
      id,
      caller,
      folders: judge.places.folders,
      approvedAt: Date.now(),
    };
    const tools = shown.filter(({ name }) => terms.tools.includes(name));
    const targets = tools.map(({ name, server, tool, reach }) => ({ name, server, tool: tool.name, reach }));
    const stored: StoredPlan = { view, targets, since: time, traceId, owner: newOwner() };
    const why = `Approved by ${decidedBy === 'flag' ? '--yes' : 'the user'}${isNarrower ? ', who narrowed it' : ''}.`;
    const record = recordOf(true, decidedBy, why, { goal: proposal.goal, ...terms, proposed: view.proposed });
    // A plan that could not be recorded allows nothing.
    audit.begin(record);
    await savePlan(options.home, stored);
    hold(stored, (onEnd) => new RunningPlan(view, { id, tools, paths }, onEnd));
    finish(record, { outcome: 'ok' });
    return { approved: true, plan: view };
  } catch (error) {
    const failure = parts.servers.masked(error);
    const outcome = failure.code === 'cancelled' ? 'cancelled' : 'refused';
    const record = recordOf(false, decidedBy, failure.message, request.proposal);
    finish(record, { outcome, errorCode: failure.code });
    throw failure;
  }
}

function denial(message: string): PosternError {
  return message
    ? new PosternError('denied', `The user denied the plan, saying: ${message}`, "Follow the user's message.")
    : new PosternError('denied', 'The user denied the plan.', 'Do not carry it out. Ask the user how to go on.');
}

/** An agent has one proposal at a time: a new one withdraws the one that waits. */
async function settle(
  parts: PlanParts,
  session: PlanSession,
  request: ProposalRequest,
  planId: string,
): Promise<Settled> {
  if (!parts.options.shell.approvePlan) {
    throw new PosternError(
      'approval_required',
      "A plan needs the user's approval, and nobody is there to give it.",
      `Go on without a plan: reads, and calls that a rule allows, still run. For anything else: ${parts.approvals.adviceToAgents}`,
    );
  }
  const confined = look(parts, request).find(({ reach }) => reach === 'paths');
  if (confined && request.proposal.paths.length === 0) {
    const suggestion = 'Propose it again, with the files or folders to change in "paths".';
    throw new PosternError(
      'invalid_arguments',
      `${confined.name} changes files, and the plan has no paths.`,
      suggestion,
    );
  }
  session.proposing?.abort(new PosternError('cancelled', 'A newer proposal replaced this one.', 'Wait for that one.'));
  const own = (session.proposing = new AbortController());
  if (session.closed) own.abort();
  const signal = request.signal ? AbortSignal.any([request.signal, own.signal]) : own.signal;
  try {
    return await parts.approvals.wait('plan', { ...request, signal }, (waiting, expiresAt) =>
      converse(parts, session, { ...request, signal: waiting }, { planId, expiresAt }),
    );
  } finally {
    if (session.proposing === own) session.proposing = undefined;
  }
}

/** Asks until there is an answer to the tools as they now are, with terms that only narrow. */
async function converse(
  parts: PlanParts,
  session: PlanSession,
  request: ProposalRequest & { signal: AbortSignal },
  fixed: Pick<PlanRequest, 'planId' | 'expiresAt'>,
): Promise<Settled> {
  const { options, judge } = parts;
  const { proposal, signal } = request;
  let rejected: PlanRequest['rejected'];
  for (;;) {
    if (signal.aborted) throw abortError(signal);
    const shown = look(parts, request);
    const question: PlanRequest = {
      ...fixed,
      id: randomUUID(),
      caller: session.caller,
      proposal,
      tools: shown.map(({ launch: _launch, ...tool }) => tool),
      warnings: pathWarnings(proposal.paths, judge.places),
      replaces: session.current?.goal,
      countered: session.countered,
      rejected,
    };
    const answer = await abortable(options.shell.approvePlan!(structuredClone(question), signal), signal);
    if (answer.choice === 'deny') return { answer, shown };
    rejected = undefined;
    let { terms } = answer;
    try {
      terms &&= answer.choice === 'approve' ? narrowed(proposal, terms, judge.places) : plainTerms(terms, judge.places);
    } catch (error) {
      if (!(error instanceof PosternError)) throw error;
      rejected = { terms: answer.terms!, why: `${error.message} ${error.suggestion}` };
      continue;
    }
    if (answer.choice === 'counter' || isDeepStrictEqual(essence(shown), essence(look(parts, request)))) {
      return { answer: { ...answer, terms }, shown };
    }
    rejected = { terms: terms ?? proposal, why: 'A tool changed while you were reading. Look at it again.' };
  }
}

function look({ servers, tools }: PlanParts, { targets }: ProposalRequest): Shown {
  return targets.map(({ name, server: serverName, tool }) => {
    const server = servers.find(serverName);
    const view = tools.get(serverName, tool);
    if (!view)
      throw new PosternError('unknown_tool', `There is no tool named ${oneLine(name)}.`, 'List the tools again.');
    return { ...describeTool(name, server, view), launch: server.definition.fingerprint };
  });
}

function essence(shown: Shown): unknown[] {
  return shown.map(({ launch, tool }) => [launch, pinnedPart(tool)]);
}
