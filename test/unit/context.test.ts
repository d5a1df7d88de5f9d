import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { contextOf } from '../../src/host/context.ts';
import { checkNotNested, marksOf } from '../../src/host/loops.ts';
import { adoptTraceHeaders, CALL_ID, newCallId, newTraceparent, ownTraceId, traceOf } from '../../src/host/trace.ts';
import { treesOf } from '../../src/records/audit/tree.ts';

const parse = (context) => contextOf({ 'postern/context': context });
const ID = crypto.randomUUID();
const [TRACE, SPAN] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];

test('a context is copied, and a fault in it names its field', () => {
  const data = { a: [1] };
  assert.deepEqual(parse({ data, parentId: null, deadlineMs: 1.5 }), { data, deadlineMs: 1.5 });
  assert.notEqual(parse({ data }).data, data);
  assert.deepEqual(parse(null), {});
  const deep = JSON.parse(`${'{"a":'.repeat(200)}1${'}'.repeat(200)}`);
  for (const [context, path] of [
    ['text', ''],
    [{ idempotencykey: 'k' }, '/idempotencykey'],
    [JSON.parse('{"__proto__":{}}'), '/__proto__'],
    [{ idempotencyKey: '' }, '/idempotencyKey'],
    [{ deadlineMs: '500' }, '/deadlineMs'],
    [{ deadlineMs: Date.now() }, '/deadlineMs'],
    [{ parentId: 'a\u001b[2J' }, '/parentId'],
    [{ chain: Array(17).fill('a') }, '/chain'],
    [{ data: [] }, '/data'],
    [{ data: { text: 'x'.repeat(70_000) } }, '/data'],
    [{ data: deep }, '/data'],
    [{ data: { n: NaN } }, '/data/n'],
  ]) {
    assert.throws(
      () => parse(context),
      (error: any) => error.code === 'invalid_context' && error.fields[0].path === path,
    );
  }
});

test('any context is taken whole or refused', async () => {
  const key = fc.constantFrom('parentId', 'reason', 'deadlineMs', 'idempotencyKey', 'data', 'chain', 'via', 'other');
  const property = fc.property(fc.dictionary(key, fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 }), (context) => {
    let taken;
    try {
      taken = parse(context);
    } catch (error: any) {
      return assert.equal(error.code, 'invalid_context');
    }
    const set = Object.entries(context).filter(([, value]) => value !== null);
    assert.equal(JSON.stringify(taken), JSON.stringify(Object.fromEntries(set)));
  });
  await fc.assert(property, { seed: 11, numRuns: 500 });
});

test('a traceparent is continued as the W3C says', () => {
  const continues = (traceparent) => traceOf(ID, { traceparent, tracestate: 'a=b' });
  for (const good of [`00-${TRACE}-${SPAN}-00`, `01-${TRACE}-${SPAN}-00-more`]) {
    const { spanId, parentSpanId, meta } = continues(good);
    assert.deepEqual([parentSpanId, meta], [SPAN, { traceparent: `00-${TRACE}-${spanId}-00`, tracestate: 'a=b' }]);
  }
  const zero = '0'.repeat(16);
  for (const bad of [
    `ff-${TRACE}-${SPAN}-01`,
    `00-${TRACE}-${SPAN}-01-x`,
    `00-${TRACE}-${zero}-01`,
    `00-${zero}${zero}-${SPAN}-01`,
    7,
  ]) {
    assert.deepEqual(continues(bad), traceOf(ID));
  }
  assert.ok(continues(newTraceparent()).parentSpanId);
  const [bare, own]: any[] = [{ params: {} }, { params: { _meta: { traceparent: 'own' } } }];
  for (const message of [bare, own]) adoptTraceHeaders(message, { traceparent: 'header' });
  assert.deepEqual([bare.params._meta.traceparent, own.params._meta.traceparent], ['header', 'own']);
});

test("the id of any call in one of our traces gives that trace's id, and every id is a UUID of its own", () => {
  const traceparent = newTraceparent();
  const traceId = traceparent.split('-')[1];
  const ours = [newCallId({ traceparent }), newCallId({ traceparent }), newCallId({}, traceId)];
  assert.deepEqual(new Set(ours.map(ownTraceId)), new Set([traceId]));
  const foreign = [TRACE, '1'.repeat(32)].map((trace) => newCallId({ traceparent: `00-${trace}-${SPAN}-01` }));
  assert.equal(new Set([...ours, ...foreign].filter((id) => CALL_ID.test(id))).size, 5);
});

test('gateways may start one another, but not in a circle or without end', () => {
  const place = (configFile, parent?) => ({
    home: '/h',
    folders: [],
    configFile,
    env: { POSTERN_VIA: parent && marksOf(parent) },
  });
  const second = place('/b', place('/a'));
  checkNotNested(second);
  assert.throws(() => checkNotNested(place('/a', second)), { code: 'loop_detected' });
  const ninth = Array.from('abcdefghi').reduce((parent, name) => place(`/${name}`, parent), undefined as any);
  assert.throws(() => checkNotNested(ninth), /8 gateways/);
});

test('whatever parents are claimed, a tree shows each call once', async () => {
  const check = (claims) => {
    const calls: any[] = claims.map(([parent, trace], id) => ({
      id: `${id}`,
      parentId: `${parent}`,
      traceId: `${trace}`,
    }));
    const walk = (nodes, depth = 0) => {
      assert.ok(depth <= 33);
      return nodes.flatMap(({ call, children }) => [call.id, ...walk(children, depth + 1)]);
    };
    const trees = treesOf(calls);
    assert.deepEqual(walk(trees.flatMap(({ roots }) => roots)).sort(), calls.map(({ id }) => String(id)).sort());
    assert.equal(trees[0]?.calls[0], calls[0]);
  };
  await fc.assert(fc.property(fc.array(fc.tuple(fc.nat(14), fc.nat(2)), { maxLength: 12 }), check), { seed: 11 });
  check(Array.from({ length: 20_000 }, (_, id) => [id + 1, 0]));
});
