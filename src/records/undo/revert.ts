import { randomBytes, randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { messageOf, PosternError } from '../../base/errors.ts';
import { count } from '../../base/text.ts';
import type { Audit } from '../audit/audit.ts';
import type { CallRecord, FileChange } from '../types.ts';
import { Checkpoint } from './checkpoint.ts';
import { changedPaths, describeChanges } from './effect.ts';
import { divertedPaths, presentAt, restore, strangersIn } from './restore.ts';
import type { Manifest, Shelf } from './shelf.ts';
import { sameEntry, type Snapshot } from './snapshot.ts';
import { isAsPredicted, sidesOf, type Span } from './span.ts';

export interface UndoResult {
  /** The undo's own id in the audit. Undoing that makes the change again. */
  id: string;
  /** The call's id, or the plan's. */
  callId: string;
  /** What the undo did to each file. */
  restored: FileChange[];
}

/** Puts back what a call or a plan changed: all of it, or none. */
export async function revert(
  shelf: Shelf,
  span: Span,
  { audit, maxBytes, force }: { audit: Audit; maxBytes: number; force: boolean },
): Promise<UndoResult> {
  const { id, noun, slots, manifest } = span;
  const { paths, after } = await sidesOf(manifest);
  const started = performance.now();
  const record = recordOf(span, force);
  const elapsed = (): { durationMs: number; resultBytes: number } => ({
    durationMs: Math.round(performance.now() - started),
    resultBytes: 0,
  });
  let safety: Checkpoint | undefined;
  try {
    if (paths.length === 0) {
      throw new PosternError(
        'not_found',
        `${noun === 'call' ? 'Call' : 'Plan'} ${id} has changed no file.`,
        'There is nothing to undo.',
      );
    }
    const present = await presentAt(paths);
    await refuseConflicts(span, paths, after, present, force);
    const touched = new Set(paths.filter((path) => !manifest.missingParents.includes(path)));
    const roots = [...touched].filter((path) => !touched.has(dirname(path)));
    const request = { callId: record.id, roots, predicted: [], folders: manifest.folders };
    const undoes = slots.map(({ callId, state }) => ({ callId, state }));
    safety = await Checkpoint.keep(shelf, { ...request, maxBytes, undoes });
    refuseUnkept(safety, paths, present);
    audit.begin(record);
    await restoreOrRollBack(shelf, span, paths, present, safety);
    for (const slot of slots) await shelf.update(slot, { state: 'undone' });
    await markReverted(shelf, manifest, true);
    audit.finish(record, { outcome: 'ok', ...elapsed(), effect: await safety.settle(false, 'undo') });
    const result = await presentAt(paths);
    const restored = describeChanges(changedPaths(present, result), present, result);
    return { id: record.id, callId: id, restored };
  } catch (error) {
    const effect = await safety?.settle(false, 'undo');
    audit.finish(record, { outcome: 'failed', ...elapsed(), errorCode: PosternError.from(error).code, effect });
    throw error;
  }
}

/** Undoing an undo puts its call in force again. If that call was itself an undo, its own call is undone again. */
async function markReverted(shelf: Shelf, { undoes = [] }: Manifest, inForce: boolean): Promise<void> {
  const states = new Map(undoes.map(({ callId, state }) => [callId, state]));
  for (const slot of states.size > 0 ? shelf.slots() : []) {
    const state = states.get(slot.callId);
    if (!state) continue;
    const marked = await shelf.update(slot, { state: inForce ? state : 'undone' });
    await markReverted(shelf, await shelf.readManifest(marked), !inForce);
  }
}

async function refuseConflicts(
  { manifest, noun, disturbed }: Span,
  paths: string[],
  after: Snapshot,
  present: Snapshot,
  force: boolean,
): Promise<void> {
  const [diverted] = await divertedPaths(paths);
  if (diverted) {
    const message = `Nothing was undone: a folder above ${diverted} has become a link since the ${noun}.`;
    throw new PosternError('undo_conflict', message, 'Put the folder back, then undo again.');
  }
  if (force) return;
  const known = new Set(paths);
  const conflicts: string[] = [];
  for (const path of paths) {
    const entry = present[path];
    // One that is already as it was is no obstacle: an undo that was cut short can be run again.
    if (sameEntry(entry, manifest.before[path]) || manifest.missingParents.includes(path)) continue;
    const isAsLeft = manifest.after ? sameEntry(entry, after[path]) : isAsPredicted(manifest, path, present);
    if (!isAsLeft || disturbed.has(path)) conflicts.push(path);
    else if (entry?.type === 'folder' && manifest.before[path]?.type !== 'folder') {
      conflicts.push(...(await strangersIn(path, known)));
    }
  }
  const [first] = conflicts;
  if (!first) return;
  const files = conflicts.length > 1 ? `${first} and ${count(conflicts.length - 1, 'other file')}` : first;
  const message = manifest.after
    ? `Nothing was undone: ${files} changed ${noun === 'call' ? 'after the call' : "after or between the plan's calls"}.`
    : `Nothing was undone: the call never finished, so Postern can't tell whether it or something later changed ${files}.`;
  const suggestion =
    'Undo the later changes first, or force the undo with --force, which keeps a copy of what it replaces.';
  throw new PosternError('undo_conflict', message, suggestion);
}

function refuseUnkept({ kept }: Checkpoint, paths: string[], present: Snapshot): void {
  const unkept = paths.find((path) => present[path]?.type === 'file' && !sameEntry(present[path], kept.before[path]));
  if (!unkept) return;
  const message = `Nothing was undone: ${unkept} is still changing, or is too large to keep a copy of.`;
  throw new PosternError(
    'undo_conflict',
    message,
    'Wait for the change to end or move the file away, then undo again.',
  );
}

async function restoreOrRollBack(
  shelf: Shelf,
  { manifest, copyOf }: Span,
  paths: string[],
  present: Snapshot,
  safety: Checkpoint,
): Promise<void> {
  try {
    await restore(paths, manifest.before, copyOf);
  } catch (error) {
    const rolledBack = await restore(paths, present, (hash) => shelf.copyOf(safety.kept.slot, hash)).then(
      () => true,
      () => false,
    );
    const standing = rolledBack ? 'Nothing was undone' : 'The undo stopped part of the way';
    if (error instanceof PosternError) {
      throw new PosternError(error.code, `${standing}. ${error.message}`, error.suggestion, { cause: error });
    }
    const suggestion = 'Check that the files are writable and that the disk has room, then undo again.';
    throw new PosternError('state_unwritable', `${standing}: ${messageOf(error)}`, suggestion, { cause: error });
  }
}

function recordOf({ id, noun }: Span, force: boolean): CallRecord {
  return {
    id: randomUUID(),
    time: new Date().toISOString(),
    caller: 'user',
    server: 'postern',
    tool: 'undo',
    args: { [`${noun}Id`]: id, ...(force && { force }) },
    argsComplete: false,
    decision: 'allow',
    decidedBy: 'user',
    why: 'You asked for the undo.',
    traceId: randomBytes(16).toString('hex'),
    undoes: id,
  };
}
