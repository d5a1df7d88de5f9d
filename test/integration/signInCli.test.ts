import assert from 'node:assert/strict';
import { chmodSync, existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { browserCommand } from '../../src/cli/browser.ts';
import { filesUnder } from '../support/files.ts';
import { oauthServer } from '../support/oauthServer.ts';
import { eventually, fixture, scratch } from '../support/scratch.ts';
import { converse } from '../support/terminal.ts';

/** A program for `$BROWSER`, which runs `script` with the address as `process.argv[2]`. */
function browser(box, script = 'fetch(process.argv[2])') {
  const file = box.write(join(box.root, 'browser.cjs'), `#!${process.execPath}\n${script}`);
  chmodSync(file, 0o755);
  return { BROWSER: file };
}

async function setUp(t) {
  const box = scratch(t);
  const server = await oauthServer(box);
  box.servers({ notes: { url: server.url, headers: { 'X-Team': 'blue' } }, local: fixture('asker.mjs') });
  assert.equal((await box.cli(['trust', 'notes', '--yes'])).status, 0);
  const call = (tool = 'read') => box.cli(['call', 'notes', tool, '--yes', '--json']);
  return { box, server, call };
}

test('login, a refresh shared by three commands, a step-up and logout, with no secret on record', async (t) => {
  const { box, server, call } = await setUp(t);
  const login = async () => (await box.cli(['login', 'notes', '--json', '--capture', 'frames'], browser(box))).json;
  const before = await call();
  assert.deepEqual([before.status, before.json.error.code], [3, 'sign_in_required']);
  assert.deepEqual(await login(), { server: 'notes', newSignIn: true });
  assert.match(box.read('frames'), /registration/);

  server.expireAccessTokens();
  // Held until all three were refused, so that they truly compete for the one refresh token.
  const refused = server.seen.requests.length;
  const discoveries = () =>
    server.seen.requests.slice(refused).filter(({ path }) => path.includes('authorization-server'));
  server.settings.before = ({ path }) => path === '/token' && eventually(() => discoveries().length >= 3);
  for (const { json } of await Promise.all([call(), call(), call()])) assert.equal(json.content[0].text, 'did read');
  assert.deepEqual(server.seen.grants, ['authorization_code', 'refresh_token']);
  server.settings.before = undefined;

  assert.match((await call('write')).json.error.message, /more access \(write\)/);
  assert.equal((await login()).newSignIn, true);
  assert.equal((await call('write')).status, 0);
  assert.equal((await login()).newSignIn, false);

  assert.equal(statSync(join(box.home, 'secrets.json')).mode & 0o777, 0o600);
  assert.equal((await box.cli(['logout', 'notes'])).status, 0);
  assert.equal((await call()).status, 3);
  for (const file of filesUnder(box.root)) {
    assert.doesNotMatch(readFileSync(file, 'utf8'), new RegExp(server.seen.secrets.join('|')), file);
  }
  for (const { path, headers } of server.seen.requests) assert.equal('x-team' in headers, path === '/mcp', path);
});

test('a call in a terminal offers the sign-in, and the time that the user takes is not silence', async (t) => {
  const box = scratch(t);
  const server = await oauthServer(box);
  server.settings.before = ({ path }) => path === '/authorize' && sleep(2500);
  const config = box.servers({ notes: { url: server.url, timeoutMs: 2000 } });
  const args = ['call', 'notes', 'read', '--yes', '--config', config];
  const { status, screen } = await converse(box, args, [['Open it in your browser?', '\r']], browser(box));
  assert.equal(status, 0, screen);
  assert.match(screen, /\/authorize\?[^]*did read/);
});

test('neither login nor logout runs or contacts what is not trusted', async (t) => {
  const box = scratch(t);
  const server = await oauthServer(box);
  box.write('.mcp.json', {
    mcpServers: { notes: { type: 'http', url: server.url, headersHelper: 'touch ran; echo {}' } },
  });
  box.servers({ local: fixture('asker.mjs') });
  assert.equal((await box.cli(['login', 'notes', '--json'])).json.error.code, 'untrusted');
  await box.cli(['logout', 'notes']);
  assert.deepEqual([existsSync(join(box.workspace, 'ran')), server.seen.requests], [false, []]);
  assert.equal((await box.cli(['login', 'local', '--json'])).json.error.code, 'usage');
});

test('each platform opens a page without a shell', () => {
  assert.deepEqual(
    (['linux', 'darwin', 'win32'] as const).map((platform) => browserCommand(platform, {}).join(' ')),
    ['xdg-open', 'open', 'rundll32 url.dll,FileProtocolHandler'],
  );
});

async function answer(box, question, exchanges, env = {}) {
  const config = box.servers({ asker: fixture('asker.mjs') });
  box.write('question.json', question);
  const args = ['call', 'asker', 'ask', '--yes', '--args', '@question.json', '--config', config];
  const { screen } = await converse(box, args, exchanges, env);
  return { screen, result: JSON.parse(/answer (\{.*\})/.exec(screen)?.[1] ?? assert.fail(screen)) };
}

test('a form is asked field by field, until each answer fits', async (t) => {
  const properties = {
    name: { type: 'string', title: 'Name' },
    age: { type: 'integer', minimum: 1 },
    sure: { type: 'boolean', default: true },
    note: { type: 'string' },
    size: { type: 'string', oneOf: ['s', 'l'].map((value) => ({ const: value, title: `Size ${value}` })) },
    sides: { type: 'array', items: { type: 'string', enum: ['rice', 'beans', 'corn'] } },
  };
  const question = {
    message: 'Order\x1b]0;x\x07',
    requestedSchema: { type: 'object', properties, required: ['name'] },
  };
  const box = scratch(t);
  const { screen, result } = await answer(box, question, [
    ['Answer?', 'y\r'],
    ['Name: ', '\r'],
    ['An answer is needed', 'Zoë\r'],
    ['age (optional): ', '0\r'],
    ['age (optional): ', '7\r'],
    ['sure (y/n, default true): ', '\r'],
    ['note (optional): ', '\r'],
    ['size (optional): ', '2\r'],
    ['sides (with commas, optional): ', '1, corn\r'],
    ['Send this to asker?', 'y\r'],
  ]);
  const content = { name: 'Zoë', age: 7, sure: true, size: 'l', sides: ['rice', 'corn'] };
  assert.deepEqual(result, { action: 'accept', content });
  assert.match(screen, /\| Order⟨U\+001B⟩/);
  assert.deepEqual((await answer(box, question, [['Answer?', '\r']])).result, { action: 'decline' });
  assert.deepEqual((await answer(box, question, [['Answer?', '\x04']])).result, { action: 'cancel' });
});

test('a page is shown whole, and opened only on a yes', async (t) => {
  const box = scratch(t);
  const opened = join(box.root, 'opened');
  const env = browser(box, `require('fs').appendFileSync(${JSON.stringify(opened)}, process.argv[2])`);
  const page = (url) => ({ mode: 'url', message: 'Pay', elicitationId: '1', url });
  assert.equal((await answer(box, page('file:///page'), [], env)).result.action, 'decline');
  assert.equal(
    (await answer(box, page('https://shop.example/no'), [['browser?', '\r']], env)).result.action,
    'decline',
  );

  const url = 'https://shop.example/pay?a=1&b=2';
  const { screen, result } = await answer(box, page(url), [['browser?', 'y\r']], env);
  assert.ok(screen.includes(url));
  assert.equal(result.action, 'accept');
  assert.equal(await eventually(() => existsSync(opened) && readFileSync(opened, 'utf8')), url);
});
