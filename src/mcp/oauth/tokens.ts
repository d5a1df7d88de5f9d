import { OAuthError, type OAuthTokens } from '@modelcontextprotocol/client';
import type { Session } from './store.ts';

export function tokensOf({ access_token, refresh_token }: OAuthTokens): Pick<Session, 'accessToken' | 'refreshToken'> {
  // `Headers` would refuse it later, and quote it in the error.
  if (!/^[\x21-\x7e]+$/.test(access_token)) throw new Error('the access token is not fit for an HTTP header');
  return { accessToken: access_token, refreshToken: refresh_token };
}

/** Why a token request failed. An answer that is no OAuth error is never quoted, since it may hold a token. */
export function tokenFailure(error: unknown): unknown {
  const malformed = 'the token endpoint gave an answer that is neither a token nor an OAuth error';
  if (error instanceof OAuthError) {
    return error.message.includes('Raw body:') ? malformed : `the token endpoint said ${error.code} (${error.message})`;
  }
  return error instanceof SyntaxError || (error as Error).name === 'ZodError' ? malformed : error;
}
