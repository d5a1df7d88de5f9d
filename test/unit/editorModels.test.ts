import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { endpointOf } from '../../src/agent/models/endpoint.ts';
import { offeredModels } from '../../src/vscode/models/offered.ts';
import { SavedModels } from '../../src/vscode/models/saved.ts';
import { scratch } from '../support/scratch.ts';

test("an endpoint's list of models is read with its key, and a redirect is not followed", async (t) => {
  const seen: any[] = [];
  const answers: any = {
    '/good/models': [200, {}, '{"data":[{"id":"a"},{"id":3},null,{"id":"b"}]}'],
    '/moved/models': [307, { location: '/good/models' }, ''],
    '/locked/models': [401, {}, ''],
    '/page/models': [200, {}, '<html>'],
  };
  const server = createServer(({ url, headers }, response) => {
    seen.push(headers.authorization ?? headers['x-api-key']);
    const [status, head, body] = answers[url!];
    response.writeHead(status, { ...head, connection: 'close' }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const origin = `http://127.0.0.1:${(server.address() as any).port}`;
  const list = (path, key?, api?) => offeredModels(endpointOf({ api, url: origin + path, model: 'm' }), key, {});

  assert.deepEqual(await list('/good', 'one'), { names: ['a', 'b'] });
  assert.deepEqual(await list('/moved', 'two', 'anthropic'), {
    names: [],
    problem: `${origin} lists no models (307).`,
  });
  assert.deepEqual(seen, ['Bearer one', 'two']);
  assert.equal((await list('/locked')).problem, `${origin} wants a key (401).`);
  assert.equal((await list('/locked', 'bad')).problem, `${origin} refused the key (401).`);
  assert.equal((await list('/page')).problem, `${origin} lists no models.`);
});

test('the choice follows an endpoint that is changed or removed, and a damaged file is named', async (t) => {
  const box = scratch(t);
  const saved = new SavedModels(box.home);
  const [a, b, c] = ['a', 'b', 'c'].map((model) => ({ url: 'http://localhost:1/v1', model }));
  for (const one of [a, b, a]) await saved.replace(undefined, one);
  await saved.choose(a);
  await saved.replace(a, c);
  assert.deepEqual(saved.read(), { endpoints: [b, c], chosen: c });
  await saved.replace(c, undefined);
  assert.deepEqual(saved.read(), { endpoints: [b], chosen: undefined });
  assert.equal(saved.latest(c), undefined);

  box.write(join(box.home, 'models.json'), { version: 1, endpoints: [{ model: 'a' }] });
  assert.throws(() => saved.read(), { code: 'state_unreadable', message: /models\.json/ });
});
