import type { FetchLike } from '@modelcontextprotocol/client';
import { abortError } from '../../base/abort.ts';
import { messageOf, PosternError } from '../../base/errors.ts';
import { formatBytes, oneLine } from '../../base/text.ts';
import { addressProblem } from './addresses.ts';
import { signInFailed, TELL_OPERATOR } from './failures.ts';
import type { Account } from './types.ts';

const MAX_BYTES = 1024 * 1024;
const TIMEOUT_MS = 30_000;

export async function checkAddress({ name, launch }: Account, url: URL): Promise<void> {
  const problem = await addressProblem(url, new URL(launch.url));
  if (problem) throw signInFailed(name, `its sign-in address ${shown(url)} ${problem}`, TELL_OPERATOR);
}

/** A fetch for addresses that a server supplied: each is checked, and each answer is bounded in time and size. */
export function guardedFetch(account: Account, fetch: FetchLike, signal?: AbortSignal): FetchLike {
  return async (input, init) => {
    const url = new URL(input);
    await checkAddress(account, url);
    const deadline = AbortSignal.timeout(TIMEOUT_MS);
    try {
      // The SDK follows redirects within an origin itself, so each hop comes back through here.
      const response = await fetch(url, {
        ...init,
        redirect: 'manual',
        signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
      });
      const { status, headers } = response;
      const body = await readBounded(response);
      if (status >= 500 && status !== 502) throw new Error(`HTTP ${status}`);
      return new Response(body.length > 0 ? body : null, { status, headers });
    } catch (error) {
      if (signal?.aborted) throw abortError(signal);
      const cause = deadline.aborted ? `no answer in ${TIMEOUT_MS / 1000} s` : ((error as Error).cause ?? error);
      throw new PosternError(
        'server_unreachable',
        `The sign-in service of ${account.name} failed at ${shown(url)}: ${oneLine(messageOf(cause), 200)}.`,
        'Check your network and proxy settings, and try again.',
      );
    }
  };
}

async function readBounded(response: Response): Promise<Buffer<ArrayBuffer>> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new Error(`the answer is larger than ${formatBytes(MAX_BYTES)}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function shown(url: URL): string {
  return oneLine(`${url.protocol}${url.host && '//'}${url.host}${url.pathname}`);
}
