import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { StreamableTransport } from '../../src/mcp/http/streamable.ts';
import { eventually, scratch } from '../support/scratch.ts';
import { sampleAccount } from '../support/stored.ts';
import { connectOptions, httpPeer, MODERN, open, serveHttp } from '../support/wire.ts';

const EVENTS = { 'content-type': 'text/event-stream' };
const isCall = (message, name = 'echo') => message?.method === 'tools/call' && message.params.name === name;
const callsIn = ({ requests }) => requests.filter(({ message }) => isCall(message));
const answerTo = (id) => JSON.stringify({ jsonrpc: '2.0', id, result: { content: [{ type: 'text', text: 'late' }] } });

describe('a server over HTTP', { concurrency: true }, () => {
  test('gets its headers, its session and its version, and is told when the session ends', async (t) => {
    const server = await httpPeer(t);
    const { connection, say, events } = await open(t, { ...server.launch, headers: { 'X-Key': 'k' } });
    await say('echo', { text: 'hi' });
    const { headers } = callsIn(server)[0];
    assert.deepEqual([headers['mcp-session-id'], headers['mcp-protocol-version']], ['session-1', '2025-11-25']);
    await connection.close();
    assert.equal(server.sessions.size, 0);
    assert.ok(server.requests.every((request) => request.headers['x-key'] === 'k'));
    assert.ok(events.some(({ kind, status }) => kind === 'http' && status === 202));
  });

  test('that is closed as its handshake ends is asked for no stream', async (t) => {
    const methods: string[] = [];
    const { launch } = await serveHttp(t, (_request, response) => {
      void transport.close();
      response.writeHead(202).end();
    });
    const tap = ({ kind, dir, method }) => kind === 'http' && dir === 'out' && methods.push(method);
    const { auth } = sampleAccount(scratch(t).home);
    const options = connectOptions(launch, { auth, tap, whileUserActs: (work) => work });
    const transport = new StreamableTransport(launch as any, options as any);
    await transport.send({ jsonrpc: '2.0', method: 'notifications/initialized' }).catch(() => undefined);
    await transport.close();
    assert.deepEqual(methods, ['POST']);
  });

  test('that speaks only HTTP+SSE is found by fallback, and then directly', async (t) => {
    const server = await httpPeer(t, { sse: true, revision: '2024-11-05' });
    const { connection, say } = await open(t, server.launch);
    assert.equal(await say('echo', { text: 'old' }), 'old');
    server.requests.length = 0;
    await open(t, server.launch, { hints: connection.hints });
    assert.equal(server.requests[0].method, 'GET');
  });

  test('that has moved on from HTTP+SSE connects', async (t) => {
    const { launch } = await httpPeer(t);
    assert.deepEqual((await open(t, launch, { hints: { transport: 'sse' } })).connection.hints, { era: 'legacy' });
    assert.deepEqual((await open(t, { ...launch, transport: 'sse' })).connection.hints, { era: 'legacy' });
  });

  for (const [how, respond] of Object.entries({
    'fails on': (response) => response.writeHead(500).end(),
    'hangs up on': (response) => response.destroy(),
    'only accepts': (response) => response.writeHead(202).end(),
    'never answers': () => true,
  })) {
    test(`that ${how} the probe connects in the old era`, async (t) => {
      const probe = (_request, response, message) => message?.method === 'server/discover' && respond(response);
      const { connection } = await open(t, (await httpPeer(t, {}, probe)).launch, { hints: {} });
      assert.equal(connection.catalog.protocolVersion, '2025-11-25');
    });
  }

  test('that forgets its session gets one new one, the refused calls once more, and its subscriptions', async (t) => {
    const seen = [];
    const server = await httpPeer(t, { seen });
    const { connection, say, updates } = await open(t, server.launch);
    await connection.watchResources(['note:///today']);
    server.sessions.clear();
    assert.deepEqual(await Promise.all(['a', 'b', 'c'].map((text) => say('echo', { text }))), ['a', 'b', 'c']);
    assert.deepEqual(
      [[...server.sessions.keys()], seen.filter((message) => isCall(message)).length],
      [['session-2'], 3],
    );
    await eventually(() => seen.filter(({ method }) => method === 'resources/subscribe').length === 2);
    assert.deepEqual(updates, ['note:///today']);
  });

  test('that refuses every session is asked twice and no more', async (t) => {
    const server = await httpPeer(
      t,
      {},
      (_request, response, message) => isCall(message) && response.writeHead(404).end(),
    );
    await assert.rejects((await open(t, server.launch)).call('echo'), { code: 'server_unreachable', message: /404/ });
    assert.equal(callsIn(server).length, 2);
  });

  for (const [revision, isStream] of [
    ['2025-11-25', ({ method }) => method === 'GET'],
    [MODERN, ({ message }) => message?.method === 'subscriptions/listen'],
  ] as const) {
    test(`of ${revision} that closes its event stream at once is asked ever more slowly`, async (t) => {
      const closes = ({ method }, response, message) =>
        isStream({ method, message }) && response.writeHead(200, EVENTS).end();
      const server = await httpPeer(t, { revision }, closes);
      const { say } = await open(t, server.launch);
      await eventually(() => server.requests.filter(isStream).length >= 4);
      const times = server.requests.filter(isStream).map(({ at }) => at);
      for (const [index, ms] of [250, 500, 1000].entries()) assert.ok(times[index + 1] - times[index] > ms * 0.9);
      assert.equal(await say('echo', { text: 'works' }), 'works');
    });
  }

  test('that breaks a stream with event ids is resumed, and the call is not sent again', async (t) => {
    const server = await httpPeer(t, {}, (request, response, message) => {
      if (isCall(message)) return response.writeHead(200, EVENTS).end(`id: ${message.id}\nretry: 10\ndata:\n\n`);
      const id = request.headers['last-event-id'];
      return id && response.writeHead(200, EVENTS).write(`data: ${answerTo(Number(id))}\n\n`);
    });
    assert.equal(await (await open(t, server.launch)).say('echo'), 'late');
    assert.equal(callsIn(server).length, 1);
  });

  for (const [how, respond, expected] of [
    ['ends its stream', (response) => response.writeHead(200, EVENTS).end(), { code: 'outcome_unknown' }],
    ['answers 502', (response) => response.writeHead(502).end(), { code: 'outcome_unknown', message: /HTTP 502/ }],
    [
      'answers 429',
      (response) => response.writeHead(429).end('Slow down'),
      { code: 'server_unreachable', message: /Slow/ },
    ],
    ['answers 408', (response) => response.writeHead(408).end(), { code: 'outcome_unknown' }],
    ['answers 302', (response) => response.writeHead(302, { location: '/done' }).end(), { code: 'outcome_unknown' }],
    ['answers a page', (response) => response.end('<html>'), { code: 'protocol_error' }],
  ] as const) {
    test(`that ${how} fails that call alone, which is not sent again`, async (t) => {
      const server = await httpPeer(t, {}, (_request, response, message) => isCall(message) && respond(response));
      const { call, say, events } = await open(t, server.launch);
      await assert.rejects(call('echo'), expected);
      assert.ok(events.some(({ kind, id }) => kind === 'abandoned' && id === callsIn(server)[0].message.id));
      assert.deepEqual([callsIn(server).length, await say('big', { bytes: 1 })], [1, 'x']);
    });
  }

  test('is shown to have timed out, or been cancelled, where the wire says neither', async (t) => {
    const server = await httpPeer(t, { revision: MODERN });
    const { call, events, setTimeoutMs } = await open(t, server.launch);
    const reasons = () => events.filter(({ kind }) => kind === 'abandoned').map(({ reason }) => reason);
    const stop = new AbortController();
    const cancelled = assert.rejects(call('hang', {}, { signal: stop.signal }));
    await eventually(() => server.requests.some(({ message }) => isCall(message, 'hang')));
    stop.abort();
    await cancelled;
    setTimeoutMs(50);
    await assert.rejects(call('hang'), { code: 'timeout' });
    await eventually(() => reasons().length === 2);
    assert.deepEqual(reasons(), ['Cancelled', 'Timed out']);
  });

  test('that is not there, or is not MCP, says so without the query of its URL', async (t) => {
    const gone = await serveHttp(t, () => undefined);
    await once(gone.server.close(), 'close');
    await assert.rejects(open(t, { ...gone.launch, url: `${gone.launch.url}?key=k` }), {
      code: 'server_unreachable',
      message: `Could not reach ${gone.launch.url}: nothing is listening there (ECONNREFUSED).`,
    });
    const socket = { transport: 'socket', url: `unix://${scratch(t).root}/none`, framing: 'newline' };
    await assert.rejects(open(t, socket), { code: 'server_unreachable', message: /nothing is listening/ });
    const missing = await serveHttp(t, (_request, response) => response.writeHead(404).end());
    await assert.rejects(open(t, missing.launch), { message: /HTTP 404/, suggestion: /\/mcp/ });
    const site = await serveHttp(t, (_request, response) => response.setHeader('content-type', 'text/html').end('<p>'));
    await assert.rejects(open(t, site.launch), { code: 'protocol_error', message: /text\/html/ });
    const mute = await serveHttp(t, () => undefined);
    await assert.rejects(open(t, mute.launch, { timeoutMs: 100 }), { code: 'timeout', suggestion: /proxy/ });
    const header = open(t, { ...site.launch, headers: { 'X-Key': 'se\ncret' } });
    await assert.rejects(header, { code: 'invalid_config', message: /^The header "X-Key" has/ });
  });

  test('is followed within its origin, and never to another', async (t) => {
    const other = await httpPeer(t);
    const headers = { 'X-Key': 'k' };
    const moved = (location) => (request, response) =>
      request.url === '/mcp' && response.writeHead(307, { location }).end();
    const near = await httpPeer(t, {}, moved('/mcp/'));
    assert.equal(await (await open(t, { ...near.launch, headers })).say('echo', { text: 'near' }), 'near');
    const far = await httpPeer(t, {}, moved(other.launch.url));
    await assert.rejects(open(t, { ...far.launch, headers }), { message: new RegExp(`redirects to ${other.origin}`) });
    const pointing = await httpPeer(t, { sse: true, endpoint: other.launch.url });
    await assert.rejects(open(t, { ...pointing.launch, headers, transport: 'sse' }), { message: /another origin/ });
    assert.deepEqual(other.requests, []);
  });

  test('is reached through the proxy that the variables name, unless it is on loopback', async (t) => {
    // The proxy answers for the server, so the name is never looked up.
    const proxy = await httpPeer(t, { revision: MODERN });
    const env = { http_proxy: proxy.origin.replace('http://', '') };
    const { say } = await open(t, { ...proxy.launch, url: 'http://mcp.invalid/mcp' }, { env });
    assert.equal(await say('echo', { text: 'proxied' }), 'proxied');
    await open(t, (await httpPeer(t)).launch, { env });
    assert.deepEqual([...new Set(proxy.requests.map(({ url }) => url))], ['http://mcp.invalid/mcp']);
  });

  test('loses only the tool that asks for an impossible header', async (t) => {
    const inputSchema = { type: 'object', properties: { a: { type: 'object', 'x-mcp-header': 'A' } } };
    const server = await httpPeer(t, { revision: MODERN, extraTools: [{ name: 'routed', inputSchema }] });
    const { catalog } = (await open(t, server.launch)).connection;
    assert.equal(catalog.tools.length, 14);
    assert.match(catalog.problems[0], /"routed" was left out.*x-mcp-header/);
  });
});
