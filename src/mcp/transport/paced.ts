import type { Readable } from 'node:stream';
import { TURN_MS } from '../../base/pace.ts';

const LF = 10;
const SLICE_BYTES = 4096;

/**
 * Reads a stream, and lets the event loop run after each 10 ms of work. Node would otherwise hand over megabytes of
 * short lines in one turn, and a server that floods its output would freeze the editor. Returns how to stop.
 */
export function readPaced(input: Readable, consume: (bytes: Buffer) => void): () => void {
  let spentMs = 0;
  const read = (chunk: Buffer): void => {
    for (let start = 0; start < chunk.length;) {
      if (spentMs > TURN_MS) {
        spentMs = 0;
        input.pause().unshift(chunk.subarray(start));
        setImmediate(() => input.resume());
        return;
      }
      const began = performance.now();
      const end = chunk.indexOf(LF, start + SLICE_BYTES) + 1 || chunk.length;
      consume(end - start === chunk.length ? chunk : chunk.subarray(start, end));
      spentMs += performance.now() - began;
      start = end;
    }
  };
  input.on('data', read);
  return () => void input.off('data', read);
}
