import { PosternError } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import type { Host } from '../host/host.ts';
import { PLAN_LIMITS } from '../host/plans/limits.ts';
import type { ProposalRequest } from '../host/plans/propose.ts';
import type { PlanSession } from '../host/plans/session.ts';
import type { Proposal } from '../host/plans/types.ts';
import { didYouMean } from '../host/suggest.ts';
import type { CallToolResult, Tool } from '../mcp/types.ts';
import type { Directory } from './directory.ts';

const DEFAULTS = { paths: [], calls: 30, minutes: 30 };
/** A model may well list these, and they need no approval. */
const OWN_TOOLS = /^(search_tools|call_tool|read_result|propose_plan|end_plan)$/;

// Both are marked read-only so that an agent with approvals of its own does not ask before Postern does.
export const PROPOSE_PLAN: Tool = {
  name: 'propose_plan',
  description:
    'Before you change things, ask the user once for all you need. Calls inside an approved plan run without asking. Reading needs no plan.',
  inputSchema: {
    type: 'object',
    properties: {
      goal: {
        type: 'string',
        minLength: 1,
        maxLength: PLAN_LIMITS.text,
        description: 'What you will do, in a sentence.',
      },
      tools: { type: 'array', items: { type: 'string' }, description: 'Names of the tools you will call.' },
      paths: { type: 'array', items: { type: 'string' }, description: 'Files or folders you will change or test.' },
      calls: { type: 'integer', default: DEFAULTS.calls, description: 'The most calls you need.' },
      minutes: { type: 'integer', default: DEFAULTS.minutes },
    },
    required: ['goal', 'tools'],
  },
  annotations: { readOnlyHint: true, openWorldHint: false },
};

export const END_PLAN: Tool = {
  name: 'end_plan',
  description: 'Call when your plan is done. The user then reviews the changes.',
  inputSchema: { type: 'object', properties: {} },
  annotations: { readOnlyHint: true, openWorldHint: false },
};

export type ProposalArguments = Pick<Proposal, 'goal' | 'tools'> & Partial<Proposal>;

export async function proposePlan(
  { host, directory }: { host: Host; directory: Directory },
  session: PlanSession,
  given: ProposalArguments,
  options: Omit<ProposalRequest, 'proposal' | 'targets'>,
): Promise<CallToolResult> {
  const { goal, paths, calls, minutes } = { ...DEFAULTS, ...given };
  const listed = given.tools.filter((name) => !OWN_TOOLS.test(name));
  if (listed.length > PLAN_LIMITS.tools) {
    throw new PosternError('invalid_arguments', `A plan takes at most ${PLAN_LIMITS.tools} tools.`, 'List fewer.');
  }
  await directory.wake();
  const offered = (await directory.tools(session.caller)).map(({ name }) => name);
  const tools = [...new Set(listed.map((name) => offeredName(name, offered)))];
  const targets = await Promise.all(
    tools.map(async (name) => {
      const { server, name: tool } = await directory.findTool(name);
      return { name, server, tool };
    }),
  );
  const proposal = { goal, tools, paths, calls, minutes };
  const outcome = await host.plans.propose(session, { ...options, proposal, targets });
  if (!outcome.approved) {
    const next = 'Nothing is approved yet. Call propose_plan again, changed as the user asks.';
    return textResult({ approved: false, message: outcome.message || undefined, counterProposal: outcome.terms, next });
  }
  const { plan } = outcome;
  return textResult({
    approved: true,
    plan: { tools: plan.tools, paths: plan.paths, calls: plan.calls, minutes: plan.minutes },
    next: `${plan.proposed ? 'The user narrowed the plan to this. ' : ''}Keep to it, then call end_plan.`,
  });
}

/** Ends the session's plan, and tells the agent what the user will see of it. */
export async function endPlan(host: Host, session: PlanSession): Promise<CallToolResult> {
  const plan = session.finish();
  if (!plan) return textResult({ ended: false, message: 'You have no plan to end.' });
  const [report, { summaryOf }] = await Promise.all([host.plans.report(plan.id), import('../host/plans/words.ts')]);
  return textResult({ ended: true, id: plan.id, message: summaryOf(report) });
}

/** Small models drop the server from a name, and agents put their own prefix before it. */
function offeredName(given: string, offered: string[]): string {
  if (offered.includes(given)) return given;
  const fitting = offered.filter((name) => name.endsWith(`__${given}`) || given.endsWith(`_${name}`));
  if (fitting.length === 1) return fitting[0]!;
  const name = oneLine(given);
  const hint = fitting.length > 0 ? `Use one of: ${fitting.join(', ')}.` : didYouMean(name, offered);
  throw new PosternError('unknown_tool', `There is no tool named ${name}.`, hint ?? 'List or search the tools again.');
}

function textResult(value: object): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(value) }] };
}
