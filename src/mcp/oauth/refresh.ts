import { setTimeout as sleep } from 'node:timers/promises';
import { OAuthError, refreshAuthorization } from '@modelcontextprotocol/client';
import { sha256 } from '../../base/digest.ts';
import { configuredClient } from './client.ts';
import type { Authority } from './discovery.ts';
import { signInFailed } from './failures.ts';
import { guardedFetch } from './guardedFetch.ts';
import { notesOf } from './notes.ts';
import { readSession, withSessionLock, writeSession, type Session } from './store.ts';
import { tokenFailure, tokensOf } from './tokens.ts';
import type { AuthorizeOptions } from './types.ts';

const CATCH_UP_MS = 5000;
const REMEMBERED = 32;
const PASSING_ERRORS = ['server_error', 'temporarily_unavailable', 'too_many_requests'];

/**
 * Replaces the access token that was refused. Resolves to nothing when only a new sign-in will do.
 *
 * An issuer that rotates refresh tokens ends the whole sign-in when one is used twice. The lock is not enough to
 * prevent that, because the editor's secret storage reaches other windows a moment late. So the digests of spent
 * tokens are kept on disk, and a window that still reads one waits for its successor.
 */
export function refresh(
  options: AuthorizeOptions,
  authority: Authority,
  refused: string | undefined,
): Promise<Session | undefined> {
  const notes = notesOf(options);
  return withSessionLock(options, async () => {
    const deadline = performance.now() + CATCH_UP_MS;
    let session = await readSession(options);
    while (session?.refreshToken && notes.read().spent.includes(sha256(session.refreshToken))) {
      if (performance.now() > deadline) return undefined;
      await sleep(50);
      session = await readSession(options);
    }
    if (session?.issuer !== authority.issuer) return undefined;
    if (session.accessToken && session.accessToken !== refused) return session;
    const { refreshToken } = session;
    if (!refreshToken) return undefined;

    const next = await writeSession(options, {
      ...session,
      ...(await redeem(options, authority, session, refreshToken)),
    });
    if (!next.accessToken) return undefined;
    if (next.refreshToken !== refreshToken) {
      await notes.update((old) => ({ ...old, spent: [sha256(refreshToken), ...old.spent].slice(0, REMEMBERED) }));
    }
    options.tap({ kind: 'oauth', step: 'refresh', detail: 'Got a new access token' });
    return next;
  });
}

async function redeem(
  options: AuthorizeOptions,
  { issuer, metadata, resource }: Authority,
  session: Session,
  refreshToken: string,
): Promise<Pick<Session, 'accessToken' | 'refreshToken'>> {
  try {
    const clientInformation = configuredClient(options) ?? session.client;
    // Not cancelled with the connection: the answer holds the only copy of the next refresh token.
    const fetchFn = guardedFetch(options, options.fetch);
    return tokensOf(
      await refreshAuthorization(issuer, { metadata, resource, clientInformation, refreshToken, fetchFn }),
    );
  } catch (error) {
    if (!(error instanceof OAuthError) || PASSING_ERRORS.includes(error.code)) {
      throw signInFailed(options.name, tokenFailure(error), 'Try again. If it goes on, sign out and sign in again.');
    }
    options.tap({ kind: 'oauth', step: 'refresh', detail: `Refused with ${error.code}` });
    return { accessToken: undefined, refreshToken: undefined };
  }
}
