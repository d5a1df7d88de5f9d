import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { Gateway } from '../../src/gateway/gateway.ts';
import { Endpoint } from '../../src/gateway/http/endpoint.ts';
import { DEFAULT_HTTP_LIMITS } from '../../src/gateway/http/limits.ts';
import { Tokens } from '../../src/policy/tokens.ts';
import { DEFAULT_LIMITS } from '../../src/gateway/types.ts';
import { CLIENTS, refusalOf } from '../support/agents.ts';
import { filesUnder } from '../support/files.ts';
import { openHost } from '../support/host.ts';
import { beginSession, MODERN, send, startGateway, stateless } from '../support/httpGateway.ts';
import { reader, recorder, tool } from '../support/recorder.ts';
import { eventually, fixture, scratch } from '../support/scratch.ts';
import { till } from '../support/till.ts';

const TOOLS = [reader('look'), tool('change')];
const call = (id, args = {}, _meta?) => ({
  jsonrpc: '2.0',
  id,
  method: 'tools/call',
  params: { name: 'r__look', arguments: args, _meta },
});
const cancel = (requestId) => ({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } });
const look = (token, args = {}, _meta?) => stateless(token, 'tools/call', { name: 'r__look', arguments: args, _meta });
const listen = (token) => stateless(token, 'subscriptions/listen', { notifications: { toolsListChanged: true } });
const answerOf = async (reply) => (await (await reply).ended).at(-1);
const statusOf = async (reply) => (await reply).status;

async function setUp(t, limits = {}, { servers = {}, resultTokens = DEFAULT_LIMITS.resultTokens } = {}) {
  const box = scratch(t);
  const server = recorder(box, TOOLS);
  const host = openHost(box, {}, { configFile: box.servers({ r: server.entry, ...servers }), recording: true });
  const tokens = new Tokens(box.home);
  const [ann, bob] = [(await tokens.add('ann')).token, (await tokens.add('bob')).token];
  const gateway = new Gateway(host, () => ({ ...DEFAULT_LIMITS, resultTokens }));
  const problems: any[] = [];
  const refusals: string[] = [];
  const endpoint = new Endpoint({
    gateway,
    tokens,
    limits: { ...DEFAULT_HTTP_LIMITS, drainMs: 0, ...limits },
    hosts: ['mcp.example.com'],
    onRefused: (line) => refusals.push(line),
    onProblem: (problem) => problems.push(problem),
  });
  const url = await endpoint.listen(0, '127.0.0.1');
  box.defer(() => endpoint.drain().then(() => gateway.close()));
  const reached = (count) => eventually(() => server.calls().length >= count);
  return { box, host, server, endpoint, gateway, tokens, ann, bob, url, problems, refusals, reached };
}

/** A connection that sends these bytes and then neither writes nor reads. */
function rawConnection(box, url, text) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => undefined);
  box.defer(() => socket.destroy());
  socket.write(text);
  return socket;
}

function rawPost({ headers, body }, length = JSON.stringify(body).length) {
  const all = { host: 'localhost', 'content-type': 'application/json', 'content-length': length, ...headers };
  return `POST /mcp HTTP/1.1\r\n${Object.entries(all)
    .map(([name, value]) => `${name}: ${String(value)}\r\n`)
    .join('')}\r\n`;
}

test('official clients of both eras: lists, rules by token, progress, cancellation and list changes', async (t) => {
  const { box, server, ann, bob, url, reached } = await setUp(t);
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow', caller: 'ann', tool: 'change' }] });
  for (const [round, kind] of CLIENTS.entries()) {
    const open = async (token) => {
      const info = { name: 'ann', version: '1' };
      const pinned = kind === '2.x on 2026-07-28' ? { versionNegotiation: { mode: { pin: MODERN } } } : {};
      const client: any = kind === '1.x' ? new ClientV1(info) : new Client(info, pinned);
      const Transport = kind === '1.x' ? TransportV1 : StreamableHTTPClientTransport;
      await client.connect(
        new Transport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }),
      );
      box.defer(() => client.close());
      return client;
    };
    const [client, other] = [await open(ann), await open(bob)];
    const use = (name, args, options = {}) =>
      client.callTool({ name, arguments: args }, ...(kind === '1.x' ? [undefined, options] : [options]));
    const names = async () => (await client.listTools()).tools.map(({ name }) => name);
    assert.ok((await names()).includes('r__look'));
    assert.equal((await use('r__change', { round })).content[0].text, `{"round":${round}}`);
    assert.equal(refusalOf(await other.callTool({ name: 'r__change', arguments: {} })).code, 'approval_required');

    const progress: any[] = [];
    await use('r__look', { variable: 'PATH' }, { onprogress: (step) => progress.push(step) });
    assert.equal(progress.length, 1, kind);

    const abort = new AbortController();
    const before = server.calls().length;
    const hanging = use('r__look', { hang: true }, { signal: abort.signal });
    await reached(before + 1);
    abort.abort();
    await assert.rejects(hanging);
    await eventually(() => server.cancellations().length === round + 1);

    let changes = 0;
    const method = kind === '1.x' ? ToolListChangedNotificationSchema : 'notifications/tools/list_changed';
    client.setNotificationHandler(method, () => changes++);
    if (kind === '2.x on 2026-07-28') await client.listen({ toolsListChanged: true });
    server.define([...TOOLS, reader(`new_${round}`)]);
    await eventually(async () => changes > 0 && (await names()).includes(`r__new_${round}`));
  }
});

test('a request that is wrong gets its status and its cause, and reaches no server', async (t) => {
  const { server, ann, url, refusals } = await setUp(t, { bodyBytes: 4096 });
  const good = look(ann);
  const session = await beginSession(url, ann);
  const headed = (headers) => ({ ...good, headers: { ...good.headers, ...headers } });
  const inSession = (body, headers = {}) => ({ headers: { ...session, ...headers }, body });
  const future = look(ann, {}, { 'io.modelcontextprotocol/protocolVersion': '2099-01-01' });
  const large = look(ann, { text: 'x'.repeat(5000) });
  const cases: Array<[number, RegExp, any]> = [
    [401, /token/, headed({ authorization: undefined })],
    [401, /token/, headed({ authorization: `Bearer ${ann}0` })],
    [403, /--allow-host/, headed({ host: 'other.example.com' })],
    [403, /origin/, headed({ origin: 'http://localhost:1' })],
    [405, /POST/, { ...good, method: 'PUT' }],
    [405, /POST/, { headers: good.headers, method: 'GET' }],
    [406, /Accept/, headed({ accept: 'text/html' })],
    [415, /Content-Type/, headed({ 'content-type': 'text/plain' })],
    [413, /--max-body/, large],
    [413, /--max-body/, { ...large, headers: { ...large.headers, 'transfer-encoding': 'chunked' } }],
    [400, /-32700/, { ...good, body: '{"jsonrpc":' }],
    [400, /-32700/, inSession(Buffer.from(JSON.stringify(call(1, { name: 'é' })), 'latin1'))],
    [400, /JSON-RPC/, inSession([])],
    [400, /"id":4.*-32600/, inSession({ jsonrpc: '2.0', id: 4 })],
    [400, /JSON-RPC/, inSession(call(null))],
    [400, /JSON-RPC/, inSession({ jsonrpc: '2.0', id: 1, method: 'ping', params: [] })],
    [413, /batch may hold/, inSession(Array(1001).fill(0))],
    [
      400,
      /1000 resources/,
      stateless(ann, 'subscriptions/listen', { notifications: { resourceSubscriptions: Array(1001).fill('') } }),
    ],
    [400, /batch/, { ...good, body: [good.body] }],
    [400, /still under way/, inSession([call(1), call(1)])],
    [400, /-32020.*mcp-name header does not match/, headed({ 'mcp-name': 'r__change' })],
    [400, /-32020.*mcp-name header is missing/, headed({ 'mcp-name': undefined })],
    [400, /-32020.*mcp-method/, headed({ 'mcp-method': 'tools/list' })],
    [400, /-32020.*mcp-protocol-version/, headed({ 'mcp-protocol-version': undefined })],
    [400, /-32602/, { ...good, body: call(1) }],
    [400, /-32022/, { ...future, headers: { ...future.headers, 'mcp-protocol-version': '2099-01-01' } }],
    [400, /-32022/, inSession(call(1), { 'mcp-protocol-version': '1.0' })],
    [400, /initialize first/, inSession(call(1), { 'mcp-session-id': undefined })],
    [400, /clientInfo/, inSession({ jsonrpc: '2.0', id: 1, method: 'initialize', params: {} })],
    [404, /initialize again/, inSession(call(1), { 'mcp-session-id': 'gone' })],
    [404, /-32601/, stateless(ann, 'approvals/answer')],
  ];
  for (const [index, [status, cause, options]] of cases.entries()) {
    const reply = await send(url, options);
    await reply.ended;
    assert.equal(reply.status, status, `${index}: ${reply.text}`);
    assert.match(reply.text, cause);
  }
  assert.equal(await statusOf(send(url.replace('/mcp', '/servers'), good)), 404);
  const health = await send(url.replace('/mcp', '/health'), { method: 'GET' });
  assert.deepEqual(await health.ended, [{ status: 'ok' }]);
  assert.deepEqual(server.starts(), []);
  assert.match(refusals.join('\n'), /^Refused a request from 127\.0\.0\.1 with 401: [^]*a request from ann with 413: /);
  assert.ok(!refusals.join().includes(ann));

  for (const options of [
    headed({ host: 'MCP.example.com:8443', origin: 'https://mcp.example.com' }),
    headed({ 'mcp-name': `=?base64?${btoa('r__look')}?=`, 'mcp-session-id': 'ignored' }),
    headed({ accept: undefined, 'content-type': 'application/json; charset=utf-8' }),
    { ...good, body: `\uFEFF${JSON.stringify(good.body, undefined, 2)}\r\n` },
  ]) {
    const reply = await send(url, options);
    assert.deepEqual(
      [reply.headers['content-type'], (await answerOf(reply)).result.content[0].text],
      ['application/json', '{}'],
    );
  }
  const batch = await answerOf(
    send(url, inSession([call('a', { n: 1 }), { jsonrpc: '2.0', id: 'b', method: 'ping' }])),
  );
  assert.deepEqual(batch.map(({ id }) => id).sort(), ['a', 'b']);

  const unknown = stateless(ann, 'resources/read', { uri: 'x:y' });
  const { error } = await answerOf(send(url, { ...unknown, headers: { ...unknown.headers, 'mcp-name': 'x:y' } }));
  assert.deepEqual([error.code, error.data.uri], [-32602, 'x:y']);

  const trace = '4bf92f3577b34da6a3ce929d0e0e4736';
  await answerOf(send(url, headed({ traceparent: `00-${trace}-00f067aa0ba902b7-01`, tracestate: 'a=b' })));
  const { traceparent, tracestate } = server.calls().at(-1).meta;
  assert.deepEqual([traceparent.split('-')[1], tracestate], [trace, 'a=b']);
});

test("a caller can't use another's session, results or calls, and clients of one token don't mix", async (t) => {
  const { server, ann, bob, url, reached } = await setUp(t, {}, { resultTokens: 1000 });
  const [anns, bobs] = [await beginSession(url, ann), await beginSession(url, bob)];
  const hanging = send(url, { headers: anns, body: call(7, { hang: true }) });
  const hangingAlone = new AbortController();
  send(url, { ...look(ann, { hang: true }), signal: hangingAlone.signal }).catch(() => undefined);
  await reached(2);

  const borrowed = { ...anns, authorization: bobs.authorization };
  for (const options of [{ body: cancel(7) }, { body: call(8) }, { method: 'GET' }, { method: 'DELETE' }]) {
    assert.equal(await statusOf(send(url, { headers: borrowed, ...options })), 404);
  }
  assert.equal(await statusOf(send(url, { headers: bobs, body: cancel(7) })), 202);
  assert.equal(await statusOf(send(url, { headers: look(ann).headers, body: cancel(1) })), 202);

  // Each has the id of the call that hangs, and the same progress token.
  const twins = await Promise.all(
    ['PATH', 'HOME', 'NONE'].map(
      async (variable) => (await send(url, look(ann, { variable }, { progressToken: 1 }))).ended,
    ),
  );
  for (const [progress, answer, ...rest] of twins) {
    assert.deepEqual([progress.params.message ?? '', answer.id, rest], [answer.result.content[0].text, 1, []]);
  }
  assert.equal(new Set(twins.map(([, answer]) => answer.result.content[0].text)).size, 3);
  assert.deepEqual(server.cancellations(), []);

  const args = { text: 'é word '.repeat(2000) };
  const facts = JSON.parse((await answerOf(send(url, look(ann, args)))).result.content[0].text.split('\n')[1]);
  const page = async (token, offset) => {
    const params = { name: 'read_result', arguments: { handle: facts.handle, offset } };
    return (await answerOf(send(url, stateless(token, 'tools/call', params)))).result;
  };
  assert.equal(refusalOf(await page(bob, 0)).code, 'not_found');
  const digest = (text) => createHash('sha256').update(text).digest('hex');
  let whole = '';
  for (let offset = 0; offset !== undefined;) {
    const [about, { text }] = (await page(ann, offset)).content;
    assert.equal(digest(text), JSON.parse(about.text).sha256);
    whole += text;
    offset = JSON.parse(about.text).nextOffset;
  }
  assert.deepEqual([whole, digest(whole)], [JSON.stringify(args), facts.sha256]);

  await send(url, { headers: anns, body: cancel(7) });
  assert.deepEqual(await (await hanging).ended, []);
  hangingAlone.abort();
  await eventually(() => server.cancellations().length === 2);
});

test('revoking ends streams and calls, and a damaged token file lets nobody in', async (t) => {
  const { box, server, tokens, ann, bob, url, problems, reached } = await setUp(t, { keepAliveMs: 600_000 });
  const session = await beginSession(url, ann);
  const streams = [await send(url, { method: 'GET', headers: session }), await send(url, listen(ann))];
  const bobsStream = await send(url, listen(bob));
  const calls = [send(url, look(ann, { hang: true })), send(url, { headers: session, body: call(1, { hang: true }) })];
  await reached(2);

  await tokens.revoke('ann');
  assert.equal(await statusOf(send(url, look(ann))), 401);
  await Promise.all(streams.map(({ ended }) => ended));
  for (const reply of calls) assert.equal((await answerOf(reply)).error.data.code, 'outcome_unknown');
  await eventually(() => server.cancellations().length === 2);
  assert.equal(await statusOf(send(url, look(bob))), 200);

  box.write(tokens.path, '{"version": 1, "tokens": [null]}');
  const refused = await send(url, look(bob));
  assert.deepEqual([refused.status, (await answerOf(refused)).error.message.includes(box.home)], [503, false]);
  assert.equal(await statusOf(send(url.replace('/mcp', '/health'), { method: 'GET' })), 503);
  await bobsStream.ended;
  assert.deepEqual(
    problems.map(({ code }) => code),
    ['state_unreadable'],
  );
});

test("keys and queued calls are each caller's own, and those of a revoked token are never sent", async (t) => {
  const { box, host, tokens, ann, bob, url } = await setUp(t);
  const shop = till(box, { outbox: true });
  host.servers.reload();
  const { token: stolen, record } = await tokens.add('ann');
  const use = async (token, name, args, idempotencyKey?) => {
    const params = { name, arguments: args, _meta: { 'postern/context': { idempotencyKey } } };
    return (await answerOf(send(url, stateless(token, 'tools/call', params)))).result;
  };
  const charge = (token, n, key?) => use(token, 'till__charge', { n }, key);
  const outcome = async (token, id) => refusalOf(await use(token, 'outbox_result', { id }));
  for (const token of [ann, stolen, bob]) await charge(token, 0, 'same');
  assert.deepEqual(shop.calls(), [0, 0]);

  await host.servers.stop('till');
  shop.down();
  const { outboxId: dropped } = refusalOf(await charge(stolen, 1, 'k'));
  const params = { name: 'till__charge', arguments: { n: 2 } };
  const inSession = { headers: await beginSession(url, stolen), body: { ...call(1), params } };
  assert.equal(refusalOf((await answerOf(send(url, inSession))).result).code, 'queued');
  const { outboxId: kept } = refusalOf(await charge(ann, 3));
  assert.deepEqual([(await outcome(ann, kept)).code, (await outcome(bob, kept)).code], ['queued', 'not_found']);

  await tokens.revoke(record.id);
  shop.up();
  await charge(ann, 4, 'k');
  assert.deepEqual(shop.calls(), [0, 0, 3, 4]);
  assert.match((await outcome(ann, dropped)).message, /token t_\w+ was revoked\. It did not run/);
});

test('a gateway that is its own server over HTTP refuses that one, and serves the rest', async (t) => {
  const { box, host, server, ann, url } = await setUp(t);
  box.servers({ r: server.entry, self: { url, headers: { Authorization: `Bearer ${ann}` } } });
  host.servers.reload();
  const { tools } = (await answerOf(send(url, stateless(ann, 'tools/list')))).result;
  assert.deepEqual(
    tools.map(({ name }) => name).filter((name) => name.includes('__')),
    ['r__look', 'r__change'],
  );
  const { result } = await answerOf(send(url, stateless(ann, 'tools/call', { name: 'self__r__look' })));
  assert.equal(refusalOf(result).code, 'loop_detected');
});

test("a caller's limits span its tokens, spare other callers, and free up again", async (t) => {
  const { server, tokens, gateway, ann, bob, url, reached } = await setUp(t, { concurrency: 1, sessions: 2 });
  const { token: annsOther } = await tokens.add('ann');
  const [first, second] = [await beginSession(url, ann), await beginSession(url, ann)];
  const gone = new AbortController();
  send(url, { headers: first, body: call(1, { hang: true }), signal: gone.signal }).catch(() => undefined);
  await reached(1);
  gone.abort();
  const refused = await send(url, look(annsOther));
  assert.deepEqual([refused.status, refused.headers['retry-after']], [429, '1']);
  assert.equal(await statusOf(send(url, look(bob))), 200);
  assert.deepEqual(server.cancellations(), [], 'in a session, a lost connection is no cancellation');
  assert.equal(await statusOf(send(url, { headers: first, body: cancel(1) })), 202);
  await eventually(async () => (await statusOf(send(url, look(annsOther)))) === 200);

  const stream = await send(url, { method: 'GET', headers: first });
  const subscription = await send(url, listen(ann));
  assert.equal(await statusOf(send(url, { headers: second, body: call(2) })), 404, 'the idle session made room');
  await assert.rejects(beginSession(url, ann), /429.*2 sessions/);
  const agents = gateway.agents.length;
  subscription.hangUp();
  assert.equal(await statusOf(send(url, { method: 'DELETE', headers: first })), 200);
  await stream.ended;
  await eventually(() => gateway.agents.length === agents - 2);
  assert.equal(await statusOf(send(url, listen(annsOther))), 200);
});

test('a caller past its rate or its memory is refused, and pipelined requests are all answered', async (t) => {
  const { box, ann, bob, tokens, url } = await setUp(t, { rate: 12, bodyBytes: 1000 });
  await eventually(async () => {
    const replies = await Promise.all(Array.from({ length: 30 }, () => send(url, stateless(ann, 'server/discover'))));
    return replies.some(({ status }) => status === 429);
  });

  const { token } = await tokens.add('cy');
  let refusals = '';
  for (let count = 0; count < 9; count++) {
    rawConnection(box, url, rawPost(look(token), 1000) + ' '.repeat(999)).on('data', (text) => (refusals += text));
  }
  await eventually(() => /429[^]*Too many large requests/.test(refusals));

  let answers = '';
  const request = rawPost(look(bob)) + JSON.stringify(look(bob).body);
  rawConnection(box, url, request.repeat(3)).on('data', (text) => (answers += text));
  await eventually(() => answers.match(/"result"/g)?.length === 3);
});

test('quiet calls are kept alive, and clients that stall are cut off', async (t) => {
  const limits = { stallMs: 300, keepAliveMs: 50, concurrency: 1 };
  const options = { servers: { t: fixture('trivial.mjs') }, resultTokens: Infinity };
  const { box, ann, bob, url } = await setUp(t, limits, options);
  // The short patience is for the connections below. A loaded machine may make any request meet it.
  const status = (token) => statusOf(send(url, stateless(token, 'server/discover'))).catch(() => undefined);
  const quiet = await eventually(async () => {
    const reply = await send(url, look(bob, { hang: true })).catch(() => undefined);
    return reply?.status === 200 && reply;
  });
  await eventually(() => quiet.text.startsWith(':\n\n'));

  const stalled = ['', 'POST /mcp HTTP/1.1\r\n', `${rawPost(look(ann))}{`].map((text) => rawConnection(box, url, text));
  const closed = Promise.all(stalled.map((socket) => new Promise((done) => socket.resume().on('close', done))));
  const big = stateless(ann, 'tools/call', { name: 't__big', arguments: { bytes: 12_000_000 } });
  await once(rawConnection(box, url, rawPost(big) + JSON.stringify(big.body)), 'readable');
  await eventually(async () => (await status(ann)) === 200);
  await closed;
  const heard = quiet.text.length;
  await eventually(() => quiet.text.length > heard);
});

test('a call that outlasts the drain is answered with outcome_unknown, and cancelled', async (t) => {
  const { server, endpoint, ann, url, reached } = await setUp(t);
  const hanging = send(url, look(ann, { hang: true }));
  await reached(1);
  await endpoint.drain();
  assert.equal((await answerOf(hanging)).error.data.code, 'outcome_unknown');
  await eventually(() => server.cancellations().length === 1);
});

test('the command line: tokens, clear errors, no token in any record, and a drain on SIGTERM', async (t) => {
  const box = scratch(t);
  const failure = async (...words) => (await box.cli([...words, '--json'])).json.error.message;
  assert.match(await failure('gateway', '--http', '0'), /no tokens/);
  const token = (await box.cli(['token', 'add', 'ci-bot'])).stdout.trim();
  assert.equal(statSync(join(box.home, 'tokens.json')).mode & 0o077, 0);

  const server = recorder(box, TOOLS);
  const gate = join(box.root, 'gate');
  const config = box.servers({ r: server.entry, g: fixture('gated.mjs', gate) });
  const { url, child, exited, log } = await startGateway(box, ['--config', config, '--drain', '600']);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  assert.match(await failure('gateway', '--http', new URL(url).port), /already in use/);
  assert.match(await failure('gateway', '--http', '0', '--bind', ''), /not an IP address/);
  assert.equal(await statusOf(send(url, look('unknown'))), 401);
  await eventually(() => /postern: Refused a request from 127\.0\.0\.1 with 401/.test(log()));
  await answerOf(send(url, look(token, { note: `use ${token} here` })));

  const stream = await send(url, listen(token));
  const held = await send(url, stateless(token, 'tools/call', { name: 'g__wait', _meta: { progressToken: 1 } }));
  child.kill('SIGTERM');
  await eventually(() =>
    send(url, look(token)).then(
      () => false,
      ({ code }) => code === 'ECONNREFUSED',
    ),
  );
  box.write(gate, '');
  assert.equal((await answerOf(held)).result.content[0].text, 'opened');
  await stream.ended;
  assert.equal(await exited, 0);

  const kept = [...filesUnder(box.home).map((file) => readFileSync(file, 'utf8')), log()].join('\n');
  assert.match(kept, /"dir":"in","caller":"ci-bot".*r__look.*use .* here/);
  assert.ok(!kept.includes(token.slice(-32)));
  const [{ id, ...rest }] = (await box.cli(['token', 'list', '--json'])).json;
  assert.deepEqual(Object.keys(rest), ['caller', 'created']);
  assert.equal((await box.cli(['token', 'revoke', id])).stdout, 'Revoked 1 token of ci-bot.\n');
});

test('no request starts a server that is not trusted, or gets a call or a plan approved', async (t) => {
  const box = scratch(t);
  const { token } = await new Tokens(box.home).add('ann');
  const [trusted, stranger] = [recorder(box, TOOLS), recorder(box, TOOLS, 'stranger')];
  box.servers({ r: trusted.entry, stranger: stranger.entry });
  const user = openHost(box);
  await user.servers.trust('r', user.servers.get('r').fingerprint);
  const { url } = await startGateway(box);
  const refusal = async (name, args = {}) =>
    refusalOf((await answerOf(send(url, stateless(token, 'tools/call', { name, arguments: args })))).result);
  assert.equal((await refusal('stranger__look')).code, 'untrusted');
  const plan = { goal: 'Change it', tools: ['r__change'] };
  for (const { code, suggestion } of [await refusal('r__change'), await refusal('propose_plan', plan)]) {
    assert.equal(code, 'approval_required');
    assert.match(suggestion, /Ask the gateway's operator for an allow rule\.$/);
  }
  assert.deepEqual([stranger.starts(), trusted.calls()], [[], []]);
});
