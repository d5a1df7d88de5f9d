import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { OtlpExport } from '../../src/records/otlp/export.ts';
import { OtlpSettingsFile, signalUrl } from '../../src/records/otlp/settings.ts';
import { Redactor } from '../../src/records/redactor.ts';
import { startCollector } from '../support/collector.ts';
import { AGENT, openHost } from '../support/host.ts';
import { reader, recorder } from '../support/recorder.ts';
import { OK, recordOf } from '../support/records.ts';
import { eventually, scratch } from '../support/scratch.ts';
import { callTill, till } from '../support/till.ts';

const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';
const SECRET = 'hunter2-hunter2-hunter2';

async function setUp(t) {
  const box = scratch(t);
  const lab = recorder(box, [reader('peek'), reader('fail', { result: { isError: true, content: [] } })]);
  const config = box.servers({ lab: { ...lab.entry, env: { API_TOKEN: SECRET } } });
  const collector = await startCollector(box);
  const peek = (env?) => box.cli(['call', 'lab', 'peek', '--config', config], env);
  return { box, lab, collector, peek, settings: new OtlpSettingsFile(box.home) };
}

test('spans and audit events follow the conventions, and hold arguments only on request', async (t) => {
  const { box, lab, collector, settings } = await setUp(t);
  await settings.write({ endpoint: collector.url });
  const host = openHost(box, { approve: async () => ({ choice: 'once' }) });
  const call = (tool, args = {}, meta?) => host.callTool({ server: 'lab', tool, args, meta, caller: AGENT });
  const context = { reason: 'private reason', data: { note: 'private data' }, chain: ['planner'] };
  const meta = { traceparent: `00-${TRACE}-00f067aa0ba902b7-01`, 'postern/context': context };
  const { id } = await call('peek', { path: '/private/path' }, meta);
  await call('fail');
  await assert.rejects(call('nothing'));
  await eventually(() => collector.spans.length === 3 && collector.logs.length === 3);

  const [span, failed, refused] = collector.spans;
  assert.equal(lab.calls()[0].meta.traceparent, `00-${span.traceId}-${span.spanId}-01`);
  assert.deepEqual([span.name, span.kind, span.status], ['tools/call peek', 3, 0]);
  assert.deepEqual([span.traceId, span.parentSpanId], [TRACE, '00f067aa0ba902b7']);
  assert.ok(span.end > span.start);
  const standard = Object.entries(span.attributes).filter(([key]) => !/^(postern|jsonrpc)\./.test(key));
  assert.deepEqual(Object.fromEntries(standard), {
    'mcp.method.name': 'tools/call',
    'mcp.protocol.version': '2025-11-25',
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': 'peek',
    'network.transport': 'pipe',
  });
  assert.deepEqual(span.attributes['postern.chain'], ['planner', AGENT.name]);
  assert.deepEqual([failed.status, failed.attributes['error.type']], [2, 'tool_error']);
  assert.deepEqual([refused.name, refused.attributes['error.type']], ['tools/call', 'unknown_tool']);
  const [log] = collector.logs;
  assert.deepEqual([log.event, log.traceId, log.spanId], ['postern.audit', TRACE, span.spanId]);
  assert.deepEqual([log.attributes['postern.call.id'], log.attributes['postern.decided_by']], [id, 'user']);
  for (const { text } of collector.requests) assert.doesNotMatch(text, /private/);

  await settings.write({ endpoint: collector.url, arguments: true, logs: false });
  await call('peek', { text: `a ${SECRET}` });
  await eventually(() => collector.spans.length === 4);
  assert.match(collector.spans[3].attributes['gen_ai.tool.call.arguments'], /^\{"text":"a /);
  for (const { text } of collector.requests) assert.ok(!text.includes(SECRET));
  assert.equal(collector.logs.length, 3);
});

test("a span has the request's JSON-RPC id, and the code of the server's error", async (t) => {
  const { box, collector, settings } = await setUp(t);
  await settings.write({ endpoint: collector.url });
  const server = till(box);
  const host = openHost(box);
  await assert.rejects(callTill(host, 'charge', { error: true }));
  const { attributes } = await eventually(() => collector.spans[0]);
  assert.deepEqual([attributes['rpc.status_code'], attributes['error.type']], ['-32000', '-32000']);

  const abort = new AbortController();
  const hanging = callTill(host, 'charge', { until: 'never' }, undefined, { signal: abort.signal });
  await eventually(() => server.calls().length === 2);
  abort.abort();
  await assert.rejects(hanging);
  const { cancelled } = await eventually(() => server.entries('cancelled')[0]);
  assert.equal((await eventually(() => collector.spans[1])).attributes['jsonrpc.request.id'], String(cancelled));
});

test('only the user sets the endpoint, and a command flushes before it exits', async (t) => {
  const { box, collector, peek } = await setUp(t);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_HEADERS: 'x-other=key' };
  box.write('.postern/otlp.json', { version: 1, endpoint: collector.url });
  assert.equal((await peek(env)).status, 0);
  assert.deepEqual(collector.requests, []);

  const set = await box.cli(['otlp', `${collector.url}/v1/traces`, '--header', 'Authorization: Bearer a=b', '--json']);
  assert.deepEqual(set.json.headers, ['Authorization']);
  assert.equal(statSync(join(box.home, 'otlp.json')).mode & 0o777, 0o600);
  assert.equal((await peek(env)).status, 0);
  await eventually(() => collector.spans.length === 1 && collector.logs.length === 1);
  assert.equal(collector.spans[0].attributes['postern.source'], 'cli');
  const { headers } = collector.requests[0];
  assert.deepEqual([headers.authorization, headers['x-other']], ['Bearer a=b', undefined]);

  await collector.close();
  const { status, stderr } = await peek();
  assert.equal(status, 0);
  assert.match(stderr, /Can't export traces to http:\/\/127\.0\.0\.1.*ECONNREFUSED/);
  assert.equal((await box.cli(['otlp', 'off'])).stdout, 'Nothing is exported.\n');
});

test('the export goes through the proxy, and is tried again after a passing failure', async (t) => {
  const { box, collector: proxy, settings } = await setUp(t);
  await settings.write({ endpoint: 'http://collector.invalid:4318', logs: false });
  proxy.status = 503;
  const host = openHost(box, {}, { env: { ...box.env, HTTP_PROXY: proxy.url } });
  await host.callTool({ server: 'lab', tool: 'peek', args: {}, caller: AGENT });
  await eventually(() => proxy.requests.length > 0);
  proxy.status = 200;
  await eventually(() => proxy.spans.length === 1);
  assert.equal(proxy.requests[0].path, 'http://collector.invalid:4318/v1/traces');
});

test('a silent collector holds up no call, and is reported at the close', async (t) => {
  const { box, collector, settings } = await setUp(t);
  await settings.write({ endpoint: collector.url });
  collector.status = undefined;
  const host = openHost(box);
  const failures: any[] = [];
  host.otlp.onDidFail((failure) => failures.push(failure));
  const call = () => host.callTool({ server: 'lab', tool: 'peek', args: {}, caller: AGENT });
  await call();
  await eventually(() => collector.requests.length > 0);
  await call();
  await host.close();
  assert.deepEqual(
    failures.map(({ code }) => code),
    ['export_failed'],
  );
});

test('the queue is bounded, and a loss or a refusal is reported once', async (t) => {
  const { box, collector, settings } = await setUp(t);
  await settings.write({ endpoint: collector.url, logs: false });
  const otlp = new OtlpExport({
    home: box.home,
    redactor: new Redactor(),
    peerOf: () => undefined,
    loadFetch: async () => fetch,
  });
  const failures: string[] = [];
  otlp.onDidFail(({ message }) => failures.push(message));
  const add = (amount) => {
    const record = recordOf(crypto.randomUUID(), { traceId: TRACE });
    for (let index = 0; index < amount; index++) otlp.add({ record, outcome: OK });
  };
  add(5000);
  await eventually(() => collector.spans.length === 4096);
  assert.deepEqual(failures, ['The collector is too slow: 904 calls went unexported.']);
  collector.status = 401;
  add(512);
  await eventually(() => collector.requests.length === 18);
  await otlp.close();
  assert.equal(failures.length, 2);
  assert.match(failures[1], /401 Unauthorized/);
});

test('settings that would export nowhere, or leak, are refused', async (t) => {
  const box = scratch(t);
  const settings = new OtlpSettingsFile(box.home);
  for (const endpoint of ['localhost:4318', '', 'file:///x', 'http://me:pw@localhost', 'http://localhost/?key=1']) {
    await assert.rejects(settings.write({ endpoint }), { code: 'usage' });
  }
  await assert.rejects(settings.write({ headers: { a: 'b\r\nc: d' } }), { code: 'usage' });
  box.write(join(box.home, 'otlp.json'), { version: 1, arguments: 'false' });
  assert.throws(() => settings.read(), { code: 'invalid_config' });
  for (const end of ['', '/', '/v1/traces', '/v1/logs/']) {
    assert.equal(signalUrl(`http://localhost/otel${end}`, 'logs'), 'http://localhost/otel/v1/logs');
  }
});
