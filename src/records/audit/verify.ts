import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ifMissing, namesIn } from '../missing.ts';
import { follows, parseLine, seedOf, statedHash } from './chain.ts';
import { FREE, type Head, type LaneListing, Layout, type Segment } from './layout.ts';

const MAX_PROBLEMS_PER_FILE = 10;

export interface AuditProblem {
  file: string;
  /** Counted from 1. For lines that are missing, where the first of them was. */
  line: number;
  message: string;
}

export interface Verdict {
  files: number;
  lines: number;
  problems: AuditProblem[];
}

/** Checks every chain, while other processes go on writing and pruning. */
export async function verifyAudit(home: string): Promise<Verdict> {
  const layout = new Layout(home);
  const first = await verifyOnce(layout);
  if (first.problems.length === 0) return first;
  // A lane can change hands, or be pruned, between two of our reads. Only what a second look also finds is real.
  const seen = new Set(first.problems.map((problem) => JSON.stringify(problem)));
  const second = await verifyOnce(layout);
  return { ...second, problems: second.problems.filter((problem) => seen.has(JSON.stringify(problem))) };
}

async function verifyOnce(layout: Layout): Promise<Verdict> {
  const verdict: Verdict = { files: 0, lines: 0, problems: [] };
  // Listed before any head is read, so that each of these files is one that its head has reached.
  const segments = layout.segments();
  const unexplained = new Set(namesIn(layout.lines).filter((name) => name.endsWith('.jsonl')));
  for (const listing of layout.lanes()) {
    const present = segments.filter(({ lane }) => lane === listing.lane);
    const head = layout.readHead(listing.lane);
    if (!head) {
      const message = 'This head is missing, damaged or from a newer Postern, so its files cannot be checked.';
      if (listing.owner ?? present[0]) verdict.problems.push({ file: layout.headFile(listing.lane), line: 1, message });
      for (const { name } of present) unexplained.delete(name);
      continue;
    }
    for (const { name, segment } of present) if (segment < listing.first) unexplained.delete(name);
    for (let number = listing.first; number <= head.segment; number++) {
      const segment = layout.segment(listing.lane, number);
      unexplained.delete(segment.name);
      await verifySegment(segment, number === head.segment ? head : undefined, listing, verdict);
    }
  }
  for (const name of unexplained) {
    const message = 'No head accounts for this file: it was added, or its head was removed.';
    verdict.problems.push({ file: join(layout.lines, name), line: 1, message });
  }
  return verdict;
}

/** `head` is given for a lane's current segment. Every other one must end in its seal. */
async function verifySegment(
  { path }: Segment,
  head: Head | undefined,
  { owner }: LaneListing,
  verdict: Verdict,
): Promise<void> {
  const problems: AuditProblem[] = [];
  const report = (line: number, message: string): void => void problems.push({ file: path, line, message });
  const text = await readFile(path, 'utf8').catch(ifMissing);
  const lines = (text ?? '').split('\n');
  const unfinished = lines.pop();
  const seed = seedOf(basename(path));
  let previous: string | undefined = seed;
  let end = head?.hash === seed ? 0 : undefined;
  for (const [index, line] of lines.entries()) {
    // After a line with no hash, there is nothing to check the next one against.
    if (previous !== undefined && !follows(previous, line)) {
      report(index + 1, 'This line was edited, moved or inserted, or the line before it was removed.');
    }
    previous = statedHash(line);
    if (head ? previous === head.hash : line.includes('"seal"') && parseLine(line)?.kind === 'seal') end ??= index + 1;
  }

  // A writer that is at work, or was killed, may be ahead of its head by whole lines and part of one.
  const mayRunOn = head !== undefined && owner !== FREE;
  if (end === undefined) {
    if (text === undefined) report(1, 'This file was removed.');
    else if (problems.at(-1)?.line !== lines.length) report(lines.length + 1, 'Lines were removed from the end.');
  } else if (!mayRunOn && (end < lines.length || unfinished) && !problems.some(({ line }) => line === end + 1)) {
    report(end + 1, 'This line was added after the last one that Postern wrote.');
  }
  if (text !== undefined) verdict.files++;
  verdict.lines += lines.length;
  verdict.problems.push(...problems.slice(0, MAX_PROBLEMS_PER_FILE));
}
