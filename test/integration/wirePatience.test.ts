import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, setGlobalDispatcher } from 'undici';
import { httpPeer, open, serveHttp } from '../support/wire.ts';

// As in VS Code, the dispatcher is not ours. Its five minutes are cut short here.
setGlobalDispatcher(new Agent({ headersTimeout: 100, bodyTimeout: 100 }));

test("a slow answer and an idle event stream outlast fetch's own time-outs", async (t) => {
  const mute = await serveHttp(t, () => undefined);
  /** Waits until fetch has given up on a request that is not ours. */
  const outlast = async () => {
    await assert.rejects(fetch(mute.origin), (error: any) => error.cause.code === 'UND_ERR_HEADERS_TIMEOUT');
    await sleep(600);
  };
  const slow = await httpPeer(t, {}, (_request, response, message) => {
    if (message?.method !== 'tools/call') return false;
    const answer = { jsonrpc: '2.0', id: message.id, result: { content: [{ type: 'text', text: 'late' }] } };
    return outlast().then(() => response.end(JSON.stringify(answer)));
  });
  const idle = await open(t, (await httpPeer(t, { sse: true, revision: '2024-11-05' })).launch);
  assert.equal(await (await open(t, slow.launch)).say('echo'), 'late');
  assert.equal(slow.requests.filter(({ method }) => method === 'GET').length, 1);
  assert.deepEqual([idle.losses, await idle.say('echo', { text: 'still here' })], [[], 'still here']);
});
