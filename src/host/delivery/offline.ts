import { PosternError } from '../../base/errors.ts';
import type { JsonObject } from '../../base/json.ts';
import { shellWord } from '../../base/text.ts';
import type { Judgement } from '../judge.ts';
import type { Server } from '../server.ts';
import type { CallRequest } from '../types.ts';
import { verdictOf } from '../verdict.ts';
import type { DeliveryParts } from './types.ts';

/** Any other code would read as "correct the call and make it anew". */
const KEPT_CODES = ['cancelled', 'deadline_exceeded', 'untrusted', 'policy_unreadable'];

/** The check that a start makes, for work that starts nothing and so can ask nobody. */
export function requireTrust(server: Server): void {
  const obstacle = server.obstacle();
  if (obstacle) throw obstacle;
  if (server.trust === 'trusted') return;
  const suggestion = `Review and trust it in Postern's Servers view, or run: postern trust ${shellWord(server.name)}`;
  throw new PosternError('untrusted', `${server.name} is not trusted with its present launch settings.`, suggestion);
}

/**
 * A stored outcome goes only to a caller whom today's rules would not deny the call. Nobody is asked again, since
 * nothing is sent. `editedArgs` are what was sent in place of `args`.
 */
export async function requireNotDenied(
  { servers, judge }: DeliveryParts,
  request: CallRequest,
  args: JsonObject,
  editedArgs?: JsonObject,
): Promise<Judgement> {
  const check = async (given: JsonObject): Promise<Judgement> => {
    const server = servers.find(request.server);
    requireTrust(server);
    const judgement = await judge.judge({ ...request, offline: server.catalog !== undefined }, given);
    if (judgement.decision.action === 'deny') throw verdictOf(judgement).refusal!;
    return judgement;
  };
  try {
    if (editedArgs) await check(editedArgs);
    return await check(args);
  } catch (error) {
    const { code, message } = PosternError.from(error);
    const withheld = `This call was made before and may have run, but its outcome is withheld. ${message}`;
    throw new PosternError(KEPT_CODES.includes(code) ? code : 'denied', withheld, 'Do not make it anew. Ask the user.');
  }
}
