import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { readAudit } from '../../src/records/audit/read.ts';
import type { Tally } from './load.ts';

const MB = 1024 ** 2;
/** The defaults in docs/records.md and docs/inspector.md. */
const BOUNDS = { audit: 100 * MB, captures: 256 * MB, undo: 500 * MB };
const MAX_UNDOABLE = 1000;
const RECENT_WRITES = 10_000;
const GROWTH = { live: 4 * MB, handles: 4, processes: 2 };

type Sample = Record<'round' | 'pid' | 'live' | 'rss' | 'handles' | 'processes', number>;

export interface Findings {
  tallies: Record<string, Tally[]>;
  samples: Record<string, Sample[]>;
  kills: number;
  reloads: number;
  faults: string[];
}

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const megabytes = (bytes: number) => (bytes / MB).toFixed(1);

function merged(counts: Array<Record<string, number>>) {
  const all: Record<string, number> = {};
  for (const [key, count] of counts.flatMap((one) => Object.entries(one))) all[key] = (all[key] ?? 0) + count;
  return all;
}

/** Prints the figures, and returns what is wrong. `ran` is the servers' own log of writes. */
export async function judge(box, findings: Findings, calls: number, ran: string[]) {
  console.log(`${findings.kills} servers were killed, and the window was reloaded ${findings.reloads} times.`);
  return [
    ...findings.faults,
    ...judgeCalls(findings, calls, ran),
    ...judgeLevels(findings),
    ...judgeFolder(box.home),
    ...(await judgeAudit(box, ran)),
  ];
}

function judgeCalls({ tallies }: Findings, calls: number, ran: string[]) {
  const all = Object.values(tallies).flat();
  for (const [lane, own] of Object.entries(tallies)) console.log(lane, merged(own.map(({ outcomes }) => outcomes)));
  const outcomes = merged(all.map((tally) => tally.outcomes));
  console.log('Kinds', merged(all.map(({ kinds }) => kinds)), 'Outcomes', outcomes, `${ran.length} writes ran.`);
  const once = new Set<string>();
  const twice = ran.filter((mark) => once.size === once.add(mark).size);
  const ended = sum(Object.values(outcomes));
  return [
    ...all.flatMap(({ faults }) => faults),
    ...(Math.abs(ended - calls) > 2 ? [`${ended} of ${calls} calls ended`] : []),
    ...(outcomes.ok > 0.9 * ended ? [] : [`Only ${outcomes.ok} calls were answered`]),
    ...twice.map((mark) => `${mark} ran twice`),
    ...all.flatMap(({ written }) => written.filter((mark) => !once.has(mark)).map((mark) => `${mark} never ran`)),
    ...all.flatMap(({ unsent }) => unsent.filter((mark) => once.has(mark)).map((mark) => `${mark} ran after all`)),
  ];
}

/** Compares the second quarter of a process's life, when it is warm, with the last. */
function judgeLevels({ samples }: Findings) {
  return Object.entries(samples).flatMap(([name, all]) => {
    const life = all.filter(({ pid }) => pid === all.at(-1)!.pid);
    const quarter = Math.ceil(life.length / 4);
    const medians = (rows: Sample[], key: keyof Sample) =>
      rows.map((row) => row[key]).sort((a, b) => a - b)[Math.floor(rows.length / 2)];
    const levels = (key: keyof Sample) =>
      [life.slice(quarter, 2 * quarter), life.slice(-quarter)].map((rows) => medians(rows, key));
    console.log(
      `${name}, over ${life.length} rounds: live ${levels('live').map(megabytes).join(' to ')} MB,`,
      `resident ${levels('rss').map(megabytes).join(' to ')} MB, handles ${levels('handles').join(' to ')},`,
      `processes ${levels('processes').join(' to ')}`,
    );
    return Object.entries(GROWTH).flatMap(([key, most]) => {
      const [early, late] = levels(key as keyof Sample);
      return late - early > most ? [`${name}: ${key} grew from ${early} to ${late}`] : [];
    });
  });
}

function judgeFolder(home: string) {
  const folders = readdirSync(home, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return folders.flatMap(({ name }) => {
    const inside = readdirSync(join(home, name), { recursive: true, encoding: 'utf8' });
    const files = inside.map((path) => statSync(join(home, name, path))).filter((stats) => stats.isFile());
    const bytes = sum(files.map(({ size }) => size));
    const entries = readdirSync(join(home, name)).length;
    console.log(`${name}/: ${megabytes(bytes)} MB in ${files.length} files and ${entries} entries`);
    return [
      ...(bytes > BOUNDS[name] ? [`${name}/ is past its bound`] : []),
      ...(name === 'undo' && entries > MAX_UNDOABLE ? [`undo/ holds ${entries} calls`] : []),
    ];
  });
}

/** Old calls are pruned, so only the latest writes are looked for. */
async function judgeAudit(box, ran: string[]) {
  const { ok, lines, files, problems } = (await box.cli(['audit', 'verify', '--json'])).json;
  const audited = new Set<unknown>();
  for await (const batch of readAudit(box.home, {})) for (const { args } of batch) audited.add((args as any)?.message);
  const recent = ran.slice(-RECENT_WRITES);
  console.log(
    `The audit has ${lines} lines in ${files} files. The last ${recent.length} writes were looked for in it.`,
  );
  return [
    ...(ok ? [] : problems.map(({ file, line, message }) => `${file}:${line}: ${message}`)),
    ...recent.filter((mark) => !audited.has(mark)).map((mark) => `${mark} ran, and is not in the audit`),
  ];
}
