import { PosternError } from '../../base/errors.ts';
import { isWithin } from '../../base/realPath.ts';
import { count, oneLine } from '../../base/text.ts';
import { readAudit } from '../../records/audit/read.ts';
import type { AuditEntry } from '../../records/types.ts';
import { checkpointStates, type CheckpointState } from '../../records/undo/shelf.ts';
import type { KeptChange, UndoResult } from '../../records/undo/store.ts';
import type { PlanParts } from './plans.ts';
import type { StoredPlan } from './store.ts';
import type { PlanReport, PlanStep } from './types.ts';
import { isPlanRecord } from './words.ts';

/** File times are coarse, and clocks are corrected. */
const CLOCK_MARGIN_MS = 60_000;

interface Doings {
  calls: AuditEntry[];
  /** The calls whose files are kept. */
  kept: Map<string, CheckpointState>;
  /** Why not all that the calls changed can be put back. */
  lost?: string;
}

/** The calls that were decided while the plan was in force. */
async function doingsOf({ audit, options: { home } }: PlanParts, { view, since }: StoredPlan): Promise<Doings> {
  audit.flush();
  const entries: AuditEntry[] = [];
  // A call that was waiting for the user when the plan was approved is older than the plan, but was written after it.
  const writtenSince = Date.parse(since) - CLOCK_MARGIN_MS;
  const until = view.end && new Date(view.end.at + CLOCK_MARGIN_MS).toISOString();
  for await (const batch of readAudit(home, { writtenSince, until })) {
    entries.push(...batch.filter(({ planId }) => planId === view.id));
  }
  const calls = entries.filter((entry) => !isPlanRecord(entry));
  const states = checkpointStates(home);
  const kept = new Map(calls.flatMap(({ id }) => (states.has(id) ? [[id, states.get(id)!] as const] : [])));
  const pruned = calls.filter(({ id, effect }) => effect?.changed.length && !kept.has(id)).length;
  const partial = calls.find(({ id }) => kept.get(id) === 'partial');
  const lost = !entries.some(({ id }) => id === view.id)
    ? "The audit no longer has all of this plan's calls."
    : pruned > 0
      ? `The copies of files for ${count(pruned, 'call')} have been pruned.`
      : partial && `Call ${partial.id} changed files that could not be kept.`;
  return { calls, kept, lost };
}

function stepOf({ id, server, tool, outcome, why, decision, decidedBy }: AuditEntry): PlanStep {
  const standing = decidedBy === 'plan' ? 'plan' : decision === 'allow' ? 'allowed' : 'refused';
  return { id, server, tool, outcome, why, standing };
}

/** While a plan is in force, policy alone allows nothing but harmless reads. */
function isRead({ decision, decidedBy }: AuditEntry): boolean {
  return decision === 'allow' && ['risk', 'rule', 'grant'].includes(decidedBy);
}

export async function reportOf(parts: PlanParts, stored: StoredPlan): Promise<PlanReport> {
  const { view: plan, targets } = stored;
  const { calls, kept, lost } = await doingsOf(parts, stored);
  const steps = calls.filter((call) => !isRead(call));
  const ran = calls.filter(({ decision }) => decision === 'allow');
  const strays = ran.flatMap(({ decidedBy, effect }) => (decidedBy === 'plan' ? [] : (effect?.changed ?? [])));
  const files = (await parts.undo.netChanges([...kept.keys()])).map(({ path, kind, movedTo }) => ({
    path,
    kind,
    movedTo,
    outside: strays.some((stray) => isWithin(path, stray.path) || stray.path === movedTo),
  }));
  const standing = [...kept].flatMap(([id, state]) => (state === 'undone' ? [] : [id]));
  const left = standing.length === kept.size ? files : await parts.undo.netChanges(standing);
  const last = calls.at(-1);
  const endedAt =
    plan.end?.why === 'interrupted' ? (last ? Date.parse(last.time) : plan.approvedAt) : (plan.end?.at ?? Date.now());
  return {
    plan: structuredClone(plan),
    calls: steps.filter(({ decidedBy }) => decidedBy === 'plan').length,
    reads: calls.length - steps.length,
    elapsedMs: Math.max(0, endedAt - plan.approvedAt),
    tools: targets.map(({ name, server, tool }) => ({
      name,
      calls: ran.filter((call) => call.server === server && call.tool === tool).length,
    })),
    steps: steps.map(stepOf),
    files,
    gaps: [...(lost ? [lost] : []), ...gapsIn(steps, targets, kept)],
    undo: lost ? 'lost' : left.length > 0 ? 'possible' : standing.length < kept.size ? 'done' : 'nothing',
  };
}

function gapsIn(steps: AuditEntry[], targets: StoredPlan['targets'], kept: Doings['kept']): string[] {
  const isOpen = (call: AuditEntry): boolean => {
    const target = targets.find(({ server, tool }) => server === call.server && tool === call.tool);
    // A tool that succeeds and leaves its files as they were may have worked elsewhere, as in a remote repository.
    const traceless = call.outcome === 'ok' && !call.effect?.changed.length;
    return target ? target.reach === 'open' || (target.reach === 'paths' && traceless) : traceless || !call.effect;
  };
  const unseen = steps.filter((call) => call.decision === 'allow' && call.outcome !== 'queued' && isOpen(call));
  const names = [...new Set(unseen.map(({ tool }) => oneLine(tool)))].join(', ');
  const unanswered = [...kept.values()].filter((state) => state === 'unsettled').length;
  const queued = steps.filter(({ outcome }) => outcome === 'queued').length;
  return [
    queued > 0 && `${count(queued, 'call')} went to the outbox. What is sent from there is no part of the plan.`,
    names && `Only files that calls name are kept. Whatever else ${names} changed is not shown, and can't be undone.`,
    unanswered > 0 && `${count(unanswered, 'call')} got no answer. Only changes that are just as predicted count.`,
  ].filter((gap): gap is string => Boolean(gap));
}

export async function changesOf(parts: PlanParts, stored: StoredPlan): Promise<KeptChange[]> {
  return parts.undo.netChanges([...(await doingsOf(parts, stored)).kept.keys()]);
}

export async function undoPlan(parts: PlanParts, stored: StoredPlan, force: boolean): Promise<UndoResult> {
  const { calls, kept, lost } = await doingsOf(parts, stored);
  if (lost) {
    const suggestion = 'Undo the calls that are still kept one by one, in History or with "postern undo".';
    throw new PosternError('limit_exceeded', `Nothing was undone. ${lost}`, suggestion);
  }
  const running = calls.find(({ id, outcome }) => outcome === 'pending' || kept.get(id) === 'kept');
  if (running) {
    const message = `Nothing was undone: ${oneLine(running.tool)} is still running.`;
    throw new PosternError('usage', message, 'Wait for it to end, then undo again.');
  }
  return parts.undo.undoTogether(stored.view.id, [...kept.keys()], { force });
}
