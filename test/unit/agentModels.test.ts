import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, test } from 'node:test';
import { answerOf } from '../../src/agent/answer.ts';
import { endpointOf } from '../../src/agent/models/endpoint.ts';
import { keyFor, keyName } from '../../src/agent/models/keys.ts';
import { openModel } from '../../src/agent/models/open.ts';
import { samplerOf } from '../../src/agent/sampling.ts';
import { MASK, Redactor } from '../../src/records/redactor.ts';
import { modelEndpoint } from '../support/modelEndpoint.ts';

const REQUEST = { messages: [{ role: 'user', text: 'Hello' }], tools: [], maxTokens: 100 };
const NOW = { 'retry-after': '0' };
const sources = (env = {}, stored = {}) => ({ env, secrets: { get: async (name) => stored[name] } });

async function setUp(t, script, api, { env = {}, settings = {} } = {}) {
  const endpoint = await modelEndpoint(t, script, { api });
  const redactor = new Redactor();
  const model = await openModel({ ...endpoint.settings, ...settings }, { options: sources(env), redactor });
  const notices = [];
  const ask = (signal = new AbortController().signal) =>
    answerOf(model, REQUEST, { signal, redactor, onRetry: (notice) => notices.push(notice) });
  return { endpoint, model, redactor, notices, ask };
}

test('a URL is taken as people paste it, and a bad one is refused', () => {
  const read = (url) => {
    const { api, url: base } = endpointOf({ url, model: 'm' });
    return `${api} ${base}`;
  };
  for (const tail of ['', '/', '/v1', '/v1/', '/v1/chat/completions']) {
    assert.equal(read(`http://localhost:11434${tail}`), 'openai http://localhost:11434/v1');
  }
  assert.equal(read('https://api.anthropic.com'), 'anthropic https://api.anthropic.com/v1');
  assert.equal(read('http://localhost:1/x/v1/messages'), 'anthropic http://localhost:1/x/v1');
  for (const url of ['localhost:11434', 'file:///v1', 'https://me:pw@example.com', 'https://example.com?key=1']) {
    assert.throws(() => read(url), { code: 'invalid_config' }, url);
  }
  for (const bad of [{ api: 'other' }, { model: ' ' }, { contextTokens: 100 }]) {
    assert.throws(() => endpointOf({ url: 'http://localhost', model: 'm', ...bad }), { code: 'invalid_config' });
  }
});

test('a key is found only for the endpoint that it was meant for', async () => {
  const env = { ANTHROPIC_API_KEY: 'anthropic', OPENAI_API_KEY: 'openai\n', MINE: 'mine', ODD: 'a b' };
  const stored = { [keyName('https://models.example/v1')]: 'stored' };
  const key = (url, more = {}, keyVariable?) => keyFor({ url, keyVariable }, sources({ ...env, ...more }, stored));
  assert.equal(await key('https://api.anthropic.com/v1'), 'anthropic');
  assert.equal(await key('https://api.openai.com/v1'), 'openai');
  assert.equal(await key('https://models.example/other'), 'stored');
  for (const url of ['http://api.openai.com', 'https://api.openai.com.example', 'https://models.example:8443']) {
    assert.equal(await key(url), undefined, url);
  }
  const elsewhere = { OPENAI_BASE_URL: 'https://router.example/v1' };
  assert.equal(await key('https://router.example/v1', elsewhere), 'openai');
  assert.equal(await key('https://api.openai.com/v1', elsewhere), undefined);
  assert.equal(await key('http://localhost:8080', {}, 'MINE'), 'mine');
  await assert.rejects(key('http://models.example', {}, 'MINE'), /unencrypted/);
  await assert.rejects(key('http://localhost', {}, 'ODD'), /stray character/);
  await assert.rejects(key('http://localhost', {}, 'sk-typed-here'), ({ message }) => !message.includes('sk-'));
});

test('calls that come whole, with no id and no usage, are taken, and what is no stream is named', async (t) => {
  const call = (name) => ({ function: { name, arguments: '{}' } });
  const choices = [
    { delta: { tool_calls: [call('a'), call('b')].map((one, index) => ({ ...one, index })) }, finish_reason: 'stop' },
  ];
  const replies = [
    ['text/event-stream; charset=utf-8', `: hello\r\n\r\ndata: ${JSON.stringify({ choices })}\r\n\r\n`],
    ['text/html', '<html>'],
  ];
  const server = createServer((_request, response) => {
    const [type, body] = replies.shift();
    response.writeHead(200, { 'content-type': type, connection: 'close' }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  const redactor = new Redactor();
  const settings = { url: `http://127.0.0.1:${server.address().port}`, model: 'm' };
  const model = await openModel(settings, { options: sources(), redactor });
  const ask = () => answerOf(model, REQUEST, { signal: t.signal, redactor });
  const { calls, inputTokens } = await ask();
  assert.deepEqual([calls.map(({ name }) => name), inputTokens], [['a', 'b'], undefined]);
  await assert.rejects(ask(), /did not answer with a stream/);
});

for (const api of ['openai', 'anthropic']) {
  describe(api, { concurrency: true }, () => {
    test("a vendor's key in the process's environment goes to no other endpoint", async (t) => {
      const env = { ANTHROPIC_API_KEY: 'vendor-key-1', OPENAI_API_KEY: 'vendor-key-2' };
      Object.assign(process.env, env);
      const { endpoint, ask } = await setUp(t, [{ status: 401 }], api, { env });
      await assert.rejects(ask(), { code: 'sign_in_required', suggestion: /No key was sent/ });
      assert.doesNotMatch(JSON.stringify(endpoint.requests[0].headers), /vendor-key/);
    });

    test('a named key is sent, never shown, and never follows a redirect', async (t) => {
      const other = await modelEndpoint(t, [{ text: 'Reached' }], { api });
      const script = [
        { status: 401, message: 'Bad key plain-looking-value' },
        { status: 307, headers: { location: `${other.url}/${api === 'openai' ? 'chat/completions' : 'messages'}` } },
      ];
      const given = { env: { KEY: 'plain-looking-value' }, settings: { keyVariable: 'KEY' } };
      const { endpoint, ask } = await setUp(t, script, api, given);
      await assert.rejects(ask(), ({ message }) => message.endsWith(`401: Bad key ${MASK}`));
      assert.match(endpoint.requests[0].headers[api === 'openai' ? 'authorization' : 'x-api-key'], /plain-looking/);
      await assert.rejects(ask(), /redirect is not followed/);
      assert.equal(other.requests.length, 0);
    });

    for (const fault of [{ drop: true }, { cut: true }, { error: 'Overloaded' }]) {
      test(`an answer that ends in ${Object.keys(fault)[0]} is asked for again, and its calls are void`, async (t) => {
        const script = [
          { text: 'Half', calls: [{ name: 'void', args: { a: 1 } }], ...fault },
          { text: 'Whole', calls: [{ name: 'kept', args: { a: 2 } }], usage: [7, 3] },
        ];
        const { ask, notices } = await setUp(t, script, api);
        const { text, calls, inputTokens, outputTokens } = await ask();
        assert.deepEqual([text, inputTokens, outputTokens], ['Whole', 7, 3]);
        assert.deepEqual(
          calls.map(({ name, input }) => name + input),
          ['kept{"a":2}'],
        );
        assert.match(notices.join(), /broke/);
      });
    }

    test('a stalled stream is given up, and a stop ends the pause before the next try', async (t) => {
      const { model, redactor } = await setUp(t, () => ({ text: 'Half', stall: true }), api, {
        settings: { silenceMs: 100 },
      });
      const stop = new AbortController();
      const asked = answerOf(model, REQUEST, {
        signal: stop.signal,
        redactor,
        onRetry: (notice) => stop.abort(notice),
      });
      await assert.rejects(asked, { code: 'cancelled' });
      assert.match(stop.signal.reason, /sent nothing for 100 ms/);
    });

    test('a rate limit is waited out as long as it says, within bounds', async (t) => {
      const busy = (headers, status = 429) => ({ status, headers, message: 'Slow down' });
      const script = [
        busy({ 'retry-after': '0.02' }),
        busy({ 'retry-after': new Date(0).toUTCString() }, 529),
        { text: 'Hi' },
        busy({ 'retry-after': '3600' }),
        ...Array(5).fill(busy(NOW)),
        { status: 404, message: 'No such model' },
      ];
      const { ask, notices, endpoint } = await setUp(t, script, api);
      assert.equal((await ask()).text, 'Hi');
      assert.match(notices.join('\n'), /429: Slow down \(Trying again in 20 ms.\)\n.*529: Slow down \(Trying again.\)/);
      await assert.rejects(ask(), /asks for a pause of 3600/);
      await assert.rejects(ask(), { code: 'server_unreachable', message: /Slow down$/ });
      await assert.rejects(ask(), { code: 'invalid_config', message: /No such model/ });
      assert.equal(endpoint.requests.length, script.length);
    });

    test('sampling sends the masked request that the user allowed, and nothing otherwise', async (t) => {
      const { model, redactor, endpoint } = await setUp(t, [{ text: 'One. STOP Two.' }], api);
      redactor.add('plain-looking-value');
      const shown = [];
      const sampler = samplerOf(
        async (_server, request) => (shown.push(request) === 1 ? undefined : model),
        () => redactor,
      );
      const messages = [{ role: 'user', content: { type: 'text', text: 'Use plain-looking-value' } }];
      const sample = () =>
        sampler('s', { messages, systemPrompt: 'Be brief', maxTokens: 9, stopSequences: ['STOP'] }, t.signal);
      await assert.rejects(sample(), { code: 'denied' });
      assert.equal(endpoint.requests.length, 0);
      const { content, stopReason } = await sample();
      assert.deepEqual([content.text, stopReason], ['One. ', 'stopSequence']);
      const [{ system, messages: sent, body }] = endpoint.requests;
      assert.deepEqual([system, sent[0].text, body.max_tokens], ['Be brief', `Use ${MASK}`, 9]);
      assert.equal(shown[1].messages[0].text, sent[0].text);
    });
  });
}
