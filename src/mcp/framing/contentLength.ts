import { RAL } from 'vscode-jsonrpc/node';
import { ByteRun, FRAME_LIMIT, type Decoder, type FrameFormat, type Piece } from './frames.ts';

const LF = 10;
const HEADER_LIMIT = 8192;
const FIRST_HEADER = /content-(?:length|type):/i;
const NEXT_HEADER = /^(?:[\w-]+:.*)?\r?\n$/;

/** LSP's framing: headers, an empty line, then as many bytes as `Content-Length` says. */
export const contentLength: FrameFormat = {
  boundary: (body) => ({ before: `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n`, after: '' }),
  decoder: (emit, limit = FRAME_LIMIT) => new ContentLengthDecoder(emit, limit),
};

/**
 * vscode-jsonrpc reads the headers. Its stream reader is not used whole, because it keeps no bytes for the tap, has no
 * size limit, and never finds its place again after a banner.
 */
class ContentLengthDecoder implements Decoder {
  private readonly run: ByteRun;
  /** As latin1, so that a character is a byte. */
  private headers = '';
  /** Set while a body is being read. */
  private length: number | undefined;

  constructor(
    private readonly emit: (piece: Piece) => void,
    limit: number,
  ) {
    this.run = new ByteRun(limit);
  }

  write(chunk: Buffer): void {
    let start = 0;
    while (start < chunk.length) {
      const end = this.length === undefined ? chunk.indexOf(LF, start) + 1 : start + this.length - this.run.size;
      this.run.add(chunk.subarray(start, end || undefined));
      if (end === 0 || end > chunk.length) return;
      start = end;
      if (this.length === undefined) this.readLine(this.run.take('frame'));
      if (this.length === this.run.size) this.readBody(this.run.take('frame'));
    }
  }

  end(): void {
    const rest = this.run.take('partial');
    const bytes = Buffer.concat([Buffer.from(this.headers, 'latin1'), rest.bytes]);
    this.headers = '';
    this.length = undefined;
    if (bytes.length > 0) this.emit({ ...rest, bytes });
  }

  private readLine(piece: Piece): void {
    const line = piece.bytes.toString('latin1');
    if (this.headers && this.headers.length + line.length < HEADER_LIMIT && NEXT_HEADER.test(line)) {
      this.headers += line;
      if (!line.includes(':')) this.readHeaders();
      return;
    }
    this.dropHeaders();
    if (piece.kind === 'oversize') return this.emit(piece);
    const found = line.search(FIRST_HEADER);
    const start = found !== -1 && NEXT_HEADER.test(line.slice(found)) ? found : line.length;
    if (start > 0) this.emit({ kind: 'junk', bytes: piece.bytes.subarray(0, start) });
    this.headers = line.slice(start);
  }

  private readHeaders(): void {
    const buffer = RAL().messageBuffer.create('utf-8');
    // Servers that print their headers in text mode end them with a bare `\n`.
    buffer.append(this.headers.replace(/\r?\n/g, '\r\n'));
    const length = buffer.tryReadHeaders(true)?.get('content-length') ?? '';
    if (/^\d{1,15}$/.test(length)) this.length = Number(length);
    else this.dropHeaders();
  }

  private readBody(piece: Piece): void {
    const boundary = { before: this.headers, after: '' };
    this.headers = '';
    this.length = undefined;
    this.emit(piece.kind === 'frame' ? { ...piece, boundary } : piece);
  }

  private dropHeaders(): void {
    if (this.headers) this.emit({ kind: 'junk', bytes: Buffer.from(this.headers, 'latin1') });
    this.headers = '';
  }
}
