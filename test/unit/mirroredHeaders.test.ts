import assert from 'node:assert/strict';
import { test } from 'node:test';
import { argumentHeaders, declaredHeaders } from '../../src/mcp/http/mirroredHeaders.ts';

const marked = (name, type = 'string') => ({ type, 'x-mcp-header': name });
const object = (properties) => ({ type: 'object', properties });

test('arguments become headers, in base64 where they are not plain', () => {
  const schema = object({ a: marked('A'), n: object({ b: marked('B', 'integer') }), c: marked('C'), d: marked('D') });
  assert.deepEqual(argumentHeaders(schema, { a: 'x\r\nEvil: 1', n: { b: 7 }, c: null, d: 'eu west' }), {
    'mcp-param-a': `=?base64?${btoa('x\r\nEvil: 1')}?=`,
    'mcp-param-b': '7',
    'mcp-param-d': 'eu west',
  });
});

test('a declaration that the specification forbids is named', () => {
  assert.match(declaredHeaders(object({ a: marked('two words') })), /not a header name/);
  assert.match(declaredHeaders(object({ a: marked('A', 'number') })), /not on a string/);
  assert.match(declaredHeaders(object({ a: marked('A'), b: marked('a') })), /twice/);
  assert.match(declaredHeaders(object({ a: { type: 'array', items: marked('A') } })), /plain property/);
  assert.match(declaredHeaders({ anyOf: [object({ a: marked('A') })] }), /plain property/);
  assert.equal(declaredHeaders(object({ 'x-mcp-header': { default: marked('A') } })).size, 0);
});
