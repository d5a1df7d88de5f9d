import { count } from '../../base/text.ts';
import { isLive, treesOf, type CallNode, type ShownCall, type TraceTree } from '../../records/audit/tree.ts';
import { describeStage } from '../../records/live.ts';
import type { LiveCall } from '../../records/types.ts';
import type { CheckpointState } from '../../records/undo/shelf.ts';
import { WARNING } from '../colors.ts';
import { type Row, Tooltip } from '../rows.ts';
import { callRow, clock } from './callRows.ts';
import type { StampedRow } from './changedRows.ts';

type States = Map<string, CheckpointState>;

const STALLED = { icon: 'warning', color: WARNING };
const WAITING_ICONS: Partial<Record<LiveCall['stage'], string>> = { approval: 'shield', queued: 'watch' };

/**
 * A row for each trace, newest first at every level. Trees start open, so that no call can hide under a parent that it
 * claims.
 */
export function traceRows(calls: ShownCall[], states: States): StampedRow[] {
  return treesOf(calls).map((trace) => ({
    ...(trace.roots.length === 1 ? nodeRow(trace.roots[0]!, states) : groupRow(trace, states)),
    stamp: JSON.stringify(
      trace.calls.map((call) => (isLive(call) ? call : [call.id, call.outcome, states.get(call.id)])),
    ),
  }));
}

function groupRow({ traceId, roots, calls }: TraceTree<ShownCall>, states: States): Row {
  const callers = [...new Set(roots.map(({ call }) => call.caller))].join(', ');
  const stalled = calls.some((call) => isLive(call) && call.stalled);
  return {
    key: `trace ${traceId}`,
    label: callers,
    description: [stalled && 'stalled', count(calls.length, 'call'), clock(calls[0]!.time)].filter(Boolean).join(' · '),
    ...(stalled ? STALLED : { icon: 'list-tree' }),
    spoken: 'Trace',
    expanded: true,
    tooltip: () => new Tooltip().title('Trace', traceId).text(`Calls by ${callers} that belong together.`),
    children: () => roots.toReversed().map((node) => nodeRow(node, states)),
  };
}

function nodeRow({ call, children }: CallNode<ShownCall>, states: States): Row {
  const row = isLive(call) ? liveRow(call) : callRow(call, states.get(call.id));
  if (children.length === 0) return row;
  const { children: files } = row;
  return {
    ...row,
    // A row that the editor already knows would stay closed.
    key: `parent ${call.id}`,
    expanded: true,
    children: async () => [...((await files?.()) ?? []), ...children.toReversed().map((node) => nodeRow(node, states))],
  };
}

function liveRow(entry: LiveCall): Row & { entry: LiveCall } {
  const { id, time, caller, server, tool, stage, stalled } = entry;
  const words = describeStage(entry);
  return {
    key: id,
    entry,
    label: tool,
    description: [words, server, caller !== 'user' && caller, clock(time)].filter(Boolean).join(' · '),
    ...(stalled ? STALLED : { icon: WAITING_ICONS[stage] ?? 'loading~spin' }),
    context: 'live',
    command: ['postern.openCall', { entry }],
    tooltip: () =>
      new Tooltip()
        .title(tool, server)
        .text(`Called by ${caller} at ${clock(time)}. Stage: ${words}.`)
        .text(
          stalled ? "It has shown no sign of life for half of the server's time-out. Look at the server's log." : '',
        ),
  };
}
