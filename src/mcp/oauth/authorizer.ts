import { extractWWWAuthenticateParams, isStrictScopeSuperset } from '@modelcontextprotocol/client';
import { abortable } from '../../base/abort.ts';
import { messageOf, PosternError } from '../../base/errors.ts';
import { oneLine } from '../../base/text.ts';
import { discover, type Authority } from './discovery.ts';
import { signInFailed, signInStep, TELL_OPERATOR, USE_HEADER } from './failures.ts';
import { notesOf } from './notes.ts';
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
  private loading: Promise<void> | undefined;
  private renewal: Promise<Renewal> | undefined;
  private connected = false;
  private readonly declinedScopes = new Set<string | undefined>();

  constructor(private readonly options: AuthorizeOptions) {}

  async send(url: string | URL, init: RequestInit = {}): Promise<Response> {
    await (this.loading ??= this.load());
    const tried: Renewal[] = [];
    for (;;) {
      const token = this.session?.accessToken;
      const headers = new Headers(init.headers);
      if (token) headers.set('authorization', `Bearer ${token}`);
      const response = await this.options.fetch(url, token ? { ...init, headers } : init);
      const challenge = challengeOf(response);
      // Nobody waits for the farewell to a session, so it is not worth a sign-in.
      if (!challenge || init.method === 'DELETE') {
        this.connected ||= response.ok;
        return response;
      }
      await response.body?.cancel();

      if (tried.length === MAX_RENEWALS || (!challenge.stepUp && tried.includes('signed in'))) {
        throw signInFailed(this.options.name, 'it refuses the token that its own issuer gave', TELL_OPERATOR);
      }
      if (this.session?.accessToken !== token) continue;
      // A stream that reopens in the background must not open a browser.
      const mayAsk = !this.connected || init.method === 'POST';
      const renewal = this.renewal ?? this.beginRenewal(challenge, !tried.includes('refreshed'), mayAsk);
      tried.push(await abortable(renewal, init.signal ?? undefined));
    }
  }

  private async load(): Promise<void> {
    this.session = await readSession(this.options);
    // A server may let anyone connect and refuse only some tools, so the refusal won't come again by itself.
    const unmet = this.options.auth.browser?.requested && notesOf(this.options).read().unmet;
    if (!unmet) return;
    await this.noteUnmet(undefined);
    if (!unmet.stepUp || this.couldStepUp(unmet)) await this.beginRenewal(unmet, true, true);
  }

  private beginRenewal(challenge: Challenge, mayRefresh: boolean, mayAsk: boolean): Promise<Renewal> {
    const { tap } = this.options;
    tap({ kind: 'oauth', step: 'challenge', detail: `The server needs ${needOf(challenge)}` });
    return (this.renewal = this.renew(challenge, mayRefresh, mayAsk)
      .catch((error: unknown) => {
        tap({ kind: 'oauth', step: 'failure', detail: messageOf(error) });
        throw error;
      })
      .finally(() => (this.renewal = undefined)));
  }

  private async renew(challenge: Challenge, mayRefresh: boolean, mayAsk: boolean): Promise<Renewal> {
    const refused = this.session?.accessToken;
    const stored = (this.session = await readSession(this.options));
    if (stored?.accessToken && stored.accessToken !== refused) return 'stored';
    if (challenge.stepUp && !this.couldStepUp(challenge)) {
      throw new PosternError(
        'sign_in_required',
        `${this.options.name} needs ${needOf(challenge)}, which your sign-in asked for and did not get.`,
        'Check that your account has that access, then sign out and sign in again.',
      );
    }

    const browser = mayAsk ? this.options.auth.browser : undefined;
    const refreshable = mayRefresh && !challenge.stepUp && stored?.refreshToken !== undefined;
    if (!browser && !refreshable) return this.giveUp(challenge);

    const authority = await discover(this.options, challenge);
    const earlier = this.sessionWith(authority);
    const refreshed = refreshable && earlier && (await refresh(this.options, authority, refused));
    if (refreshed) {
      this.session = refreshed;
      return 'refreshed';
    }

    const scope = chooseScope(this.options, authority, challenge, earlier?.scope);
    if (!browser || this.declinedScopes.has(scope)) return this.giveUp(challenge);
    const session = await signIn(this.options, browser, authority, scope);
    if (!session) {
      this.declinedScopes.add(scope);
      return this.giveUp(challenge);
    }
    this.session = session;
    await this.noteUnmet(undefined);
    return 'signed in';
  }

  private couldStepUp({ scope }: Challenge): boolean {
    return !this.session?.accessToken || isStrictScopeSuperset(scope, this.session.scope);
  }

  /** The session, if this is its issuer. */
  private sessionWith({ issuer }: Authority): Session | undefined {
    const { session, options } = this;
    if (!session || session.issuer === issuer) return session;
    if (!options.launch.oauth?.clientId) return undefined;
    throw signInFailed(
      options.name,
      `it now names ${issuer}, but your client id belongs to ${session.issuer}`,
      'If you expected that, update "oauth" in its entry, then sign out and sign in again.',
    );
  }

  private async giveUp(challenge: Challenge): Promise<never> {
    const { name } = this.options;
    if (this.connected) await this.noteUnmet(challenge);
    const hint = this.session || challenge.resourceMetadataUrl ? '' : `${USE_HEADER} `;
    throw new PosternError('sign_in_required', `${name} needs ${needOf(challenge)}.`, hint + signInStep(name));
  }

  private async noteUnmet(unmet: Challenge | undefined): Promise<void> {
    const notes = notesOf(this.options);
    if (unmet ?? notes.read().unmet) await notes.update((old) => ({ ...old, unmet }));
  }
}

function challengeOf(response: Response): Challenge | undefined {
  if (response.status !== 401 && response.status !== 403) return undefined;
  const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  const stepUp = error === 'insufficient_scope';
  if (!stepUp && response.status === 403) return undefined;
  return { stepUp, scope, resourceMetadataUrl: resourceMetadataUrl?.href };
}

function needOf({ stepUp, scope }: Challenge): string {
  return stepUp ? `more access (${oneLine(scope ?? 'it names no scope')})` : 'a sign-in';
}
