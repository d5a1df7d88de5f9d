import { rename, rm } from 'node:fs/promises';
import { unwritable } from '../../base/lock.ts';
import { Pace } from '../../base/pace.ts';
import { CaptureFile, type Line } from './captureFile.ts';
import { HEADER } from './format.ts';
import type { Segments } from './segments.ts';
import { FileSink } from './sinks.ts';

const LINE_FEED = Buffer.from('\n');

/** Saves a workspace's recording as one capture, and resolves to the number of frames. The file appears whole. */
export async function exportCapture(segments: Segments, path: string): Promise<number> {
  // All are opened first, so that none is lost to the size bound on the way.
  const files = segments.list().map((segment) => new CaptureFile(segment.path));
  const sink = new FileSink(`${path}.${process.pid}.part`);
  const pace = new Pace();
  let frames = 0;
  try {
    sink.write([]);
    for (const file of files) {
      for (let lines: Iterable<Line> | undefined; (lines = await file.nextLines(false));) {
        const kept = [...lines].filter(({ bytes }) => bytes.length >= HEADER.length);
        sink.write([Buffer.concat(kept.flatMap(({ bytes }) => [bytes, LINE_FEED]))]);
        frames += kept.length;
        if (pace.isDue) await pace.rest();
      }
    }
    sink.close();
    await rename(sink.path, path);
    return frames;
  } catch (error) {
    sink.close();
    await rm(sink.path, { force: true });
    throw unwritable(path, error);
  } finally {
    for (const file of files) file.close();
  }
}
