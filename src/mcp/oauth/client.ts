import { isHttpsUrl, registerClient, RegistrationRejectedError } from '@modelcontextprotocol/client';
import { PosternError } from '../../base/errors.ts';
import type { Authority } from './discovery.ts';
import { signInFailed, USE_HEADER } from './failures.ts';
import { guardedFetch } from './guardedFetch.ts';
import type { Session } from './store.ts';
import type { Account, AuthorizeOptions } from './types.ts';

const REGISTER_BY_HAND = 'Register a client with it, and put the id in "oauth.clientId" of the server\'s entry.';

export function configuredClient({ launch: { oauth } }: Account): Session['client'] | undefined {
  return oauth?.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined;
}

/**
 * Who we are to the authorization server, in the order that the specification prefers. A dynamic client serves one
 * sign-in: an old one may have lapsed or lack the new scope, and only the browser would be told.
 */
export async function obtainClient(
  options: AuthorizeOptions,
  { issuer, metadata }: Authority,
  redirect: URL,
  scope: string | undefined,
): Promise<Session['client']> {
  const { name, launch, tap } = options;
  const configured = configuredClient(options);
  if (configured) return configured;

  const documentUrl = launch.oauth?.clientMetadataUrl;
  if (documentUrl && !isHttpsUrl(documentUrl)) {
    const message = `The "oauth.clientMetadataUrl" of ${name} is not an https URL with a path.`;
    throw new PosternError('invalid_config', message, 'Correct it, or remove it.');
  }
  if (documentUrl && metadata?.client_id_metadata_document_supported) return { client_id: documentUrl };

  if (metadata && !metadata.registration_endpoint) {
    throw signInFailed(name, `${issuer} does not register clients by itself`, REGISTER_BY_HAND);
  }
  const methods = metadata?.token_endpoint_auth_methods_supported ?? ['none'];
  const method = ['none', 'client_secret_basic', 'client_secret_post'].find((ours) => methods.includes(ours));
  try {
    const { client_id, client_secret, token_endpoint_auth_method } = await registerClient(issuer, {
      metadata,
      scope,
      fetchFn: guardedFetch(options, options.fetch, options.signal),
      clientMetadata: {
        client_name: 'Postern',
        application_type: redirect.protocol === 'https:' ? 'web' : 'native',
        redirect_uris: [redirect.href],
        grant_types: ['authorization_code', 'refresh_token'],
        response_types: ['code'],
        token_endpoint_auth_method: method,
      },
    });
    tap({ kind: 'oauth', step: 'registration', detail: `Registered as ${client_id}` });
    return { client_id, client_secret, token_endpoint_auth_method } as Session['client'];
  } catch (error) {
    if (error instanceof PosternError) throw error;
    if (!metadata) throw signInFailed(name, 'it offers no OAuth sign-in', USE_HEADER);
    const cause = error instanceof RegistrationRejectedError ? error : 'the answer to the registration is malformed';
    throw signInFailed(name, cause, REGISTER_BY_HAND);
  }
}
