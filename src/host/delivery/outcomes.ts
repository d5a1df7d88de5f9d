import { PosternError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import type { CallToolResult } from '../../mcp/types.ts';
import type { Answer, AnswerShelf, Ending } from '../../records/delivery/endings.ts';
import type { Envelope } from '../../records/delivery/outboxStore.ts';
import type { Redactor } from '../../records/redactor.ts';
import type { Call } from '../callRecord.ts';

/** What one call came to, for others who ask. */
export type Outcome = { callId: string } & ({ answer: Answer } | { failure: PosternError });

/** `given` are the arguments that the call began with. */
export function answerOf({ args }: Call, given: JsonObject, result: CallToolResult): Answer {
  return { result, ...(args !== given && JSON.stringify(args) !== JSON.stringify(given) && { editedArgs: args }) };
}

export async function keepAnswer(
  { shelf, redactor }: { shelf: AnswerShelf; redactor: Redactor },
  callId: string,
  answer: Answer,
): Promise<Ending> {
  return shelf.keep(callId, await redactor.maskInTurns(answer));
}

export async function outcomeFrom(shelf: AnswerShelf, callId: string, ending: Ending): Promise<Outcome> {
  if (ending.state !== 'answered') {
    const { state, failure } = ending;
    return { callId, failure: state === 'failed' ? PosternError.of(failure) : unknown(callId, failure.message) };
  }
  const answer = await shelf.read(ending);
  return answer ? { callId, answer } : { callId, failure: notKept(callId, 'its result was too large to keep') };
}

export function unknown(callId: string, cause: string): PosternError {
  return new PosternError(
    'outcome_unknown',
    `Call ${callId} may have run, so it is not sent again. ${cause}`,
    'Check its effect. Only if it did not run, make it anew, with a new idempotency key.',
  );
}

export function notKept(callId: string, cause: string): PosternError {
  return new PosternError(
    'result_not_kept',
    `Call ${callId} ran, but ${cause}.`,
    'Do not repeat it. Look at its effect.',
  );
}

export function queued({ id, caller, source }: Envelope, why: string, expiresAt: number): PosternError {
  let how = `call the tool outbox_result with {"id": "${id}"}`;
  if (source === 'extension') how = `call outboxResult("${id}")`;
  else if (caller.name === 'user') how = 'run "Postern: Show Queued Call".';
  else if (caller.kind === 'user') how = `run: postern outbox show ${id}`;
  return new PosternError(
    'queued',
    `The call has not run yet: it is queued in the outbox until ${new Date(expiresAt).toISOString()}. ${why}`,
    `Do not make it again: it will be sent in its turn. For its outcome, ${how}`,
    { outboxId: id },
  );
}

export const SENDER_GONE = 'The process that was sending it ended, or fell silent, before it recorded an answer.';
