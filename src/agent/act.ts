import { PosternError, type Failure } from '../base/errors.ts';
import { canonicalJson, isObject, jsonOrNothing, valueAt } from '../base/json.ts';
import { oneLine } from '../base/text.ts';
import type { Toolbox } from '../gateway/toolbox.ts';
import { publicName } from '../gateway/names.ts';
import type { Host } from '../host/host.ts';
import type { CallToolResult, Tool } from '../mcp/types.ts';
import { toolRisk } from '../policy/risk.ts';
import { summarizeArguments, summarizeText } from '../records/audit/summary.ts';
import type { CallOutcome, CallRecord } from '../records/types.ts';
import { inDoubt } from './conversation.ts';
import { textForModel } from './input.ts';
import { isServerTool } from './instructions.ts';
import type { Journal } from './journal.ts';
import type { WantedCall } from './modelCall.ts';
import { CHECK_TOOLS, filesChangedBy, withChanges, withCheck } from './progress.ts';
import type { CallCard } from './types.ts';

const SHOWN_RESULT = 4000;

export interface Hands {
  host: Host;
  toolbox: Toolbox;
  journal: Journal;
  signal: AbortSignal;
}

/** The name under which agents see one of the built-in server's tools, if that server is there. */
export function builtInName(host: Host, tool: string): string | undefined {
  const server = host.servers.list().find(({ source }) => source.scope === 'built-in');
  return server && publicName(server.name, tool);
}

/** Makes one call, and keeps its card, its result and what it did. Resolves to the part of its answer that can repeat. */
export async function act(
  wanted: WantedCall,
  tools: Tool[],
  { host, toolbox, journal, signal }: Hands,
): Promise<string> {
  const { kept, toolArgs } = wanted;
  const { redactor } = host;
  const { conversation, traceparent } = journal.record;
  const check = CHECK_TOOLS.find((tool) => builtInName(host, tool) === kept.tool);
  const reason = wanted.reason && oneLine(summarizeText(wanted.reason, redactor), 300);
  const { args } = summarizeArguments(toolArgs, redactor);
  let card: CallCard = journal.add({ kind: 'call', name: kept.tool, args, reason, status: 'deciding' } as const);
  const show = (change: Partial<CallCard>): void => void (card = journal.replace({ ...card, ...change }));

  const fault = wanted.fault ?? (kept.key === conversation.doubt ? blindRepeat() : undefined);
  let result: CallToolResult = { isError: true, content: [{ type: 'text', text: JSON.stringify({ error: fault }) }] };
  let audited: (CallRecord & CallOutcome) | undefined;
  let sent = false;
  if (!fault) {
    const definition = tools.find(({ name }) => name === kept.tool);
    const reads = definition ? toolRisk(definition) === 'read' : !isServerTool(kept.tool);
    kept.begun = reads || check ? 'harmless' : 'risky';
    await journal.save();
    result = await toolbox.call(wanted.name, wanted.args, {
      signal,
      reason,
      meta: { traceparent },
      onBegin: ({ callId }) => show({ callId }),
      onStage(stage) {
        sent ||= stage === 'sent';
        show({ status: sent ? 'running' : 'approval' });
      },
      onEnd: (entry) => (audited = entry),
    });
  }

  const answer = await redactor.maskInTurns(textForModel(result));
  const unanswered = sent && (audited?.outcome === 'unknown' || audited?.outcome === 'cancelled');
  if (sent) conversation.doubt = undefined;
  const edited =
    audited?.decidedBy === 'user' && canonicalJson(audited.args) !== canonicalJson(args) ? audited.args : undefined;
  const remarks = [
    edited && `The user changed the arguments to ${JSON.stringify(edited)}`,
    unanswered && `The call was never answered. ${inDoubt(conversation, kept)}`,
    audited?.effect?.flag === 'no-change' && !check && 'The call reported success, but changed no file that it named.',
  ].flatMap((remark) => (remark ? `[Postern] ${remark}` : []));
  const changed = audited?.effect ? await filesChangedBy(audited, host.undo) : [];
  const isError = result.isError === true;
  kept.result = { text: [answer, ...remarks].join('\n'), isError, changed: changed.map(({ path }) => path) };

  const plans = toolbox.plans.ids.filter((id) => !journal.record.state.plans.includes(id));
  if (plans.length > 0) journal.update({ plans: [...journal.record.state.plans, ...plans] });
  const errorCode = audited ? audited.errorCode : isError ? failureIn(answer)?.code : undefined;
  show({
    args: edited ?? args,
    status: statusOf(audited, isError, errorCode),
    decision: audited && { allowed: audited.decision === 'allow', by: audited.decidedBy, why: audited.why },
    errorCode,
    result: answer.length > SHOWN_RESULT ? `${answer.slice(0, SHOWN_RESULT)}…` : answer,
    durationMs: audited?.durationMs,
    effect: audited?.effect,
  });
  if (changed.length > 0) journal.update(withChanges(journal.record.state, changed));
  // A check's answer has timings in it, and a stored result has a handle of its own.
  if (!check) return answer.replace(/"handle":"[^"]*"/, '');
  const name = [check, ...[card.args.name, card.args.project].filter((part) => typeof part === 'string')].join(' ');
  journal.update(withCheck(journal.record.state, oneLine(name), answer));
  return String(isError);
}

/** The failure in a result that the gateway gave in a tool's place. */
export function failureIn(text: string): Failure | undefined {
  const error = valueAt(jsonOrNothing(text), ['error']);
  return isObject(error) && typeof error.message === 'string' ? (error as unknown as Failure) : undefined;
}

function statusOf(audited: CallOutcome | undefined, isError: boolean, code: string | undefined): CallCard['status'] {
  if (audited) return audited.outcome === 'failed' || audited.outcome === 'queued' ? 'error' : audited.outcome;
  if (code === 'cancelled') return code;
  return code ? 'refused' : isError ? 'error' : 'ok';
}

function blindRepeat(): PosternError {
  return new PosternError(
    'outcome_unknown',
    'This call was not sent, because the same call before it may already have run.',
    'Use another tool to see whether it took effect, or ask the user.',
  );
}
