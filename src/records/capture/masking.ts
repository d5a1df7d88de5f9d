import { isUtf8 } from 'node:buffer';
import { cutTokenLength, LONGEST_TOKEN } from '../../base/text.ts';
import { MASK, type Redactor } from '../redactor.ts';
import type { Slice } from './slices.ts';

/** How much of a stream is kept as the context of its next piece. It holds a private key. */
const CONTEXT_BYTES = 4096;

/** The same buffer when there is no secret in it. Bytes that are not UTF-8 are kept. */
export function maskBytes(bytes: Buffer, redactor: Redactor): Buffer {
  return maskSlice({ bytes, opening: '', closing: '' }, redactor);
}

export function maskSlice({ bytes, opening, closing }: Slice, redactor: Redactor): Buffer {
  const mask = (text: string): string => {
    const whole = opening + text + closing;
    const masked = redactor.mask(whole);
    return masked === whole ? text : masked.slice(opening.length, masked.length - closing.length);
  };
  const text = bytes.toString();
  const masked = mask(text);
  if (masked === text) return bytes;
  if (isUtf8(bytes)) return Buffer.from(masked);
  // Latin-1 keeps every byte, but hides a secret that is not ASCII. Then losing bytes is better than leaking.
  const exact = Buffer.from(mask(bytes.toString('latin1')), 'latin1');
  return exact.toString() === masked ? exact : Buffer.from(masked);
}

export function maskCutEnd(bytes: Buffer): Buffer {
  const length = cutTokenLength(bytes.subarray(-LONGEST_TOKEN).toString('latin1'));
  return length === 0 ? bytes : Buffer.concat([bytes.subarray(0, -length), Buffer.from(MASK)]);
}

/** Masks the pieces of one stream of text, each in the light of what came before it. */
export class StreamMask {
  private earlier: Buffer = Buffer.alloc(0);

  constructor(private readonly redactor: Redactor) {}

  next(piece: Buffer): Buffer {
    const { earlier } = this;
    const joined = Buffer.concat([earlier, piece]);
    this.earlier = Buffer.from(joined.subarray(-CONTEXT_BYTES));
    const masked = maskBytes(joined, this.redactor);
    // A piece that is JSON is also masked by itself, since only then are its escapes decoded.
    if (masked === joined) return maskBytes(piece, this.redactor);
    const shown = maskBytes(earlier, this.redactor);
    let common = 0;
    while (common < shown.length && shown[common] === masked[common]) common++;
    // The piece may vanish into a mask that began before it, and still has to show that something was there.
    const rest = masked.subarray(common);
    return rest.length > 0 ? maskBytes(rest, this.redactor) : Buffer.from('…');
  }
}
