import type { FetchLike } from '@modelcontextprotocol/client';
import { PosternError } from '../../base/errors.ts';
import { Authorizer } from './authorizer.ts';
import { revoke } from './revoke.ts';
import { deleteSession, readSession, withSessionLock } from './store.ts';
import type { Account, AuthorizeOptions } from './types.ts';

/** A fetch that adds the server's token. On a refusal it refreshes, signs in or steps up, and sends the request again. */
export function authorizedFetch(options: AuthorizeOptions): FetchLike {
  const { launch, fetch } = options;
  if (Object.keys(launch.headers).some((header) => header.toLowerCase() === 'authorization')) {
    return withOwnHeader(options);
  }
  const { origin } = new URL(launch.url);
  const authorizer = new Authorizer(options);
  return (url, init) => (new URL(url).origin === origin ? authorizer.send(url, init) : fetch(url, init));
}

/** Forgets the server's tokens, and asks their issuer to revoke them. */
export async function signOut(account: Account): Promise<void> {
  const session = await withSessionLock(account, async () => {
    const last = await readSession(account).catch(() => undefined);
    await deleteSession(account);
    return last;
  });
  if (session) await revoke(account, session);
}

// The user chose this identity, so another is never put in its place.
function withOwnHeader({ name, fetch }: AuthorizeOptions): FetchLike {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (response.status !== 401) return response;
    await response.body?.cancel();
    throw new PosternError(
      'sign_in_required',
      `${name} refused the Authorization header in its entry (HTTP 401).`,
      'Put a valid token in the header, or remove the header to sign in with a browser.',
    );
  };
}
