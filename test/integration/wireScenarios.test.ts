import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { eventually } from '../support/scratch.ts';
import { httpPeer, MODERN, open, socketPeer, stdioPeer, TAG } from '../support/wire.ts';

const LEGACY = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];
const FORM = {
  method: 'elicitation/create',
  params: {
    message: 'Who?',
    requestedSchema: {
      type: 'object',
      properties: { name: { type: 'string' }, age: { type: 'integer', default: 30 } },
    },
  },
};
const LINK = {
  method: 'elicitation/create',
  params: { mode: 'url', message: 'Pay', url: 'https://shop.example/pay', elicitationId: 'e1' },
};
const FILLED = { action: 'accept', content: { name: 'Ada', age: 30 } };
const ROOTS = [{ uri: 'file:///work', name: 'work' }];
const SAMPLED = { role: 'assistant', model: 'm', content: { type: 'text', text: 'Tea' } };
const requests = {
  roots: () => ROOTS,
  elicit: async ({ mode }) => (mode === 'url' ? { action: 'accept' } : { action: 'accept', content: { name: 'Ada' } }),
  sample: async () => SAMPLED,
};

const framed = (options) => ({ ...options, framing: 'content-length' });
const transports = {
  stdio: (t, options) => stdioPeer(options),
  'stdio with Content-Length': (t, options) => stdioPeer(framed(options)),
  tcp: (t, options) => socketPeer(t, options),
  'unix with Content-Length': (t, options) => socketPeer(t, framed(options), 'unix'),
  http: async (t, options) => (await httpPeer(t, options)).launch,
  'http with streams': async (t, options) => (await httpPeer(t, { ...options, alwaysStream: true })).launch,
  sse: async (t, options) => ({ ...(await httpPeer(t, { ...options, sse: true })).launch, transport: 'sse' }),
};

/** They run in order on one connection. The last one ends it. */
const scenarios = {
  'agrees on the revision with one start, and lists everything'({ connection: { catalog }, starts }, revision) {
    assert.equal(catalog.protocolVersion, revision);
    assert.deepEqual(catalog.serverInfo, { name: 'peer', version: '1.0.0' });
    const { tools, prompts, resources, resourceTemplates, problems } = catalog;
    assert.deepEqual([tools.length, prompts.length, resources.length, resourceTemplates.length], [16, 3, 3, 3]);
    assert.deepEqual(problems, []);
    assert.equal(starts(), 1);
  },

  async 'calls a tool, and taps both frames with the tag on the request'({ call, events, sent }) {
    const text = 'naïve 🫖 \n "quoted"';
    const result = await call('echo', { text }, { meta: { traceparent: '00-1' } });
    assert.deepEqual(result, { content: [{ type: 'text', text }] });
    const [request] = sent('tools/call');
    assert.equal(request.call, TAG);
    assert.equal(JSON.parse(request.bytes).params._meta.traceparent, '00-1');
    const answer = events.find(({ dir, parsed }) => dir === 'in' && parsed?.id === request.parsed.id);
    assert.equal(answer.bytes.toString(), JSON.stringify(answer.parsed));
    assert.equal(answer.parsed.result.content[0].text, text);
    assert.equal(sent('tools/list')[0].call, undefined);
  },

  async 'keeps many calls apart'({ say }) {
    const texts = Array.from({ length: 8 }, (_, index) => `call ${index}`);
    assert.deepEqual(await Promise.all(texts.map((text) => say('echo', { text }))), texts);
  },

  async 'reads, prompts and completes'({ connection }) {
    assert.equal((await connection.readResource('note:///today')).contents[0].text, 'read 1');
    assert.equal((await connection.getPrompt('greet', { who: 'Ada' })).messages[0].content.text, 'Hi Ada');
    const params = { ref: { type: 'ref/prompt', name: 'greet' }, argument: { name: 'who', value: 'Ad' } };
    assert.deepEqual(await connection.complete(params), { values: ['Ada'] });
  },

  async 'gets the result of a careless answer'({ say, call }) {
    for (const form of ['batch', 'stringId', 'nullError', 'noVersion', 'extraKey', 'nullMeta', 'noResultType']) {
      assert.equal(await say('odd', { form }), form);
    }
    await assert.rejects(call('odd', { form: 'textError' }), { code: 'server_error', message: /out of tea/ });
    await assert.rejects(call('odd', { form: 'empty' }), { code: 'invalid_result', message: /neither a result/ });
  },

  async 'passes unknown content whole, and names malformed content'({ call }) {
    const result = { content: [{ type: 'hologram', depth: 3 }], structuredContent: { a: 1 }, extra: true };
    assert.deepEqual(await call('result', { result }), result);
    const malformed = call('result', { result: { content: [{ type: 'text', text: 3 }] } });
    await assert.rejects(malformed, { code: 'invalid_result', message: /content\[0\]\.text/ });
  },

  async 'reports every step of progress'({ call }) {
    const steps = [];
    await call('progress', { steps: 3 }, { onProgress: (step) => steps.push(step) });
    assert.deepEqual(
      steps,
      [1, 2, 3].map((progress) => ({ progress, total: 3 })),
    );
  },

  async 'tells the server of a cancellation'({ call, seen }) {
    const abort = new AbortController();
    const hanging = call('hang', {}, { signal: abort.signal });
    const { id } = await eventually(async () =>
      (await seen('tools/call')).find(({ params }) => params.name === 'hang'),
    );
    abort.abort();
    await assert.rejects(hanging, { code: 'cancelled' });
    await eventually(async () => (await seen('notifications/cancelled')).some(({ params }) => params.requestId === id));
  },

  async 'answers what the server asks'({ say, sent }) {
    const ask = async (request) => JSON.parse(await say('ask', request));
    const messages = [{ role: 'user', content: { type: 'text', text: 'Tea?' } }];
    assert.deepEqual(await ask(FORM), FILLED);
    assert.deepEqual(await ask(LINK), { action: 'accept' });
    assert.deepEqual(await ask({ method: 'roots/list' }), { roots: ROOTS });
    assert.deepEqual(await ask({ method: 'sampling/createMessage', params: { messages, maxTokens: 9 } }), SAMPLED);
    assert.ok(sent('tools/call').every(({ call }) => call === TAG));
  },

  async 'follows a task to its result, its question, its failure or its cancellation'({ say, call, seen }, revision) {
    if (revision < '2025-11-25') return;
    const steps = [];
    const answer = await say('task', { ask: FORM }, { onProgress: ({ message }) => steps.push(message) });
    assert.deepEqual(JSON.parse(answer), FILLED);
    assert.deepEqual(steps, ['step 0', 'step 1']);
    await assert.rejects(call('task', { end: 'failed' }), { code: 'server_error', message: /out of tea/ });
    const abort = new AbortController();
    const endless = call('task', { end: 'working' }, { signal: abort.signal, onProgress: () => abort.abort() });
    await assert.rejects(endless, { code: 'cancelled' });
    assert.equal((await eventually(async () => (await seen('tasks/cancel'))[0])).params.taskId, 'task-2');
  },

  async 'refreshes a list that changed'({ call, catalogs, connection }) {
    await call('grow', { name: 'fresh' });
    const catalog = await eventually(() => catalogs.find(({ tools }) => tools.some(({ name }) => name === 'fresh')));
    assert.equal(connection.catalog, catalog);
  },

  async 'is told of updates to a watched resource, which is then read afresh'({ connection, call, updates }) {
    const uri = 'note:///today?ttlMs=600000';
    const read = async () => (await connection.readResource(uri)).contents[0].text;
    assert.deepEqual([await read(), await read()], ['read 2', 'read 2']);
    await connection.watchResources([uri]);
    await call('update', { uri });
    await eventually(() => updates.length);
    assert.deepEqual(updates, [uri]);
    assert.equal(await read(), 'read 3');
  },

  async 'passes on log messages'({ call, logs }) {
    await call('log', { data: { free: 0 } });
    assert.deepEqual(await eventually(() => logs[0]), { level: 'warning', text: 'disk: {"free":0}' });
  },

  async 'does not send again a call that the server died in'({ call, sent }) {
    await assert.rejects(call('die'), { code: 'outcome_unknown', suggestion: /may have run/ });
    assert.equal(sent('tools/call').filter(({ parsed }) => parsed.params.name === 'die').length, 1);
  },
};

describe('every transport and revision', { concurrency: 8 }, () => {
  for (const [transport, serve] of Object.entries(transports)) {
    for (const revision of transport === 'sse' ? LEGACY : [...LEGACY, MODERN]) {
      test(`${transport}, ${revision}`, async (t) => {
        const peer = await open(t, await serve(t, { revision, pages: 3 }), { requests });
        for (const [name, run] of Object.entries(scenarios)) {
          try {
            await run(peer, revision);
          } catch (cause) {
            throw new Error(`Failed: ${name}`, { cause });
          }
        }
      });
    }
  }
});
