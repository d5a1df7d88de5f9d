import type { Host } from '../host/host.ts';
import { latestCalls } from '../records/audit/read.ts';
import { filesChangedBy, withChanges } from './progress.ts';
import type { TaskRecord } from './store.ts';

/** A kill leaves the last call out of its task. The audit and the copies for undo had it before it was sent. */
export async function recoverLastCall(record: TaskRecord, { options, undo }: Host): Promise<void> {
  const { state, entries } = record;
  const card = entries.at(-1);
  if (state.status !== 'interrupted' || card?.kind !== 'call' || card.callId) return;
  const known = new Set(entries.map((entry) => entry.kind === 'call' && entry.callId));
  const [call] = await latestCalls(
    options.home,
    1,
    ({ id, traceId, parentId }) => traceId === state.traceId && !parentId && !known.has(id),
    { since: state.updatedAt },
  );
  if (!call) return;
  const changed = await filesChangedBy(call, undo);
  card.callId = call.id;
  if (changed.length > 0) Object.assign(state, withChanges(state, changed));
}
