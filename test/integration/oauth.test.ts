import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, test } from 'node:test';
import { fileSecretStore } from '../../src/base/secretStore.ts';
import { authorizedFetch, signOut } from '../../src/mcp/oauth/authorize.ts';
import { filesUnder } from '../support/files.ts';
import { oauthServer } from '../support/oauthServer.ts';
import { eventually, scratch } from '../support/scratch.ts';

const visit = async (page) => (await fetch(page)).ok;

async function setUp(t, settings = {}) {
  const box = scratch(t);
  const server = await oauthServer(box, settings);
  const secrets = fileSecretStore(box.home);

  /** One connection. By default its user agrees to every sign-in. */
  const connect = ({ launch = {}, auth = {} } = {}) => {
    const ending = new AbortController();
    box.defer(() => ending.abort());
    const steps: string[] = [];
    const reported = new Set<string>();
    const options: any = {
      name: 'my notes',
      launch: { transport: 'http', url: server.url, headers: {}, ...launch },
      auth: { home: box.home, secrets, browser: { open: visit }, onSecret: (value) => reported.add(value), ...auth },
      tap: (event) => steps.push(event.step),
      fetch,
      signal: ending.signal,
      whileUserActs: (work) => work,
    };
    const send = authorizedFetch(options);
    const post = async (method, params = {}) => {
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
      return (await send(server.url, { method: 'POST', body, headers: options.launch.headers })).json() as any;
    };
    const call = async (name = 'read') => (await post('tools/call', { name })).result.content[0].text;
    return { options, send, post, call, steps, reported, ending };
  };
  return { box, server, seen: server.seen, secrets, connect };
}

const HEADLESS = { auth: { browser: undefined } };

describe('signing in', () => {
  test('requests that are refused together share one sign-in, which later connections reuse', async (t) => {
    const { server, seen, connect } = await setUp(t, { scope: 'read a&b+c' });
    const first = connect();
    assert.deepEqual(await Promise.all([first.call(), first.call(), first.call()]), Array(3).fill('did read'));
    assert.equal(await connect(HEADLESS).call(), 'did read');

    assert.equal(seen.authorizations.length, 1);
    const { scope, resource, code_challenge_method } = seen.authorizations[0];
    assert.deepEqual([scope, resource, code_challenge_method], ['read a&b+c', server.url, 'S256']);
    assert.equal(seen.registrations[0].application_type, 'native');
    assert.deepEqual(first.steps, ['challenge', 'discovery', 'registration', 'authorization', 'token']);
    for (const value of seen.secrets) assert.ok(first.reported.has(value), value);
  });

  test('without a browser, the failure gives the command, and nothing is registered', async (t) => {
    const { seen, connect } = await setUp(t);
    await assert.rejects(connect(HEADLESS).call(), {
      code: 'sign_in_required',
      suggestion: /postern login 'my notes'/,
    });
    assert.equal(seen.requests.length, 1);
  });

  test('a user who declines is not asked again on that connection', async (t) => {
    const { connect } = await setUp(t);
    let asked = 0;
    const client = connect({ auth: { browser: { open: async () => (asked++, false) } } });
    await assert.rejects(client.call(), { code: 'sign_in_required' });
    await assert.rejects(client.call(), { code: 'sign_in_required' });
    assert.equal(asked, 1);
  });

  test('a redirect with another state is turned away, and the right one still works', async (t) => {
    const { connect } = await setUp(t);
    const open = async (page) => {
      const stray = await fetch(`${page.searchParams.get('redirect_uri')}?code=stray&state=other`);
      assert.equal(stray.status, 400);
      return visit(page);
    };
    assert.equal(await connect({ auth: { browser: { open } } }).call(), 'did read');
  });

  test('ending the connection ends the wait and frees the port', async (t) => {
    const { connect } = await setUp(t);
    let back;
    const client = connect({
      auth: { browser: { open: async (page) => !!(back = page.searchParams.get('redirect_uri')) } },
    });
    const call = client.call();
    await eventually(() => back);
    client.ending.abort();
    await assert.rejects(call, { code: 'cancelled' });
    await assert.rejects(fetch(back));
  });

  test('a pre-registered client keeps its port, and is never shown to another issuer', async (t) => {
    const squatter = createServer().listen(0, '127.0.0.1');
    await once(squatter, 'listening');
    const callbackPort = (squatter.address() as any).port;
    const clients = {
      mine: { client_secret: 'hush-hush', redirect_uris: [`http://localhost:${callbackPort}/callback`] },
    };
    const { server, seen, connect } = await setUp(t, { clients });
    const client = connect({ launch: { oauth: { clientId: 'mine', clientSecret: 'hush-hush', callbackPort } } });
    await assert.rejects(client.call(), { message: /EADDRINUSE/, suggestion: /callbackPort/ });
    await once(squatter.close(), 'close');

    assert.equal(await client.call(), 'did read');
    assert.deepEqual(seen.registrations, []);
    assert.ok(client.reported.has('hush-hush') && client.reported.has(btoa('mine:hush-hush')));

    server.settings.issuerPath = '/other';
    server.expireAccessTokens();
    await assert.rejects(client.call(), { message: /client id belongs to/ });
    assert.deepEqual(seen.grants, ['authorization_code']);
  });

  test("the user's own Authorization header is never replaced", async (t) => {
    const { seen, connect } = await setUp(t);
    await connect().call();
    const own = connect({ launch: { headers: { AUTHORIZATION: 'Bearer mine' } } });
    await assert.rejects(own.call(), { message: /refused the Authorization header/ });
    assert.equal(seen.requests.at(-1).headers.authorization, 'Bearer mine');
  });

  test('a token goes to no other origin', async (t) => {
    const { box, connect } = await setUp(t);
    const other = await oauthServer(box);
    const client = connect();
    await client.call();
    await client.send(other.url);
    assert.equal(other.seen.requests[0].headers.authorization, undefined);
  });

  test('a 2025-03-26 server with no metadata is signed in to at the default paths', async (t) => {
    const { server, connect } = await setUp(t);
    const missing = () => [404, ''];
    const mcp = ({ headers }) => (headers.authorization ? [200, { result: {} }] : [401, '']);
    server.settings.routes = { '/.well-known/oauth-protected-resource/mcp': missing, '/mcp': mcp };
    assert.deepEqual(await connect().post('ping'), { result: {} });

    Object.assign(server.settings.routes, { '/register': missing, '/token': () => [400, { error: 'invalid_grant' }] });
    server.settings.routes['/mcp'] = () => [401, ''];
    await assert.rejects(connect().post('ping'), { message: /offers no OAuth/, suggestion: /API key/ });
  });
});

describe('a sign-in that must not go on', () => {
  const CASES = {
    'no PKCE': [{ metadata: { code_challenge_methods_supported: undefined } }, /PKCE/],
    'plain PKCE only': [{ metadata: { code_challenge_methods_supported: ['plain'] } }, /PKCE/],
    'a page that is not on the web': [{ metadata: { authorization_endpoint: 'file:///page' } }, /is not https/],
    'a token for another resource': [{ resourceMetadata: { resource: 'https://other.example' } }, /which is not/],
    'no registration': [{ metadata: { registration_endpoint: undefined } }, /does not register/],
    'malformed metadata': [{ metadata: { token_endpoint: 5 } }, /metadata is malformed/],
    'endless metadata': [{ metadata: { padding: 'x'.repeat(2 ** 21) } }, /larger than 1.0 MB/],
    'another issuer in the answer': [{ iss: 'https://other.example' }, /issuer/i],
    "another issuer's error": [{ iss: 'https://other.example', refusal: { error: 'bait' } }, /^(?!.*bait).*issuer/i],
    'a refusal': [{ refusal: { error: 'access_denied', error_description: 'No\x1b' } }, /access_denied \(No⟨U\+001B⟩/],
  };
  for (const [name, [settings, message]] of Object.entries(CASES)) {
    test(name, async (t) => {
      const { seen, connect } = await setUp(t, settings);
      await assert.rejects(connect().call(), { name: 'PosternError', message });
      assert.deepEqual(seen.grants, []);
    });
  }

  test('a token answer that cannot be used is not quoted', async (t) => {
    const { server, connect } = await setUp(t);
    const answers = [
      [200, 'access_token=leak'],
      [400, 'leak'],
      [200, { access_token: 'leak\n', token_type: 'Bearer' }],
    ];
    for (const answer of answers) {
      server.settings.routes = { '/token': () => answer };
      await assert.rejects(connect().call(), { code: 'sign_in_required', message: /^(?!.*leak).*token/ });
    }
  });

  test('a server that refuses every token gets one sign-in', async (t) => {
    const { seen, connect } = await setUp(t, { tokens: { access_token: 'unknown' } });
    await assert.rejects(connect().call(), { message: /refuses the token/ });
    assert.equal(seen.authorizations.length, 1);
  });
});

describe('stepping up', () => {
  test('keeps the earlier scope, and does not ask twice for what was not granted', async (t) => {
    const { seen, connect } = await setUp(t);
    const client = connect();
    assert.equal(await client.call('write'), 'did write');
    await assert.rejects(client.call('forbidden'), { message: /more access \(forbidden\)/ });
    await assert.rejects(client.call('forbidden'), { code: 'sign_in_required' });
    assert.deepEqual(
      seen.authorizations.map(({ scope }) => scope),
      ['read', 'read write', 'read write forbidden'],
    );
  });

  test('a need that nobody was there to meet is met by the next requested sign-in', async (t) => {
    const { seen, connect } = await setUp(t, { anonymous: true });
    for (const tool of ['read', 'write']) {
      const headless = connect(HEADLESS);
      await headless.post('initialize');
      await assert.rejects(headless.call(tool), { code: 'sign_in_required' });
      await connect({ auth: { browser: { open: visit, requested: true } } }).post('initialize');
      assert.equal(await headless.call(tool), `did ${tool}`);
    }
    await connect({ auth: { browser: { open: visit, requested: true } } }).post('initialize');
    assert.equal(seen.authorizations.length, 2);
  });
});

describe('refreshing', () => {
  test('a window whose secret storage lags waits for the rotated token', async (t) => {
    const { server, seen, secrets, connect } = await setUp(t);
    const first = connect();
    await first.call();
    let stale;
    let staleReads = 4;
    const get = async (key) => (staleReads-- > 0 ? (stale ??= await secrets.get(key)) : secrets.get(key));
    const second = connect({ auth: { browser: undefined, secrets: { ...secrets, get } } });
    await second.call();

    server.expireAccessTokens();
    await first.call();
    assert.equal(await second.call(), 'did read');
    assert.equal(await first.call(), 'did read');
    assert.deepEqual(seen.grants, ['authorization_code', 'refresh_token']);
  });

  test('an outage keeps the refresh token, and a refusal leads to a new sign-in', async (t) => {
    const { server, seen, connect } = await setUp(t);
    const client = connect();
    await client.call();
    for (const path of ['/token', '/.well-known/oauth-protected-resource/mcp']) {
      server.expireAccessTokens();
      server.settings.routes = { [path]: () => [503, ''] };
      await assert.rejects(client.call(), { code: 'server_unreachable', message: /HTTP 503/ });
      server.settings.routes = {};
      await client.call();
    }
    assert.equal(seen.authorizations.length, 1);

    server.expireAccessTokens();
    server.forgetRefreshTokens();
    assert.equal(await client.call(), 'did read');
    assert.equal(seen.authorizations.length, 2);
  });

  test('a stream or a farewell in the background opens no browser', async (t) => {
    const { server, seen, connect } = await setUp(t);
    const client = connect();
    await client.call();
    server.forgetRefreshTokens();
    server.settings.routes = { '/mcp': () => [401, ''] };
    await assert.rejects(client.send(server.url, { method: 'GET' }), { code: 'sign_in_required' });
    assert.equal((await client.send(server.url, { method: 'DELETE' })).status, 401);
    assert.equal(seen.authorizations.length, 1);
  });
});

test('signing out revokes the tokens and leaves none on disk', async (t) => {
  const { box, seen, connect } = await setUp(t);
  const client = connect();
  await client.call();
  await signOut(client.options);
  const tokens = seen.secrets.slice(1);
  assert.deepEqual(seen.revoked.toSorted(), tokens.toSorted());
  for (const file of filesUnder(box.home)) {
    assert.doesNotMatch(readFileSync(file, 'utf8'), new RegExp(tokens.join('|')));
  }
  await assert.rejects(connect(HEADLESS).call(), { code: 'sign_in_required' });
});
