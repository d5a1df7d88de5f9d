import { extractWWWAuthenticateParams, isStrictScopeSuperset } from '@modelcontextprotocol/client';
import { abortable } from '../../base/abort.ts';
import { messageOf, PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { discover } from './discovery.ts';
import { signInFailed, signInStep, TELL_OPERATOR, USE_HEADER } from './failures.ts';
import { refresh } from './refresh.ts';
import { chooseScope, signIn } from './signIn.ts';
import { readSession, type Session } from './store.ts';
import type { AuthorizeOptions, Challenge } from './types.ts';

/** How a new token was come by. */
type Renewal = 'stored' | 'refreshed' | 'signed in';

const MAX_RENEWALS = 4;

/** Keeps one connection supplied with a token. Requests that are refused together share one renewal. */
export class Authorizer {
  private session: Session | undefined;
  private loaded = false;
  private answered = false;
  private renewal: Promise<Renewal> | undefined;
  private readonly declinedScopes = new Set<string | undefined>();

  constructor(private readonly options: AuthorizeOptions) {}

  async send(url: string | URL, init: RequestInit = {}): Promise<Response> {
    if (!this.loaded) {
      this.session = await readSession(this.options);
      this.loaded = true;
    }
    const tried: Renewal[] = [];
    for (;;) {
      const token = this.session?.accessToken;
      const headers = new Headers(init.headers);
      if (token) headers.set('authorization', `Bearer ${token}`);
      const response = await this.options.fetch(url, token ? { ...init, headers } : init);
      const challenge = challengeOf(response);
      // Nobody waits for the farewell to a session, so it is not worth a sign-in.
      if (init.method === 'DELETE') return response;
      if (!challenge) {
        this.answered ||= response.ok;
        return response;
      }
      await response.body?.cancel();

      if (tried.length === MAX_RENEWALS || (!challenge.stepUp && tried.includes('signed in'))) {
        throw signInFailed(this.options.name, 'it refuses the token that it had us get', TELL_OPERATOR);
      }
      if (!this.renewal && this.session?.accessToken !== token) continue;
      // A stream that reopens in the background must not open a browser.
      const mayAsk = !this.answered || init.method === 'POST';
      this.renewal ??= this.renew(challenge, token, !tried.includes('refreshed'), mayAsk)
        .catch((error: unknown) => {
          this.options.tap({ kind: 'oauth', step: 'failure', detail: messageOf(error) });
          throw error;
        })
        .finally(() => (this.renewal = undefined));
      tried.push(await abortable(this.renewal, init.signal ?? undefined));
    }
  }

  private async renew(
    challenge: Challenge,
    refused: string | undefined,
    mayRefresh: boolean,
    mayAsk: boolean,
  ): Promise<Renewal> {
    const { name, launch, auth, tap } = this.options;
    const need = challenge.stepUp ? `more access (${oneLine(challenge.scope ?? 'no scope named')})` : 'a sign-in';
    tap({ kind: 'oauth', step: 'challenge', detail: `The server needs ${need}` });

    const stored = (this.session = await readSession(this.options));
    if (stored?.accessToken && stored.accessToken !== refused) return 'stored';
    if (challenge.stepUp && stored && !isStrictScopeSuperset(challenge.scope, stored.scope)) {
      const suggestion = 'Check that your account has that access, then sign out and sign in again.';
      throw new PosternError('sign_in_required', `${name} needs ${need} than it granted.`, suggestion);
    }

    const browser = mayAsk ? auth.browser : undefined;
    const refreshable = mayRefresh && !challenge.stepUp && stored?.refreshToken !== undefined;
    const hint = stored || challenge.resourceMetadataUrl ? '' : `${USE_HEADER} `;
    const required = new PosternError('sign_in_required', `${name} needs ${need}.`, hint + signInStep(name));
    if (!browser && !refreshable) throw required;

    const authority = await discover(this.options, challenge);
    const sameIssuer = stored?.issuer === authority.issuer;
    if (stored && !sameIssuer && launch.oauth?.clientId) {
      const cause = `it now names ${authority.issuer}, but your client id belongs to ${stored.issuer}`;
      throw signInFailed(name, cause, 'If you expected that, update "oauth" in its entry, sign out and sign in again.');
    }
    const refreshed = refreshable && sameIssuer && (await refresh(this.options, authority, refused));
    if (refreshed) {
      this.session = refreshed;
      return 'refreshed';
    }

    const scope = chooseScope(this.options, authority, challenge, sameIssuer ? stored.scope : undefined);
    if (!browser || this.declinedScopes.has(scope)) throw required;
    const session = await signIn(this.options, browser, authority, scope);
    if (!session) {
      this.declinedScopes.add(scope);
      throw required;
    }
    this.session = session;
    return 'signed in';
  }
}

function challengeOf(response: Response): Challenge | undefined {
  if (response.status !== 401 && response.status !== 403) return undefined;
  const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  const stepUp = error === 'insufficient_scope';
  return stepUp || response.status === 401 ? { stepUp, scope, resourceMetadataUrl } : undefined;
}
