import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { test } from 'node:test';
import { CLIENTS, connectAgent, refusalOf } from '../support/agents.ts';
import { reader, recorder, tool } from '../support/recorder.ts';
import { eventually, everything, filesystem, scratch } from '../support/scratch.ts';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const headless = (box, kind, servers, ...words) =>
  connectAgent(box, kind, ['--as', 'bot', '--config', box.servers(servers), ...words]);

for (const kind of CLIENTS) {
  test(`the whole protocol passes to the ${kind} client`, async (t) => {
    const box = scratch(t);
    const lab = recorder(box, [reader('peek')]);
    box.write(join(box.home, 'policy.json'), { rules: [{ action: 'allow', server: 'all' }] });
    const { client, call, names, heard, subscribe } = await headless(box, kind, { all: everything(), lab: lab.entry });

    assert.ok((await names()).includes('all__echo'));
    assert.equal((await call('all__echo', { message: 'hi' })).content[0].text, 'Echo: hi');
    assert.ok((await call('all__get-structured-content', { location: 'Chicago' })).structuredContent.temperature);

    const progress: any[] = [];
    await call(
      'all__trigger-long-running-operation',
      { duration: 0.6, steps: 3 },
      { onprogress: (step) => progress.push(step) },
    );
    assert.deepEqual(
      progress.slice(0, 2),
      [1, 2].map((step) => ({ progress: step, total: 3 })),
    );

    const cancel = new AbortController();
    const hanging = assert.rejects(call('lab__peek', { hang: true }, { signal: cancel.signal }));
    await eventually(() => lab.calls().length === 1);
    cancel.abort();
    await hanging;
    await eventually(() => lab.cancellations().length === 1);

    const [{ uri }] = (await client.listResources()).resources;
    assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
    const [{ uriTemplate }] = (await client.listResourceTemplates()).resourceTemplates;
    assert.match(
      (await client.readResource({ uri: uriTemplate.replace(/\{.*\}/, '3') })).contents[0].text,
      /Resource 3/,
    );
    await assert.rejects(client.readResource({ uri: 'nobody://x' }), /No server offers/);
    assert.ok((await client.listPrompts()).prompts.some(({ name }) => name === 'all__args-prompt'));
    assert.match(
      (await client.getPrompt({ name: 'all__args-prompt', arguments: { city: 'Oslo' } })).messages[0].content.text,
      /Oslo/,
    );
    const ref = { type: 'ref/prompt', name: 'all__completable-prompt' };
    assert.deepEqual((await client.complete({ ref, argument: { name: 'department', value: 'E' } })).completion.values, [
      'Engineering',
    ]);

    await subscribe(uri);
    await call('all__toggle-subscriber-updates');
    await eventually(() => heard.some(({ params }) => params?.uri === uri));

    heard.length = 0;
    lab.define([reader('peek'), reader('added')]);
    await eventually(() => heard.some(({ method }) => method === 'notifications/tools/list_changed'));
    assert.ok((await names()).includes('lab__added'));
  });
}

test('an agent sees only what it may use, and each refusal says what to do', async (t) => {
  const box = scratch(t);
  const tools = [reader('peek'), tool('poke'), reader('forbidden'), reader('shifty')];
  const [lab, stranger] = [recorder(box, tools), recorder(box, [reader('peek')], 'stranger')];
  box.servers({ lab: lab.entry, stranger: stranger.entry });
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'deny', caller: 'bot', tool: 'forbidden' }] });
  await box.cli(['trust', 'lab', '--yes']);
  await box.cli(['list', 'lab']);
  lab.define([...tools.slice(0, 3), reader('shifty', { description: 'Changed.' })]);

  const { call, names } = await connectAgent(box, '2.x', ['--as', 'bot', '--headless']);
  assert.deepEqual(await names(), ['lab__peek', 'lab__poke', 'read_result', 'propose_plan', 'end_plan']);
  const refusals = {
    lab__poke: 'approval_required',
    lab__forbidden: 'denied',
    lab__shifty: 'approval_required',
    stranger__peek: 'untrusted',
    lab__none: 'unknown_tool',
    nonsense: 'unknown_tool',
  };
  for (const [name, code] of Object.entries(refusals)) {
    const refusal = refusalOf(await call(name));
    assert.equal(refusal.code.replace('server', 'tool'), code, name);
    assert.ok(refusal.message && refusal.suggestion, name);
  }
  assert.match(refusalOf(await call('lab__poke')).suggestion, /open this folder in VS Code/);
  assert.deepEqual([lab.calls(), stranger.starts()], [[], []]);
  assert.equal((await box.cli(['gateway', '--as', 'user'])).status, 2);
});

test('odd names, bare arrays and unknown content still reach a strict client', async (t) => {
  const box = scratch(t);
  const inputSchema = { type: 'object', properties: { list: { type: 'array' } } };
  const result = { content: [{ type: 'hologram', depth: 3 }] };
  const odd = ['a.b', 'a/b', 'a_b', `${'long'.repeat(30)}1`, `${'long'.repeat(30)}2`];
  const lab = recorder(box, [...odd.map((name) => reader(name, { inputSchema })), reader('future', { result })]);
  const { client, call } = await headless(box, '1.x', { 'my 服务': lab.entry });
  const { tools } = await client.listTools();
  for (const { name, inputSchema } of tools.slice(0, odd.length)) {
    assert.match(name, /^[A-Za-z][\w-]{0,49}$/);
    assert.deepEqual(inputSchema.properties.list.items, {});
    await call(name);
  }
  assert.deepEqual(
    lab.calls().map(({ call }) => call),
    odd,
  );
  assert.deepEqual(JSON.parse((await call(tools[odd.length].name)).content[0].text), result.content[0]);
});

test('above the limit, search stands in for the list, and policy judges the inner tool', async (t) => {
  const box = scratch(t);
  const filler = Array.from({ length: 60 }, (_, index) => reader(`filler_${index}`));
  const lab = recorder(box, [
    ...filler,
    reader('get_forecast', { description: 'The weather for a city.' }),
    tool('drop_table'),
  ]);
  box.write(join(box.home, 'policy.json'), { rules: [{ action: 'deny', tool: 'drop_*' }] });
  const { client, call, names } = await headless(box, '2.x', { lab: lab.entry });
  assert.deepEqual(await names(), ['search_tools', 'call_tool', 'read_result', 'propose_plan', 'end_plan']);
  const search = async (query) =>
    JSON.parse((await call('search_tools', { query })).content[0].text).tools.map(({ name }) => name);
  assert.equal((await search('what is the weather in Oslo'))[0], 'lab__get_forecast');
  assert.ok(!(await search('drop table')).includes('lab__drop_table'));
  await call('call_tool', { name: 'lab__get_forecast', arguments: { city: 'Oslo' }, reason: 'to pack' });
  assert.equal(refusalOf(await call('call_tool', { name: 'lab__drop_table' })).code, 'denied');
  assert.equal(refusalOf(await call('call_tool', {})).code, 'invalid_arguments');
  assert.deepEqual(
    lab.calls().map(({ args }) => args),
    [{ city: 'Oslo' }],
  );
  await client.close();
  const audit = (await box.cli(['audit', '--json'])).lines;
  assert.deepEqual(
    audit.map(({ caller, tool, reason }) => [caller, tool, reason]),
    [
      ['bot', 'get_forecast', 'to pack'],
      ['bot', 'drop_table', undefined],
    ],
  );
});

test('a result over the budget is kept whole, and read in verified chunks', async (t) => {
  const box = scratch(t);
  const text = Array.from({ length: 20_000 }, (_, index) => `line ${index} 服务 😀`).join('\n');
  const path = box.write('big.txt', text);
  const { call, names } = await headless(box, '1.x', { files: filesystem(box.workspace) });
  // After a list, the client holds each result to its tool's output schema.
  await names();
  const stored = await call('files__read_text_file', { path });
  const { handle, totalBytes, sha256: hash, head } = stored.structuredContent.storedResult;
  assert.deepEqual([totalBytes, hash, stored.isError], [Buffer.byteLength(text), sha256(text), undefined]);
  assert.ok(text.startsWith(head) && stored.content[1].text === head && JSON.stringify(stored).length < 50_000);

  let whole = '';
  for (let offset = 0; offset !== undefined;) {
    const [facts, chunk] = (await call('read_result', { handle, offset })).content.map((block) => block.text);
    assert.deepEqual([JSON.parse(facts).offset, JSON.parse(facts).sha256], [Buffer.byteLength(whole), sha256(chunk)]);
    whole += chunk;
    offset = JSON.parse(facts).nextOffset;
  }
  assert.equal(whole, text);
  const { matches } = JSON.parse((await call('read_result', { handle, query: 'LINE 19998 服务' })).content[0].text);
  assert.equal(matches.length, 1);
  assert.equal(
    Buffer.from(text).toString('utf8', matches[0].offset, matches[0].offset + matches[0].length),
    matches[0].text,
  );
  assert.equal(refusalOf(await call('read_result', { handle: 'r_0' })).code, 'not_found');
});

test('two servers with the same resource are both reachable', async (t) => {
  const box = scratch(t);
  const { client } = await headless(box, '2.x', { a: everything(), b: { ...everything(), env: { N: '2' } } });
  const uris = (await client.listResources()).resources.map(({ uri }) => uri);
  assert.equal(new Set(uris).size, uris.length);
  assert.match(uris.at(-1), /^postern:\/\/b\/demo:/);
  assert.equal((await client.readResource({ uri: uris.at(-1) })).contents[0].uri, uris.at(-1));
  await assert.rejects(client.readResource({ uri: uris.at(-1).slice('postern://b/'.length) }), /Several servers/);
});
