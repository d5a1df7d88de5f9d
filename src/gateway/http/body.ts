import type { IncomingMessage, ServerResponse } from 'node:http';
import { formatBytes } from '../../base/text.ts';
import type { Allowance } from './limits.ts';
import { Refusal } from './refusal.ts';

/** Reads a JSON body, which counts against the caller until the response closes. A client that leaves gets no call. */
export function readBody(
  request: IncomingMessage,
  response: ServerResponse,
  allowance: Allowance,
  done: (body: Buffer | Refusal) => void,
): void {
  const { headers } = request;
  const limit = allowance.limits.bodyBytes;
  if (!/^application\/json\s*(?:;|$)/i.test(headers['content-type'] ?? '') || headers['content-encoding']) {
    return done(new Refusal(415, 'Send the body uncompressed, with "Content-Type: application/json".'));
  }
  if (Number(headers['content-length']) > limit) return done(tooLarge(limit));
  if (headers.expect) response.writeContinue();

  let chunks: Buffer[] | undefined = [];
  let size = 0;
  response.on('close', () => {
    chunks = undefined;
    allowance.bodyBytes -= size;
  });
  const take = (chunk: Buffer): void => {
    if (!chunks) return;
    chunks.push(chunk);
    size += chunk.length;
    allowance.bodyBytes += chunk.length;
    if (size <= limit && !allowance.overfull) return;
    chunks = undefined;
    done(size > limit ? tooLarge(limit) : new Refusal(429, 'Too many large requests are under way. Wait for some.'));
  };
  const end = (): void => chunks && done(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks, size));
  if (!request.complete) return void request.on('data', take).on('end', end);
  // A small body is here already, and is spared the stream's events.
  for (let chunk: Buffer | null; (chunk = request.read() as Buffer | null);) take(chunk);
  end();
}

function tooLarge(limit: number): Refusal {
  return new Refusal(413, `A request may be ${formatBytes(limit)}. Send less, or raise the gateway's --max-body.`);
}
