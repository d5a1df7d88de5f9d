import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

const secret = (kind) => `${kind}-${randomBytes(12).toString('hex')}`;

/**
 * An MCP server and its strict authorization server, on loopback. It checks PKCE, `resource` and the redirect, rotates
 * refresh tokens, and ends the whole sign-in when one is used twice. A tool needs the scope of its own name.
 * Change `settings` at any time.
 */
export async function oauthServer(box, overrides = {}) {
  const settings: any = { issuerPath: '/issuer', scope: 'read', ...overrides };
  const seen: any = { registrations: [], authorizations: [], grants: [], revoked: [], secrets: [], requests: [] };
  const clients = new Map(Object.entries<any>(settings.clients ?? {}));
  const codes = new Map();
  const accessTokens = new Map();
  const refreshTokens = new Map();

  const issue = (grant) => {
    const tokens = { access_token: secret('at'), refresh_token: secret('rt') };
    accessTokens.set(tokens.access_token, grant);
    refreshTokens.set(tokens.refresh_token, { grant, used: false });
    seen.secrets.push(...Object.values(tokens));
    return [200, { ...tokens, token_type: 'Bearer', expires_in: 3600, ...settings.tokens }];
  };

  const issuer = () => origin + settings.issuerPath;
  const routes = {
    '/.well-known/oauth-protected-resource/mcp': () => [
      200,
      { resource: url, authorization_servers: [issuer()], ...settings.resourceMetadata },
    ],
    '/.well-known/oauth-authorization-server/issuer': metadata,
    '/.well-known/oauth-authorization-server/other': metadata,
    '/register'({ body }) {
      const client = { ...JSON.parse(body), client_id: secret('client') };
      clients.set(client.client_id, client);
      seen.registrations.push(client);
      return [201, client];
    },
    '/authorize'({ query }) {
      seen.authorizations.push(query);
      if (!clients.get(query.client_id)?.redirect_uris.includes(query.redirect_uri)) return [400, 'unknown redirect'];
      const code = secret('code');
      codes.set(code, { ...query, ended: false });
      seen.secrets.push(code);
      const answer = settings.refusal ?? { code };
      const back = new URLSearchParams({ ...answer, state: query.state, iss: settings.iss ?? issuer() });
      return [302, '', { location: `${query.redirect_uri}?${back}` }];
    },
    '/token'({ body, headers }) {
      const form = Object.fromEntries(new URLSearchParams(body));
      seen.grants.push(form.grant_type);
      if (form.resource !== url) return [400, { error: 'invalid_target' }];
      const [id, password] = headers.authorization ? atob(headers.authorization.slice(6)).split(':') : [form.client_id];
      if (!clients.has(id) || clients.get(id).client_secret !== password) return [401, { error: 'invalid_client' }];

      if (form.grant_type === 'refresh_token') {
        const held = refreshTokens.get(form.refresh_token);
        if (held?.used) held.grant.ended = true;
        if (!held || held.grant.ended) return [400, { error: 'invalid_grant' }];
        held.used = true;
        return issue(held.grant);
      }
      const grant = codes.get(form.code);
      codes.delete(form.code);
      const proven = grant?.code_challenge === createHash('sha256').update(form.code_verifier).digest('base64url');
      return proven && grant.redirect_uri === form.redirect_uri ? issue(grant) : [400, { error: 'invalid_grant' }];
    },
    '/revoke'({ body }) {
      seen.revoked.push(new URLSearchParams(body).get('token'));
      return [200, ''];
    },
    '/mcp'({ method, body, headers }) {
      if (method !== 'POST') return [405, ''];
      const message = JSON.parse(body);
      const grant = accessTokens.get(headers.authorization?.slice('Bearer '.length));
      const needed = message.method === 'tools/call' ? message.params.name : undefined;
      const where = `resource_metadata="${origin}/.well-known/oauth-protected-resource/mcp"`;
      const refuse = (status, why) => [status, '', { 'www-authenticate': `Bearer ${why}, ${where}` }];
      if ((!grant || grant.ended) && (needed || !settings.anonymous)) return refuse(401, `scope="${settings.scope}"`);
      if (needed && (needed === 'forbidden' || !grant.scope.split(' ').includes(needed))) {
        return refuse(403, `error="insufficient_scope", scope="${needed}"`);
      }
      return message.id === undefined ? [202, ''] : [200, { jsonrpc: '2.0', id: message.id, ...answerTo(message) }];
    },
  };

  function metadata() {
    return [
      200,
      {
        issuer: issuer(),
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: `${origin}/register`,
        revocation_endpoint: `${origin}/revoke`,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
        authorization_response_iss_parameter_supported: true,
        ...settings.metadata,
      },
    ];
  }

  const server = createServer(async (request, reply) => {
    const { pathname, searchParams } = new URL(request.url!, origin);
    const { method, headers } = request;
    const asked = {
      path: pathname,
      method,
      headers,
      query: Object.fromEntries(searchParams),
      body: await text(request),
    };
    seen.requests.push(asked);
    await settings.before?.(asked);
    const route = settings.routes?.[pathname] ?? routes[pathname];
    const [status, body, extra] = (await route?.(asked)) ?? [404, ''];
    const json = typeof body !== 'string';
    reply.writeHead(status, { 'content-type': json ? 'application/json' : 'text/plain', ...extra });
    reply.end(json ? JSON.stringify(body) : body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  box.defer(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${(server.address() as any).port}`;
  const url = `${origin}/mcp`;

  return {
    url,
    origin,
    settings,
    seen,
    expireAccessTokens: () => accessTokens.clear(),
    forgetRefreshTokens: () => refreshTokens.clear(),
  };
}

function answerTo({ method, params }) {
  if (method === 'initialize') {
    const serverInfo = { name: 'protected', version: '1.0.0' };
    return { result: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo } };
  }
  if (method === 'tools/list') {
    const tool = (name) => ({ name, inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } });
    return { result: { tools: ['read', 'write', 'forbidden'].map(tool) } };
  }
  if (method === 'tools/call') return { result: { content: [{ type: 'text', text: `did ${params.name}` }] } };
  return { error: { code: -32601, message: 'Method not found' } };
}
