import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn, unlessMissing } from '../missing.ts';
import { FORMAT, parseLine } from './chain.ts';

export const FREE = 'free';

/** Where a lane's chain has got to. It is kept apart from the lines, so that cutting them short shows. */
export interface Head {
  version: number;
  segment: number;
  bytes: number;
  hash: string;
  /** The earliest and latest `time` in the segment. Empty while it has no line. */
  from: string;
  to: string;
}

export interface LaneListing {
  lane: number;
  /** `FREE`, or the process that writes to it. */
  owner?: string;
  /** Segments below this one were pruned. */
  first: number;
}

export interface Segment {
  lane: number;
  segment: number;
  name: string;
  path: string;
}

/**
 * The audit's files. A lane is a series of segment files that one process at a time appends to, which is why writing
 * takes no lock. Lanes are handed on, so there are only as many as ever wrote at once.
 */
export class Layout {
  readonly lines: string;
  readonly heads: string;

  constructor(home: string) {
    this.lines = join(home, 'audit');
    this.heads = join(home, 'audit-heads');
  }

  segment(lane: number, segment: number): Segment {
    const name = `${String(lane).padStart(3, '0')}-${String(segment).padStart(6, '0')}.jsonl`;
    return { lane, segment, name, path: join(this.lines, name) };
  }

  headFile(lane: number): string {
    return join(this.heads, `${lane}.json`);
  }

  /** An empty file. Renaming it is how a lane changes hands, and only one process can win that. */
  ownerFile(lane: number, owner: string): string {
    return join(this.heads, `${lane}.owner.${owner}`);
  }

  firstFile(lane: number, first: number): string {
    return join(this.heads, `${lane}.first.${first}`);
  }

  segments(): Segment[] {
    return namesIn(this.lines).flatMap((name) => {
      const [, lane, segment] = /^(\d+)-(\d+)\.jsonl$/.exec(name) ?? [];
      const found = this.segment(Number(lane), Number(segment));
      return found.name === name ? [found] : [];
    });
  }

  lanes(): LaneListing[] {
    const lanes = new Map<number, LaneListing>();
    for (const name of namesIn(this.heads)) {
      const [, number, kind, value] = /^(\d+)\.(json|owner|first)(?:\.(.+))?$/.exec(name) ?? [];
      if (!number) continue;
      const listing = lanes.get(Number(number)) ?? { lane: Number(number), first: 1 };
      if (kind === 'owner') listing.owner = value;
      if (kind === 'first') listing.first = Math.max(listing.first, Number(value) || 1);
      lanes.set(listing.lane, listing);
    }
    return [...lanes.values()].sort((a, b) => a.lane - b.lane);
  }

  /** Nothing for a head that is missing, damaged or from a newer release. */
  readHead(lane: number): Head | undefined {
    const head = parseLine(unlessMissing(() => readFileSync(this.headFile(lane), 'utf8')) ?? '');
    const sound = head?.version === FORMAT && Number.isInteger(head.segment) && Number.isInteger(head.bytes);
    return sound ? (head as unknown as Head) : undefined;
  }
}
