import { isUtf8 } from 'node:buffer';
import type { Redactor } from '../redactor.ts';

/** How much is masked between two chances to yield. */
export const SLICE_BYTES = 512 * 1024;

/** How far either side of a cut is searched for a secret that would straddle it. */
const REACH = 8 * 1024;

/** The same buffer when there is no secret in it. Bytes that are not UTF-8 are kept. */
export function maskBytes(bytes: Buffer, redactor: Redactor): Buffer {
  const text = bytes.toString();
  const masked = redactor.mask(text);
  if (masked === text) return bytes;
  if (isUtf8(bytes)) return Buffer.from(masked);
  // Latin-1 keeps every byte, but hides a secret that is not ASCII. Then losing bytes is better than leaking.
  const exact = Buffer.from(redactor.mask(bytes.toString('latin1')), 'latin1');
  return exact.toString() === masked ? exact : Buffer.from(masked);
}

/** Cuts a large body into slices that can be masked one by one: never inside a character or a secret. */
export function* safeSlices(bytes: Buffer, redactor: Redactor): Generator<Buffer> {
  const mask = (from: number, to: number): string => redactor.mask(bytes.toString('utf8', Math.max(from, 0), to));
  const isSafe = (cut: number): boolean =>
    mask(cut - REACH, cut + REACH) === mask(cut - REACH, cut) + mask(cut, cut + REACH);
  for (let start = 0; start < bytes.length;) {
    let cut = characterStart(bytes, start + SLICE_BYTES);
    while (cut < bytes.length && !isSafe(cut)) cut = characterStart(bytes, cut + REACH - 1);
    yield bytes.subarray(start, cut);
    start = cut;
  }
}

function characterStart(bytes: Buffer, position: number): number {
  let start = position;
  while (start < position + 3 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start++;
  return start;
}

/** Masks the pieces of one stream of text, each in the light of what came before it. */
export class StreamMask {
  private earlier: Buffer = Buffer.alloc(0);

  constructor(private readonly redactor: Redactor) {}

  next(piece: Buffer): Buffer {
    const { earlier } = this;
    const joined = Buffer.concat([earlier, piece]);
    this.earlier = Buffer.from(joined.subarray(-REACH / 2));
    const masked = maskBytes(joined, this.redactor);
    if (masked === joined) return piece;
    const shown = maskBytes(earlier, this.redactor);
    let common = 0;
    while (common < shown.length && shown[common] === masked[common]) common++;
    // The piece may vanish into a mask that began before it, and still has to show that something was there.
    const rest = masked.subarray(common);
    return rest.length > 0 ? maskBytes(rest, this.redactor) : Buffer.from('…');
  }
}
