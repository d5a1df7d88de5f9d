import { open, readFile, stat } from 'node:fs/promises';
import type { JsonObject } from '../../base/json.ts';
import { ifMissing } from '../missing.ts';
import { mayBeAlive } from '../owner.ts';
import type { AuditEntry } from '../types.ts';
import { parseLine } from './chain.ts';
import { FREE, Layout, type Segment } from './layout.ts';

const SEAL_BYTES = 512;

export interface ReadOptions {
  newestFirst?: boolean;
  /** ISO 8601 bounds, both inclusive. Files outside them are not read. */
  since?: string;
  until?: string;
  /** Epoch milliseconds. Leaves out the files that have not been written since, for a reader that has seen them. */
  writtenSince?: number;
  /** Leaves out, unparsed, the lines that hold none of these. Both lines of a wanted call must hold one. */
  holding?: string[];
}

interface Placed {
  entry: AuditEntry;
  /** Where its first line is, which orders the calls of one millisecond. */
  segment: Segment;
  line: number;
}

/**
 * Every call once, in order of `time`, in batches. A segment's seal tells which times it covers, so only the segments
 * that overlap are in memory together. Both lines of a call carry the same time, so they always meet there.
 */
export async function* readAudit(home: string, options: ReadOptions = {}): AsyncGenerator<AuditEntry[]> {
  const { newestFirst = false, since = '', until = '~', writtenSince, holding } = options;
  const mayHold = (text: string): boolean => holding?.some((part) => text.includes(part)) ?? true;
  const layout = new Layout(home);
  const writers = livingWriters(layout);
  const direction = newestFirst ? -1 : 1;
  const covering = [];
  for (const segment of layout.segments()) {
    if (writtenSince && ((await stat(segment.path).catch(ifMissing))?.mtimeMs ?? 0) < writtenSince) continue;
    const { from, to } = await timesIn(segment);
    if (to >= since && from <= until) covering.push({ segment, edge: newestFirst ? to : from });
  }
  covering.sort((a, b) => direction * compare(a.edge, b.edge));

  const held = new Map<string, Placed>();
  for (const [index, { segment }] of covering.entries()) {
    const text = (await readFile(segment.path, 'utf8').catch(ifMissing)) ?? '';
    for (const [line, json] of (mayHold(text) ? text.split('\n') : []).entries()) {
      const fields = json && mayHold(json) ? parseLine(json) : undefined;
      const entry = fields && entryOf(fields, writers);
      if (!entry || entry.time < since || entry.time > until) continue;
      const other = held.get(entry.id);
      if (!other) held.set(entry.id, { entry, segment, line });
      else if (fields.kind === 'call') other.entry = entry;
      else Object.assign(other, { segment, line });
    }
    const edge = covering[index + 1]?.edge;
    const ready = [...held.values()].filter(
      ({ entry }) => edge === undefined || direction * compare(entry.time, edge) < 0,
    );
    for (const { entry } of ready) held.delete(entry.id);
    if (ready.length > 0) yield ready.sort((a, b) => direction * inOrder(a, b)).map(({ entry }) => entry);
  }
}

/** The latest `limit` calls that match, newest first. */
export async function latestCalls(
  home: string,
  limit: number,
  matches: (entry: AuditEntry) => boolean,
  options?: ReadOptions,
): Promise<AuditEntry[]> {
  const found: AuditEntry[] = [];
  for await (const batch of readAudit(home, { ...options, newestFirst: true })) {
    for (const entry of batch) if (matches(entry) && found.push(entry) >= limit) return found;
  }
  return found;
}

/** Differs whenever `readAudit` would give something else. */
export function auditRevision(home: string): string {
  const layout = new Layout(home);
  return JSON.stringify([[...livingWriters(layout)], layout.lanes().map(({ lane }) => layout.readHead(lane)?.hash)]);
}

function livingWriters(layout: Layout): Set<string> {
  return new Set(layout.lanes().flatMap(({ owner }) => (owner && owner !== FREE && mayBeAlive(owner) ? [owner] : [])));
}

function entryOf(fields: JsonObject, writers: Set<string>): AuditEntry | undefined {
  const { v: _version, hash: _hash, kind, writer, ...entry } = fields;
  if (['id', 'time', 'caller', 'server', 'tool'].some((field) => typeof entry[field] !== 'string')) return undefined;
  if (kind === 'begin') {
    Object.assign(entry, {
      outcome: writers.has(writer as string) ? 'pending' : 'unknown',
      durationMs: 0,
      resultBytes: 0,
    });
  }
  return kind === 'begin' || kind === 'call' ? (entry as unknown as AuditEntry) : undefined;
}

/** All times, for a segment that is still being written. */
async function timesIn({ path }: Segment): Promise<{ from: string; to: string }> {
  const file = await open(path).catch(ifMissing);
  try {
    const position = Math.max(0, ((await file?.stat())?.size ?? 0) - SEAL_BYTES);
    const tail = await file?.read({ buffer: Buffer.alloc(SEAL_BYTES), position });
    const { kind, from, to } =
      parseLine(tail?.buffer.toString('utf8', 0, tail.bytesRead).split('\n').at(-2) ?? '') ?? {};
    return kind === 'seal' && typeof from === 'string' && typeof to === 'string' ? { from, to } : { from: '', to: '~' };
  } finally {
    await file?.close();
  }
}

function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function inOrder(a: Placed, b: Placed): number {
  return (
    compare(a.entry.time, b.entry.time) ||
    a.segment.lane - b.segment.lane ||
    a.segment.segment - b.segment.segment ||
    a.line - b.line
  );
}
