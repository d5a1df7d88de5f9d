import { PosternError } from '../../base/errors.ts';
import { liveCalls } from '../live.ts';
import type { AuditEntry, CallIdentity, LiveCall } from '../types.ts';
import { latestCalls, readAudit } from './read.ts';

const MAX_DEPTH = 32;
const MAX_CALLS = 100_000;

/** A call as a list shows it: from the audit, or still on its way, or both. */
export type ShownCall = AuditEntry | (LiveCall & Partial<Omit<AuditEntry, keyof LiveCall>>);

export interface CallNode<T> {
  call: T;
  /** Oldest first. */
  children: Array<CallNode<T>>;
}

export interface TraceTree<T> {
  traceId: string;
  roots: Array<CallNode<T>>;
  /** Every call in it, newest first. */
  calls: T[];
}

export function isLive(call: ShownCall): call is Exclude<ShownCall, AuditEntry> {
  return call.outcome === 'pending' && call.stage !== undefined;
}

/** Newest first. A board may lag, so a call that the audit shows as ended has ended. */
export function withLive(entries: AuditEntry[], live: LiveCall[]): ShownCall[] {
  const calls = new Map<string, ShownCall>(entries.map((entry) => [entry.id, entry]));
  for (const call of live.toReversed()) {
    const entry = calls.get(call.id);
    if (!entry || entry.outcome === 'pending') calls.set(call.id, { ...entry, ...call });
  }
  return [...calls.values()].sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
}

/**
 * Takes calls newest first, and gives their traces by newest call. A parent is only a claim, so whatever the claims
 * are, each call is shown once, and no deeper than a limit.
 */
export function treesOf<T extends CallIdentity>(calls: T[]): Array<TraceTree<T>> {
  const nodes = new Map(calls.toReversed().map((call): [string, CallNode<T>] => [call.id, { call, children: [] }]));
  const claimed = new Map<string, Array<CallNode<T>>>();
  const tops: Array<CallNode<T>> = [];
  for (const node of nodes.values()) {
    const { parentId = '' } = node.call;
    if (!nodes.has(parentId)) tops.push(node);
    else if (!claimed.get(parentId)?.push(node)) claimed.set(parentId, [node]);
  }
  const traces = new Map<string, TraceTree<T>>();
  const placed = new Map<string, TraceTree<T>>();
  for (const root of [...tops, ...nodes.values()]) {
    const { id, traceId } = root.call;
    if (placed.has(id)) continue;
    const trace = traces.get(traceId) ?? { traceId, roots: [], calls: [] };
    traces.set(traceId, trace);
    trace.roots.push(root);
    placed.set(id, trace);
    const pending = [{ node: root, under: root, depth: 0 }];
    for (const { node, under, depth } of pending) {
      for (const child of claimed.get(node.call.id) ?? []) {
        if (placed.has(child.call.id)) continue;
        placed.set(child.call.id, trace);
        under.children.push(child);
        pending.push({ node: child, under: depth + 1 < MAX_DEPTH ? child : under, depth: depth + 1 });
      }
    }
  }
  for (const call of calls) placed.get(call.id)!.calls.push(call);
  return [...new Set(calls.map(({ id }) => placed.get(id)!))];
}

/** The calls of one trace, and all that name one of them as their parent, newest first. */
export async function readTrace(home: string, traceOrCallId: string): Promise<ShownCall[]> {
  const start = traceOrCallId.trim().toLowerCase();
  const names = ({ id, traceId }: CallIdentity): boolean => id.startsWith(start) || traceId.startsWith(start);
  const live = await liveCalls(home);
  const named =
    start.length < 8 ? undefined : (live.find(names) ?? (await latestCalls(home, 1, names, { holding: [start] }))[0]);
  if (!named) {
    const suggestion = 'Give the id of a trace or of one of its calls, or its first 8 characters.';
    throw new PosternError('not_found', `The audit has no trace ${JSON.stringify(traceOrCallId)}.`, suggestion);
  }
  const ids = new Set<string>();
  const traces = new Set([named.traceId]);
  const joins = ({ id, traceId, parentId = '' }: CallIdentity): boolean => {
    if (!traces.has(traceId) && !ids.has(parentId)) return false;
    if (ids.add(id).size <= MAX_CALLS) return true;
    const suggestion = `List them with: postern audit --filter trace:${named.traceId}`;
    throw new PosternError('limit_exceeded', 'The trace has over 100,000 calls, too many for a tree.', suggestion);
  };
  const entries: AuditEntry[] = [];
  const holding = [named.traceId, '"parentId"'];
  for await (const batch of readAudit(home, { holding })) entries.push(...batch.filter(joins));
  return withLive(entries.reverse(), live.filter(joins));
}
