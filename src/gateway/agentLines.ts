import { isUtf8 } from 'node:buffer';
import type { Decoder, Piece } from '../mcp/framing/frames.ts';
import { newline } from '../mcp/framing/newline.ts';

/** How long requests may still take once their agent has closed its input, as a script that pipes them in does. */
export const LAST_ANSWERS_MS = 15_000;

const BOM = Buffer.from('\uFEFF');

/** Cuts an agent's input into lines. A file of requests may start with a byte order mark, and end without a newline. */
export function agentLines(emit: (piece: Piece) => void): Decoder {
  return newline.decoder((piece) => {
    if (piece.kind === 'partial') piece = { kind: 'frame', bytes: piece.bytes };
    // Read as it is, a request would write U+FFFD in place of what it meant.
    if (piece.kind === 'frame' && !isUtf8(piece.bytes)) piece = { kind: 'junk', bytes: piece.bytes };
    const marked = piece.kind === 'frame' && piece.bytes[0] === BOM[0] && BOM.equals(piece.bytes.subarray(0, 3));
    emit(marked ? { ...piece, bytes: piece.bytes.subarray(3) } : piece);
  });
}
