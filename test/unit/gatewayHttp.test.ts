import assert from 'node:assert/strict';
import { test } from 'node:test';
import { classifyInboundRequest } from '@modelcontextprotocol/server';
import * as fc from 'fast-check';
import { AddressGuard } from '../../src/gateway/http/addresses.ts';
import { Allowance, DEFAULT_HTTP_LIMITS } from '../../src/gateway/http/limits.ts';
import { readPost } from '../../src/gateway/http/post.ts';
import { Refusal } from '../../src/gateway/http/refusal.ts';
import { RefusalLog } from '../../src/gateway/http/refusalLog.ts';
import { ResultStore } from '../../src/gateway/results/store.ts';
import { Tokens } from '../../src/policy/tokens.ts';
import { listedTool } from '../../src/gateway/listedTool.ts';
import { scratch } from '../support/scratch.ts';

test('Host must be a name of the gateway, and Origin the same or a named host', () => {
  const guard = new AddressGuard(['Proxy.example.com:8443']);
  const passes = (host, origin?) => !guard.check({ host, origin }, { localAddress: '::ffff:192.0.2.5' });
  for (const host of ['localhost', 'LOCALHOST:1', '127.0.0.1:80', '[::1]:80', 'proxy.example.com', '192.0.2.5:80']) {
    assert.ok(passes(host) && passes(host, `http://${host}`) && passes(host, 'https://proxy.example.com'), host);
  }
  for (const host of [
    undefined,
    '',
    'localhost.example.com',
    'a@localhost',
    'localhost:1@a',
    '192.0.2.6',
    'localhost/',
  ]) {
    assert.ok(!passes(host), host);
  }
  for (const origin of [
    '',
    'null',
    'http://localhost:2',
    'file://localhost:1',
    'https://proxy.example.com.example.org',
  ]) {
    assert.ok(!passes('localhost:1', origin), origin);
  }
  for (const name of ['*', 'https://example.com', '']) assert.throws(() => new AddressGuard([name]), /not a host name/);
});

test("a caller may spend a second's requests at once, and earns no more by waiting longer", (t) => {
  let now = 0;
  t.mock.method(performance, 'now', () => now);
  const allowance = new Allowance({ ...DEFAULT_HTTP_LIMITS, rate: 10 });
  const granted = () => Array.from({ length: 30 }, () => allowance.spend(1)).filter((refusal) => !refusal).length;
  assert.deepEqual([granted(), allowance.spend(1)?.status], [10, 429]);
  now += 500;
  assert.equal(granted(), 5);
  now += 60_000;
  assert.equal(granted(), 10);
});

test('a body that the SDK would refuse is refused, and none throws', async () => {
  const any = (...usual) =>
    fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...usual) }, fc.jsonValue({ maxDepth: 1 }));
  const meta = fc.record(
    {
      'io.modelcontextprotocol/protocolVersion': any('2026-07-28'),
      'io.modelcontextprotocol/clientCapabilities': fc.constantFrom({}, null, 1),
      progressToken: any(1),
    },
    { requiredKeys: [] },
  );
  const params = fc.record({ name: fc.constant('a'), _meta: fc.oneof(meta, meta, any({})) }, { requiredKeys: [] });
  const message = fc.record({ jsonrpc: any('2.0'), id: any(1), method: any('tools/call', 'ping'), params });
  let accepted = 0;
  await fc.assert(
    fc.property(message, fc.constantFrom(undefined, '2025-11-25', '2026-07-28'), (value, version) => {
      const text = JSON.stringify(value);
      const headers = { 'mcp-protocol-version': version, 'mcp-method': 'tools/call', 'mcp-name': 'a' };
      const ours = readPost(Buffer.from(text), headers);
      if (ours instanceof Refusal) return;
      accepted++;
      const given = { protocolVersionHeader: version, mcpMethodHeader: 'tools/call', body: JSON.parse(text) };
      assert.equal(classifyInboundRequest({ httpMethod: 'POST', ...given }).kind, ours.stateless ? 'modern' : 'legacy');
    }),
    { seed: 11, numRuns: 2000 },
  );
  assert.ok(accepted > 100);
});

test("a caller's tokens share their route, and go one by one or together", async (t) => {
  const tokens = new Tokens(scratch(t).home);
  const [a, b, c, other] = await Promise.all(['ann', 'ann', 'ann', 'bob'].map((name) => tokens.add(name)));
  assert.equal(new Set([a, b, c, other].map(({ token }) => token.split('_')[1])).size, 2);
  assert.deepEqual(await tokens.revoke(a.token), [a.record]);
  assert.deepEqual(new Set(tokens.list()), new Set([b.record, c.record, other.record]));
  assert.equal((await tokens.revoke('ann')).length, 2);
  assert.deepEqual(tokens.list(), [other.record]);
  await assert.rejects(tokens.revoke('ann'), { code: 'not_found' });
  for (const name of ['cli', 'User', '', 'ann ']) await assert.rejects(tokens.add(name), { code: 'usage' });
});

test('a listed tool asks for no headers', () => {
  const properties = { region: { type: 'string', 'x-mcp-header': 'Region' }, 'x-mcp-header': { type: 'string' } };
  assert.deepEqual(listedTool('s', { name: 't', inputSchema: { type: 'object', properties } }).inputSchema.properties, {
    region: { type: 'string' },
    'x-mcp-header': { type: 'string' },
  });
  assert.equal(properties.region['x-mcp-header'], 'Region');
});

test('a flood of refusals is a few lines, and every one is counted', () => {
  const lines: string[] = [];
  const log = new RefusalLog((line) => lines.push(line), 600_000);
  for (let count = 0; count < 1000; count++) log.note(new Refusal(429, 'Slow down.'), 'ann');
  for (let count = 0; count < 1000; count++) log.note(new Refusal(401, 'No token.'), `client ${count}`);
  log.close();
  assert.deepEqual(
    [lines[0], ...lines.slice(50)],
    [
      'Refused a request from ann with 429: Slow down.',
      'Refused 999 more requests from ann with 429: Slow down.',
      'Refused 951 other requests.',
    ],
  );
});

test("a caller that keeps many results loses its own oldest, and not another caller's", () => {
  const store = new ResultStore(100);
  const keep = (caller, size) => [caller, store.keep({ caller, bytes: Buffer.alloc(size), pageBytes: 1 })] as const;
  const anns = keep('ann', 40);
  const bobs = Array.from({ length: 10 }, () => keep('bob', 20));
  for (const kept of [anns, ...bobs.slice(7)]) assert.equal(store.get(...kept).caller, kept[0]);
  for (const gone of bobs.slice(0, 7)) assert.throws(() => store.get(...gone), { code: 'not_found' });
});
