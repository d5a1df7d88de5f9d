import {
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  type AuthorizationServerMetadata,
  type OAuthProtectedResourceMetadata,
} from '@modelcontextprotocol/client';
import { PosternError } from '../../base/errors.ts';
import { signInFailed, TELL_OPERATOR } from './failures.ts';
import { guardedFetch } from './guardedFetch.ts';
import type { AuthorizeOptions, Challenge } from './types.ts';

/** The authorization server that a server names, and what to ask it for. */
export interface Authority {
  issuer: string;
  /** Absent for a 2025-03-26 server that publishes none: its endpoints are at fixed paths, and PKCE is a given. */
  metadata?: AuthorizationServerMetadata;
  resource: string;
  scopesSupported?: string[];
}

export async function discover(options: AuthorizeOptions, challenge: Challenge): Promise<Authority> {
  try {
    const authority = await findAuthority(options, challenge);
    options.tap({ kind: 'oauth', step: 'discovery', detail: `${authority.issuer} authorizes ${authority.resource}` });
    return authority;
  } catch (error) {
    const malformed = error instanceof SyntaxError || (error as Error).name === 'ZodError';
    throw signInFailed(options.name, malformed ? 'its OAuth metadata is malformed' : error, TELL_OPERATOR);
  }
}

async function findAuthority(options: AuthorizeOptions, { resourceMetadataUrl }: Challenge): Promise<Authority> {
  const fetchFn = guardedFetch(options, options.fetch, options.signal);
  // The query may hold a key, and is no part of the server's identity.
  const { origin, pathname } = new URL(options.launch.url);
  const server = pathname === '/' ? origin : origin + pathname;

  let described: OAuthProtectedResourceMetadata | undefined;
  try {
    described = await discoverOAuthProtectedResourceMetadata(server, { resourceMetadataUrl }, fetchFn);
  } catch (error) {
    // Servers before 2025-06-18 have no such document, and are their own authorization server.
    if (resourceMetadataUrl || error instanceof PosternError) throw error;
  }
  if (described && !checkResourceAllowed({ requestedResource: server, configuredResource: described.resource })) {
    throw new Error(`it asks for a token for ${described.resource}, which is not ${server}`);
  }

  const named = described?.authorization_servers?.[0];
  const location = named ?? `${origin}/`;
  const metadata = await discoverAuthorizationServerMetadata(location, { fetchFn });
  if (named && !metadata) throw new Error(`its authorization server ${named} publishes no metadata`);
  if (metadata && !metadata.code_challenge_methods_supported?.includes('S256')) {
    throw new Error(`its authorization server ${metadata.issuer} does not declare PKCE with S256`);
  }
  return {
    issuer: metadata?.issuer ?? location,
    metadata,
    resource: described?.resource ?? server,
    scopesSupported: described?.scopes_supported,
  };
}
