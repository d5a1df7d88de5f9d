import { rmSync, statSync, writeFileSync } from 'node:fs';
import { PRIVATE_FILE } from '../../base/home.ts';
import { newOwner } from '../owner.ts';
import { Lane } from './lane.ts';
import type { LaneListing, Layout } from './layout.ts';

/** Removes the oldest segments until the audit fits, with room for every lane to fill its current segment. */
export function prune(layout: Layout, maxBytes: number, segmentBytes: number): void {
  const lanes = new Map(layout.lanes().map((listing) => [listing.lane, listing]));
  const segments = layout.segments().flatMap((segment) => {
    const stats = statSync(segment.path, { throwIfNoEntry: false });
    return stats ? [{ ...segment, size: stats.size, age: stats.mtimeMs }] : [];
  });
  const headroom = Math.min((lanes.size + 1) * segmentBytes, maxBytes / 2);
  let excess = segments.reduce((total, { size }) => total + size, headroom - maxBytes);

  for (const { lane, segment, path, size } of segments.sort((a, b) => a.age - b.age || a.segment - b.segment)) {
    if (excess <= 0) return;
    const listing = lanes.get(lane);
    if (listing && segment >= listing.first) {
      if (segment === layout.readHead(lane)?.segment && !sealIdle(layout, listing)) continue;
      // The mark comes first, so that `verify` never sees a gap without it.
      writeFileSync(layout.firstFile(lane, segment + 1), '', { mode: PRIVATE_FILE });
      rmSync(layout.firstFile(lane, listing.first), { force: true });
      listing.first = segment + 1;
    }
    rmSync(path, { force: true });
    excess -= size;
  }
}

function sealIdle(layout: Layout, listing: LaneListing): boolean {
  const lane = Lane.takeOver(layout, listing, newOwner());
  try {
    lane?.seal();
  } finally {
    lane?.release();
  }
  return lane !== undefined;
}
