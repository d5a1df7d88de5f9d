import { ByteRun, FRAME_LIMIT, type FrameFormat } from './frames.ts';

const LF = 10;
const CR = 13;
const CRLF = { before: '', after: '\r\n' };

/** One message a line, as MCP has it. */
export const newline: FrameFormat = {
  boundary: () => undefined,

  decoder(emit, limit = FRAME_LIMIT) {
    const line = new ByteRun(limit);
    return {
      write(chunk) {
        let start = 0;
        while (start < chunk.length) {
          const end = chunk.indexOf(LF, start);
          if (end === -1) return line.add(chunk.subarray(start));
          line.add(chunk.subarray(start, end));
          start = end + 1;
          const piece = line.take('frame');
          const crlf = piece.kind === 'frame' && piece.bytes[piece.bytes.length - 1] === CR;
          emit(crlf ? { kind: 'frame', bytes: piece.bytes.subarray(0, -1), boundary: CRLF } : piece);
        }
      },
      end() {
        if (line.size > 0) emit(line.take('partial'));
      },
    };
  },
};
