import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Timeline } from '../../src/records/capture/timeline.ts';
import { connectAgent } from '../support/agents.ts';
import { listFrames } from '../support/capture.ts';
import { openHost, USER } from '../support/host.ts';
import { everything, fixture, scratch } from '../support/scratch.ts';
import { httpPeer } from '../support/wire.ts';

const SECRET = 'tok-9f8e7d6c5b4a39281706';

function workspace(t) {
  const box = scratch(t);
  const config = box.write('servers.json', {
    mcpServers: { noisy: { ...fixture('noisy.mjs'), env: { API_TOKEN: SECRET } } },
  });
  const record = (tool) => box.cli(['call', 'noisy', tool, '--config', config, '--capture', 'wire.jsonl']);
  const frames = (filter = '', file = 'wire.jsonl') => box.cli(['frames', file, '--json', '--filter', filter]);
  return { box, config, record, frames };
}

test('a captured call is listed with its pairing and its exact numbers, also from a damaged file', async (t) => {
  const { box, record, frames } = workspace(t);
  await record('exact');
  const { stdout, lines } = await frames('tool:exact');
  assert.match(stdout, /"n":9007199254740993/);
  assert.deepEqual(
    lines.map(({ kind, dir, server, method, status }) => [kind, dir, server, method, status].join()),
    ['request,out,noisy,tools/call,ok', 'response,in,noisy,tools/call,ok'],
  );
  assert.ok(lines[0].durationMs > 0 && lines[0].partner === lines[1].frame);

  const whole = box.read('wire.jsonl');
  box.write('cut.jsonl', `\uFEFF${whole.slice(0, -15).replaceAll('\n', '\r\n')}`);
  const cut = await frames('', 'cut.jsonl');
  assert.deepEqual([cut.status, cut.lines.length], [0, whole.split('\n').length - 3]);
  assert.match(cut.stderr, /Skipped 1 cut-off/);
  const negated = await box.cli(['frames', 'wire.jsonl', '--filter', '-kind:message']);
  assert.match(negated.stdout, /start[^]*exit[^]*\n2 of \d+ frames\n$/);
});

test('what a server does wrong is explained, and what it leaks is masked', async (t) => {
  const { box, record, frames } = workspace(t);
  const rules = async () =>
    (await frames('finding:any')).lines.flatMap(({ findings }) => findings.map(({ rule }) => rule));
  await record('misbehave');
  assert.deepEqual(await rules(), [
    'stdout-text',
    'invalid-utf8',
    'schema-violation',
    'unmatched-response',
    'duplicate-response',
  ]);
  assert.match(
    (await box.cli(['frames', 'wire.jsonl'])).stdout,
    /error stdout-text: .* Write logs and banners to stderr/,
  );
  await record('crash');
  assert.deepEqual(await rules(), ['unanswered-request', 'partial-frame']);
  assert.deepEqual(
    (await frames('status:3')).lines.map(({ kind }) => kind),
    ['exit'],
  );
  await record('leak');
  assert.deepEqual(
    (await frames('kind:stderr')).lines.map(({ body }) => body),
    ['using [masked-by-postern] now\n'],
  );
  assert.ok(!box.read('wire.jsonl').includes(SECRET.slice(9)));
});

test('bad input is refused with its cause', async (t) => {
  const { box, config, frames } = workspace(t);
  box.write('newer.jsonl', '{"postern":"capture","version":2}\n');
  box.write('empty.jsonl', '{"postern":"capture","version":1}\n');
  const refusals = await Promise.all([
    frames('', 'missing.jsonl'),
    frames('', config),
    frames('', '.'),
    frames('', 'newer.jsonl'),
    frames('size:big', 'empty.jsonl'),
  ]);
  assert.deepEqual(
    refusals.map(({ status, json }) => `${status} ${json.error.code}`),
    ['2 not_found', '2 usage', '2 not_found', '2 unsupported', '2 usage'],
  );
});

test('correct servers get no findings, over stdio and HTTP and in either era', async (t) => {
  const box = scratch(t);
  const legacy = await httpPeer(t);
  box.servers({
    everything: everything(),
    legacy: { url: legacy.launch.url },
    modern: fixture('wire/official.mjs', 'stdio', 'reject'),
  });
  const host = openHost(box);
  for (const { name } of host.servers.list()) await host.servers.start(name);
  for (const tool of ['get-tiny-image', 'get-resource-links', 'get-env']) {
    await host.callTool({ server: 'everything', tool, args: {}, caller: USER });
  }
  await host.close();
  const timeline = new Timeline(host.capture.segments);
  t.after(() => timeline.close());
  assert.deepEqual(await listFrames(timeline, 'finding:any'), []);
  assert.deepEqual(await listFrames(timeline, 'status:pending'), []);
  for (const filter of ['tool:get-env', 'server:legacy kind:http', 'server:modern method:discover status:ok']) {
    assert.ok((await listFrames(timeline, filter)).length > 1, filter);
  }
});

test("a gateway call shows on the agent's side and the server's, as one call", async (t) => {
  const { box, config, frames } = workspace(t);
  const { client } = await connectAgent(box, '2.x', [
    '--config',
    config,
    '--as',
    'bot',
    '--headless',
    '--capture',
    'wire.jsonl',
  ]);
  await client.callTool({ name: 'noisy__echo', arguments: { text: 'hi' } });
  await client.close();
  const [{ call }] = (await frames('tool:echo')).lines;
  assert.deepEqual(
    (await frames(`call:${call.slice(0, 8)}`)).lines.map(({ side, dir, caller, status }) =>
      [side, dir, caller, status].join(),
    ),
    ['agent,in,bot,ok', 'server,out,bot,ok', 'server,in,bot,ok', 'agent,out,bot,ok'],
  );
});
