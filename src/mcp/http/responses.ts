import type { JSONRPCMessage } from '@modelcontextprotocol/client';
import { PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import type { Tap } from '../../base/wire.ts';
import { EventStreamDecoder, type ServerSentEvent } from '../framing/eventStream.ts';
import { ByteRun, FRAME_LIMIT } from '../framing/frames.ts';
import { frameTooLarge, readPiece } from '../framing/messages.ts';
import { HttpRefusal } from '../transport/network.ts';

const QUOTED_BYTES = 300;

export interface Body {
  messages: JSONRPCMessage[];
  /** What it says, where that is short enough to quote. */
  detail: string;
}

export function isEventStream(response: Response): boolean {
  return response.ok && /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
}

/** Reads a whole body as one frame, whatever type it claims. */
export async function readBody(response: Response, tap: Tap): Promise<Body> {
  const run = new ByteRun(FRAME_LIMIT);
  for await (const chunk of chunksOf(response)) {
    run.add(chunk);
    if (run.size > FRAME_LIMIT) break;
  }
  if (run.size === 0) return { messages: [], detail: '' };
  const piece = run.take('frame');
  const messages = readPiece(piece.kind === 'frame' ? { ...piece, boundary: { before: '', after: '' } } : piece, tap);
  if (piece.kind === 'oversize') throw frameTooLarge();
  const error = messages.find((message) => 'error' in message)?.error;
  const text = error?.message ?? (piece.bytes.length <= QUOTED_BYTES ? piece.bytes.toString() : '');
  return { messages, detail: text.startsWith('<') ? '' : oneLine(text, 2000) };
}

export async function readEvents(response: Response, onEvent: (event: ServerSentEvent) => void): Promise<void> {
  const decoder = new EventStreamDecoder(onEvent);
  try {
    for await (const chunk of chunksOf(response)) decoder.write(chunk);
  } finally {
    decoder.end();
  }
}

/** Why a response is not the answer that was wanted. */
export function refusal(address: string, response: Response, detail: string): PosternError {
  const { status } = response;
  const said = detail && `: ${detail.replace(/\.$/, '')}`;
  if (response.ok) {
    const type = oneLine(response.headers.get('content-type') ?? 'no content type');
    const message = `${address} answered with something that is not an MCP answer (${type})${said}.`;
    return new HttpRefusal('protocol_error', message, 'Check that its "url" is the MCP endpoint itself.', status);
  }
  const message = `${address} answered HTTP ${status}${said}.`;
  // A gateway can fail or give up after the server behind it has acted.
  if (status >= 500 || status === 408 || status === 499)
    return new HttpRefusal('outcome_unknown', message, 'Check the server, or try later.', status);
  if (status === 401) return new PosternError('sign_in_required', message, 'Sign in, or check its "headers".');
  return new HttpRefusal(
    'server_unreachable',
    message,
    SUGGESTIONS[status] ?? 'Check its "url" and "headers".',
    status,
  );
}

const SUGGESTIONS: Record<number, string> = {
  403: 'Check that your account or key may use this server.',
  404: 'Check the path of its "url". It often ends in /mcp or /sse.',
  407: 'Give your proxy a user name and a password.',
  413: 'Send smaller arguments.',
  429: 'Wait a while, then try again.',
};

async function* chunksOf(response: Response): AsyncGenerator<Buffer> {
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength);
  }
}
