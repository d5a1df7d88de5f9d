import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { offersFor } from '../policy/offers.ts';
import { pinnedPart } from '../policy/pins.ts';
import { toolRisk } from '../policy/risk.ts';
import type { UndoStore } from '../records/undo/store.ts';
import type { Judgement } from './judge.ts';
import { commandsOf, runsLocally, type Preview } from './localFiles.ts';
import type { ApprovalRequest, CallRequest } from './types.ts';

/** All that the user is shown of a call that asks. */
export async function questionOf(
  { caller, reason }: CallRequest,
  judgement: Judgement,
  { paths, changes }: Preview,
  undo: UndoStore,
): Promise<Omit<ApprovalRequest, 'callId' | 'expiresAt'>> {
  const { view, facts, decision } = judgement;
  const runs = commandsOf(judgement);
  return {
    id: randomUUID(),
    caller,
    reason,
    server: view.server,
    tool: view.tool,
    args: facts.args,
    risks: [...new Set([...decision.risks, ...view.flags])],
    ...(runs.length > 0 && { runs }),
    rule: decision.action === 'ask' ? decision.rule : undefined,
    changes,
    paths,
    noUndo:
      runs.length > 0
        ? "This call can't be undone: it runs the project's own code."
        : await noUndo(judgement, paths, undo),
    toolChange: facts.changed || facts.isNew ? view.change : undefined,
    offers: decision.avoidable ? await offersFor(facts) : [],
  };
}

async function noUndo(judgement: Judgement, paths: string[], undo: UndoStore): Promise<string | undefined> {
  if (judgement.view.risk === 'read') return undefined;
  if (!runsLocally(judgement)) return "This call can't be undone: the server runs on another machine.";
  if (paths.length === 0) return "This call can't be undone: its arguments name no local file.";
  return undo.limitsFor(paths);
}

/** It asks only because its tool can change things. Whatever else the gate finds is for a person to weigh. */
export function isPlainChange({ tool, risks, rule }: ApprovalRequest): boolean {
  return toolRisk(tool) !== 'read' && risks.length === 1 && !rule;
}

/** An approval binds the server's launch, the tool's definition, where the paths lead, and what was said of the risk. */
export function essenceOf({ server, view, facts, decision }: Judgement): unknown[] {
  return [
    server.definition.fingerprint,
    pinnedPart(view.tool),
    facts.paths.map(({ real }) => real),
    decision.action,
    decision.risks,
  ];
}

export function sameQuestion(a: Judgement, b: Judgement): boolean {
  return isDeepStrictEqual(essenceOf(a), essenceOf(b));
}
