import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ResourceCache } from '../../src/mcp/session/resourceCache.ts';

const keep = (cache, uri, more = {}, generation = cache.generation) =>
  cache.keep(uri, { contents: [{ uri, text: 'x'.repeat(1000) }], ttlMs: 600_000, ...more }, generation);
const kept = (cache, ...uris) => uris.filter((uri) => cache.get(uri));

test('the least recently used goes first, and what can never fit displaces nothing', () => {
  const cache = new ResourceCache(4000);
  keep(cache, 'a');
  keep(cache, 'b');
  cache.get('a');
  keep(cache, 'c');
  keep(cache, 'd', { contents: [{ uri: 'd', text: 'x'.repeat(5000) }] });
  assert.deepEqual(kept(cache, 'a', 'b', 'c', 'd'), ['a', 'c']);
});

test('only public results outlive a change of credentials', () => {
  const cache = new ResourceCache();
  for (const cacheScope of ['public', 'private', undefined]) keep(cache, String(cacheScope), { cacheScope });
  cache.credentialsChanged();
  assert.deepEqual(kept(cache, 'public', 'private', 'undefined'), ['public']);
});

test('an update evicts the resource, what holds it, and a read that it overtook', () => {
  const cache = new ResourceCache();
  for (const uri of ['dir/', 'dir/a', 'dir/b']) keep(cache, uri);
  const { generation } = cache;
  cache.updated('dir/a');
  keep(cache, 'dir/a', {}, generation);
  assert.deepEqual(kept(cache, 'dir/', 'dir/a', 'dir/b'), ['dir/b']);
});
