import { selectClientAuthMethod } from '@modelcontextprotocol/client';
import { proxiedFetch } from '../http/proxy.ts';
import { guardedFetch } from './guardedFetch.ts';
import { basicCredentials, type Session } from './store.ts';
import type { Account } from './types.ts';

const TIMEOUT_MS = 5000;

/** Tells the issuer to forget the tokens (RFC 7009). Signing out must work offline, so a failure is let go. */
export async function revoke(account: Account, { revocation, client, ...session }: Session): Promise<void> {
  if (!revocation) return;
  const send = guardedFetch(account, proxiedFetch(), AbortSignal.timeout(TIMEOUT_MS));
  const method = selectClientAuthMethod(client, revocation.authMethods);
  const { client_id, client_secret = '' } = client;
  const tokens = Object.entries({ refresh_token: session.refreshToken, access_token: session.accessToken });
  await Promise.allSettled(
    tokens.map(async ([token_type_hint, token]) => {
      if (!token) return;
      const body = new URLSearchParams({ token, token_type_hint });
      const headers = new Headers();
      if (method === 'client_secret_basic') {
        headers.set('authorization', `Basic ${basicCredentials(client_id, client_secret)}`);
      } else body.set('client_id', client_id);
      if (method === 'client_secret_post') body.set('client_secret', client_secret);
      await send(revocation.endpoint, { method: 'POST', headers, body });
    }),
  );
}
