import { ProtocolError } from '@modelcontextprotocol/client';
import { PosternError } from '../../base/errors.ts';
import { textOf } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import type { Channel } from './channel.ts';

export const METHOD_NOT_FOUND = -32601;
export const HEADER_MISMATCH = -32020;
export const URL_ELICITATION_REQUIRED = -32042;

const SUGGESTIONS: Record<number, string> = {
  [METHOD_NOT_FOUND]: 'The server does not offer this. Restart it to refresh what it offers.',
  [HEADER_MISMATCH]: "The tool's definition has changed. Make the call again.",
  [URL_ELICITATION_REQUIRED]: 'Finish the step in your browser, then make the call again.',
  [-32602]: 'Check the name and the arguments.',
  [-32002]: 'Check the URI.',
};

/** A JSON-RPC error from the server. */
export class ServerError extends PosternError {
  constructor(
    name: string,
    method: string,
    readonly answer: { code: number; message: string; data?: unknown },
    /** It says "not run: do this first, then call again", of work that the server had not begun. */
    readonly turnedAway = false,
  ) {
    super(
      'server_error',
      `"${name}" answered ${method} with error ${answer.code}: ${oneLine(wordsOf(answer), 4000)}`,
      SUGGESTIONS[answer.code] ?? "Look at the server's log.",
    );
  }
}

/** Many servers say only "Internal error", and give the cause as data. */
function wordsOf({ code, message, data }: ServerError['answer']): string {
  const details = code === URL_ELICITATION_REQUIRED ? '' : textOf(data ?? '');
  return details === '{}' || message.includes(details) ? message : `${message} (${details})`;
}

interface Circumstances {
  name: string;
  method: string;
  channel: Channel;
  /** An earlier request of the same work was answered, so the server has begun it. */
  begun: boolean;
}

export function requestFailure(error: unknown, { name, method, channel, begun }: Circumstances): PosternError {
  if (error instanceof ProtocolError && !(error.data instanceof PosternError)) {
    const turnedAway = !begun && [HEADER_MISMATCH, URL_ELICITATION_REQUIRED].includes(error.code);
    return new ServerError(name, method, error, turnedAway);
  }
  const own = error instanceof ProtocolError ? error.data : error;
  const isCall = method === 'tools/call';
  if (own instanceof PosternError) {
    // These two would say that the call never ran, though only a later request of it was refused.
    const refused = own.code === 'server_unreachable' || (isCall && own.code === 'sign_in_required');
    const unknown = own.code === 'outcome_unknown' || (refused && begun);
    if (!unknown) return own;
    return isCall ? outcomeUnknown(own) : new PosternError('server_unreachable', own.message, own.suggestion);
  }
  if (channel.closed) {
    const cause =
      channel.transport.failure ?? new PosternError('cancelled', `"${name}" was stopped.`, 'Start it again.');
    return isCall ? outcomeUnknown(cause) : cause;
  }
  return PosternError.from(error);
}

export function invalidResult(name: string, method: string, fault: string): PosternError {
  return new PosternError(
    'invalid_result',
    `"${name}" gave a malformed answer to ${method}: ${oneLine(fault, 500)}.`,
    "The inspector shows what it sent. Report this to the server's author.",
  );
}

function outcomeUnknown(cause: PosternError): PosternError {
  return new PosternError(
    'outcome_unknown',
    `The outcome of the call is unknown. ${cause.message}`,
    'The tool may have run. Check its effect before you call it again.',
  );
}
