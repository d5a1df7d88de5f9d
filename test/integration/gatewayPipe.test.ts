import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { connectAgent, openWindow, refusalOf } from '../support/agents.ts';
import { stateless } from '../support/httpGateway.ts';
import { reader, recorder, tool } from '../support/recorder.ts';
import { eventually, scratch } from '../support/scratch.ts';

const request = (id, method, params?) => ({ jsonrpc: '2.0', id, method, params });
const call = (id, name, args = {}) => request(id, 'tools/call', { name: `lab__${name}`, arguments: args });
const hello = (protocolVersion) =>
  request(0, 'initialize', { protocolVersion, capabilities: {}, clientInfo: { name: 'script', version: '1' } });
const linesOf = (...messages) =>
  messages.map((message) => (typeof message === 'string' ? message : JSON.stringify(message))).join('\r\n');

async function setUp(t, place) {
  const box = scratch(t);
  const link = { type: 'resource_link', uri: 'lab://a', name: 'a' };
  const lab = recorder(box, [reader('peek'), reader('link', { result: { content: [link] } }), tool('poke')]);
  box.servers({ lab: lab.entry });
  await box.cli(['trust', 'lab', '--yes']);
  const window = place === 'a window' ? await openWindow(box) : undefined;
  const start = () => {
    const child = box.start(['gateway', ...(place === '--headless' ? [place] : [])]);
    box.defer(() => child.kill());
    let output = '';
    child.stdout.setEncoding('utf8').on('data', (text) => (output += text));
    const ended = once(child, 'close').then(([status]) => {
      assert.equal(status, 0);
      return output
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    });
    return { child, ended };
  };
  return { lab, window, start };
}

for (const place of ['--headless', 'no window', 'a window']) {
  test(`a script that pipes requests and closes its input gets every answer, with ${place}`, async (t) => {
    const { lab, start } = await setUp(t, place);
    const { child, ended } = start();
    const cancel = { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 5 } };
    const batch = [request(3, 'ping'), call(4, 'link'), call(5, 'peek', { hang: true }), { id: 9 }];
    const invalid = [{ id: 6 }, { jsonrpc: '2.0', id: 7 }, { id: 8, method: 'ping' }];
    const text = linesOf(
      hello('2025-03-26'),
      '',
      'junk',
      ...invalid,
      call(1, 'poke'),
      batch,
      cancel,
      request(2, 'tools/list'),
    );
    child.stdin.end(`\uFEFF${text}\n${linesOf(call('1', 'peek', { last: true }))}`);

    const lines = await ended;
    const answer = (id) => lines.find((line) => line.id === id).result;
    assert.equal(answer(0).protocolVersion, '2025-03-26');
    assert.equal(refusalOf(answer(1)).code, 'approval_required');
    assert.equal(answer('1').content[0].text, '{"last":true}');
    assert.equal(answer(2).tools.length, 6);
    assert.deepEqual(
      lines.filter(({ error }) => error).map(({ id, error }) => [id, error.code]),
      [
        [undefined, -32700],
        [6, -32600],
        [7, -32600],
        [8, -32600],
      ],
    );
    assert.deepEqual(
      lines.find(Array.isArray).map(({ id, result, error }) => [id, error?.code ?? result.content?.[0].type]),
      [
        [9, -32600],
        [3, undefined],
        [4, 'text'],
      ],
    );
    assert.ok(!lab.calls().some(({ call: name }) => name === 'poke'));
  });
}

test('a gateway that ends at once writes all of its last answer, and refuses to watch too much', async (t) => {
  const { child, ended } = (await setUp(t, '--headless')).start();
  const listen = (id, count) =>
    stateless('', 'subscriptions/listen', { notifications: { resourceSubscriptions: Array(count).fill('a:b') } }, id)
      .body;
  const long = 'x'.repeat(3_000_000);
  child.stdin.end(linesOf(listen(1, 1001), stateless('', 'server/discover', {}, long).body));
  const [refusal, answer] = await ended;
  assert.deepEqual([refusal.id, refusal.error.data.code, answer.id === long], [1, 'limit_exceeded', true]);
});

test('a window withdraws an approval when the input closes, and cancels a call on SIGTERM', async (t) => {
  const { lab, window, start } = await setUp(t, 'a window');
  const asking = start();
  asking.child.stdin.write(`${linesOf(hello('2025-11-25'), call(1, 'poke'))}\n`);
  const { signal } = await window!.next();
  asking.child.stdin.end();
  assert.equal(refusalOf((await asking.ended).find(({ id }) => id === 1).result).code, 'approval_required');
  assert.ok(signal.aborted);

  const hanging = start();
  hanging.child.stdin.write(`${linesOf(hello('2025-11-25'), call(1, 'peek', { hang: true }))}\n`);
  await eventually(() => lab.calls().length === 1);
  hanging.child.kill('SIGTERM');
  await hanging.ended;
  await eventually(() => lab.cancellations().length === 1);

  const silent = start();
  silent.child.stdin.end();
  assert.deepEqual(await silent.ended, []);
  await eventually(() => window!.gateway.agents.length === 0);
});

test('a request in another encoding is refused, and not sent garbled', async (t) => {
  const { lab, start } = await setUp(t, 'no window');
  const { child, ended } = start();
  child.stdin.end(Buffer.from(linesOf(hello('2025-11-25'), call(1, 'peek', { text: 'café' })), 'latin1'));
  assert.match((await ended).find(({ id }) => id === 1).error.message, /needs UTF-8/);
  assert.deepEqual(lab.calls(), []);
});

test('a strict client can read content that has nulls, a nameless link or a secret in a blob', async (t) => {
  const box = scratch(t);
  const content = [
    { type: 'text', text: 'a', annotations: null, _meta: null },
    { type: 'resource_link', uri: 'lab://a', size: null, annotations: { priority: null } },
    {
      type: 'resource',
      resource: { uri: 'lab://b', mimeType: null, text: null, blob: btoa('a correct-horse-battery') },
    },
  ];
  const { entry } = recorder(box, [reader('peek', { result: { content } })]);
  const config = box.servers({ lab: { ...entry, env: { API_TOKEN: 'correct-horse-battery' } } });
  const agent = await connectAgent(box, '1.x', ['--config', config]);
  assert.deepEqual((await agent.call('lab__peek')).content, [
    { type: 'text', text: 'a' },
    { type: 'resource_link', uri: 'lab://a', name: 'lab://a', annotations: {} },
    { type: 'resource', resource: { uri: 'lab://b', blob: btoa('a [masked-by-postern]') } },
  ]);
});
