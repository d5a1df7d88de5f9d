import {
  computeScopeUnion,
  exchangeAuthorization,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client';
import { abortable } from '../../base/abort.ts';
import type { SignInBrowser } from '../types.ts';
import { listenForCallback, type Callback } from './callback.ts';
import { obtainClient } from './client.ts';
import type { Authority } from './discovery.ts';
import { signInFailed } from './failures.ts';
import { checkAddress, guardedFetch } from './guardedFetch.ts';
import { reportClientSecret, withSessionLock, writeSession, type Session } from './store.ts';
import { tokenFailure, tokensOf } from './tokens.ts';
import type { AuthorizeOptions, Challenge } from './types.ts';

const PATIENCE_MINUTES = 10;

/** The scope to ask for: what was asked before, and what the user's entry, the refusal or the server's list adds. */
export function chooseScope(
  { launch }: AuthorizeOptions,
  authority: Authority,
  challenge: Challenge,
  earlier: string | undefined,
): string | undefined {
  const configured = launch.oauth?.scopes?.join(' ');
  const wanted = challenge.stepUp
    ? computeScopeUnion(configured, challenge.scope)
    : (configured ?? challenge.scope ?? authority.scopesSupported?.join(' '));
  const scope = computeScopeUnion(earlier, wanted);
  // Alone, it would take the place of the authorization server's default scope.
  const offline = scope && authority.metadata?.scopes_supported?.includes('offline_access');
  return offline ? computeScopeUnion(scope, 'offline_access') : scope;
}

/** The authorization code flow. Resolves to nothing when the user declines. */
export async function signIn(
  options: AuthorizeOptions,
  browser: SignInBrowser,
  authority: Authority,
  scope: string | undefined,
): Promise<Session | undefined> {
  const { name, auth, tap } = options;
  const { issuer, metadata, resource } = authority;
  for (const endpoint of metadata ? [metadata.authorization_endpoint, metadata.token_endpoint] : [issuer]) {
    await checkAddress(options, new URL(endpoint));
  }

  const callback = await listenForCallback(options);
  try {
    const redirectUrl = (await browser.externalUrl?.(callback.url)) ?? callback.url;
    const client = await obtainClient(options, authority, redirectUrl, scope);
    reportClientSecret(options, client);
    const common = { metadata, resource, clientInformation: client };
    const request = { ...common, redirectUrl, scope, state: callback.state };
    const { authorizationUrl, codeVerifier } = await startAuthorization(issuer, request);
    auth.onSecret(codeVerifier);

    tap({ kind: 'oauth', step: 'authorization', detail: `Asking the user for ${scope ?? 'the default scope'}` });
    const response = await options.whileUserActs(visit(options, browser, authorizationUrl, callback));
    if (!response) return undefined;
    const authorizationCode = readCode(response, authority);
    auth.onSecret(authorizationCode);

    const tokens = await exchangeAuthorization(issuer, {
      ...common,
      authorizationCode,
      codeVerifier,
      iss: response.get('iss') ?? undefined,
      redirectUri: redirectUrl,
      fetchFn: guardedFetch(options, options.fetch, options.signal),
    });
    const session: Session = { issuer, client, scope, ...tokensOf(tokens), revocation: revocationOf(authority) };
    await withSessionLock(options, () => writeSession(options, session));
    tap({ kind: 'oauth', step: 'token', detail: `Signed in with ${tokens.scope ?? scope ?? 'the default scope'}` });
    return session;
  } catch (error) {
    throw signInFailed(name, tokenFailure(error));
  } finally {
    callback.close();
  }
}

async function visit(
  { name, signal }: AuthorizeOptions,
  browser: SignInBrowser,
  page: URL,
  callback: Callback,
): Promise<URLSearchParams | undefined> {
  const over = new AbortController();
  const late = signInFailed(name, `the browser did not return in ${PATIENCE_MINUTES} minutes`);
  const timer = setTimeout(() => over.abort(late), PATIENCE_MINUTES * 60_000);
  const waiting = AbortSignal.any([signal, over.signal]);
  try {
    const opened = browser.open(page, waiting).then((agreed) => (agreed ? callback.response : undefined));
    return await abortable(Promise.race([callback.response, opened]), waiting);
  } finally {
    clearTimeout(timer);
    over.abort();
  }
}

function readCode(response: URLSearchParams, { issuer, metadata }: Authority): string {
  // First, because an error from another issuer must not be shown either.
  validateAuthorizationResponseIssuer({
    iss: response.get('iss') ?? undefined,
    expectedIssuer: metadata && issuer,
    issParameterSupported: metadata?.authorization_response_iss_parameter_supported === true,
  });
  const code = response.get('code');
  if (code) return code;
  const description = response.get('error_description');
  throw new Error(`${issuer} said ${response.get('error') ?? 'nothing'}${description ? ` (${description})` : ''}`);
}

function revocationOf({ metadata }: Authority): Session['revocation'] {
  const { revocation_endpoint: endpoint } = (metadata ?? {}) as { revocation_endpoint?: unknown };
  if (typeof endpoint !== 'string') return undefined;
  return { endpoint, authMethods: metadata?.token_endpoint_auth_methods_supported ?? [] };
}
