import { once } from 'node:events';
import { isIP } from 'node:net';
import { PosternError } from '../base/errors.ts';
import { count } from '../base/text.ts';
import { Gateway } from '../gateway/gateway.ts';
import { Endpoint } from '../gateway/http/endpoint.ts';
import { DEFAULT_HTTP_LIMITS, type HttpLimits } from '../gateway/http/limits.ts';
import type { GatewayLimits } from '../gateway/types.ts';
import { FRAME_LIMIT } from '../mcp/framing/frames.ts';
import { Tokens } from '../policy/tokens.ts';
import type { CommandContext } from './command.ts';
import { wholeNumber } from './numberOption.ts';
import { printFailure } from './output.ts';
import { steadyHeap } from './steadyHeap.ts';
import { say } from './terminal.ts';

const MIB = 1024 * 1024;
const MAX_CONCURRENCY = 1024;

/** `postern gateway --http`: serves until the signal to stop, and then drains. */
export async function serveHttp(context: CommandContext, folders: string[], offered: GatewayLimits): Promise<void> {
  const { values, home, signal } = context;
  const port = wholeNumber(context, 'http', 0, 65_535)!;
  const address = addressIn(context);
  const limits = limitsIn(context);
  if (values.as !== undefined) {
    const suggestion = 'Leave out --as, and run postern token add CALLER for each caller.';
    throw new PosternError('usage', "Over HTTP, a caller's token decides its name.", suggestion);
  }
  const tokens = new Tokens(home);
  if (tokens.list().length === 0) {
    throw new PosternError('usage', 'There are no tokens, so nobody could connect.', 'Run postern token add CALLER.');
  }

  const gateway = new Gateway(await context.host({ shell: {}, shared: true, watch: true, folders }), () => offered);
  gateway.onDidWithhold((fault) => printFailure(false, fault));
  const endpoint = new Endpoint({
    gateway,
    tokens,
    limits,
    hosts: (values['allow-host'] as string[] | undefined) ?? [],
    onRefused: (line) => say(`postern: ${line}`),
    onProblem: (problem) => printFailure(false, problem),
  });
  steadyHeap();
  const url = await endpoint.listen(port, address);
  if (!/^(?:127\.|::1$)/.test(address)) {
    say('postern: Other machines can reach this port, and HTTP shows them tokens and results. Put TLS in front of it.');
  }
  context.print({ url }, () => `Listening on ${url}`);
  if (!signal.aborted) await once(signal, 'abort');
  say(`postern: Stopping. Calls under way have ${count(limits.drainMs / 1000, 'second')} to finish.`);
  await endpoint.drain();
  await gateway.close();
}

function addressIn({ values }: CommandContext): string {
  const given = (values.bind as string | undefined) ?? 'localhost';
  const address = given === 'localhost' ? '127.0.0.1' : given.replace(/^\[(.*)\]$/, '$1');
  // Node would take an empty address, as from a variable that is not set, for every interface.
  if (isIP(address)) return address;
  const suggestion = 'Give one of this machine, or 0.0.0.0 for all. Host names go in --allow-host.';
  throw new PosternError('usage', `--bind ${JSON.stringify(given)} is not an IP address.`, suggestion);
}

function limitsIn(context: CommandContext): HttpLimits {
  const usual = DEFAULT_HTTP_LIMITS;
  return {
    ...usual,
    bodyBytes: (wholeNumber(context, 'max-body', 1, FRAME_LIMIT / MIB) ?? usual.bodyBytes / MIB) * MIB,
    rate: wholeNumber(context, 'rate', 1) ?? usual.rate,
    concurrency: wholeNumber(context, 'concurrency', 1, MAX_CONCURRENCY) ?? usual.concurrency,
    sessions: wholeNumber(context, 'max-sessions', 1) ?? usual.sessions,
    drainMs: (wholeNumber(context, 'drain', 0) ?? usual.drainMs / 1000) * 1000,
  };
}
