import { randomUUID } from 'node:crypto';
import { summarizeArguments, summarizeText } from '../../records/audit/summary.ts';
import type { Redactor } from '../../records/redactor.ts';
import type { CallRecord } from '../../records/types.ts';
import type { PlanParts } from './plans.ts';
import { savePlan, type StoredPlan } from './store.ts';
import { ENDS } from './words.ts';

type Fields = Omit<CallRecord, 'server' | 'args' | 'argsComplete'> & { args: object };

/** A step in a plan's life, as a line of the audit. */
export function planRecord({ args, why, reason, ...fields }: Fields, redactor: Redactor): CallRecord {
  return {
    ...fields,
    server: 'postern',
    args: summarizeArguments(args, redactor).args,
    argsComplete: false,
    reason: reason && summarizeText(reason, redactor),
    why: summarizeText(why, redactor),
  };
}

export async function recordEnd(
  { audit, redactor, options }: PlanParts,
  stored: StoredPlan,
  used: number,
): Promise<void> {
  const { id, caller, end } = stored.view;
  const record = planRecord(
    {
      id: randomUUID(),
      time: new Date().toISOString(),
      caller,
      tool: 'end_plan',
      args: { end: end!.why, callsUsed: used },
      decision: 'allow',
      decidedBy: end!.why === 'revoked' ? 'user' : 'host',
      why: ENDS[end!.why],
      traceId: stored.traceId,
      planId: id,
    },
    redactor,
  );
  audit.finish(record, { outcome: 'ok', durationMs: 0, resultBytes: 0 });
  // The plan has ended whatever the disk says. A reader takes one whose end is missing for interrupted.
  await savePlan(options.home, stored).catch(() => undefined);
}
