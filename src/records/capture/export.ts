import { rename, rm } from 'node:fs/promises';
import { unwritable } from '../../base/lock.ts';
import { Pace } from './pace.ts';
import { FileSink } from './sinks.ts';
import type { Timeline } from './timeline.ts';

const BATCH_BYTES = 256 * 1024;
const LINE_FEED = Buffer.from('\n');

/** Saves frames as a capture. The file appears whole, so it may be the very one that is being read. */
export async function exportFrames(timeline: Timeline, frames: Iterable<number>, path: string): Promise<void> {
  const sink = new FileSink(`${path}.${process.pid}.part`);
  const pace = new Pace();
  let batch: Buffer[] = [];
  let size = 0;
  try {
    for (const frame of frames) {
      const line = await timeline.line(frame);
      batch.push(line, LINE_FEED);
      if ((size += line.length) < BATCH_BYTES) continue;
      sink.write([Buffer.concat(batch)]);
      [batch, size] = [[], 0];
      if (pace.isDue) await pace.rest();
    }
    sink.write([Buffer.concat(batch)]);
    sink.close();
    await rename(sink.path, path);
  } catch (error) {
    sink.close();
    await rm(sink.path, { force: true });
    throw unwritable(path, error);
  }
}
