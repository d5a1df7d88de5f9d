import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Tokens } from '../../src/policy/tokens.ts';
import { certificateFor } from '../support/certificate.ts';
import { beginSession, freePort, send, startGateway, stateless } from '../support/httpGateway.ts';
import { reader, recorder } from '../support/recorder.ts';
import { eventually, filesystem, fixture, ROOT, scratch } from '../support/scratch.ts';
import { installJavaClient, installPyPi, need } from './install.ts';

const run = promisify(execFile);

/** What each of the three agents prints: the revision, the tools, and the text of each result. */
async function typeScriptAgent(url, name, token) {
  const client = new Client({ name, version: '1' }, { versionNegotiation: { mode: 'auto' } });
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  const lines = [
    client.getNegotiatedProtocolVersion(),
    (await client.listTools()).tools.map((tool) => tool.name).join(' '),
  ];
  for (const folder of 'ab') {
    const call = { name: 'files__write_file', arguments: { path: `${folder}/${name}`, content: name } };
    lines.push(((await client.callTool(call)).content[0] as any).text);
  }
  await client.close();
  return { stdout: lines.join('\n') };
}

test('clients on the TypeScript, Python and Java SDKs share one gateway under different rules', async (t) => {
  const python = [join(installPyPi(), 'venv/bin/python'), join(import.meta.dirname, 'sharedAgent.py')];
  const java = [
    need('java'),
    '-cp',
    ['classes', 'dependency/*'].map((part) => join(installJavaClient(), 'target', part)).join(':'),
  ];
  const box = scratch(t);
  for (const folder of 'ab') box.write(`${folder}/.keep`, '');
  const within = (folder) => ({ tool: 'write_file', args: { path: { within: join(box.workspace, folder) } } });
  const rules = [
    { action: 'allow', caller: 'typescript', ...within('a') },
    { action: 'allow', caller: 'python-*', ...within('b') },
    { action: 'allow', caller: 'java', tool: 'write_file' },
    { action: 'deny', caller: 'java', ...within('b') },
    { action: 'deny', caller: 'java', tool: 'move_file' },
  ];
  box.write(join(box.home, 'policy.json'), { rules });
  const program = ([command, ...words], token) => run(command, words, { env: { ...box.env, TOKEN: token } });
  const agents = {
    typescript: (token) => typeScriptAgent(url, 'typescript', token),
    'python-new': (token) => program([...python, url, 'python-new', 'auto'], token),
    'python-old': (token) => program([...python, url, 'python-old', 'legacy'], token),
    java: (token) => program([...java, 'Agent', new URL(url).origin, 'java'], token),
  };
  const tokens = await Promise.all(Object.keys(agents).map((name) => new Tokens(box.home).add(name)));
  const { url } = await startGateway(box, ['--config', box.servers({ files: filesystem(box.workspace) })]);

  const seen = await Promise.all(
    tokens.map(async ({ record: { caller }, token }) => {
      const [revision, tools, ...texts] = (await agents[caller](token)).stdout.trim().split('\n');
      const outcomes = texts.map((text) => (text.startsWith('{') ? JSON.parse(text).error.code : 'ok'));
      return [caller, revision, tools.includes('files__move_file'), ...outcomes];
    }),
  );
  assert.deepEqual(seen, [
    ['typescript', '2026-07-28', true, 'ok', 'approval_required'],
    ['python-new', '2026-07-28', true, 'approval_required', 'ok'],
    ['python-old', '2025-11-25', true, 'approval_required', 'ok'],
    ['java', '2025-11-25', false, 'ok', 'denied'],
  ]);
  const written = (folder) => readdirSync(join(box.workspace, folder)).sort();
  assert.deepEqual(written('a'), ['.keep', 'java', 'typescript']);
  assert.deepEqual(written('b'), ['.keep', 'python-new', 'python-old']);
  const audit = await eventually(async () => {
    const { lines } = await box.cli(['audit', '--json']);
    return lines.length === 8 && lines;
  });
  assert.deepEqual(new Set(audit.map(({ caller }) => caller)), new Set(Object.keys(agents)));
});

/** Runs nginx on the site that the manual shows. Only its ports and the certificate's folder are changed. */
async function startNginx(box, urls: string[]) {
  const name = 'mcp.example.com';
  certificateFor(name, box.root);
  const port = await freePort();
  const site = /```nginx\n([^]*?)```/
    .exec(readFileSync(join(ROOT, 'docs/shared-gateway.md'), 'utf8'))![1]
    .replace(/listen 443/, `listen 127.0.0.1:${port}`)
    .replace(/127\.0\.0\.1:873([12]);/g, (_all, index) => `${new URL(urls[index - 1]).host};`)
    .replaceAll('/etc/postern', box.root);
  assert.deepEqual(site.match(/(?<=^\s*(?:listen|server) )[^ :;{]+/gm), Array(3).fill('127.0.0.1'));
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  // Run as root, it looks up the user that it was built for, who may not exist here.
  const user = process.getuid?.() === 0 ? 'user root;' : '';
  const main = `${user} daemon off; master_process off; pid nginx.pid; error_log nginx.log; events {}`;
  const config = box.write(
    join(box.root, 'nginx.conf'),
    `${main} http { access_log off; ${folders.join(' ')}\n${site}}`,
  );
  const child = spawn(need('nginx'), ['-p', box.root, '-e', 'nginx.log', '-c', config], { stdio: 'inherit' });
  const exited = once(child, 'exit');
  box.defer(() => (child.kill(), exited));
  const ca = readFileSync(join(box.root, 'cert.pem'));
  const proxy = { host: '127.0.0.1', port, path: '/mcp', ca, headers: { host: name } };
  const health = () => send({ ...proxy, path: '/health' }, { method: 'GET' });
  await eventually(() =>
    health().then(
      ({ status }) => status === 200,
      () => false,
    ),
  );
  return proxy;
}

test('behind nginx, each caller stays with one gateway, streams flow, and a stopped gateway loses no call', async (t) => {
  const boxes = [scratch(t), scratch(t)];
  const [box] = boxes;
  const tokens = new Tokens(box.home);
  const callers: string[][] = [];
  for (let index = 0; index < 24; index++) {
    callers.push([(await tokens.add(`c${index}`)).token, (await tokens.add(`c${index}`)).token]);
  }
  boxes[1].write(join(boxes[1].home, 'tokens.json'), readFileSync(tokens.path));
  const gate = join(box.root, 'gate');
  const gateways = await Promise.all(
    boxes.map(async (own, index) => {
      const result = { content: [{ type: 'text', text: String(index) }] };
      const server = recorder(own, [reader('where', { result })]);
      const config = own.servers({ r: server.entry, g: fixture('gated.mjs', gate) });
      return { server, ...(await startGateway(own, ['--config', config, '--allow-host', 'mcp.example.com'])) };
    }),
  );
  const proxy = await startNginx(
    box,
    gateways.map(({ url }) => url),
  );
  const placeIn = async (reply) => Number((await (await reply).ended).at(-1).result.content[0].text);
  const where = (token, args = {}) =>
    send(proxy, stateless(token, 'tools/call', { name: 'r__where', arguments: args }));
  const inSession = (headers) =>
    send(proxy, { headers, body: { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'r__where' } } });

  const places: number[] = [];
  for (const [token, other] of callers) {
    const place = await placeIn(where(token));
    assert.deepEqual(
      [await placeIn(where(other)), await placeIn(inSession(await beginSession(proxy, token)))],
      [place, place],
    );
    places.push(place);
  }
  assert.deepEqual(new Set(places), new Set([0, 1]));
  const [[first], [second]] = [0, 1].map((place) => callers[places.indexOf(place)]);
  assert.equal((await where('unknown')).status, 401);
  assert.equal(await placeIn(where(first, { text: 'a word '.repeat(500_000) })), 0);

  const hangUp = new AbortController();
  const hanging = stateless(second, 'tools/call', { name: 'r__where', arguments: { hang: true } });
  send(proxy, { ...hanging, signal: hangUp.signal }).catch(() => undefined);
  await eventually(() => gateways[1].server.calls().at(-1).args.hang);
  hangUp.abort();
  await eventually(() => gateways[1].server.cancellations().length === 1);

  const session = await beginSession(proxy, first);
  const held = await send(proxy, stateless(first, 'tools/call', { name: 'g__wait', _meta: { progressToken: 1 } }));
  await eventually(() => held.messages[0]?.method === 'notifications/progress');
  gateways[0].child.kill('SIGTERM');
  await eventually(() =>
    send(gateways[0].url, { method: 'GET' }).then(
      () => false,
      () => true,
    ),
  );
  assert.equal(await placeIn(where(first)), 1, 'a new call goes to the other gateway while the first drains');
  box.write(gate, '');
  assert.equal((await held.ended).at(-1).result.content[0].text, 'opened');
  assert.equal(await gateways[0].exited, 0);
  assert.equal((await inSession(session)).status, 404);
  assert.equal(await placeIn(inSession(await beginSession(proxy, first))), 1);
});
